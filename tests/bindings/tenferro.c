/* tenferro-gpu 0.1 and 0.3. Each test opens and closes the library, as each of its handles does. */
#include <stdlib.h>

#include "bindings/binding.h"

enum { DECLARED_ALIGNMENT = 256 };

static int load_from_variable(void **) {
  load(getenv("TENFERRO_CUTENSOR_PATH"));
  return 0;
}

static void a_conjugated_product_is_right(void **) {
  const double a[][2] = {{1, 2}, {3, -1}}, b[][2] = {{2, 1}, {0, 4}}, one[] = {1, 0}, zero[] = {0, 0};
  const double wanted[] = {0, 9};
  void *d = upload(nullptr, sizeof wanted);
  cutensorOperationDescriptor_t operation =
      product(matrix(1, 2, (int64_t[]){1, 1}, C_64F, DECLARED_ALIGNMENT), CONJ,
              matrix(2, 1, (int64_t[]){1, 2}, C_64F, DECLARED_ALIGNMENT),
              matrix(1, 1, (int64_t[]){1, 1}, C_64F, DECLARED_ALIGNMENT), COMPUTE("64F"));
  contract(plan(operation, ALGO_DEFAULT, JIT_NONE), one, UPLOAD(a), UPLOAD(b), zero, d);
  assert_holds(d, wanted);
}

static void a_view_may_be_less_aligned_than_declared(void **) {
  const float a[] = {1, 2, 3, 4, 5, 6, 7, 8}, before[10] = {}, one = 1,
              wanted[] = {0, 1, 3, 5, 7, 2, 4, 6, 8, 0};
  cutensorTensorDescriptor_t from = matrix(2, 4, (int64_t[]){1, 2}, R_32F, DECLARED_ALIGNMENT),
                             to = matrix(4, 2, (int64_t[]){1, 4}, R_32F, DECLARED_ALIGNMENT);
  cutensorOperationDescriptor_t operation = nullptr;
  CALL(cutensorCreatePermutation, handle, &operation, from, ij, (int)IDENTITY, to, ji, COMPUTE("32F"));
  Planned planned = plan(operation, ALGO_DEFAULT, JIT_NONE);
  assert_int_equal(planned.bytes, 0);
  float *buffer = UPLOAD(before);
  CALL(cutensorPermute, handle, planned.plan, &one, UPLOAD(a), buffer + 1, nullptr);
  assert_holds(buffer, wanted);
  CALL(cutensorDestroyTensorDescriptor, from);
  CALL(cutensorDestroyTensorDescriptor, to);
  CALL(cutensorDestroyPlan, planned.plan);
}

int run_tenferro(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(a_conjugated_product_is_right, load_from_variable, unload),
      cmocka_unit_test_setup_teardown(a_view_may_be_less_aligned_than_declared, load_from_variable, unload)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
