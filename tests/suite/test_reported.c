/* Inputs from other libraries' public bug reports, reduced. */
#include "suite/suite.h"

/* 0, 1, 2... in the order of memory, for a packed tensor. */
static void count_up(const Trial *trial, TensorIndex index) {
  const Tensor *tensor = &trial->problem.tensor[index];
  for (int64_t i = 0; i < tensor_elements(tensor); i++)
    value_store(tensor->type, trial_input(trial, index, i),
                value_of(tensor->type, (double)trial->offsets[index][i]));
}

static void max_applies_the_unary_operator_first(void **) {
  Case problem = case_of(REDUCTION, F32, "xy->x", "x=4 y=4");
  case_make_row_major(&problem);
  problem.outer = CUTENSOR_OP_MAX;
  problem.tensor[A].unary = CUTENSOR_OP_NEG;
  problem.scalar[C].re = 1;
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  count_up(&trial, A);
  fill_with_ramp(&trial, C, 0, 0);
  assert_candidates_right(&trial);
  for (int x = 0; x < 4; x++) assert_output_is(&trial, x, -4 * x);
  trial_end(&trial);
}

static void a_reduction_of_no_mode_copies(void **) {
  Case problem = case_of(REDUCTION, F32, "i->i", "i=8");
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  count_up(&trial, A);
  assert_candidates_right(&trial);
  for (int i = 0; i < 8; i++) assert_output_is(&trial, i, i);
  trial_end(&trial);
}

static void the_max_of_one_element_is_itself(void **) {
  Case problem = case_of(REDUCTION, F32, "i->", "i=1");
  problem.outer = CUTENSOR_OP_MAX;
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  fill_with_ramp(&trial, A, 1, 0);
  assert_candidates_right(&trial);
  assert_output_is(&trial, 0, 1);
  trial_end(&trial);
}

/* Both are described from the same label buffers. */
static void caches_key_on_content(void **) {
  const char *const modes[] = {"ijkl,ik->jl", "ijkl,jl->ik"};
  Trial trial;
  for (int i = 0; i < COUNT_OF(modes); i++) {
    Case problem = case_of(CONTRACTION, F32, modes[i], "i=20 j=20 k=20 l=20");
    assert_success(trial_begin(&trial, handle, &problem));
    assert_right(&trial, trial_run(&trial, 0));
    trial_end(&trial);
  }
}

static void a_row_major_batched_product(void **) {
  Case problem = case_of(CONTRACTION, F32, "bmk,bkn->bmn", "b=2 m=3 k=4 n=5");
  case_make_row_major(&problem);
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  count_up(&trial, A);
  count_up(&trial, B);
  assert_candidates_right(&trial);
  double sum = 0;
  for (int i = 0; i < 30; i++) sum += trial_output(&trial, i).re;
  assert_output_is(&trial, 0, 70);
  assert_output_is(&trial, 29, 2734);
  assert_true(sum == 34860);
  trial_end(&trial);
}

static void an_empty_sum_leaves_beta_c(void **) {
  Case problem = case_of(CONTRACTION, F32, "jnbf,menf->jbme", "j=2 n=0 b=6 f=8 m=2 e=6");
  problem.tensor[C].in_place = true;
  for (int beta = 0; beta <= 10; beta += 10) {
    problem.scalar[C].re = beta;
    Trial trial;
    assert_success(trial_begin(&trial, handle, &problem));
    if (beta) fill_with_ramp(&trial, C, 1, 0);
    assert_candidates_right(&trial);
    for (int i = 0; i < 2 * 6 * 2 * 6; i++) assert_output_is(&trial, i, beta);
    trial_end(&trial);
  }
}

static void a_trace_inside_a_product(void **) {
  Case problem = case_of(CONTRACTION, F64, "iijk,kl->jl", "i=2 j=100 k=100 l=100");
  assert_case_right(&problem);
}

static void negative_strides_reverse_the_output(void **) {
  Case problem = case_of(CONTRACTION, F64, "a,bca->bc", "a=1 b=3 c=2");
  problem.tensor[A].stride[0] = -1;
  problem.tensor[D].stride[0] = -1;
  problem.tensor[D].stride[1] = -3;
  Trial trial;
  assert_success(trial_begin(&trial, handle, &problem));
  fill_with_ramp(&trial, A, 2, 0);
  count_up(&trial, B);
  assert_candidates_right(&trial);
  const double *pointer = (const double *)(trial.result + trial.buffer[D].origin);
  for (int i = 0; i < 6; i++) assert_true(pointer[-i] == 2 * i);
  trial_end(&trial);
}

static void stride_zero_on_a_unit_mode(void **) {
  Case problem = case_of(CONTRACTION, F64, "mn,ln->ml", "m=1 n=100 l=4");
  case_make_row_major(&problem);
  problem.tensor[A].stride[0] = 0;
  assert_case_right(&problem);
}

static void pointers_aligned_to_one_element(void **) {
  Case problem = case_of(CONTRACTION, F32, "ik,jk->ji", "i=4 j=1 k=1");
  problem.tensor[B].offset = 3;
  problem.tensor[C].offset = problem.tensor[D].offset = 2;
  problem.tensor[C].in_place = true;
  assert_case_right(&problem);
}

static void real_times_complex_in_either_order(void **) {
  for (TensorIndex real = A; real <= B; real++) {
    Case problem = case_of(CONTRACTION, C32, real == A ? "ij,jk->ik" : "jk,ij->ik", "i=10 j=10 k=5");
    problem.tensor[real].type = F32;
    assert_case_right(&problem);
  }
}

static void a_batch_stride_over_2_to_the_31(void **) {
  if (SANITIZED) skip_because("the sanitizer would fill in the shadow of all that address space");
  Case problem = case_of(CONTRACTION, F16, "mkb,knb->mnb", "m=64 n=64 k=64 b=2");
  problem.tensor[A].far_gap = problem.tensor[B].far_gap = problem.tensor[D].far_gap = 1LL << 31;
  Trial trial;
  bool fits = trial_begin(&trial, handle, &problem) != CUTENSOR_STATUS_ALLOC_FAILED;
  if (fits) assert_candidates_right(&trial);
  trial_end(&trial);
  if (!fits) skip_because("it needs 13 GB of address space");
}

int run_reported(void) {
  const struct CMUnitTest reported[] = {
      cmocka_unit_test(max_applies_the_unary_operator_first),
      cmocka_unit_test(a_reduction_of_no_mode_copies),
      cmocka_unit_test(the_max_of_one_element_is_itself),
      cmocka_unit_test(caches_key_on_content),
      cmocka_unit_test(a_row_major_batched_product),
      cmocka_unit_test(an_empty_sum_leaves_beta_c),
      cmocka_unit_test(a_trace_inside_a_product),
      cmocka_unit_test(negative_strides_reverse_the_output),
      cmocka_unit_test(stride_zero_on_a_unit_mode),
      cmocka_unit_test(pointers_aligned_to_one_element),
      cmocka_unit_test(real_times_complex_in_either_order),
      cmocka_unit_test(a_batch_stride_over_2_to_the_31),
  };
  return cmocka_run_group_tests(reported, nullptr, nullptr);
}
