/* Tensors of over 2^31 elements. Each repeats a small problem along a mode m, which is A's slowest, so the
 * reference is needed for the small one only. Its values are small integers, so every result is exact. */
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "suite/suite.h"

static const int64_t LARGE_ELEMENTS = 2300000000;

static int64_t bytes_of(const Tensor *tensor) {
  return tensor_elements(tensor) * type_facts[tensor->type].bytes;
}

/* -1 if it has none. */
static int axis_of_m(const Tensor *tensor) {
  int axis = tensor->rank - 1;
  while (axis >= 0 && tensor->label[axis] != 'm') axis--;
  return axis;
}

static Case repeated(Case problem, int64_t repeats) {
  for (Tensor *tensor = problem.tensor; tensor <= problem.tensor + D; tensor++) {
    if (axis_of_m(tensor) >= 0) tensor->extent[axis_of_m(tensor)] *= repeats;
    tensor_pack(tensor, false);
  }
  return problem;
}

static void fill_with_small_integers(const Trial *trial, TensorIndex index) {
  const Tensor *tensor = &trial->problem.tensor[index];
  Random random = {index};
  for (int64_t i = 0, count = tensor_elements(tensor); i < count; i++)
    value_store(tensor->type, trial_input(trial, index, i),
                value_of(tensor->type, random_int(&random, 0, 7)));
}

static void assert_output_repeats(const Trial *small, const char *large, int64_t repeats) {
  const Tensor *output = &small->problem.tensor[D];
  int axis = axis_of_m(output);
  if (axis < 0) {
    uint64_t sum = 0;
    assert_success(ricciCopy(handle, &sum, large, sizeof sum));
    assert_int_equal(sum, trial_output(small, 0).integer * repeats);
    return;
  }
  int64_t run = output->stride[axis] * output->extent[axis] * type_facts[output->type].bytes;
  char *got = allocate(run, 1);
  for (int64_t i = 0; i < bytes_of(output) / run * repeats; i++) {
    assert_success(ricciCopy(handle, got, large + i * run, (size_t)run));
    if (memcmp(got, small->result + small->buffer[D].origin + i / repeats * run, (size_t)run) != 0)
      fail_msg("The output is wrong within %ld bytes after byte %ld", (long)run, (long)(i * run));
  }
  free(got);
}

static void run_repeated(const Trial *small, int64_t repeats, Pointers pointers) {
  Case large = repeated(small->problem, repeats);
  int64_t part = bytes_of(&small->problem.tensor[A]);
  for (int64_t i = 0; i < repeats; i++)
    assert_success(
        ricciCopy(handle, (char *)pointers.tensor[A] + i * part, trial_input(small, A, 0), (size_t)part));
  cutensorPlan_t plan = NULL;
  assert_success(call_plan(handle, &large, 0, &plan));
  pointers.workspace_bytes = plan_workspace(handle, plan);
  assert_success(ricciAllocate(handle, pointers.workspace_bytes, &pointers.workspace));
  assert_success(call_execute(handle, &large, plan, &pointers));
  assert_output_repeats(small, pointers.tensor[D], repeats);
  ricciFree(handle, pointers.workspace);
  cutensorDestroyPlan(plan);
}

static void check_repeated(Case problem) {
  if (on_emulator()) skip_because("the emulator would take too long");
  if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < 12LL << 30)
    skip_because("there is too little memory");
  int64_t inputs = tensor_elements(&problem.tensor[A]), outputs = tensor_elements(&problem.tensor[D]);
  int64_t repeats = LARGE_ELEMENTS / (inputs > outputs ? inputs : outputs) + 1;
  problem.workspace_limit = 1 << 28;
  Trial small;
  Pointers pointers;
  assert_success(trial_begin(&small, handle, &problem));
  fill_with_small_integers(&small, A);
  if (case_has(&problem, B)) fill_with_small_integers(&small, B);
  assert_success(trial_upload(&small, &pointers));
  assert_right(&small, trial_run(&small, 0));

  Case large = repeated(problem, repeats);
  pointers.tensor[D] = NULL;
  bool fits = !ricciAllocate(handle, (size_t)bytes_of(&large.tensor[A]), &pointers.tensor[A]) &&
              !ricciAllocate(handle, (size_t)bytes_of(&large.tensor[D]), &pointers.tensor[D]);
  if (fits) run_repeated(&small, repeats, pointers);
  ricciFree(handle, pointers.tensor[A]);
  ricciFree(handle, pointers.tensor[D]);
  trial_end(&small);
  if (!fits) skip_because("the device has too little memory");
}

static void a_large_transposition(void **state) {
  check_repeated(case_of(PERMUTATION, U8, "am->ma", "a=37 m=100003"));
}

static void one_loop_of_over_2_to_the_31(void **state) {
  Case problem = case_of(PERMUTATION, I8, "m->m", "m=2000003");
  problem.scalar[A].integer = 3;
  check_repeated(problem);
}

static void a_sum_of_over_2_to_the_31_terms(void **state) {
  Case problem = case_of(REDUCTION, U64, "m->", "m=2000003");
  problem.tensor[A].type = U8;
  check_repeated(problem);
}

static void many_short_sums(void **state) {
  check_repeated(case_of(REDUCTION, F16, "km->m", "k=48 m=50021"));
}
static void a_large_factor(void **state) {
  check_repeated(case_of(CONTRACTION, F16, "km,kn->nm", "k=32 n=4 m=50021"));
}
static void a_large_product(void **state) {
  check_repeated(case_of(CONTRACTION, F16, "km,kn->nm", "k=8 n=64 m=30011"));
}

static size_t heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/* Now and then the shape changes, so that the plan cache evicts too. */
static void a_million_plans_take_no_more_memory(void **state) {
  enum { ROUNDS = 1000000, ROUNDS_A_SHAPE = 100, SHAPES = 100, SLACK_BYTES = 1 << 20 };
  if (SANITIZED || on_emulator()) skip_because("it would take too long");
  Case problem = case_of(CONTRACTION, F32, "ik,kj->ij", "i=4 j=4 k=101");
  problem.workspace_limit = 0;
  Trial trial;
  Pointers pointers;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_success(trial_upload(&trial, &pointers));
  size_t settled = 0;
  for (int round = 0; round < ROUNDS; round++) {
    if (round == ROUNDS / 10) settled = heap_bytes();
    problem.tensor[A].extent[1] = problem.tensor[B].extent[0] = 2 + round / ROUNDS_A_SHAPE % SHAPES;
    cutensorPlan_t plan = NULL;
    assert_success(call_plan(handle, &problem, 0, &plan));
    assert_success(call_execute(handle, &problem, plan, &pointers));
    assert_success(cutensorDestroyPlan(plan));
  }
  assert_in_range(heap_bytes(), 0, settled + SLACK_BYTES);
  assert_right(&trial, trial_verify(&trial));
  trial_end(&trial);
}

int run_large(void) {
  const struct CMUnitTest large[] = {
      cmocka_unit_test(a_large_transposition),
      cmocka_unit_test(one_loop_of_over_2_to_the_31),
      cmocka_unit_test(a_sum_of_over_2_to_the_31_terms),
      cmocka_unit_test(many_short_sums),
      cmocka_unit_test(a_large_factor),
      cmocka_unit_test(a_large_product),
      cmocka_unit_test(a_million_plans_take_no_more_memory),
  };
  return cmocka_run_group_tests(large, NULL, NULL);
}
