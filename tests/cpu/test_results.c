/* Results of the CPU's paths that the suite's random problems are too small or too tame to reach. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"

/* The rows overlap, so a small buffer holds 2^30 terms. Adding them in turn would stop growing at 2^21. */
static bool long_sum_is_accurate(void) {
  enum { SIDE = 1 << 15 };
  static float terms[2 * SIDE];
  const float term = 0.1F;
  float sum = NAN;
  for (int i = 0; i < COUNT_OF(terms); i++) terms[i] = term;
  Case problem = case_of(REDUCTION, F32, "ab->", "a=32768 b=32768");
  problem.tensor[A].stride[1] = 1;
  problem.tensor[A].null_strides = false;
  cutensorPlan_t plan = nullptr;
  return open_cpu() && !call_plan(handle, &problem, 0, &plan) &&
         !call_execute(handle, &problem, plan, &(Pointers){.tensor = {terms, nullptr, &sum, &sum}}) &&
         fabs(sum / ((double)term * SIDE * SIDE) - 1) < 16 * type_facts[F32].roundoff;
}

static void a_billion_terms_are_summed_pairwise(void **) {
  static const char *const sets[] = {"avx512", "avx2", "portable"};
  for (int i = 0; i < COUNT_OF(sets); i++) {
    setenv("RICCI_CPU_ISA", sets[i], 1);
    if (!succeeds_in_child(long_sum_is_accurate)) fail_msg("the sum is inaccurate with %s", sets[i]);
  }
}

/* Each output has just over 8 MiB. */
static bool streamed_cases_are_right(void) {
  Case narrowed = case_of(PERMUTATION, C64, "abc->bac", "a=103 b=101 c=101");
  narrowed.tensor[D].type = C32;
  Case updated = case_of(CONTRACTION, C64, "kac,kb->abc", "a=67 b=89 c=88 k=3");
  updated.scalar[C] = value_of(C64, 2);
  updated.tensor[D].offset = 1;
  return open_cpu() && is_right(narrowed) && is_right(updated) &&
         is_right(case_of(BINARY, C64, "b,abc->abc", "a=83 b=79 c=81"));
}

static void large_outputs_are_streamed_intact(void **) {
  assert_true(succeeds_in_child(streamed_cases_are_right));
}

/* Lines of the output go straight to it, or through a buffer if it is narrowed. The second size is streamed.
 */
static bool maps_by_lines_are_right(void) {
  static const char *const sizes[] = {"a=131 b=67 c=3", "a=331 b=203 c=16"};
  bool right = open_cpu();
  for (int i = 0; right && i < COUNT_OF(sizes); i++) {
    Case plain = case_of(TRINARY, F64, "bac,ac,abc->abc", sizes[i]), updated = plain, narrowed = plain;
    plain.inner = CUTENSOR_OP_MUL;
    plain.outer = CUTENSOR_OP_MAX;
    plain.tensor[D].offset = 3;
    Case added = plain;
    added.outer = CUTENSOR_OP_ADD;
    updated.tensor[C].in_place = true;
    narrowed.tensor[C].type = narrowed.tensor[D].type = F32;
    right = is_right(plain) && is_right(added) && is_right(updated) && is_right(narrowed);
  }
  return right;
}

static void maps_run_along_the_lines_of_a_tile(void **) {
  assert_true(succeeds_in_child(maps_by_lines_are_right));
}

/* The first case is streamed, and its lines start anywhere in a cache line. */
static bool maps_of_halves_are_right(void) {
  Case streamed = case_of(BINARY, F16, "ac,abc->abc", "a=347 b=3 c=4040");
  streamed.tensor[D].offset = 5;
  bool right = open_cpu() && is_right(streamed);
  for (int i = 0; right && i < 2; i++) {
    Case scaled = case_of(TRINARY, i ? F16 : BF16, "bac,ac,abc->abc", "a=307 b=37 c=3");
    for (int term = A; term <= C; term++)
      scaled.scalar[term] = value_of(case_scalar_type(&scaled), term - 1.5);
    scaled.inner = CUTENSOR_OP_MUL;
    scaled.outer = CUTENSOR_OP_MAX;
    scaled.tensor[C].in_place = true;
    Case unread = scaled;
    unread.scalar[C] = value_of(case_scalar_type(&scaled), 0);
    right = is_right(scaled) && is_right(unread);
  }
  return right;
}

static void maps_widen_halves_in_registers(void **) {
  assert_true(succeeds_in_child(maps_of_halves_are_right));
}

/* Around the sides of AMX's squares and blocks, with B along either of its modes, and with planes. */
static bool bfloat16_edges_are_right(void) {
  static const char *const modes[] = {"akc,kbc->abc", "kac,bkc->abc", "cak,cbk->cab"};
  static const char *const sizes[] = {"a=16 b=16 k=32 c=1", "a=17 b=33 k=33 c=3", "a=48 b=47 k=9 c=2",
                                      "a=9 b=8 k=31 c=5",   "a=64 b=64 k=64 c=2", "a=33 b=49 k=1101 c=2"};
  bool right = open_cpu();
  for (int i = 0; right && i < COUNT_OF(modes) * COUNT_OF(sizes); i++) {
    Case problem = case_of(CONTRACTION, BF16, modes[i % COUNT_OF(modes)], sizes[i / COUNT_OF(modes)]);
    problem.tensor[C].type = problem.tensor[D].type = F32;
    right = is_right(problem);
  }
  return right;
}

static void bfloat16_products_have_whole_edges(void **) {
  assert_true(succeeds_in_child(bfloat16_edges_are_right));
}

/* C aligns a complex number as it does one part, so a number may straddle two cache lines. */
static bool straddling_products_are_right(void) {
  enum { COUNT = 1 << 20 };
  alignas(64) static float x[2 * COUNT], product[2 * COUNT + 1];
  for (int i = 0; i < 2 * COUNT; i++) x[i] = (float)(i % 251);
  Case problem = case_of(BINARY, C32, "a,a->a", "a=1048576");
  problem.outer = CUTENSOR_OP_MUL;
  cutensorPlan_t plan = nullptr;
  bool right = open_cpu() && !call_plan(handle, &problem, 0, &plan) &&
               !call_execute(handle, &problem, plan, &(Pointers){.tensor = {x, nullptr, x, product + 1}});
  for (int i = 0; right && i < 2 * COUNT; i += 2)
    right = product[i + 1] == x[i] * x[i] - x[i + 1] * x[i + 1] && product[i + 2] == 2 * x[i] * x[i + 1];
  return right;
}

static void a_streamed_complex_number_may_straddle_lines(void **) {
  assert_true(succeeds_in_child(straddling_products_are_right));
}

/* A product of bfloat16 matrices into floats. Only step `k` of the sum is not 0, but for a 1 at step 0 if
 * asked. */
static float lone_product(double a, double b, int k, bool adds_one) {
  enum { SIDE = 20, DEPTH = 701 };
  static uint16_t factor[2][SIDE * DEPTH];
  static float sums[SIDE * SIDE];
  memset(factor, 0, sizeof factor);
  value_store(BF16, &factor[A][k * SIDE], value_of(BF16, a));
  value_store(BF16, &factor[B][k], value_of(BF16, b));
  for (int i = A; adds_one && i <= B; i++) value_store(BF16, factor[i], value_of(BF16, 1));
  Case problem = case_of(CONTRACTION, BF16, "ak,kb->ab", "a=20 b=20 k=701");
  problem.tensor[C].type = problem.tensor[D].type = F32;
  cutensorPlan_t plan = nullptr;
  bool ran = !call_plan(handle, &problem, 0, &plan) &&
             !call_execute(handle, &problem, plan, &(Pointers){.tensor = {factor[A], factor[B], sums, sums}});
  cutensorDestroyPlan(plan);
  return ran ? sums[0] : NAN;
}

/* The dot-product instruction takes subnormal numbers for 0, and always rounds to nearest. */
static bool bfloat16_products_are_plain(void) {
  static const double factors[][2] = {{0x1p-130, 0x1p100}, {0x1p100, -0x1p-133}, {0x1p-70, 0x1p-70},
                                      {0x1p-56, 0x1p-80},  {-0x1p-80, 0x1p-56},  {0x1p-56, 0x1p-56}};
  static const int steps[] = {0, 1, 351, 700};
  bool plain = open_cpu();
  for (int i = 0; i < COUNT_OF(factors); i++)
    for (int j = 0; plain && j < COUNT_OF(steps); j++)
      plain = lone_product(factors[i][0], factors[i][1], steps[j], false) == factors[i][0] * factors[i][1];
  return plain && lone_product(0x1p-20, 0x1p-20, 1, true) == 1 && !fesetround(FE_UPWARD) &&
         lone_product(0x1p-20, 0x1p-20, 1, true) == 1 + 0x1p-23F;
}

static void bfloat16_products_keep_subnormals_and_the_rounding_mode(void **) {
  assert_true(succeeds_in_child(bfloat16_products_are_plain));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup(a_billion_terms_are_summed_pairwise, set_environment),
      cmocka_unit_test_setup(large_outputs_are_streamed_intact, set_environment),
      cmocka_unit_test_setup(maps_run_along_the_lines_of_a_tile, set_environment),
      cmocka_unit_test_setup(maps_widen_halves_in_registers, set_environment),
      cmocka_unit_test_setup(bfloat16_products_have_whole_edges, set_environment),
      cmocka_unit_test_setup(a_streamed_complex_number_may_straddle_lines, set_environment),
      cmocka_unit_test_setup(bfloat16_products_keep_subnormals_and_the_rounding_mode, set_environment),
  };
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
