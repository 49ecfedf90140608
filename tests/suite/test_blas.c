/* What goes to cuBLASLt, and how. On a real GPU, problems large enough would take the reference too long. */
#include <dlfcn.h>
#include <stdlib.h>

#include "emulator/cublaslt.h"
#include "suite/suite.h"

static void *open_mock(int flags) { return dlopen("libcublasLt.so.13", RTLD_LAZY | flags); }

static MockBlas *blas(void) {
  if (!on_emulator()) skip_because("it needs the emulator's mock of cuBLASLt");
  return dlsym(open_mock(0), "mock_blas");
}

static Case product(Type type, const char *modes, const char *extents) {
  Case problem = case_of(CONTRACTION, type, modes, extents);
  problem.scalar[A] = value_rounded(case_scalar_type(&problem), (Value){{1.5, is_complex(type) ? -2 : 0}});
  problem.scalar[C] = value_rounded(case_scalar_type(&problem), (Value){{-0.5, is_complex(type) ? 3 : 0}});
  problem.few_rows = true;
  return problem;
}

static Case square(Type type, const char *modes) { return product(type, modes, "m=384 n=256 k=768"); }

/* The rank of the strategy's best candidate, or -1. */
static int rank_of_blas(const Case *problem) {
  cutensorPlan_t plan = nullptr;
  assert_success(call_plan(handle, problem, 0, &plan));
  char *description = plan_description(plan);
  const char *row = strstr(description, "  blas ");
  int rank = row ? (int)strtol(row - 3, nullptr, 10) : -1;
  free(description);
  assert_success(cutensorDestroyPlan(plan));
  return rank;
}

/* Runs that candidate against the reference, and gives the library's calls for one execution. */
static int calls_of(Case problem) {
  const int before = blas()->products, rank = rank_of_blas(&problem);
  assert_true(rank >= 0);
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_right(&trial, trial_run(&trial, rank));
  trial_end(&trial);
  return (blas()->products - before) / 2;
}

static void every_transposition_is_one_call(void **) {
  static const char *const layouts[] = {"mk,kn->mn", "km,kn->mn", "mk,nk->mn", "km,nk->nm"};
  for (int i = 0; i < COUNT_OF(layouts); i++) assert_int_equal(calls_of(square(F64, layouts[i])), 1);
}

static void narrow_types_take_float_scalars(void **) {
  assert_int_equal(calls_of(product(F16, "mk,kn->mn", "m=384 n=512 k=1536")), 1);
  assert_int_equal(calls_of(product(BF16, "km,kn->nm", "m=384 n=512 k=1536")), 1);
}

static void floats_need_leave_to_use_tf32(void **) {
  blas();
  Case problem = product(F32, "km,kn->mn", "m=384 n=512 k=384");
  assert_int_equal(rank_of_blas(&problem), -1);
  problem.compute = COMPUTE_TF32;
  assert_int_equal(calls_of(problem), 1);
}

static void only_a_transposed_factor_is_conjugated(void **) {
  const char *extents = "m=192 n=256 k=1024";
  Case problem = product(C64, "km,nk->mn", extents);
  problem.tensor[A].unary = problem.tensor[B].unary = CUTENSOR_OP_CONJ;
  assert_int_equal(calls_of(problem), 1);
  problem = product(C64, "mk,nk->mn", extents);
  problem.tensor[A].unary = CUTENSOR_OP_CONJ;
  assert_int_equal(rank_of_blas(&problem), -1);
}

static void extra_loops_are_a_batch_and_then_calls(void **) {
  const char *extents = "m=128 n=256 k=192 b=6 c=2";
  assert_int_equal(calls_of(product(F64, "mbk,kbn->mbn", extents)), 1);
  assert_int_equal(calls_of(product(F64, "mkb,kn->mnb", extents)), 1);
  assert_int_equal(calls_of(product(F64, "mkc,nbkc->mncb", extents)), 2);
}

static void c_may_be_unread_in_place_or_wider(void **) {
  Case problem = square(F64, "mk,kn->mn");
  problem.tensor[C].in_place = true;
  assert_int_equal(calls_of(problem), 1);
  problem.tensor[C].in_place = problem.tensor[C].null_strides = false;
  problem.tensor[C].stride[1] += 6;
  assert_int_equal(calls_of(problem), 1);
  problem.scalar[C] = value_of(F64, 0);
  assert_int_equal(calls_of(problem), 1);
}

static void own_kernels_take_odd_pointers_and_no_product(void **) {
  for (TensorIndex x = A; x < TENSOR_COUNT; x++) {
    Case problem = square(F64, "mk,kn->mn");
    problem.tensor[x].offset = 1;
    assert_int_equal(calls_of(problem), 0);
  }
  Case problem = square(F64, "mk,kn->mn");
  problem.scalar[A] = value_of(F64, 0);
  assert_int_equal(calls_of(problem), 0);
}

static void it_needs_no_workspace(void **) {
  Case problem = square(F64, "mk,kn->mn");
  problem.workspace_limit = 0;
  assert_int_equal(calls_of(problem), 1);
}

static void own_kernels_serve_if_the_library_declines(void **) {
  blas()->declines = true;
  const int calls = calls_of(square(F64, "mk,kn->mn"));
  blas()->declines = false;
  assert_int_equal(calls, 0);
}

static void the_environment_turns_it_off(void **) {
  blas();
  static const char *const variables[] = {"RICCI_DISABLE_CUBLAS", "CUBLAS_EMULATE_DOUBLE_PRECISION"};
  const Case problem = square(F64, "mk,kn->mn");
  for (int i = 0; i < COUNT_OF(variables); i++) {
    assert_success(cutensorHandleResizePlanCache(handle, 64));
    setenv(variables[i], "1", true);
    const int rank = rank_of_blas(&problem);
    unsetenv(variables[i]);
    assert_int_equal(rank, -1);
  }
}

static void a_small_product_loads_nothing(void **) {
  if (open_mock(RTLD_NOLOAD)) skip_because("cuBLASLt is loaded already");
  const Case problem = product(F64, "mk,kn->mn", "m=128 n=128 k=128");
  assert_int_equal(rank_of_blas(&problem), -1);
  assert_null(open_mock(RTLD_NOLOAD));
}

/* No test meets another's plans, and plans leave no descriptor behind. */
static int empty_the_cache(void **) {
  assert_success(cutensorHandleResizePlanCache(handle, 64));
  return on_emulator() && open_mock(RTLD_NOLOAD) && blas()->descriptors != 0;
}

#define blas_test(function) cmocka_unit_test_setup_teardown(function, empty_the_cache, empty_the_cache)

int run_blas(void) {
  const struct CMUnitTest tests[] = {
      blas_test(a_small_product_loads_nothing),
      blas_test(every_transposition_is_one_call),
      blas_test(narrow_types_take_float_scalars),
      blas_test(floats_need_leave_to_use_tf32),
      blas_test(only_a_transposed_factor_is_conjugated),
      blas_test(extra_loops_are_a_batch_and_then_calls),
      blas_test(c_may_be_unread_in_place_or_wider),
      blas_test(own_kernels_take_odd_pointers_and_no_product),
      blas_test(it_needs_no_workspace),
      blas_test(own_kernels_serve_if_the_library_declines),
      blas_test(the_environment_turns_it_off),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
