/* Block-sparse contraction: operands, special values, refusals and attributes. */
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "suite/driver.h"
#include "suite/suite.h"

typedef cutensorBlockSparseTensorDescriptor_t Sparse;

/* They are more than one launch can carry. */
static void thousands_of_pointers_arrive(void **) {
#define ONES "1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1+1"
  SparseCase problem = sparse_case_of(F64, "ijk,kl->ijl", "i=" ONES " j=" ONES " k=2+1+1+1+1+1+3 l=1+2+1");
  problem.dense.scalar[C] = (Value){.re = 2};
  assert_sparse_case_right(&problem);
}

static void any_operand_may_be_dense(void **) {
  for (int dense = 1; dense < 1 << TENSOR_COUNT; dense++) {
    SparseCase problem = sparse_case_of(F32, "ik,kj->ij", "i=4+20+7 j=70+9 k=5+0+11");
    problem.dense.scalar[C] = (Value){.re = -1};
    problem.strided = true;
    for (TensorIndex x = A; x < TENSOR_COUNT; x++) problem.whole[x] = dense >> x & 1, problem.share[x] = 0.7;
    problem.dense.seed = (uint64_t)dense;
    assert_sparse_case_right(&problem);
  }
}

/* As an input, C drops its mode of extent 1, so its blocks are numbered unlike those of D. */
static void a_dense_output_may_be_its_own_addend(void **) {
  SparseCase problem = sparse_case_of(F64, "ik,kj->ij", "i=0+1 j=4+3 k=5+2");
  problem.dense.scalar[C] = (Value){.re = 2};
  problem.dense.tensor[C].in_place = problem.whole[D] = true;
  assert_sparse_case_right(&problem);
}

/* They differ only in the order of the blocks, in the strides, in an operator or in the order of the modes.
 */
static void alike_products_get_their_own_plans(void **) {
  for (int round = 0; round < 2; round++)
    for (int variant = 0; variant < 16; variant++) {
      SparseCase problem = sparse_case_of(C32, variant & 1 ? "ik,kj->ij" : "ki,kj->ij", "i=3+3 j=3+3 k=3+3");
      if (variant & 2) problem.dense.tensor[A].unary = CUTENSOR_OP_CONJ;
      problem.strided = variant & 4;
      problem.dense.seed = (uint64_t)variant / 8;
      assert_sparse_case_right(&problem);
    }
}

/* ---- Calls written out ---- */

/* Two sections a mode, of extents 1 and 2. */
static const uint32_t two_by_two[] = {2, 2};
static const int64_t small_extents[] = {1, 2, 1, 2};
static const int32_t diagonal[] = {0, 0, 1, 1}, ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};

static cutensorStatus_t describe_matrix(Sparse *desc, uint64_t blocks, const int64_t *extent,
                                        const int32_t *coordinates, const int64_t *stride) {
  return cutensorCreateBlockSparseTensorDescriptor(handle, desc, 2, blocks, two_by_two, extent, coordinates,
                                                   stride, CUDA_R_32F);
}

static cutensorStatus_t describe_product(cutensorOperationDescriptor_t *product, Sparse a,
                                         cutensorOperator_t op, Sparse b, Sparse d) {
  return cutensorCreateBlockSparseContraction(handle, product, a, ik, op, b, kj, CUTENSOR_OP_IDENTITY, d, ij,
                                              CUTENSOR_OP_IDENTITY, d, ij, CUTENSOR_COMPUTE_DESC_32F);
}

static void bad_descriptors_are_refused(void **) {
  Sparse desc = nullptr;
  void *unreadable = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert_refused(cutensorCreateBlockSparseTensorDescriptor(handle, &desc, 2, (1 << 24) + 1, unreadable,
                                                           unreadable, unreadable, unreadable, CUDA_R_32F),
                 NOT_SUPPORTED, "numNonZeroBlocks is 16777217");
  assert_refused(cutensorCreateBlockSparseTensorDescriptor(handle, &desc, 65, 1, unreadable, unreadable,
                                                           unreadable, unreadable, CUDA_R_32F),
                 NOT_SUPPORTED, "numModes is 65");
  assert_refused(cutensorCreateBlockSparseTensorDescriptor(handle, &desc, 1, 1, (uint32_t[]){UINT32_MAX},
                                                           unreadable, unreadable, nullptr, CUDA_R_32F),
                 NOT_SUPPORTED, "numSectionsPerMode[0] is 4294967295");
  assert_refused(describe_matrix(&desc, 3, small_extents, (int32_t[]){1, 0, 0, 0, 1, 0}, nullptr),
                 INVALID_VALUE, "blocks 0 and 2 the same coordinates");
  assert_refused(describe_matrix(&desc, 2, small_extents, (int32_t[]){0, 0, 1, 2}, nullptr), INVALID_VALUE,
                 "block 1 in section 2 of mode 1");
  assert_refused(describe_matrix(&desc, 1, small_extents, (int32_t[]){-1, 0}, nullptr), INVALID_VALUE,
                 "section -1");
  assert_refused(describe_matrix(&desc, 2, (int64_t[]){1, 2, -1, 2}, diagonal, nullptr), INVALID_VALUE,
                 "extent[2] is -1");
  assert_refused(describe_matrix(&desc, 2, nullptr, diagonal, nullptr), INVALID_VALUE, "extent is NULL");
  assert_refused(describe_matrix(&desc, 2, small_extents, nullptr, nullptr), INVALID_VALUE,
                 "nonZeroCoordinates is NULL");
  assert_refused(describe_matrix(&desc, 2, small_extents, diagonal, (int64_t[]){1, 1, 1, INT64_MAX}),
                 NOT_SUPPORTED, "block 1: with extent[1] = 2");
  assert_null(desc);
  munmap(unreadable, 1);
  assert_success(cutensorDestroyBlockSparseTensorDescriptor(nullptr));
}

static void bad_operations_are_refused(void **) {
  Sparse good = nullptr, other_cut = nullptr, overlapping = nullptr, uncut = nullptr, integers = nullptr;
  cutensorTensorDescriptor_t dense = nullptr;
  cutensorOperationDescriptor_t product = nullptr;
  assert_success(describe_matrix(&good, 2, small_extents, diagonal, nullptr));
  assert_success(describe_matrix(&other_cut, 2, (int64_t[]){2, 1, 1, 2}, diagonal, nullptr));
  assert_success(describe_matrix(&overlapping, 2, small_extents, diagonal, (int64_t[]){1, 1, 1, 1}));
  assert_success(cutensorCreateBlockSparseTensorDescriptor(handle, &uncut, 2, 1, (uint32_t[]){1, 1},
                                                           (int64_t[]){3, 3}, diagonal, nullptr, CUDA_R_32F));
  assert_success(cutensorCreateBlockSparseTensorDescriptor(handle, &integers, 2, 2, two_by_two, small_extents,
                                                           diagonal, nullptr, CUDA_R_32I));
  assert_success(
      cutensorCreateTensorDescriptor(handle, &dense, 2, (int64_t[]){4, 3}, nullptr, CUDA_R_32F, 0));
  const cutensorOperator_t identity = CUTENSOR_OP_IDENTITY;
  assert_refused(describe_product(&product, good, identity, other_cut, good), INVALID_VALUE,
                 "section 0 of mode 107 ('k') has extent 2 in B, but 1 in A");
  assert_refused(describe_product(&product, good, identity, uncut, good), INVALID_VALUE,
                 "1 sections in B, but 2 in A");
  assert_refused(describe_product(&product, good, identity, (Sparse)dense, good), INVALID_VALUE,
                 "extent 4 in B, but 3 in A");
  assert_refused(describe_product(&product, good, identity, good, overlapping), INVALID_VALUE,
                 "block 1: the output overlaps itself");
  assert_refused(describe_product(&product, good, CUTENSOR_OP_EXP, good, good), NOT_SUPPORTED, "opA");
  assert_refused(describe_product(&product, integers, identity, integers, integers), NOT_SUPPORTED,
                 "no integers");
  assert_refused(describe_product(&product, good, identity, nullptr, good), INVALID_VALUE, "descB is NULL");
  assert_refused(cutensorCreateBlockSparseContraction(handle, &product, good, ik, identity, good, kj,
                                                      identity, good, ik, identity, good, ij, nullptr),
                 INVALID_VALUE, "of C is not in the output");
  assert_refused(cutensorCreatePermutation(handle, &product, (cutensorTensorDescriptor_t)good, ij, identity,
                                           dense, ij, nullptr),
                 INVALID_VALUE, "descA is a block-sparse tensor descriptor");
  assert_null(product);
  const Sparse made[] = {good, other_cut, overlapping, uncut, integers};
  for (int i = 0; i < COUNT_OF(made); i++)
    assert_success(cutensorDestroyBlockSparseTensorDescriptor(made[i]));
  assert_success(cutensorDestroyTensorDescriptor(dense));
}

static void bad_executions_write_nothing(void **) {
  SparseCase problem = sparse_case_of(F64, "ik,kj->ij", "i=3+3 j=3+3 k=3+3");
  SparseTrial trial;
  assert_success(sparse_trial_begin(&trial, handle, &problem));
  const double one = 1, zero = 0;
  const void **a = (const void **)trial.operand[A].pointers, **b = (const void **)trial.operand[B].pointers;
  void **d = trial.operand[D].pointers;
#define CONTRACT(alpha, A, B, beta)                                                                          \
  cutensorBlockSparseContract(handle, trial.plan, alpha, A, B, beta, nullptr, d, nullptr, 0, nullptr)
  assert_refused(CONTRACT(nullptr, a, b, &zero), INVALID_VALUE, "alpha is NULL");
  assert_refused(CONTRACT(&one, a, b, &one), INVALID_VALUE, "C is NULL");
  assert_refused(CONTRACT(&one, ((const void *[]){a[0], a[1], a[2], nullptr}), b, &zero), INVALID_VALUE,
                 "block 3 of A is NULL");
  assert_refused(CONTRACT(&one, a, ((const void *[]){b[0], (const char *)b[1] + 4, b[2], b[3]}), &zero),
                 INVALID_VALUE, "not aligned to the 8 bytes");
  assert_refused(CONTRACT(&one, ((const void *[]){d[0], d[0], d[0], d[0]}), b, &zero), INVALID_VALUE,
                 "of A is at the address of the output's block 0");
  assert_refused(
      cutensorContract(handle, trial.plan, &one, a[0], b[0], &zero, nullptr, d[0], nullptr, 0, nullptr),
      INVALID_VALUE, "plan is for a block-sparse contraction");
  const Buffer *output = &trial.operand[D].buffer;
  char *image = allocate(output->bytes, 1);
  assert_success(buffer_download(output, image));
  assert_memory_equal(image, output->host, (size_t)output->bytes);
  free(image);

  cutensorDestroyPlan(trial.plan);
  const Case dense = case_of(CONTRACTION, F64, "ik,kj->ij", "i=0 j=2 k=2");
  assert_success(call_plan(handle, &dense, 0, &trial.plan));
  assert_refused(CONTRACT(&one, a, b, &zero), INVALID_VALUE, "plan is for a contraction");
  sparse_trial_end(&trial);
}

/* A missing block is no term at all, so an infinity that would meet it spoils nothing. */
static void infinities_reach_only_their_own_sums(void **) {
  Sparse full = nullptr, blocks = nullptr;
  cutensorOperationDescriptor_t product = nullptr;
  cutensorPlan_t plan = nullptr;
  assert_success(describe_matrix(&full, 4, small_extents, (int32_t[]){0, 0, 1, 0, 0, 1, 1, 1}, nullptr));
  assert_success(describe_matrix(&blocks, 2, small_extents, diagonal, nullptr));
  assert_success(describe_product(&product, full, CUTENSOR_OP_IDENTITY, blocks, full));
  assert_success(cutensorCreatePlan(handle, &plan, product, nullptr, 0));
  float data[] = {INFINITY, 1, 2, 3, 4, 5, 6, 7, 8, /* B: */ 2, 1, 0, 0, 3, /* D: */ [22] = 0}, *at = nullptr;
  const float one = 1, zero = 0, expected[] = {INFINITY, 2, 4, 3, 12, 5, 6, 21, 24};
  assert_success(ricciAllocate(handle, sizeof data, (void **)&at));
  assert_success(ricciCopy(handle, at, data, sizeof data));
  assert_success(cutensorBlockSparseContract(
      handle, plan, &one, (const void *[]){at, at + 1, at + 3, at + 5}, (const void *[]){at + 9, at + 10},
      &zero, nullptr, (void *[]){at + 14, at + 15, at + 17, at + 19}, nullptr, 0, nullptr));
  assert_success(ricciCopy(handle, data, at, sizeof data));
  for (int i = 0; i < COUNT_OF(expected); i++) assert_true(data[14 + i] == expected[i]);
  ricciFree(handle, at);
  cutensorDestroyPlan(plan);
  cutensorDestroyOperationDescriptor(product);
  cutensorDestroyBlockSparseTensorDescriptor(full);
  cutensorDestroyBlockSparseTensorDescriptor(blocks);
}

/* One descriptor serves both, so C's block (i, j) is not the one with the number of D's. */
static void a_transposed_addend_brings_its_own_blocks(void **) {
  const int32_t ji[] = {'j', 'i'};
  const cutensorOperator_t identity = CUTENSOR_OP_IDENTITY;
  Sparse desc = nullptr;
  cutensorOperationDescriptor_t product = nullptr;
  cutensorPlan_t plan = nullptr;
  assert_success(describe_matrix(&desc, 2, (int64_t[]){1, 1, 1, 1}, (int32_t[]){0, 1, 1, 0}, nullptr));
  assert_success(cutensorCreateBlockSparseContraction(handle, &product, desc, ik, identity, desc, kj,
                                                      identity, desc, ji, identity, desc, ij, nullptr));
  assert_success(cutensorCreatePlan(handle, &plan, product, nullptr, 0));
  float data[] = {1, 2, 0, 0}, *at = nullptr;
  const float one = 1, zero = 0;
  assert_success(ricciAllocate(handle, sizeof data, (void **)&at));
  assert_success(ricciCopy(handle, at, data, sizeof data));
  void *d[] = {at + 2, at + 3};
  assert_refused(cutensorBlockSparseContract(handle, plan, &zero, nullptr, nullptr, &one, (const void **)d, d,
                                             nullptr, 0, nullptr),
                 INVALID_VALUE, "C is at the output's address");
  assert_success(cutensorBlockSparseContract(handle, plan, &zero, nullptr, nullptr, &one,
                                             (const void *[]){at, at + 1}, d, nullptr, 0, nullptr));
  assert_success(ricciCopy(handle, data, at, sizeof data));
  assert_true(data[2] == 2 && data[3] == 1);
  ricciFree(handle, at);
  cutensorDestroyPlan(plan);
  cutensorDestroyOperationDescriptor(product);
  cutensorDestroyBlockSparseTensorDescriptor(desc);
}

static void attributes_count_the_blocks_that_are_there(void **) {
  Sparse desc = nullptr;
  cutensorOperationDescriptor_t product = nullptr;
  assert_success(describe_matrix(&desc, 2, small_extents, diagonal, nullptr));
  assert_success(describe_product(&product, desc, CUTENSOR_OP_IDENTITY, desc, desc));
  float flops = 0, bytes = 0;
  int32_t reproducible = 1;
  cudaDataType_t type = CUDA_C_64F;
#define ATTRIBUTE(verb, name, value)                                                                         \
  cutensorOperationDescriptor##verb##Attribute(handle, product, CUTENSOR_OPERATION_DESCRIPTOR_##name,        \
                                               &(value), sizeof(value))
  assert_success(ATTRIBUTE(Get, FLOPS, flops));
  assert_success(ATTRIBUTE(Get, MOVED_BYTES, bytes));
  assert_success(ATTRIBUTE(Get, SCALAR_TYPE, type));
  assert_success(ATTRIBUTE(Set, BLOCKSPARSE_REPRODUCIBLE, reproducible));
  reproducible = 0;
  assert_success(ATTRIBUTE(Get, BLOCKSPARSE_REPRODUCIBLE, reproducible));
  assert_true(flops == 2 * (1 + 8) && bytes == 4 * 5 * sizeof(float) && type == CUDA_R_32F &&
              reproducible == 1);
  const uint32_t padding[] = {1, 0};
  cutensorPlan_t plan = nullptr;
  assert_success(ATTRIBUTE(Set, PADDING_LEFT, padding));
  assert_refused(cutensorCreatePlan(handle, &plan, product, nullptr, 0), NOT_SUPPORTED, "cannot be padded");
  cutensorDestroyOperationDescriptor(product);
  cutensorDestroyBlockSparseTensorDescriptor(desc);
}

/* A band matrix times itself. Matching in quadratic time would take minutes, and the second time the handle
 * remembers it. */
static void many_blocks_plan_quickly(void **) {
  enum { SECTIONS = 33334, BLOCKS = 3 * SECTIONS };
  int64_t *extent = allocate(2 * (int64_t)SECTIONS, sizeof *extent);
  int32_t (*coordinates)[2] = allocate(BLOCKS, sizeof *coordinates);
  for (int i = 0; i < 2 * SECTIONS; i++) extent[i] = 1 + i % SECTIONS * 7 % 23;
  for (int i = 0; i < BLOCKS; i++) coordinates[i][0] = i / 3, coordinates[i][1] = (i / 3 + i % 3) % SECTIONS;
  Sparse band = nullptr;
  cutensorOperationDescriptor_t product = nullptr;
  cutensorPlan_t plan = nullptr;
  uint64_t bytes = 0;
  const clock_t start = clock();
  assert_success(cutensorCreateBlockSparseTensorDescriptor(
      handle, &band, 2, BLOCKS, (uint32_t[]){SECTIONS, SECTIONS}, extent, *coordinates, nullptr, CUDA_R_32F));
  assert_success(describe_product(&product, band, CUTENSOR_OP_IDENTITY, band, band));
  assert_success(cutensorEstimateWorkspaceSize(handle, product, nullptr, CUTENSOR_WORKSPACE_DEFAULT, &bytes));
  assert_success(cutensorCreatePlan(handle, &plan, product, nullptr, bytes));
  const double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  char *description = plan_description(plan);
  print_message("%.0f ms for a %s", 1e3 * seconds, description);
  assert_true(seconds < (SANITIZED ? 10 : 2));
  assert_non_null(strstr(description, "200004 pairs for 100002 blocks"));
  assert_int_equal(plan_workspace(handle, plan), bytes);
  assert_int_equal(bytes > 0, device.kind == RICCI_DEVICE_GPU);
  cutensorDestroyPlan(plan);
  cutensorDestroyOperationDescriptor(product);

  const clock_t again = clock();
  assert_success(describe_product(&product, band, CUTENSOR_OP_IDENTITY, band, band));
  assert_success(cutensorCreatePlan(handle, &plan, product, nullptr, bytes));
  assert_true((double)(clock() - again) / CLOCKS_PER_SEC < seconds / 4);
  cutensorDestroyPlan(plan);
  if (bytes)
    assert_refused(cutensorCreatePlan(handle, &plan, product, nullptr, bytes - 1), INSUFFICIENT_WORKSPACE,
                   "needs");
  cutensorDestroyOperationDescriptor(product);
  cutensorDestroyBlockSparseTensorDescriptor(band);
  free(description);
  free(extent);
  free(coordinates);
}

/* ---- Streams and graphs ---- */

/* The second has too many pointers for the kernel's own parameters. */
static const char *const stream_cuts[] = {"i=200+90 j=100+80 k=70+5",
                                          "i=" ONES "+200 j=" ONES "+" ONES "+100 k=70+5"};

static void a_plan_may_go_while_its_work_is_in_flight(void **) {
  if (device.kind != RICCI_DEVICE_GPU || on_emulator()) skip_because("it needs a real GPU");
  for (int i = 0; i < COUNT_OF(stream_cuts); i++) {
    SparseCase problem = sparse_case_of(F64, "ik,kj->ij", stream_cuts[i]);
    SparseTrial trial;
    assert_success(sparse_trial_begin(&trial, handle, &problem));
    for (int run = 0; run < 200; run++) assert_success(sparse_trial_execute(&trial, nullptr));
    assert_success(cutensorDestroyPlan(trial.plan));
    trial.plan = nullptr;
    assert_true(sparse_trial_verify(&trial));
    sparse_trial_end(&trial);
  }
}

static void planning_and_execution_can_be_captured(void **) {
  enum { NON_BLOCKING = 1, CAPTURE_MODE_GLOBAL = 0 };
  if (device.kind != RICCI_DEVICE_GPU || on_emulator()) skip_because("it needs a real GPU");
  for (int i = 0; i < COUNT_OF(stream_cuts); i++) {
    SparseCase problem = sparse_case_of(F64, "ik,kj->ij", stream_cuts[i]);
    SparseTrial trial;
    void *stream = nullptr, *graph = nullptr, *executable = nullptr;
    push_primary_context(device.ordinal);
    assert_success(sparse_trial_begin(&trial, handle, &problem));
    DRIVER(cuStreamCreate, &stream, NON_BLOCKING, 0);
    DRIVER(cuStreamBeginCapture_v2, stream, CAPTURE_MODE_GLOBAL, 0);
    assert_success(cutensorDestroyPlan(trial.plan));
    assert_success(cutensorCreatePlan(handle, &trial.plan, trial.operation, nullptr, trial.workspace_bytes));
    assert_success(sparse_trial_execute(&trial, stream));
    DRIVER(cuStreamEndCapture, stream, &graph, 0);
    DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0);
    for (int run = 0; run < 2; run++) {
      assert_success(sparse_trial_reset(&trial));
      DRIVER(cuGraphLaunch, executable, stream, 0);
      assert_true(sparse_trial_verify(&trial));
    }
    DRIVER(cuGraphExecDestroy, executable, 0, 0);
    DRIVER(cuGraphDestroy, graph, 0, 0);
    DRIVER(cuStreamDestroy_v2, stream, 0, 0);
    sparse_trial_end(&trial);
    pop_context();
  }
}

/* The handle outlives the contexts, which may well get the same handles and addresses. */
static void a_remembered_plan_goes_with_its_context(void **) {
  if (device.kind != RICCI_DEVICE_GPU || on_emulator()) skip_because("it needs a real GPU");
  const SparseCase problem = sparse_case_of(F64, "ik,kj->ij", "i=20+9 j=10+8 k=7+5");
  for (int round = 0; round < 2; round++) {
    void *context = nullptr;
    DRIVER(cuCtxCreate_v2, &context, 0, device.ordinal);
    assert_sparse_case_right(&problem);
    DRIVER(cuCtxDestroy_v2, context, 0, 0);
  }
  assert_sparse_case_right(&problem);
}

int run_sparse(void) {
  const struct CMUnitTest sparse[] = {
      cmocka_unit_test(thousands_of_pointers_arrive),
      cmocka_unit_test(any_operand_may_be_dense),
      cmocka_unit_test(a_dense_output_may_be_its_own_addend),
      cmocka_unit_test(alike_products_get_their_own_plans),
      cmocka_unit_test(bad_descriptors_are_refused),
      cmocka_unit_test(bad_operations_are_refused),
      cmocka_unit_test(bad_executions_write_nothing),
      cmocka_unit_test(infinities_reach_only_their_own_sums),
      cmocka_unit_test(a_transposed_addend_brings_its_own_blocks),
      cmocka_unit_test(attributes_count_the_blocks_that_are_there),
      cmocka_unit_test(many_blocks_plan_quickly),
      cmocka_unit_test(a_plan_may_go_while_its_work_is_in_flight),
      cmocka_unit_test(planning_and_execution_can_be_captured),
      cmocka_unit_test(a_remembered_plan_goes_with_its_context),
  };
  return cmocka_run_group_tests(sparse, nullptr, nullptr);
}
