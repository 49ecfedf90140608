/* Patient and incremental tuning. */
#include "product.h"

static void patience_finds_the_fastest_once(void **state) {
  Product *product = *state;
  fake.fastest_variant = 17;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_ALGO, CUTENSOR_ALGO_DEFAULT_PATIENT);
  assert_int_equal(product_variant(product), 17);
  int timings = fake.timings;
  assert_int_equal(product_variant(product), 17);
  assert_int_equal(fake.timings, timings);
}

static void patience_keeps_to_the_workspace_limit(void **state) {
  Product *product = *state;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_ALGO, CUTENSOR_ALGO_DEFAULT_PATIENT);
  product_plan(product, 0);
  assert_ok(product_run(product));
  assert_int_equal(fake.last_variant, 2);
}

static void patience_waits_for_memory_and_for_a_capture_to_end(void **state) {
  Product *product = *state;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_ALGO, CUTENSOR_ALGO_DEFAULT_PATIENT);
  fake = (Fake){.fastest_variant = 5, .capturing = true};
  assert_int_equal(product_variant(product), 0);
  fake.capturing = false;
  fake.out_of_memory = true;
  assert_int_equal(product_variant(product), 0);
  assert_int_equal(fake.timings, 0);
  fake.out_of_memory = false;
  assert_int_equal(product_variant(product), 5);
}

static void incremental_plans_try_each_candidate_then_keep_the_best(void **state) {
  Product *product = *state;
  fake.fastest_variant = 3;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE, CUTENSOR_AUTOTUNE_MODE_INCREMENTAL);
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_INCREMENTAL_COUNT, 5);
  const int variants[] = {0, 1, 2, 3, 4, 3, 3};
  for (int i = 0; i < 7; i++) assert_int_equal(product_variant(product), variants[i]);
  assert_int_equal(fake.timings, 5);
  assert_int_equal(fake.runs, 7); /* a second run would add to the output twice */
  assert_int_equal(fake.rankings, 1);
}

static void a_kept_trial_is_timed_a_few_times_and_never_in_a_capture(void **state) {
  Product *product = *state;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE, CUTENSOR_AUTOTUNE_MODE_INCREMENTAL);
  fake.capturing = true;
  product_variant(product);
  assert_int_equal(fake.timings, 0);
  fake.capturing = false;
  for (int i = 0; i < 9; i++) assert_ok(product_run(product));
  assert_int_equal(fake.timings, 3);
  assert_int_equal(fake.runs, 10);
}

static void candidates_that_never_ran_cannot_win(void **state) {
  Product *product = *state;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE, CUTENSOR_AUTOTUNE_MODE_INCREMENTAL);
  for (int i = 0; i < 4; i++) {
    product_plan(product, UINT64_MAX);
    if (i == 2) assert_ok(product_run(product));
  }
  assert_int_equal(product_variant(product), 2);
}

static void incremental_tuning_needs_the_cache(void **state) {
  Product *product = *state;
  product_prefer(product, CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE, CUTENSOR_AUTOTUNE_MODE_INCREMENTAL);
  assert_ok(cutensorHandleResizePlanCache(product->handle, 0));
  for (int i = 0; i < 3; i++) assert_int_equal(product_variant(product), 0);
  assert_int_equal(fake.timings, 0);
}

int run_tuning_tests(void) {
  const struct CMUnitTest tests[] = {
      product_test(patience_finds_the_fastest_once),
      product_test(patience_keeps_to_the_workspace_limit),
      product_test(patience_waits_for_memory_and_for_a_capture_to_end),
      product_test(incremental_plans_try_each_candidate_then_keep_the_best),
      product_test(a_kept_trial_is_timed_a_few_times_and_never_in_a_capture),
      product_test(candidates_that_never_ran_cannot_win),
      product_test(incremental_tuning_needs_the_cache),
  };
  return cmocka_run_group_tests_name("tuning", tests, nullptr, nullptr);
}
