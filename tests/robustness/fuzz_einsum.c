/* Parses an expression, and plans its network. The input is a line of shapes, such as "23,34", with a
 * character for each extent; and then the expression. */
#include <string.h>

#include "robustness/fuzz.h"

enum { MOST_INPUTS = 24, WORKSPACE_LIMIT = 1 << 16 };

static cutensorHandle_t handle;

static cutensorTensorDescriptor_t describe(uint32_t rank, const int64_t *extent) {
  cutensorTensorDescriptor_t tensor = nullptr;
  cutensorCreateTensorDescriptor(handle, &tensor, rank, extent, nullptr, CUDA_R_32F, 4);
  return tensor;
}

static cutensorStatus_t plan(const char *expression, uint32_t count,
                             const cutensorTensorDescriptor_t *inputs) {
  uint32_t rank = 0;
  int64_t extent[RICCI_MAX_MODES];
  cutensorStatus_t status = ricciGetEinsumExtents(expression, count, inputs, &rank, extent);
  if (status) return status;
  cutensorTensorDescriptor_t output = describe(rank, extent);
  cutensorOperationDescriptor_t desc = nullptr;
  cutensorPlan_t made = nullptr;
  status = ricciCreateEinsum(handle, &desc, expression, count, inputs, output,
                             &(ricciNetworkOptions_t){.trials = 2});
  if (!status) status = cutensorCreatePlan(handle, &made, desc, nullptr, WORKSPACE_LIMIT);
  char description[256];
  require(status || !ricciDescribePlan(made, description, sizeof description, nullptr));
  require(!cutensorDestroyPlan(made) && !cutensorDestroyOperationDescriptor(desc) &&
          !cutensorDestroyTensorDescriptor(output));
  return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  require(handle || !ricciCreate(&handle, "cpu"));
  cutensorTensorDescriptor_t inputs[MOST_INPUTS];
  uint32_t count = 0;
  Input input = {data, data + size};
  for (uint64_t next = ','; next == ',' && count < MOST_INPUTS;) {
    int64_t extent[RICCI_MAX_MODES];
    uint32_t rank = 0;
    while ((next = take(&input, 1)) >= '0' && rank < RICCI_MAX_MODES) extent[rank++] = (int64_t)next - '0';
    inputs[count++] = describe(rank, extent);
  }
  char *expression = strndup((const char *)input.next, (size_t)(input.end - input.next));
  require(is_success_or_refusal(plan(expression, count, inputs)));
  free(expression);
  for (uint32_t i = 0; i < count; i++) cutensorDestroyTensorDescriptor(inputs[i]);
  return 0;
}
