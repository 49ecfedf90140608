/* Values that random data seldom holds, and promises that a bound for each element cannot check. */
#include <math.h>
#include <stdlib.h>

#include "suite/suite.h"
#include "support/operators.h"

static void every_operator_on_every_type(void **) {
  for (Type type = F16; type < TYPE_COUNT; type++)
    for (const Unary *unary = unaries; unary < unaries + UNARY_COUNT; unary++) {
      if ((is_complex(type) && !unary->takes_complex) || (is_integer(type) && !unary->exact)) continue;
      Case problem = case_of(PERMUTATION, type, "ab->ba", "a=19 b=23");
      problem.tensor[A].unary = unary->op;
      assert_case_right(&problem);
    }
}

/* By their formulas these divide infinities, or multiply one by 0. */
static bool is_undefined_at_infinity(cutensorOperator_t op) {
  return op == CUTENSOR_OP_SWISH || op == CUTENSOR_OP_MISH || op == CUTENSOR_OP_SOFT_SIGN;
}

static void operators_at_the_ends_of_their_domains(void **) {
  static const double sizes[] = {0, 1e-30, 1e-5, 0.5, 1, 1.5, 20, 80, 1000, 1e30, INFINITY, NAN};
  for (Type type = F32; type <= F64; type++)
    for (const Unary *unary = unaries; unary < unaries + UNARY_COUNT; unary++) {
      Case problem = case_of(PERMUTATION, type, "sa->sa", "s=2 a=12");
      problem.tensor[A].unary = unary->op;
      Trial trial;
      assert_success(trial_begin(&trial, handle, &problem));
      for (int i = 0; i < 2 * COUNT_OF(sizes); i++) {
        double size = isinf(sizes[i / 2]) && is_undefined_at_infinity(unary->op) ? 0 : sizes[i / 2];
        value_store(type, trial_input(&trial, A, i), value_of(type, i % 2 ? -size : size));
      }
      assert_candidates_right(&trial);
      trial_end(&trial);
    }
}

static void a_real_input_stays_real_beside_a_complex_output(void **) {
  Case problem = case_of(PERMUTATION, C64, "ab->ba", "a=3 b=2");
  problem.tensor[A].type = F64;
  problem.tensor[A].unary = CUTENSOR_OP_SQRT;
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  fill_with_ramp(&trial, A, -1, 1);
  assert_candidates_right(&trial);
  assert_true(isnan(trial_output(&trial, 0).re));
  trial_end(&trial);
}

static void a_signed_input_keeps_its_sign_beside_a_u64(void **) {
  for (Kind kind = TRINARY; kind <= CONTRACTION; kind += CONTRACTION - TRINARY) {
    Case problem = case_of(kind, I64, kind == TRINARY ? "ij,ij->ij" : "ik,kj->ij", "i=9 j=8 k=7");
    problem.tensor[A].type = I8;
    problem.tensor[A].unary = CUTENSOR_OP_ABS;
    problem.tensor[B].type = U64;
    problem.tensor[C].unary = CUTENSOR_OP_RELU;
    problem.scalar[C].integer = 1;
    assert_case_right(&problem);
  }
}

/* Random bytes hold subnormals, and NaNs of every kind. */
static void a_plain_permutation_copies_bits(void **) {
  enum { SIDE = 150 };
  for (Type type = F16; type <= C64; type++) {
    Case problem = case_of(PERMUTATION, type, "ab->ba", "a=150 b=150");
    Trial trial;
    assert_success(trial_begin(&trial, handle, &problem));
    Random random = {type};
    int bytes = type_facts[type].bytes;
    unsigned char *input = trial_input(&trial, A, 0);
    for (int i = 0; i < SIDE * SIDE * bytes; i++)
      input[i] = (unsigned char)(random_bits(&random) | (i % 3 ? 0 : 0x7F));
    for (int rank = 0, count = call_sample_candidates(handle, &problem, MAX_CANDIDATES).count; rank < count;
         rank++) {
      assert_right(&trial, trial_run(&trial, rank));
      const char *output = trial.result + trial.buffer[D].origin;
      for (int i = 0; i < SIDE * SIDE; i++)
        assert_memory_equal(output + (i % SIDE * SIDE + i / SIDE) * bytes, input + i * bytes, bytes);
    }
    trial_end(&trial);
  }
}

/* By way of a float, a value just over a tie would round down. */
static void narrowing_rounds_once(void **) {
  for (Type type = F16; type <= BF16; type++) {
    Case problem = case_of(PERMUTATION, type, "a->a", "a=40");
    problem.tensor[A].type = F64;
    Trial trial;
    assert_success(trial_begin(&trial, handle, &problem));
    fill_with_ramp(&trial, A, 1 + type_facts[type].roundoff + 0x1p-40, 0);
    assert_candidates_right(&trial);
    for (int i = 0; i < 40; i++) assert_output_is(&trial, i, 1 + 2 * type_facts[type].roundoff);
    trial_end(&trial);
  }
}

static void an_empty_fold_is_its_identity(void **) {
  static const struct {
    cutensorOperator_t op;
    Type type;
    double identity;
  } folds[] = {{CUTENSOR_OP_ADD, F32, 0},         {CUTENSOR_OP_MUL, C64, 1},
               {CUTENSOR_OP_MAX, F16, -INFINITY}, {CUTENSOR_OP_MIN, F64, INFINITY},
               {CUTENSOR_OP_MAX, I8, -128},       {CUTENSOR_OP_MIN, U32, UINT32_MAX}};
  for (int i = 0; i < COUNT_OF(folds); i++) {
    Case problem = case_of(REDUCTION, folds[i].type, "ak->a", "a=3 k=0");
    problem.outer = folds[i].op;
    Trial trial;
    assert_success(trial_begin(&trial, handle, &problem));
    assert_candidates_right(&trial);
    assert_output_is(&trial, 2, folds[i].identity);
    trial_end(&trial);
  }
}

static void max_and_min_keep_a_nan_wherever_it_is(void **) {
  for (cutensorOperator_t op = CUTENSOR_OP_MAX; op <= CUTENSOR_OP_MIN; op++) {
    Case problem = case_of(REDUCTION, F32, op == CUTENSOR_OP_MAX ? "ak->a" : "ka->a", "a=300 k=300");
    problem.outer = op;
    Trial trial;
    assert_success(trial_begin(&trial, handle, &problem));
    for (int i = 0; i < 300; i++) *(float *)trial_input(&trial, A, i * 301) = NAN;
    assert_candidates_right(&trial);
    for (int i = 0; i < 300; i++) assert_true(isnan(trial_output(&trial, i).re));
    trial_end(&trial);
  }
}

/* Such a run of D is stored in whole vectors around it, wherever the pointer starts. */
static void odd_runs_from_a_misaligned_pointer(void **) {
  for (int offset = 1; offset < 4; offset++) {
    Case problem = case_of(CONTRACTION, F32, "dcb,dca->adb", "a=2881 b=4 c=9 d=2");
    problem.tensor[D].offset = offset;
    assert_case_right(&problem);
  }
}

/* The suite's own check: one element a little off, or one stray byte, must not pass. */
static void the_checks_notice_small_damage(void **) {
  Case problem = case_of(CONTRACTION, F32, "mk,kn->mn", "m=9 n=9 k=100");
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_right(&trial, trial_run(&trial, 0));
  float *output = (float *)(trial.buffer[D].device + trial.buffer[D].origin),
        right = (float)trial_output(&trial, 80).re;
  assert_success(ricciCopy(handle, output + 80, &(float){right + 1e-4F}, sizeof(float)));
  assert_false(trial_verify(&trial));
  assert_success(ricciCopy(handle, output + 80, &right, sizeof(float)));
  assert_true(trial_verify(&trial));
  assert_success(ricciCopy(handle, output + 81, "", 1));
  assert_false(trial_verify(&trial));
  trial_end(&trial);
}

int run_values(void) {
  const struct CMUnitTest values[] = {
      cmocka_unit_test(every_operator_on_every_type),
      cmocka_unit_test(operators_at_the_ends_of_their_domains),
      cmocka_unit_test(a_real_input_stays_real_beside_a_complex_output),
      cmocka_unit_test(a_signed_input_keeps_its_sign_beside_a_u64),
      cmocka_unit_test(a_plain_permutation_copies_bits),
      cmocka_unit_test(narrowing_rounds_once),
      cmocka_unit_test(an_empty_fold_is_its_identity),
      cmocka_unit_test(max_and_min_keep_a_nan_wherever_it_is),
      cmocka_unit_test(odd_runs_from_a_misaligned_pointer),
      cmocka_unit_test(the_checks_notice_small_damage),
  };
  return cmocka_run_group_tests(values, nullptr, nullptr);
}
