/* Single precision on data that breaks a float split into narrower parts, or a sum inside the tensor cores.
 */
#include <math.h>
#include <stdlib.h>

#include "suite/suite.h"
#include "support/random.h"

/* Big enough for every strategy on this device. */
static void begin_big_product(Trial *trial, Type type, Data data) {
  Case problem = case_of(CONTRACTION, type, "km,kn->mn",
                         heavy_scale() > 1 ? "m=1024 n=1024 k=1024" : "m=256 n=256 k=256");
  problem.few_rows = true;
  problem.data = data;
  assert_success(trial_begin(trial, handle, &problem));
}

static void check_and_end(Trial *trial) {
  assert_candidates_right(trial);
  trial_end(trial);
}

/* Scales by 2 to a power that is the sum of three: one for all, one for each row and one for each step. */
typedef struct {
  int overall, by_row, by_step;
} Exponents;

static void scale_factor(const Trial *trial, TensorIndex index, Exponents exponents) {
  const Tensor *tensor = &trial->problem.tensor[index];
  double row_share = 0;
  for (int64_t i = 0; i < tensor_elements(tensor); i++) {
    Value value = value_load(tensor->type, trial_input(trial, index, i));
    int64_t step = i % tensor->extent[0];
    /* Rows that are alike stay alike, which keeps the reference quick. */
    if (step == 0) row_share = value.re;
    int exponent =
        exponents.overall + (int)(exponents.by_row * row_share + exponents.by_step * sin((double)step));
    value_store(tensor->type, trial_input(trial, index, i),
                (Value){.re = ldexp(value.re, exponent), .im = ldexp(value.im, exponent)});
  }
}

static void check_scaled(const Exponents (*exponents)[2], int count) {
  for (int i = 0; i < count; i++) {
    Trial trial;
    begin_big_product(&trial, i % 2 ? C32 : F32, DATA_ORDINARY);
    scale_factor(&trial, A, exponents[i][0]);
    scale_factor(&trial, B, exponents[i][1]);
    check_and_end(&trial);
  }
}

static void factors_near_underflow_and_overflow(void **) {
  static const Exponents exponents[][2] = {{{.overall = -135}, {.overall = 110}},
                                           {{.overall = 110}, {.overall = -120}},
                                           {{.overall = 128}, {.overall = -100}},
                                           {{.overall = -60}, {.overall = -60}}};
  check_scaled(exponents, COUNT_OF(exponents));
}

/* 2^100 is 1e30. */
static void rows_columns_and_steps_of_very_different_sizes(void **) {
  static const Exponents exponents[][2] = {{{.by_row = 100}, {.by_row = 15}},
                                           {{.by_row = 15}, {.by_row = 100}},
                                           {{.by_step = 100}, {.by_step = -100}},
                                           {{.by_step = 20}, {.by_step = -20}},
                                           {{.by_step = 12}, {.by_step = -12}}};
  check_scaled(exponents, COUNT_OF(exponents));
}

/* The second half of each sum undoes the first, but for the last bits. */
static void heavy_cancellation(void **) {
  Trial trial;
  begin_big_product(&trial, F32, DATA_POSITIVE);
  int64_t half = trial.problem.tensor[A].extent[0] / 2;
  for (TensorIndex index = A; index <= B; index++) {
    float *factor = trial_input(&trial, index, 0);
    for (int64_t i = 0; i < tensor_elements(&trial.problem.tensor[index]); i++)
      if (i / half % 2) factor[i] = index == A ? -factor[i - half] : nextafterf(factor[i - half], 2);
  }
  check_and_end(&trial);
}

static void infinities_and_nans_land_where_a_plain_loop_puts_them(void **) {
  Trial trial;
  begin_big_product(&trial, F32, DATA_NOT_FINITE);
  check_and_end(&trial);
}

/* A's integers are too wide for one 16-bit part. */
static void products_of_small_integers_are_exact(void **) {
  Trial trial;
  begin_big_product(&trial, F32, DATA_ORDINARY);
  for (TensorIndex index = A; index <= B; index++) {
    float *factor = trial_input(&trial, index, 0);
    for (int64_t i = 0; i < tensor_elements(&trial.problem.tensor[index]); i++)
      factor[i] = roundf(factor[i] * (index == A ? 5000 : 3));
  }
  Candidates sample = call_sample_candidates(handle, &trial.problem, (int)options.ranks);
  for (int i = 0; i < sample.count; i++) {
    assert_right(&trial, trial_run(&trial, sample.candidate[i].rank));
    for (int64_t j = 0; j < tensor_elements(&trial.problem.tensor[D]); j++)
      assert_output_is(&trial, j, (double)trial.expected[j].re);
  }
  trial_end(&trial);
}

/* The root of the ratio of the squared errors, over the first outputs. */
static double error_beside_a_plain_loop(const Case *problem, const float *a, const float *b, const float *d,
                                        int count) {
  const Tensor *left = &problem->tensor[A], *right = &problem->tensor[B];
  double own = 0, plain = 0;
  for (int i = 0; i < count; i++) {
    const float *row = a + i % left->extent[1] * left->stride[1],
                *column = b + i / left->extent[1] * right->stride[1];
    float sum = 0;
    double exact = 0;
    for (int64_t k = 0; k < left->extent[0]; k++) {
      sum += row[k] * column[k];
      exact += (double)row[k] * column[k];
    }
    plain += pow(sum - exact, 2);
    own += pow(d[i] - exact, 2);
  }
  return sqrt(own / plain);
}

static void floats_are_as_accurate_as_a_plain_loop(void **) {
  const double chance_margin = 1.25;
  for (Data data = DATA_ORDINARY; data <= DATA_POSITIVE; data++) {
    Trial trial;
    begin_big_product(&trial, F32, data);
    Candidates sample = call_sample_candidates(handle, &trial.problem, (int)options.ranks);
    for (int i = 0; i < sample.count; i++) {
      assert_right(&trial, trial_run(&trial, sample.candidate[i].rank));
      double ratio =
          error_beside_a_plain_loop(&trial.problem, trial_input(&trial, A, 0), trial_input(&trial, B, 0),
                                    (const float *)(trial.result + trial.buffer[D].origin), 1 << 14);
      if (ratio > chance_margin) print_error("The error is %.2f times a plain loop's\n", ratio);
      assert_right(&trial, ratio <= chance_margin);
    }
    trial_end(&trial);
  }
}

/* Each row is the one before it moved on by one element, so both factors fit in one small buffer. */
static void a_million_positive_terms(void **) {
  enum { DEPTH = 1000000, MOST_ROWS = 512, CHECKED = 64 };
  if (on_emulator()) skip_because("the emulator would take minutes");
  Case problem = case_of(CONTRACTION, F32, "km,kn->mn",
                         heavy_scale() > 1 ? "m=512 n=256 k=1000000" : "m=32 n=32 k=1000000");
  problem.tensor[A].stride[1] = problem.tensor[B].stride[1] = 1;
  float *values = allocate(DEPTH + MOST_ROWS, sizeof(float)), outputs[CHECKED];
  Random random = {1};
  for (int i = 0; i < DEPTH + MOST_ROWS; i++) values[i] = (float)random_real(&random, 0, 1);
  Pointers pointers = {};
  assert_success(ricciAllocate(handle, (DEPTH + MOST_ROWS) * sizeof(float), &pointers.tensor[A]));
  assert_success(
      ricciAllocate(handle, tensor_elements(&problem.tensor[D]) * sizeof(float), &pointers.tensor[D]));
  assert_success(ricciCopy(handle, pointers.tensor[A], values, (DEPTH + MOST_ROWS) * sizeof(float)));
  pointers.tensor[B] = pointers.tensor[A];

  Candidates sample = call_sample_candidates(handle, &problem, (int)options.ranks);
  for (int i = 0; i < sample.count; i++) {
    cutensorPlan_t plan = nullptr;
    assert_success(call_plan(handle, &problem, sample.candidate[i].rank, &plan));
    pointers.workspace_bytes = plan_workspace(handle, plan);
    assert_success(ricciAllocate(handle, pointers.workspace_bytes + 1, &pointers.workspace));
    assert_success(call_execute(handle, &problem, plan, &pointers));
    assert_success(ricciCopy(handle, outputs, pointers.tensor[D], sizeof outputs));
    double ratio = error_beside_a_plain_loop(&problem, values, values, outputs, CHECKED);
    if (!(ratio <= 1)) fail_msg("%s has %g times a plain loop's error", sample.candidate[i].strategy, ratio);
    assert_success(ricciFree(handle, pointers.workspace));
    cutensorDestroyPlan(plan);
  }
  assert_success(ricciFree(handle, pointers.tensor[A]));
  assert_success(ricciFree(handle, pointers.tensor[D]));
  free(values);
}

int run_accuracy(void) {
  const struct CMUnitTest accuracy[] = {
      cmocka_unit_test(factors_near_underflow_and_overflow),
      cmocka_unit_test(rows_columns_and_steps_of_very_different_sizes),
      cmocka_unit_test(heavy_cancellation),
      cmocka_unit_test(infinities_and_nans_land_where_a_plain_loop_puts_them),
      cmocka_unit_test(products_of_small_integers_are_exact),
      cmocka_unit_test(floats_are_as_accurate_as_a_plain_loop),
      cmocka_unit_test(a_million_positive_terms),
  };
  return cmocka_run_group_tests(accuracy, nullptr, nullptr);
}
