#include "support/call.h"

#include <stdlib.h>
#include <string.h>

#include "support/random.h"

cutensorComputeDescriptor_t compute_descriptor(Compute compute) {
  const cutensorComputeDescriptor_t descriptors[COMPUTE_COUNT] = {nullptr,
                                                                  CUTENSOR_COMPUTE_DESC_16F,
                                                                  CUTENSOR_COMPUTE_DESC_16BF,
                                                                  CUTENSOR_COMPUTE_DESC_TF32,
                                                                  CUTENSOR_COMPUTE_DESC_32F,
                                                                  CUTENSOR_COMPUTE_DESC_3XTF32,
                                                                  CUTENSOR_COMPUTE_DESC_9X16BF,
                                                                  CUTENSOR_COMPUTE_DESC_4X16F,
                                                                  CUTENSOR_COMPUTE_DESC_64F,
                                                                  CUTENSOR_COMPUTE_DESC_8XINT8};
  return descriptors[compute];
}

/* The alignment promised is often false, as it is with real clients. */
cutensorStatus_t describe_tensor(cutensorHandle_t handle, const Tensor *tensor,
                                 cutensorTensorDescriptor_t *descriptor) {
  int64_t stride[MAX_RANK];
  memcpy(stride, tensor->stride, sizeof stride);
  if (tensor->far_gap) stride[tensor->rank - 1] += tensor->far_gap;
  return cutensorCreateTensorDescriptor(handle, descriptor, (uint32_t)tensor->rank, tensor->extent,
                                        tensor->null_strides ? nullptr : stride,
                                        type_facts[tensor->type].public_type, 128);
}

static cutensorStatus_t create_operation(cutensorHandle_t handle, const Case *problem,
                                         cutensorTensorDescriptor_t descriptor[],
                                         cutensorOperationDescriptor_t *operation) {
#define OUTPUT(i) descriptor[i], problem->tensor[i].label
#define INPUT(i) OUTPUT(i), problem->tensor[i].unary
  cutensorComputeDescriptor_t compute = compute_descriptor(problem->compute);
  switch (problem->kind) {
  case PERMUTATION: return cutensorCreatePermutation(handle, operation, INPUT(A), OUTPUT(D), compute);
  case BINARY:
    return cutensorCreateElementwiseBinary(handle, operation, INPUT(A), INPUT(C), OUTPUT(D), problem->outer,
                                           compute);
  case TRINARY:
    return cutensorCreateElementwiseTrinary(handle, operation, INPUT(A), INPUT(B), INPUT(C), OUTPUT(D),
                                            problem->inner, problem->outer, compute);
  case REDUCTION:
    return cutensorCreateReduction(handle, operation, INPUT(A), INPUT(C), OUTPUT(D), problem->outer, compute);
  default:
    return cutensorCreateContraction(handle, operation, INPUT(A), INPUT(B), INPUT(C), OUTPUT(D), compute);
  }
}

static cutensorStatus_t set_padding(cutensorHandle_t handle, const Case *problem,
                                    cutensorOperationDescriptor_t operation) {
  const Tensor *output = &problem->tensor[D];
  size_t bytes = (size_t)output->rank * sizeof(uint32_t);
  Value element;
  value_store(output->type, &element, problem->padding_value);
  cutensorStatus_t status = cutensorOperationDescriptorSetAttribute(
      handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT, problem->left, bytes);
  if (!status)
    status = cutensorOperationDescriptorSetAttribute(
        handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_PADDING_RIGHT, problem->right, bytes);
  if (!status)
    status = cutensorOperationDescriptorSetAttribute(handle, operation,
                                                     CUTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE, &element,
                                                     (size_t)type_facts[output->type].bytes);
  return status;
}

cutensorStatus_t call_describe(cutensorHandle_t handle, const Case *problem,
                               cutensorOperationDescriptor_t *operation) {
  cutensorTensorDescriptor_t descriptor[TENSOR_COUNT] = {nullptr};
  cutensorStatus_t status = CUTENSOR_STATUS_SUCCESS;
  for (TensorIndex i = A; i <= D && !status; i++)
    if (case_has(problem, i)) status = describe_tensor(handle, &problem->tensor[i], &descriptor[i]);
  if (!status) status = create_operation(handle, problem, descriptor, operation);
  if (!status && problem->padded) status = set_padding(handle, problem, *operation);
  for (TensorIndex i = A; i <= D; i++) cutensorDestroyTensorDescriptor(descriptor[i]);
  return status;
}

static cutensorStatus_t create_preference(cutensorHandle_t handle, const Case *problem, int32_t kernel_rank,
                                          cutensorPlanPreference_t *preference) {
  const int32_t autotune =
      problem->tuning == INCREMENTAL ? CUTENSOR_AUTOTUNE_MODE_INCREMENTAL : CUTENSOR_AUTOTUNE_MODE_NONE;
  cutensorStatus_t status = cutensorCreatePlanPreference(
      handle, preference, problem->tuning == PATIENT ? CUTENSOR_ALGO_DEFAULT_PATIENT : CUTENSOR_ALGO_DEFAULT,
      problem->jit ? CUTENSOR_JIT_MODE_DEFAULT : CUTENSOR_JIT_MODE_NONE);
  if (!status)
    status = cutensorPlanPreferenceSetAttribute(handle, *preference, CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK,
                                                &kernel_rank, sizeof kernel_rank);
  if (!status)
    status = cutensorPlanPreferenceSetAttribute(handle, *preference, CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE,
                                                &autotune, sizeof autotune);
  return status;
}

cutensorStatus_t call_plan(cutensorHandle_t handle, const Case *problem, int32_t kernel_rank,
                           cutensorPlan_t *plan) {
  cutensorOperationDescriptor_t operation = nullptr;
  cutensorPlanPreference_t preference = nullptr;
  cutensorStatus_t status = call_describe(handle, problem, &operation);
  if (!status && (kernel_rank > 0 || problem->jit || problem->tuning != UNTUNED))
    status = create_preference(handle, problem, kernel_rank, &preference);
  if (!status) status = cutensorCreatePlan(handle, plan, operation, preference, problem->workspace_limit);
  cutensorDestroyPlanPreference(preference);
  cutensorDestroyOperationDescriptor(operation);
  return status;
}

cutensorStatus_t call_execute(cutensorHandle_t handle, const Case *problem, cutensorPlan_t plan,
                              const Pointers *pointers) {
  Value scalar[D];
  for (TensorIndex i = A; i < D; i++) value_store(case_scalar_type(problem), &scalar[i], problem->scalar[i]);
  void *const *tensor = pointers->tensor;
#define TERM(i) &scalar[i], tensor[i]
#define WORKSPACE pointers->workspace, pointers->workspace_bytes
  switch (problem->kind) {
  case PERMUTATION: return cutensorPermute(handle, plan, TERM(A), tensor[D], pointers->stream);
  case BINARY:
    return cutensorElementwiseBinaryExecute(handle, plan, TERM(A), TERM(C), tensor[D], pointers->stream);
  case TRINARY:
    return cutensorElementwiseTrinaryExecute(handle, plan, TERM(A), TERM(B), TERM(C), tensor[D],
                                             pointers->stream);
  case REDUCTION:
    return cutensorReduce(handle, plan, TERM(A), TERM(C), tensor[D], WORKSPACE, pointers->stream);
  default:
    return cutensorContract(handle, plan, TERM(A), tensor[B], TERM(C), tensor[D], WORKSPACE,
                            pointers->stream);
  }
}

uint64_t plan_workspace(cutensorHandle_t handle, cutensorPlan_t plan) {
  uint64_t bytes = UINT64_MAX;
  cutensorPlanGetAttribute(handle, plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE, &bytes, sizeof bytes);
  return bytes;
}

char *plan_description(cutensorPlan_t plan) {
  size_t length = 0;
  ricciDescribePlan(plan, nullptr, 0, &length);
  char *text = allocate((int64_t)length + 1, 1);
  ricciDescribePlan(plan, text, length + 1, nullptr);
  return text;
}

/* From the rows of a plan's description, each of which has a mark, the rank and the strategy. */
static Candidates read_ranking(const char *description) {
  Candidates all = {};
  const char *row = strstr(description, "predicted us\n");
  while (row && (row = strchr(row + 1, '\n')) && (row[1] == ' ' || row[1] == '*') &&
         all.count < MAX_CANDIDATES) {
    sscanf(row + 2, "%*s %31s", all.candidate[all.count].strategy);
    all.candidate[all.count].rank = all.count;
    all.count++;
  }
  return all;
}

static int count_like(const Candidates *among, int first, const char *strategy) {
  int count = 0;
  for (int i = first; i < among->count; i++) count += strcmp(among->candidate[i].strategy, strategy) == 0;
  return count;
}

Candidates call_sample_candidates(cutensorHandle_t handle, const Case *problem, int of_each_strategy) {
  Candidates sample = {.count = 1};
  cutensorPlan_t plan = nullptr;
  if (call_plan(handle, problem, 0, &plan)) return sample;
  char *description = plan_description(plan);
  Candidates all = read_ranking(description);
  free(description);
  cutensorDestroyPlan(plan);

  Random random = {problem->seed};
  sample.candidate[0] = all.candidate[0];
  for (int i = 1; i < all.count; i++) {
    const char *strategy = all.candidate[i].strategy;
    double wanted = of_each_strategy - count_like(&sample, 1, strategy);
    if (random_chance(&random, wanted / count_like(&all, i, strategy)))
      sample.candidate[sample.count++] = all.candidate[i];
  }
  return sample;
}
