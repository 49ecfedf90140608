/* Bad input gets a status and a message that names the cause, and leaves the output alone. */
#include "suite/suite.h"

static Case product(void) { return case_of(CONTRACTION, F32, "ik,kj->ij", "i=3 j=5 k=4"); }

static cutensorStatus_t try_to_plan(const Case *problem) {
  cutensorPlan_t plan = nullptr;
  cutensorStatus_t status = call_plan(handle, problem, 0, &plan);
  assert_true(!status == (plan != nullptr));
  cutensorDestroyPlan(plan);
  return status;
}

static void bad_tensors(void **) {
  cutensorTensorDescriptor_t tensor = nullptr;
  const int64_t extent[] = {4, 5}, negative[] = {4, -5}, vast[] = {1LL << 31, 1LL << 31},
                extreme[] = {1, INT64_MIN};
  assert_refused(cutensorCreateTensorDescriptor(nullptr, &tensor, 2, extent, nullptr, CUDA_R_32F, 4),
                 INVALID_VALUE, "handle");
  assert_refused(cutensorCreateTensorDescriptor(handle, nullptr, 2, extent, nullptr, CUDA_R_32F, 4),
                 INVALID_VALUE, "desc");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, 2, nullptr, nullptr, CUDA_R_32F, 4),
                 INVALID_VALUE, "extent");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, 2, negative, nullptr, CUDA_R_32F, 4),
                 INVALID_VALUE, "extent[1] is -5");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, 2, extent, nullptr, 999, 4), INVALID_VALUE,
                 "999");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, 2, extent, nullptr, CUDA_R_4I, 4),
                 NOT_SUPPORTED, "16");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, 2, extent, nullptr, CUDA_R_32F, 24),
                 INVALID_VALUE, "24");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, 2, vast, nullptr, CUDA_R_32F, 4),
                 NOT_SUPPORTED, "2^62");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, 2, extent, extreme, CUDA_R_32F, 4),
                 NOT_SUPPORTED, "2^62");
  assert_refused(cutensorCreateTensorDescriptor(handle, &tensor, UINT32_MAX, extent, nullptr, CUDA_R_32F, 4),
                 NOT_SUPPORTED, "numModes");
  assert_null(tensor);
}

/* A reversal of the modes, a few of which are longer than 1. */
static Case with_rank(int rank) {
  Case problem = case_of(PERMUTATION, F32, "->", "");
  Tensor *input = &problem.tensor[A], *output = &problem.tensor[D];
  input->rank = output->rank = rank;
  for (int i = 0; i < rank; i++) {
    input->label[i] = output->label[rank - 1 - i] = INT32_MIN + i;
    input->extent[i] = output->extent[rank - 1 - i] = i % 7 ? 1 : 2;
  }
  tensor_pack(input, false);
  tensor_pack(output, false);
  return problem;
}

static void the_limit_is_64_modes(void **) {
  Case problem = with_rank(64);
  assert_case_right(&problem);
  problem = with_rank(65);
  assert_refused(try_to_plan(&problem), NOT_SUPPORTED, "65");
}

static void problems_of_terabytes_plan_without_overflow(void **) {
  Case problem = case_of(PERMUTATION, F32, "ab->ba", "a=1000000 b=1000000");
  assert_success(try_to_plan(&problem));
  problem = case_of(REDUCTION, F32, "ab->b", "a=10000000000 b=100");
  assert_success(try_to_plan(&problem));
  problem = case_of(CONTRACTION, F32, "ik,kj->ij", "i=1000000 j=1000000 k=1000000");
  assert_success(try_to_plan(&problem));
  problem = case_of(CONTRACTION, F32, "ik,kj->ij", "i=10000000 j=10000000 k=10000000");
  assert_refused(try_to_plan(&problem), NOT_SUPPORTED, "2^62");
}

static void bad_modes(void **) {
  Case problem = product();
  problem.tensor[B].extent[0] = 7;
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "('k') has extent 7");
  problem = product();
  problem.tensor[D].stride[1] = 0;
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "stride[1] is 0");
  problem.tensor[D].stride[1] = 2;
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "overlaps");
  problem = case_of(PERMUTATION, F32, "i->ii", "i=3");
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "repeated");
  problem = case_of(BINARY, F32, "ik->i", "i=3 k=4");
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "('k') of A");
  problem = case_of(PERMUTATION, F32, "ij->ji", "i=3 j=4");
  problem.padded = true;
  problem.left[0] = 1;
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "padded");
}

static void bad_operators_and_types(void **) {
  Case problem = product();
  problem.tensor[A].unary = 77;
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "opA is 77");
  problem.tensor[A].unary = CUTENSOR_OP_ADD;
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "opA is ADD");
  problem = product();
  problem.tensor[B].type = C32;
  assert_refused(try_to_plan(&problem), NOT_SUPPORTED, "B is c32");
  problem.tensor[B].type = I32;
  assert_refused(try_to_plan(&problem), NOT_SUPPORTED, "B is i32");
  problem = case_of(REDUCTION, C64, "ik->i", "i=3 k=4");
  problem.outer = CUTENSOR_OP_MAX;
  assert_refused(try_to_plan(&problem), NOT_SUPPORTED, "opReduce is MAX");
  problem.outer = CUTENSOR_OP_EXP;
  assert_refused(try_to_plan(&problem), INVALID_VALUE, "opReduce is EXP");
  problem = case_of(PERMUTATION, I32, "i->i", "i=3");
  problem.tensor[A].unary = CUTENSOR_OP_SQRT;
  assert_refused(try_to_plan(&problem), NOT_SUPPORTED, "opA is SQRT");
}

static void assert_output_untouched(Trial *trial) {
  assert_success(buffer_download(&trial->buffer[D], trial->result));
  assert_memory_equal(trial->result, trial->buffer[D].host, trial->buffer[D].bytes);
}

static void bad_executions(void **) {
  Case problem = product(), other = case_of(REDUCTION, F32, "ik->i", "i=3 k=4");
  problem.workspace_limit = 0;
  problem.scalar[C].re = 1;
  tensor_pack(&problem.tensor[C], true);
  Trial trial;
  Pointers good;
  cutensorPlan_t plan = nullptr;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_success(trial_upload(&trial, &good));
  assert_success(call_plan(handle, &problem, 0, &plan));

  assert_refused(call_execute(nullptr, &problem, plan, &good), INVALID_VALUE, "handle is NULL");
  assert_refused(call_execute(handle, &problem, nullptr, &good), INVALID_VALUE, "plan is NULL");
  assert_refused(call_execute(handle, &problem, (cutensorPlan_t)handle, &good), INVALID_VALUE,
                 "plan is a handle");
  assert_refused(call_execute(handle, &other, plan, &good), INVALID_VALUE, "contraction");
  assert_refused(cutensorContract(handle, plan, nullptr, good.tensor[A], good.tensor[B], &(float){1},
                                  good.tensor[C], good.tensor[D], nullptr, 0, nullptr),
                 INVALID_VALUE, "alpha is NULL");
  for (TensorIndex i = A; i <= D; i++) {
    const char name[] = {(char)('A' + i), ' ', 'i', 's', '\0'};
    void *const wrong[] = {nullptr, (char *)good.tensor[i] + 1, i == D ? nullptr : good.tensor[D]};
    for (int j = 0; j < COUNT_OF(wrong); j++) {
      Pointers bad = good;
      bad.tensor[i] = wrong[j];
      assert_refused(call_execute(handle, &problem, plan, &bad), INVALID_VALUE, name);
    }
  }
  good.workspace_bytes = 256;
  assert_refused(call_execute(handle, &problem, plan, &good), INVALID_VALUE, "workspace is NULL");
  assert_output_untouched(&trial);
  cutensorDestroyPlan(plan);
  trial_end(&trial);
}

static void too_small_a_workspace(void **) {
  Case problem = case_of(REDUCTION, F32, "k->", "k=4000000");
  cutensorPlan_t plan = nullptr;
  for (int rank = 0, count = call_sample_candidates(handle, &problem, MAX_CANDIDATES).count;
       rank < count && !plan; rank++) {
    assert_success(call_plan(handle, &problem, rank, &plan));
    if (plan_workspace(handle, plan) > 0) break;
    cutensorDestroyPlan(plan);
    plan = nullptr;
  }
  if (!plan) skip_because("no candidate on this device needs a workspace");
  Trial trial;
  Pointers pointers;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_success(trial_upload(&trial, &pointers));
  pointers.workspace_bytes = plan_workspace(handle, plan) - 1;
  assert_success(ricciAllocate(handle, pointers.workspace_bytes, &pointers.workspace));
  assert_refused(call_execute(handle, &problem, plan, &pointers), INSUFFICIENT_WORKSPACE, "workspaceSize");
  assert_output_untouched(&trial);
  ricciFree(handle, pointers.workspace);
  cutensorDestroyPlan(plan);
  trial_end(&trial);
}

static void bad_devices_and_allocations(void **) {
  cutensorHandle_t other = nullptr;
  void *memory = nullptr;
  assert_refused(cutensorCreate(nullptr), INVALID_VALUE, "handle");
  assert_refused(ricciCreate(&other, "tpu"), INVALID_VALUE, "tpu");
  assert_refused(ricciCreate(&other, "%s%n"), INVALID_VALUE, "%s%n");
  assert_refused(ricciCreateForModel(&other, "k80"), INVALID_VALUE, "k80");
  if (device.kind == RICCI_DEVICE_GPU) assert_refused(ricciCreate(&other, "gpu:999"), INVALID_VALUE, "999");
  assert_null(other);
  assert_refused(ricciAllocate(handle, SIZE_MAX, &memory), ALLOC_FAILED, "bytes");
  if (!SANITIZED) assert_refused(ricciAllocate(handle, 1ULL << 50, &memory), ALLOC_FAILED, "memory");
}

int run_refusals(void) {
  const struct CMUnitTest refusals[] = {
      cmocka_unit_test(bad_tensors),
      cmocka_unit_test(the_limit_is_64_modes),
      cmocka_unit_test(problems_of_terabytes_plan_without_overflow),
      cmocka_unit_test(bad_modes),
      cmocka_unit_test(bad_operators_and_types),
      cmocka_unit_test(bad_executions),
      cmocka_unit_test(too_small_a_workspace),
      cmocka_unit_test(bad_devices_and_allocations),
  };
  return cmocka_run_group_tests(refusals, nullptr, nullptr);
}
