/* Describes any operation, sensible or not, and plans it for the CPU or for a model of a GPU. */
#include <math.h>
#include <string.h>

#include "robustness/fuzz.h"
#include "support/call.h"

enum { LABELS = 80 };

/* Each label has one extent, and a set of tensors that hold it at places of their own. */
static void take_modes(Input *input, Case *problem) {
  for (int label = 0, count = (int)take(input, 1) % LABELS; label < count; label++) {
    const int64_t extent = take_size(input);
    const uint64_t holders = take(input, 1);
    for (TensorIndex i = A; i <= D; i++) {
      Tensor *tensor = &problem->tensor[i];
      const bool holds = holders >> (i == C ? D : i) & 1;
      if (!holds || tensor->rank == MAX_RANK) continue;
      const int last = tensor->rank++, place = holders >> (TENSOR_COUNT + i) & 1 ? last / 2 : last;
      tensor->label[last] = tensor->label[place];
      tensor->extent[last] = tensor->extent[place];
      tensor->label[place] = label;
      tensor->extent[place] = extent;
    }
  }
}

static void take_details(Input *input, Tensor *tensor) {
  enum { OPERATORS = 48 };
  tensor->type = take_rarely(input, (int)tensor->type, TYPE_COUNT);
  tensor->unary = take_rarely(input, CUTENSOR_OP_IDENTITY, OPERATORS);
  tensor->null_strides = take(input, 1) < RARELY / 2;
  uint64_t packed = 1;
  for (int i = 0; !tensor->null_strides && i < tensor->rank; i++) {
    tensor->label[i] = take_rarely(input, tensor->label[i], LABELS);
    if (take(input, 1) >= RARELY / 2) packed = (uint64_t)take_size(input);
    tensor->stride[i] = (int64_t)packed;
    packed *= (uint64_t)tensor->extent[i];
  }
}

static Case take_case(Input *input) {
  const Kind kind = take(input, 1) % KIND_COUNT;
  Case problem = case_of(kind, take(input, 1) % TYPE_COUNT, ",->", "");
  take_modes(input, &problem);
  problem.compute = take_rarely(input, COMPUTE_NULL, COMPUTE_COUNT);
  problem.inner = take_rarely(input, CUTENSOR_OP_ADD, CUTENSOR_OP_CONJ);
  problem.outer = take_rarely(input, CUTENSOR_OP_ADD, CUTENSOR_OP_CONJ);
  problem.workspace_limit = take(input, 1) % 2 ? (uint64_t)take_size(input) : UINT64_MAX;
  for (TensorIndex i = A; i <= D; i++) take_details(input, &problem.tensor[i]);
  problem.padded = take(input, 1) >= RARELY / 2;
  for (int i = 0; problem.padded && i < problem.tensor[D].rank; i++) {
    problem.left[i] = (uint32_t)take_size(input);
    problem.right[i] = (uint32_t)take_size(input);
  }
  return problem;
}

static double span_of(const Case *problem, TensorIndex index) {
  const Tensor *tensor = &problem->tensor[index];
  double span = 0;
  for (int i = 0; case_has(problem, index) && !tensor->null_strides && i < tensor->rank; i++)
    span += fabs((double)tensor->stride[i]) * fmax((double)tensor->extent[i] - 1, 0);
  return span;
}

/* Only a problem too big for any card may lack a kernel. */
static bool is_vast(const Case *problem) {
  const Tensor *output = &problem->tensor[D], folded = case_folded_modes(problem);
  double iterations = 1;
  for (int i = 0; i < folded.rank; i++) iterations *= fmax((double)folded.extent[i], 1);
  for (int i = 0; i < output->rank; i++)
    iterations *= (double)output->extent[i] + problem->left[i] + problem->right[i];
  return iterations > 0x1p36 || span_of(problem, A) + span_of(problem, B) + span_of(problem, D) > 0x1p38;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Input input = {data, data + size};
  cutensorHandle_t handle = take_handle(&input);
  const int32_t rank = (int32_t)take(&input, 1) / 8;
  const Case problem = take_case(&input);
  cutensorPlan_t plan = nullptr;
  const cutensorStatus_t status = call_plan(handle, &problem, rank, &plan);
  if (status) {
    require(status == CUTENSOR_STATUS_INVALID_VALUE || status == CUTENSOR_STATUS_NOT_SUPPORTED);
    const char *why = ricciGetLastError();
    const bool lacks_kernel = (strstr(why, "no kernel") || strstr(why, "too many")) && !is_vast(&problem);
    if (lacks_kernel) case_print(stderr, &problem);
    require(!lacks_kernel);
  } else {
    require(plan_workspace(handle, plan) <= problem.workspace_limit);
    char *description = plan_description(plan);
    require(!strstr(description, "nan\n") && !strstr(description, "inf\n"));
    free(description);
  }
  require(!cutensorDestroyPlan(plan) && !cutensorDestroy(handle));
  return 0;
}
