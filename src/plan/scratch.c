#include "plan/scratch.h"

#include "base/arithmetic.h"
#include "base/scalar.h"
#include "plan/plan.h"

/* Leftover NaNs or subnormal numbers would send some kernels down their slow paths. */
static Status fill_with_ones(const Device *device, Dtype type, Dtype arithmetic, void *memory,
                             int64_t elements) {
  Problem problem;
  problem_init_fill(&problem, type, arithmetic, elements);
  Step step;
  TRY(step_build_best(&problem, device, &step));
  Status status = step_run(&step, &(Invocation){.scalar = {scalar_one(arithmetic)}, .output = memory});
  step_release(&step);
  return status;
}

static Status add_tensor(const Problem *problem, OperandIndex operand, Scratch *scratch) {
  int64_t elements = 1, origin = 0;
  for (int i = 0; i < problem->loop_count; i++) {
    int64_t reach = problem->loop[i].stride[operand] * (problem->loop[i].extent - 1);
    elements += abs_i64(reach);
    origin += max_i64(-reach, 0);
  }
  const Device *device = scratch->device;
  Dtype type = problem->operand[operand].type;
  TRY(device->services->allocate(device, (size_t)(elements * dtype_bytes(type)), &scratch->tensor[operand]));
  char *pointer = (char *)scratch->tensor[operand] + origin * dtype_bytes(type);
  if (operand == OPERAND_D) {
    scratch->call.output = pointer;
    return CUTENSOR_STATUS_SUCCESS;
  }
  scratch->call.input[operand] = pointer;
  scratch->call.scalar[operand] = scalar_one(problem->arithmetic);
  return fill_with_ones(device, type, problem->arithmetic, scratch->tensor[operand], elements);
}

Status scratch_create(const Problem *problem, const Device *device, uint64_t workspace_bytes,
                      Scratch *scratch) {
  *scratch = (Scratch){.device = device};
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (problem->operand[i].present && (i != OPERAND_C || problem->kind == PROBLEM_MAP))
      TRY(add_tensor(problem, i, scratch));
  if (workspace_bytes == 0) return CUTENSOR_STATUS_SUCCESS;
  return device->services->allocate(device, workspace_bytes, &scratch->call.workspace);
}

void scratch_release(Scratch *scratch) {
  const Device *device = scratch->device;
  for (int i = 0; i < OPERAND_COUNT; i++)
    if (scratch->tensor[i]) device->services->release(device, scratch->tensor[i]);
  if (scratch->call.workspace) device->services->release(device, scratch->call.workspace);
}
