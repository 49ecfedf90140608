/* What the ranking, the workspace limit, the preference and the cache make a plan choose. */
#include "product.h"

enum { SLACK = 256 };

static void estimates_are_exact_and_share_the_plans_ranking(void **state) {
  Product *product = *state;
  for (int round = 0; round < 2; round++) {
    assert_int_equal(product_estimate(product, CUTENSOR_WORKSPACE_DEFAULT), LARGE_WORKSPACE + SLACK);
    assert_int_equal(product_plan(product, LARGE_WORKSPACE + SLACK), LARGE_WORKSPACE + SLACK);
    assert_int_equal(product_estimate(product, CUTENSOR_WORKSPACE_MIN), SMALL_WORKSPACE + SLACK);
    assert_int_equal(product_plan(product, SMALL_WORKSPACE + SLACK), SMALL_WORKSPACE + SLACK);
    assert_int_equal(fake.rankings, 2);
    assert_int_equal(fake.builds, 2);
  }
}

static void the_best_candidate_that_fits_runs(void **state) {
  Product *product = *state;
  const struct {
    uint64_t limit;
    int variant;
  } cases[] = {{UINT64_MAX, 0},
               {LARGE_WORKSPACE + SLACK - 1, 1},
               {SMALL_WORKSPACE, 2},
               {0, 2},
               {LARGE_WORKSPACE + SLACK, 0}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    product_plan(product, cases[i].limit);
    assert_ok(product_run(product));
    assert_int_equal(fake.last_variant, cases[i].variant);
    assert_int_equal((uintptr_t)fake.last_workspace % SLACK, 0);
  }
}

static void a_rank_picks_its_candidate_or_the_last(void **state) {
  Product *product = *state;
  for (int rank = 0; rank < FAKE_VARIANTS; rank++) {
    product_prefer(product, CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK, rank);
    assert_int_equal(product_variant(product), rank < 24 ? rank : 23);
  }
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_ALGO, 3);
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK, 2);
  assert_int_equal(product_variant(product), 5);
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK, INT32_MAX);
  assert_int_equal(product_variant(product), 23);
}

static void named_algorithms_and_jit_are_hints(void **state) {
  Product *product = *state;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_JIT, CUTENSOR_JIT_MODE_DEFAULT);
  for (int algorithm = CUTENSOR_ALGO_GETT; algorithm <= CUTENSOR_ALGO_DEFAULT; algorithm++) {
    product_prefer(product, CUTENSOR_PLAN_PREFERENCE_ALGO, algorithm);
    assert_int_equal(product_variant(product), 0);
  }
}

static void the_least_recently_used_plan_goes(void **state) {
  Product *product = *state;
  assert_ok(cutensorHandleResizePlanCache(product->handle, 2));
  const int extents[] = {4, 5, 4, 6, 4, 5}, rankings[] = {1, 2, 2, 3, 3, 4};
  for (int i = 0; i < 6; i++) {
    product_resize(product, extents[i]);
    product_variant(product);
    assert_int_equal(fake.rankings, rankings[i]);
  }
  assert_ok(cutensorHandleResizePlanCache(product->handle, 0));
  assert_ok(product_run(product));
}

static void a_tag_or_no_cache_plans_afresh(void **state) {
  Product *product = *state;
  product_plan(product, 0);
  int32_t tag = 7;
  assert_ok(cutensorOperationDescriptorSetAttribute(product->handle, product->operation,
                                                    CUTENSOR_OPERATION_DESCRIPTOR_TAG, &tag, sizeof tag));
  product_plan(product, 0);
  assert_int_equal(fake.rankings, 2);
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_CACHE_MODE, CUTENSOR_CACHE_MODE_NONE);
  product_plan(product, 0);
  assert_int_equal(fake.rankings, 3);
}

static void a_plan_for_another_architecture_describes_but_does_not_run(void **state) {
  Product *product = *state;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_GPU_ARCH, 90);
  assert_int_equal(product_variant(product), 0);

  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_GPU_ARCH, 80);
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_ALGO, CUTENSOR_ALGO_DEFAULT_PATIENT);
  product_plan(product, 0);
  char description[4096];
  assert_ok(ricciDescribePlan(product->plan, description, sizeof description, nullptr));
  assert_contains(description, "imagined card");
  assert_int_equal(product_run(product), CUTENSOR_STATUS_ARCH_MISMATCH);
  assert_int_equal(fake.runs, 1);

  product_move(product, "cpu");
  assert_int_equal(product_variant(product), 0);

  int32_t unknown = 12;
  assert_int_equal(cutensorPlanPreferenceSetAttribute(product->handle, product->preference,
                                                      CUTENSOR_PLAN_PREFERENCE_GPU_ARCH, &unknown,
                                                      sizeof unknown),
                   CUTENSOR_STATUS_INVALID_VALUE);
  assert_contains(ricciGetLastError(), "GPU_ARCH is 12");
}

int run_selection_tests(void) {
  const struct CMUnitTest tests[] = {
      product_test(estimates_are_exact_and_share_the_plans_ranking),
      product_test(the_best_candidate_that_fits_runs),
      product_test(a_rank_picks_its_candidate_or_the_last),
      product_test(named_algorithms_and_jit_are_hints),
      product_test(the_least_recently_used_plan_goes),
      product_test(a_tag_or_no_cache_plans_afresh),
      product_test(a_plan_for_another_architecture_describes_but_does_not_run),
  };
  return cmocka_run_group_tests_name("selection", tests, nullptr, nullptr);
}
