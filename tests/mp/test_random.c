/* The suite's random contractions and permutations, and random foldings, with each tensor spread in its own
 * way. */
#include <stdlib.h>

#include "mp/part.h"

/* Half the plans must work in pieces, and not every rank has the same limit. */
static uint64_t draw_limit(const Tensor *output, Random *random) {
  enum { ALWAYS_ENOUGH = 8192, PLENTY = 1 << 28 };
  int64_t share = tensor_elements(output) * type_facts[output->type].bytes / random_int(random, 1, 4);
  return random_chance(random, 0.5) ? PLENTY : (uint64_t)(ALWAYS_ENOUGH + share + 100 * world.rank);
}

static bool can_be_redistributed(const Tensor *source) {
  for (int i = 1; i < source->rank; i++)
    for (int j = 0; j < i; j++)
      if (source->label[i] == source->label[j]) return false;
  return !source->in_place;
}

static Case draw_problem(double scale, Random *random) {
  Wishes wishes = {random_chance(random, 0.8) ? CONTRACTION : PERMUTATION, ANY, scale, STYLE_USUAL};
  for (;;) {
    Case problem = generate_case(random_bits(random), &wishes);
    if (problem.padded) continue;
    if (problem.kind == CONTRACTION) return problem;
    problem.tensor[A].unary = CUTENSOR_OP_IDENTITY;
    problem.compute = COMPUTE_NULL;
    problem.scalar[A] = value_of(case_scalar_type(&problem), 1);
    if (can_be_redistributed(&problem.tensor[A])) return problem;
  }
}

static Planned run_problem(const Case *problem, const Part *const part[], uint64_t limit) {
  const Tensor *t = problem->tensor;
  cutensorMpOperationDescriptor_t operation = nullptr;
  if (problem->kind == PERMUTATION) {
    assert_success(cutensorMpCreateRedistribution(world.mp, &operation, part[D]->desc, t[D].label,
                                                  part[A]->desc, t[A].label));
    Planned planned = plan_within(world.mp, operation, limit);
    assert_success(cutensorMpRedistribute(world.mp, planned.plan, part[D]->pointer, part[A]->pointer,
                                          planned.workspace, nullptr));
    return planned;
  }
  assert_success(cutensorMpCreateContraction(world.mp, &operation, part[A]->desc, t[A].label, t[A].unary,
                                             part[B]->desc, t[B].label, t[B].unary, part[C]->desc, t[C].label,
                                             t[C].unary, part[D]->desc, t[D].label,
                                             compute_descriptor(problem->compute)));
  Planned planned = plan_within(world.mp, operation, limit);
  alignas(MAX_ELEMENT_BYTES) char scalar[D][MAX_ELEMENT_BYTES];
  const void *input[D];
  for (TensorIndex i = A; i < D; i++) {
    input[i] = case_reads(problem, i) ? part[i]->pointer : nullptr;
    value_store(case_scalar_type(problem), scalar[i], problem->scalar[i]);
  }
  assert_success(cutensorMpContract(world.mp, planned.plan, scalar[A], input[A], input[B], scalar[C],
                                    input[C], part[D]->pointer, planned.workspace, nullptr));
  return planned;
}

static void check_problem(long number, double scale, Random *random) {
  Case problem = draw_problem(scale, random);
  Trial trial;
  Pointers whole;
  assert_success(trial_begin(&trial, handle, &problem));
  assert_success(trial_upload(&trial, &whole));
  Part parts[TENSOR_COUNT] = {};
  const Part *used[TENSOR_COUNT];
  for (TensorIndex i = A; i <= D; i++) {
    used[i] = &parts[problem.tensor[i].in_place ? D : i];
    if (!case_has(&problem, i) || problem.tensor[i].in_place) continue;
    part_create(&parts[i], &problem.tensor[i], random);
    part_fill(&parts[i], whole.tensor[i]);
  }
  Planned planned = run_problem(&problem, used, draw_limit(&problem.tensor[D], random));
  part_collect(&parts[D], whole.tensor[D]);
  /* One rank of the first replica is enough to hold it against the reference. */
  bool judges = parts[D].shard == number % parts[D].grid || parts[D].shard >= parts[D].grid;
  bool right = !judges || trial_verify(&trial);
  for (TensorIndex i = A; i <= D; i++) {
    if (!parts[i].desc) continue;
    right &= part_holds(&parts[i], whole.tensor[i]);
    part_destroy(&parts[i]);
  }
  if (!right) printf("Problem %ld: %s", number, planned.description);
  assert_right(&trial, right);
  planned_destroy(&planned);
  trial_end(&trial);
}

/* The tensor and the matrix are two views of one array. */
static void check_folding(long number, Random *random) {
  Type type = (Type)random_int(random, 0, TYPE_COUNT - 1);
  Tensor tensor = {type, .rank = random_int(random, 1, 5)}, matrix = {type, .rank = 2, .extent = {1, 1}};
  int32_t modes[MAX_RANK] = {};
  for (int i = 0; i < tensor.rank; i++) {
    int other = random_int(random, 0, i);
    modes[i] = modes[other];
    modes[other] = i;
  }
  int64_t sizes[2] = {random_int(random, 0, tensor.rank)}, elements = 1;
  sizes[1] = tensor.rank - sizes[0];
  for (int i = 0; i < tensor.rank; i++) {
    tensor.stride[modes[i]] = elements;
    elements *= tensor.extent[modes[i]] = random_int(random, 1, 9);
    matrix.extent[i >= sizes[0]] *= tensor.extent[modes[i]];
  }
  tensor_pack(&matrix, false);
  int bytes = type_facts[type].bytes;
  char *whole = allocate(elements, (size_t)bytes);
  for (int64_t i = 0; i < elements; i++)
    value_store(type, whole + i * bytes, value_of(type, random_int(random, 1, 127)));
  bool folds = random_chance(random, 0.5);
  Part from, to;
  part_create(&from, folds ? &matrix : &tensor, random);
  part_create(&to, folds ? &tensor : &matrix, random);
  part_fill(&from, whole);
  part_fill(&to, nullptr);
  cutensorMpOperationDescriptor_t operation = nullptr;
  assert_success(folds
                     ? cutensorMpCreateFolding(world.mp, &operation, from.desc, to.desc, 2, modes, sizes)
                     : cutensorMpCreateUnfolding(world.mp, &operation, from.desc, 2, modes, sizes, to.desc));
  Planned planned = plan_within(world.mp, operation, draw_limit(&tensor, random) / 4);
  assert_success((folds ? cutensorMpFold : cutensorMpUnfold)(world.mp, planned.plan, from.pointer, to.pointer,
                                                             planned.workspace, nullptr));
  if (!part_holds(&from, whole) || !part_holds(&to, whole))
    fail_msg("Problem %ld: %s", number, planned.description);
  planned_destroy(&planned);
  part_destroy(&from);
  part_destroy(&to);
  free(whole);
}

void test_random(long first, long count, double scale) {
  for (long number = first; number < first + count; number++) {
    Random random = {(uint64_t)number};
    if (random_chance(&random, 0.15))
      check_folding(number, &random);
    else
      check_problem(number, scale, &random);
  }
}
