/* baracuda: it opens the soname, passes no compute descriptor, and declares functions of its own. */
#include "bindings/binding.h"

enum { DECLARED_ALIGNMENT = 128 };

static int load_by_soname(void **) {
  load("libcutensor.so.2");
  return 0;
}

static cutensorTensorDescriptor_t floats(int64_t rows, int64_t columns) {
  return matrix(rows, columns, (int64_t[]){columns, 1}, R_32F, DECLARED_ALIGNMENT);
}

static const float one = 1, zero = 0, square[] = {1, 2, 3, 4};

static void a_product_and_a_reduction_need_no_compute_descriptor(void **) {
  const float squared[] = {7, 10, 15, 22}, largest[] = {10, 22};
  void *a = UPLOAD(square), *d = upload(nullptr, sizeof squared), *rows = upload(nullptr, sizeof largest);
  contract(plan(product(floats(2, 2), IDENTITY, floats(2, 2), floats(2, 2), nullptr), ALGO_DEFAULT, JIT_NONE),
           &one, a, a, &zero, d);
  assert_holds(d, squared);
  cutensorTensorDescriptor_t from = floats(2, 2), to = floats(2, 1);
  cutensorOperationDescriptor_t operation = nullptr;
  CALL(cutensorCreateReduction, handle, &operation, from, ik, (int)IDENTITY, to, ij, (int)IDENTITY, to, ij,
       (int)MAX, nullptr);
  Planned planned = plan(operation, ALGO_DEFAULT, JIT_NONE);
  CALL(cutensorReduce, handle, planned.plan, &one, d, &zero, rows, rows, planned.workspace, planned.bytes,
       nullptr);
  assert_holds(rows, largest);
  CALL(cutensorDestroyPlan, planned.plan);
  CALL(cutensorDestroyTensorDescriptor, from);
  CALL(cutensorDestroyTensorDescriptor, to);
}

static int32_t compute_attribute(cutensorComputeDescriptor_t desc, int32_t attr) {
  int32_t value = -1;
  CALL(cutensorComputeDescriptorGetAttribute, handle, desc, attr, &value, sizeof value);
  return value;
}

/* (1 + 2^-12)^2 - 1 has a term of 2^-24, which only double arithmetic keeps. */
static void a_compute_descriptor_sets_the_arithmetic(void **) {
  const float a[] = {1 + 0x1p-12F}, c[] = {1}, minus_one = -1, wanted[] = {0x1p-11F + 0x1p-24F};
  cutensorComputeDescriptor_t desc = nullptr;
  CALL(cutensorCreateComputeDescriptor, handle, &desc);
  assert_int_equal(compute_attribute(desc, RICCI_COMPUTE_TYPE), R_32F);
  CALL(cutensorComputeDescriptorSetAttribute, handle, desc, RICCI_COMPUTE_ALLOW_TF32, &(int32_t){1}, 4);
  assert_int_equal(compute_attribute(desc, RICCI_COMPUTE_ALLOW_TF32), 1);
  CALL(cutensorComputeDescriptorSetAttribute, handle, desc, RICCI_COMPUTE_TYPE, &(int32_t){R_64F}, 4);
  assert_int_equal(compute_attribute(desc, RICCI_COMPUTE_ALLOW_TF32), 0);
  REFUSED("ALLOW_TF32 is 1", cutensorComputeDescriptorSetAttribute, handle, desc, RICCI_COMPUTE_ALLOW_TF32,
          &(int32_t){1}, 4);
  REFUSED("TYPE is 5", cutensorComputeDescriptorSetAttribute, handle, desc, RICCI_COMPUTE_TYPE,
          &(int32_t){C_64F}, 4);
  REFUSED("attr is 9", cutensorComputeDescriptorSetAttribute, handle, desc, 9, &one, 4);
  REFUSED("sizeInBytes is 8", cutensorComputeDescriptorGetAttribute, handle, desc, RICCI_COMPUTE_TYPE,
          &(int64_t){}, 8);
  cutensorOperationDescriptor_t operation = product(floats(1, 1), IDENTITY, floats(1, 1), floats(1, 1), desc);
  CALL(cutensorDestroyComputeDescriptor, desc);
  Planned planned = plan(operation, ALGO_DEFAULT, JIT_NONE);
  char description[256];
  CALL(ricciDescribePlan, planned.plan, description, sizeof description, nullptr);
  assert_contains(description, " in f64");
  void *d = UPLOAD(c);
  contract(planned, &one, UPLOAD(a), UPLOAD(a), &minus_one, d);
  assert_holds(d, wanted);
}

static void built_in_compute_descriptors_are_read_only(void **) {
  assert_int_equal(compute_attribute(COMPUTE("16F"), RICCI_COMPUTE_TYPE), R_16F);
  assert_int_equal(compute_attribute(COMPUTE("8XINT8"), RICCI_COMPUTE_TYPE), R_64F);
  assert_int_equal(compute_attribute(COMPUTE("TF32"), RICCI_COMPUTE_ALLOW_TF32), 1);
  REFUSED("built in", cutensorComputeDescriptorSetAttribute, handle, COMPUTE("32F"), RICCI_COMPUTE_TYPE,
          &(int32_t){R_16F}, 4);
  REFUSED("built in", cutensorDestroyComputeDescriptor, COMPUTE("4X16F"));
}

static void a_tensor_descriptor_can_be_changed(void **) {
  const float wanted[] = {10, 14, 14, 20};
  cutensorTensorDescriptor_t a = matrix(5, 7, nullptr, R_64F, 0), b = matrix(5, 7, nullptr, R_32F, 0);
  int64_t strides[2];
  uint32_t rank = 0;
  CALL(cutensorTensorDescriptorSetAttribute, handle, a, RICCI_TENSOR_DATA_TYPE, &(int32_t){R_32F}, 4);
  CALL(cutensorTensorDescriptorSetAttribute, handle, a, RICCI_TENSOR_EXTENTS, (int64_t[]){2, 2}, 16);
  CALL(cutensorTensorDescriptorSetAttribute, handle, b, RICCI_TENSOR_STRIDES, (int64_t[]){2, 1}, 16);
  CALL(cutensorTensorDescriptorSetAttribute, handle, b, RICCI_TENSOR_EXTENTS, (int64_t[]){2, 2}, 16);
  REFUSED("extent[1] is -2", cutensorTensorDescriptorSetAttribute, handle, a, RICCI_TENSOR_EXTENTS,
          (int64_t[]){9, -2}, 16);
  REFUSED("sizeInBytes is 8", cutensorTensorDescriptorSetAttribute, handle, a, RICCI_TENSOR_STRIDES, strides,
          8);
  REFUSED("read-only", cutensorTensorDescriptorSetAttribute, handle, a, RICCI_TENSOR_NUM_MODES, &rank, 4);
  REFUSED("attr is -1", cutensorTensorDescriptorGetAttribute, handle, a, -1, &rank, 4);
  CALL(cutensorTensorDescriptorGetAttribute, handle, a, RICCI_TENSOR_NUM_MODES, &rank, 4);
  CALL(cutensorTensorDescriptorGetAttribute, handle, a, RICCI_TENSOR_STRIDES, strides, 16);
  assert_true(rank == 2 && strides[0] == 1 && strides[1] == 2);
  void *input = UPLOAD(square), *d = upload(nullptr, sizeof wanted);
  contract(plan(product(a, IDENTITY, b, floats(2, 2), nullptr), ALGO_DEFAULT, JIT_NONE), &one, input, input,
           &zero, d);
  assert_holds(d, wanted);
}

static float runtime(cutensorOperationDescriptor_t operation, int32_t algo) {
  float milliseconds = -1;
  CALL(cutensorOperationEstimateRuntime, handle, operation, nullptr, algo, &milliseconds);
  return milliseconds;
}

static void runtimes_follow_the_ranking(void **) {
  cutensorHandle_t own = handle;
  CALL(ricciCreateForModel, &handle, "h100");
  cutensorOperationDescriptor_t large = product(floats(4096, 4096), IDENTITY, floats(4096, 4096),
                                                floats(4096, 4096), nullptr),
                                empty = product(floats(0, 8), IDENTITY, floats(8, 8), floats(0, 8), nullptr);
  int32_t count = 0;
  CALL(cutensorOperationNumAlgos, large, &count);
  assert_true(count > 1);
  /* It is 137 GFLOP. */
  float best = runtime(large, ALGO_DEFAULT);
  assert_true(best > 0.3 && best < 5 && runtime(large, 0) == best && runtime(large, count - 1) > best);
  for (int32_t algo = 1; algo < count; algo++) assert_true(runtime(large, algo) >= runtime(large, algo - 1));
  REFUSED("algo is", cutensorOperationEstimateRuntime, handle, large, nullptr, count, &best);
  REFUSED("milliseconds is NULL", cutensorOperationEstimateRuntime, handle, large, nullptr, 0, nullptr);
  REFUSED("desc is NULL", cutensorOperationNumAlgos, nullptr, &count);
  assert_true(runtime(empty, ALGO_DEFAULT) == 0);
  CALL(cutensorDestroy, handle);
  handle = own;
  CALL(cutensorOperationNumAlgos, empty, &count);
  assert_int_equal(count, 1);
  CALL(cutensorDestroyOperationDescriptor, large);
  CALL(cutensorDestroyOperationDescriptor, empty);
}

static void a_trinary_contraction_is_right_and_has_a_runtime(void **) {
  const float cubed[] = {37, 54, 81, 118};
  const int32_t kl[] = {'k', 'l'}, lj[] = {'l', 'j'};
  const int as_is = IDENTITY;
  cutensorTensorDescriptor_t t = floats(2, 2);
  cutensorOperationDescriptor_t operation = nullptr;
  CALL(cutensorCreateContractionTrinary, handle, &operation, t, ik, as_is, t, kl, as_is, t, lj, as_is, t, ij,
       as_is, t, ij, nullptr);
  assert_true(runtime(operation, ALGO_DEFAULT) > 0);
  Planned planned = plan(operation, ALGO_DEFAULT, JIT_NONE);
  void *a = UPLOAD(square), *e = upload(nullptr, sizeof cubed);
  CALL(cutensorContractTrinary, handle, planned.plan, &one, a, a, a, &zero, e, e, planned.workspace,
       planned.bytes, nullptr);
  assert_holds(e, cubed);
  CALL(cutensorDestroyPlan, planned.plan);
  CALL(cutensorDestroyTensorDescriptor, t);
}

/* It puts a pointer where the count of blocks belongs, and a count where a pointer does. */
static void its_block_sparse_descriptor_is_refused_unread(void **) {
  cutensorStatus_t (*create)(cutensorHandle_t, void **, uint32_t, const int64_t *, const int64_t *,
                             const int64_t *, int64_t, const int32_t *, int32_t, uint32_t) =
      symbol("cutensorCreateBlockSparseTensorDescriptor");
  void *desc = nullptr;
  assert_int_not_equal(create(handle, &desc, 2, (int64_t[]){8, 8}, (int64_t[]){4, 4}, nullptr, 1,
                              (int32_t[]){0, 1}, R_32F, DECLARED_ALIGNMENT),
                       SUCCESS);
  assert_null(desc);
}

int run_baracuda(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_product_and_a_reduction_need_no_compute_descriptor),
                                     cmocka_unit_test(a_compute_descriptor_sets_the_arithmetic),
                                     cmocka_unit_test(built_in_compute_descriptors_are_read_only),
                                     cmocka_unit_test(a_tensor_descriptor_can_be_changed),
                                     cmocka_unit_test(runtimes_follow_the_ranking),
                                     cmocka_unit_test(a_trinary_contraction_is_right_and_has_a_runtime),
                                     cmocka_unit_test(its_block_sparse_descriptor_is_refused_unread)};
  return cmocka_run_group_tests(tests, load_by_soname, unload);
}
