/* From the command line's problem to a plan. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"

static cutensorTensorDescriptor_t describe_tensor(cutensorHandle_t handle, const Einsum *einsum,
                                                  const Shape *shape) {
  int64_t extent[MOST_MODES];
  for (int i = 0; i < shape->rank; i++) extent[i] = einsum->extent[shape->mode[i]];
  cutensorTensorDescriptor_t tensor = nullptr;
  require(cutensorCreateTensorDescriptor(handle, &tensor, (uint32_t)shape->rank, extent, nullptr,
                                         shape->type->code, 256));
  return tensor;
}

static cutensorOperationDescriptor_t describe_network(cutensorHandle_t handle, const Einsum *einsum,
                                                      cutensorComputeDescriptor_t compute) {
  cutensorTensorDescriptor_t input[MOST_INPUTS], output = describe_tensor(handle, einsum, &einsum->output);
  const int32_t *modes[MOST_INPUTS];
  for (int i = 0; i < einsum->input_count; i++) {
    input[i] = describe_tensor(handle, einsum, &einsum->input[i]);
    modes[i] = einsum->input[i].mode;
  }
  cutensorOperationDescriptor_t network = nullptr;
  require(ricciCreateNetwork(handle, &network, (uint32_t)einsum->input_count, input, modes, output,
                             einsum->output.mode, &(ricciNetworkOptions_t){.compute = compute}));
  for (int i = 0; i < einsum->input_count; i++) require(cutensorDestroyTensorDescriptor(input[i]));
  require(cutensorDestroyTensorDescriptor(output));
  return network;
}

static cutensorOperationDescriptor_t describe_operation(const Job *job, const Options *options) {
  const Einsum *einsum = &options->einsum;
  const cutensorOperator_t same = CUTENSOR_OP_IDENTITY;
  const int32_t *mode_a = einsum->input[0].mode, *mode_b = einsum->input[1].mode,
                *mode_d = einsum->output.mode;
  cutensorHandle_t handle = job->handle;
  cutensorComputeDescriptor_t compute = options->compute ? *options->compute->descriptor : nullptr;
  if (job->kind == JOB_NETWORK) return describe_network(handle, einsum, compute);
  cutensorTensorDescriptor_t a = describe_tensor(handle, einsum, &einsum->input[0]);
  cutensorTensorDescriptor_t b =
      job->kind == JOB_CONTRACT ? describe_tensor(handle, einsum, &einsum->input[1]) : nullptr;
  cutensorTensorDescriptor_t d = describe_tensor(handle, einsum, &einsum->output);
  cutensorOperationDescriptor_t operation = nullptr;
  if (job->kind == JOB_PERMUTE)
    require(cutensorCreatePermutation(handle, &operation, a, mode_a, same, d, mode_d, compute));
  else if (job->kind == JOB_REDUCE)
    require(cutensorCreateReduction(handle, &operation, a, mode_a, same, d, mode_d, same, d, mode_d,
                                    options->reduction, compute));
  else
    require(cutensorCreateContraction(handle, &operation, a, mode_a, same, b, mode_b, same, d, mode_d, same,
                                      d, mode_d, compute));
  require(cutensorDestroyTensorDescriptor(a));
  require(cutensorDestroyTensorDescriptor(b));
  require(cutensorDestroyTensorDescriptor(d));
  return operation;
}

static cutensorPlan_t make_plan(cutensorHandle_t handle, cutensorOperationDescriptor_t operation,
                                const Options *options) {
  cutensorPlanPreference_t preference = nullptr;
  cutensorAlgo_t algorithm = options->patient ? CUTENSOR_ALGO_DEFAULT_PATIENT : CUTENSOR_ALGO_DEFAULT;
  cutensorJitMode_t jit = options->jit ? CUTENSOR_JIT_MODE_DEFAULT : CUTENSOR_JIT_MODE_NONE;
  require(cutensorCreatePlanPreference(handle, &preference, algorithm, jit));
  require(cutensorPlanPreferenceSetAttribute(handle, preference, CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK,
                                             &options->rank, sizeof options->rank));
  uint64_t limit = (uint64_t)options->workspace_limit;
  if (options->workspace_limit < 0)
    require(cutensorEstimateWorkspaceSize(handle, operation, preference, options->workspace, &limit));
  cutensorPlan_t plan = nullptr;
  require(cutensorCreatePlan(handle, &plan, operation, preference, limit));
  require(cutensorDestroyPlanPreference(preference));
  return plan;
}

Job job_plan(cutensorHandle_t handle, const Options *options) {
  Job job = {.handle = handle, .kind = einsum_is_network(&options->einsum) ? JOB_NETWORK : JOB_CONTRACT};
  if (options->einsum.input_count == 1) job.kind = options->einsum.summed.rank > 0 ? JOB_REDUCE : JOB_PERMUTE;
  cutensorOperationDescriptor_t operation = describe_operation(&job, options);
  cudaDataType_t scalar_type = CUDA_R_32F;
  float flops = 0;
  require(cutensorOperationDescriptorGetAttribute(
      handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE, &scalar_type, sizeof scalar_type));
  require(cutensorOperationDescriptorGetAttribute(handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_FLOPS,
                                                  &flops, sizeof flops));
  job.scalar_type = element_type_of(scalar_type);
  job.flops = flops;
  job.plan = make_plan(handle, operation, options);
  require(cutensorDestroyOperationDescriptor(operation));
  require(cutensorPlanGetAttribute(handle, job.plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE, &job.workspace_bytes,
                                   sizeof job.workspace_bytes));
  return job;
}

static void print_shape(const char *name, const Shape *shape, const Options *options) {
  printf("%s[", name);
  for (int i = 0; i < shape->rank; i++) {
    int32_t mode = shape->mode[options->row_major ? shape->rank - 1 - i : i];
    printf("%s%c=%" PRId64, i ? " " : "", mode, options->einsum.extent[mode]);
  }
  printf("]");
}

void job_print(const Job *job, const Options *options) {
  const Einsum *einsum = &options->einsum;
  const bool numbered = job->kind == JOB_NETWORK;
  print_shape(numbered ? "out" : "D", &einsum->output, options);
  printf(" from");
  for (int i = 0; i < einsum->input_count; i++) {
    if (numbered) printf(" in%d", i);
    print_shape(numbered ? "" : i ? " B" : " A", &einsum->input[i], options);
  }
  printf("\nthe %s mode of each operand is contiguous\n\n", options->row_major ? "last" : "first");
  size_t length = 0;
  require(ricciDescribePlan(job->plan, nullptr, 0, &length));
  char *description = allocate_on_host(length + 1);
  require(ricciDescribePlan(job->plan, description, length + 1, nullptr));
  printf("%s", description);
  free(description);
}
