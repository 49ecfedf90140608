/* cuTENSOR.jl: it opens a full path, plans on every call, and hands its pooled handles from thread to thread.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "bindings/binding.h"

enum { DECLARED_ALIGNMENT = 128, API_TRACE = 5 };

static int load_by_path(void **) {
  load(library_path);
  return 0;
}

static void real_times_complex(int jit) {
  const double a[] = {1, 2}, b[][2] = {{3, 1}, {4, -1}}, c[] = {1, 1}, alpha[] = {0, 1}, beta[] = {2, 0},
               wanted[] = {3, 13};
  cutensorOperationDescriptor_t operation =
      product(matrix(1, 2, nullptr, R_64F, DECLARED_ALIGNMENT), IDENTITY,
              matrix(2, 1, nullptr, C_64F, DECLARED_ALIGNMENT),
              matrix(1, 1, nullptr, C_64F, DECLARED_ALIGNMENT), COMPUTE("64F"));
  int32_t scalar_type = -1;
  CALL(cutensorOperationDescriptorGetAttribute, handle, operation, (int)SCALAR_TYPE, &scalar_type,
       sizeof scalar_type);
  assert_int_equal(scalar_type, C_64F);
  void *d = UPLOAD(c);
  contract(plan(operation, ALGO_DEFAULT, jit), alpha, UPLOAD(a), UPLOAD(b), beta, d);
  assert_holds(d, wanted);
}

static void *create_handle(void *made) {
  STATUS_OF(cutensorCreate, made);
  return nullptr;
}

static void a_handle_outlives_the_thread_that_made_it(void **) {
  CALL(cutensorDestroy, handle);
  handle = nullptr;
  pthread_t thread;
  assert_int_equal(pthread_create(&thread, nullptr, create_handle, &handle), 0);
  assert_int_equal(pthread_join(thread, nullptr), 0);
  for (int call = 0; call < 3; call++) real_times_complex(JIT_NONE);
}

static atomic_int traced_contractions;

static void count_message(int32_t level, const char *function, const char *message) {
  traced_contractions += level == API_TRACE && message && strcmp(function, "cutensorContract") == 0;
}

static void debug_mode_gets_its_messages(void **) {
  CALL(cutensorLoggerSetCallback, count_message);
  CALL(cutensorLoggerOpenFile, "/dev/null");
  CALL(cutensorLoggerSetLevel, API_TRACE);
  real_times_complex(JIT_NONE);
  CALL(cutensorLoggerSetLevel, 0);
  assert_int_equal(traced_contractions, 1);
}

static void the_kernel_cache_file_comes_to_exist(void **) {
  char file[] = P_tmpdir "/ricci-kernels-XXXXXX";
  assert_int_equal(close(mkstemp(file)), 0);
  CALL(cutensorReadKernelCacheFromFile, handle, file);
  assert_int_equal(unlink(file), 0);
  real_times_complex(JIT_DEFAULT);
  CALL(cutensorWriteKernelCacheToFile, handle, file);
  CALL(cutensorReadKernelCacheFromFile, handle, file);
  assert_int_equal(unlink(file), 0);
}

static void a_block_diagonal_matrix_is_squared(void **) {
  const double first[] = {3}, second[] = {1, 2, 3, 4}, one = 1, zero = 0, first_squared[] = {9},
               second_squared[] = {7, 10, 15, 22};
  const int as_is = IDENTITY;
  cutensorBlockSparseTensorDescriptor_t desc = nullptr;
  cutensorOperationDescriptor_t operation = nullptr;
  CALL(cutensorCreateBlockSparseTensorDescriptor, handle, &desc, 2, 2, (uint32_t[]){2, 2},
       (int64_t[]){1, 2, 1, 2}, (int32_t[]){0, 0, 1, 1}, nullptr, (int)R_64F);
  CALL(cutensorCreateBlockSparseContraction, handle, &operation, desc, ik, as_is, desc, kj, as_is, desc, ij,
       as_is, desc, ij, COMPUTE("64F"));
  CALL(cutensorDestroyBlockSparseTensorDescriptor, desc);
  Planned planned = plan(operation, ALGO_DEFAULT, JIT_DEFAULT);
  const void *a[] = {UPLOAD(first), UPLOAD(second)};
  void *d[] = {upload(nullptr, sizeof first), upload(nullptr, sizeof second)};
  CALL(cutensorBlockSparseContract, handle, planned.plan, &one, a, a, &zero, (const void **)d, d,
       planned.workspace, planned.bytes, nullptr);
  assert_holds(d[0], first_squared);
  assert_holds(d[1], second_squared);
  CALL(cutensorDestroyPlan, planned.plan);
}

int run_julia(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_handle_outlives_the_thread_that_made_it),
                                     cmocka_unit_test(debug_mode_gets_its_messages),
                                     cmocka_unit_test(the_kernel_cache_file_comes_to_exist),
                                     cmocka_unit_test(a_block_diagonal_matrix_is_squared)};
  return cmocka_run_group_tests(tests, load_by_path, unload);
}
