/* Everything about a random case but its shape. */
#include "suite/generate.h"

#include <string.h>

#include "support/operators.h"

typedef struct {
  Random random;
  double oddity;
  Case problem;
} Draft;

static bool odd(Draft *draft, double weight) { return random_chance(&draft->random, weight * draft->oddity); }
static bool chance(Draft *draft, double probability) { return random_chance(&draft->random, probability); }
static Type output_type(const Draft *draft) { return draft->problem.tensor[D].type; }

static bool compares(const Case *problem) {
  return operator_compares(problem->inner) || operator_compares(problem->outer);
}
static bool is_long_product(const Case *problem) {
  return problem->kind == REDUCTION && problem->outer == CUTENSOR_OP_MUL;
}

static void choose_binary_operators(Draft *draft, Type output) {
  static const cutensorOperator_t operators[] = {CUTENSOR_OP_ADD, CUTENSOR_OP_ADD, CUTENSOR_OP_MUL,
                                                 CUTENSOR_OP_MAX, CUTENSOR_OP_MIN};
  Case *problem = &draft->problem;
  int last = is_complex(output) ? 2 : COUNT_OF(operators) - 1;
  problem->inner = operators[problem->kind == TRINARY ? random_int(&draft->random, 0, last) : 0];
  problem->outer = operators[problem->kind == PERMUTATION || problem->kind == CONTRACTION
                                 ? 0
                                 : random_int(&draft->random, 0, last)];
}

static void choose_types(Draft *draft, Type output) {
  bool mixed = odd(draft, 1);
  for (TensorIndex i = A; i <= D; i++) {
    Type type = output;
    if (mixed && i != D)
      type = (Type)(is_integer(output) ? random_int(&draft->random, I8, U64)
                                       : random_int(&draft->random, F16, is_complex(output) ? C64 : F64));
    /* No type holds both a u64 and a negative number, so they have no order. */
    if (type == U64 && mixed && i != D && compares(&draft->problem)) type = U32;
    draft->problem.tensor[i].type = type;
  }
}

static bool suits(const Case *problem, TensorIndex index, const Unary *unary) {
  Type output = problem->tensor[D].type;
  if (is_complex(problem->tensor[index].type) && !unary->takes_complex) return false;
  if (is_integer(output))
    return unary->exact &&
           !(unary->op == CUTENSOR_OP_NEG && compares(problem) && is_unsigned(problem->tensor[index].type));
  /* Of the first four, none changes a modulus. */
  return !is_long_product(problem) || unary - unaries < 4;
}

static void choose_unary_operators(Draft *draft) {
  for (TensorIndex i = A; i <= D; i++) {
    const Unary *unary = &RANDOM_PICK(&draft->random, unaries);
    while (!suits(&draft->problem, i, unary)) unary = &RANDOM_PICK(&draft->random, unaries);
    cutensorOperator_t usual = is_complex(output_type(draft)) && i < C && chance(draft, 0.25)
                                   ? CUTENSOR_OP_CONJ
                                   : CUTENSOR_OP_IDENTITY;
    draft->problem.tensor[i].unary =
        i != D && odd(draft, case_folds(&draft->problem) ? 0.7 : 2) ? unary->op : usual;
  }
}

static void choose_compute(Draft *draft) {
  static const Compute for_floats[] = {COMPUTE_32F,  COMPUTE_32F,  COMPUTE_32F, COMPUTE_3XTF32,
                                       COMPUTE_TF32, COMPUTE_TF32, COMPUTE_16F, COMPUTE_16BF};
  Type type = output_type(draft);
  Compute compute = is_double(type) ? COMPUTE_64F : COMPUTE_32F;
  if (draft->problem.kind == CONTRACTION && (type == F32 || type == C32))
    compute = RANDOM_PICK(&draft->random, for_floats);
  if (type <= BF16 && chance(draft, 0.3)) compute = type == F16 ? COMPUTE_16F : COMPUTE_16BF;
  draft->problem.compute =
      odd(draft, 1) ? (Compute)random_int(&draft->random, 0, COMPUTE_COUNT - 1) : compute;
}

static bool all_inputs(const Case *problem, bool (*test)(const Case *, const Tensor *)) {
  for (TensorIndex i = A; i < D; i++)
    if (case_has(problem, i) && !test(problem, &problem->tensor[i])) return false;
  return true;
}

static bool is_plain(const Case *problem, const Tensor *input) {
  return input->type == problem->tensor[D].type &&
         (input->unary == CUTENSOR_OP_IDENTITY || input->unary == CUTENSOR_OP_CONJ);
}

/* Where integers are compared, nothing may wrap before that: the answer would depend on the width used. */
static Data choose_data(Draft *draft) {
  const Case *problem = &draft->problem;
  bool plain = all_inputs(problem, is_plain);
  if (is_long_product(problem)) return DATA_NEAR_UNIT;
  if (is_integer(output_type(draft)))
    return compares(problem) && !(plain && problem->kind == REDUCTION) ? DATA_SMALL : DATA_ORDINARY;
  if (plain && chance(draft, 0.08)) return DATA_NOT_FINITE;
  bool has_range = output_type(draft) != F16 && problem->compute != COMPUTE_16F;
  if (plain && has_range && case_folds(problem) && chance(draft, 0.12)) return DATA_WIDE;
  return chance(draft, 0.12) ? DATA_POSITIVE : DATA_ORDINARY;
}

static Value draw_scalar(Draft *draft, Type type) {
  Random *random = &draft->random;
  if (draft->problem.data == DATA_SMALL)
    return (Value){.integer = random_int(random, is_unsigned(type) ? 0 : -5, 5)};
  if (is_integer(type)) return value_rounded(type, (Value){.integer = random_bits(random)});
  Value value = {.re = random_real(random, 0.25, 2)};
  if (chance(draft, 0.5)) value.re = -value.re;
  if (is_complex(type) && chance(draft, 0.8)) value.im = random_real(random, -2, 2);
  if (value.im != 0 && chance(draft, 0.1)) value.re = 0;
  return value_rounded(type, value);
}

static void choose_scalars(Draft *draft) {
  Case *problem = &draft->problem;
  Type type = case_scalar_type(problem);
  for (TensorIndex i = A; i < D; i++) {
    problem->scalar[i] = chance(draft, 0.4) ? value_of(type, 1) : draw_scalar(draft, type);
    if (chance(draft, i == C && case_folds(problem) ? 0.5 : 0.04)) problem->scalar[i] = value_of(type, 0);
  }
}

static void choose_padding(Draft *draft) {
  Case *problem = &draft->problem;
  int rank = problem->tensor[D].rank;
  problem->padded = rank > 0 && odd(draft, case_folds(problem) ? 0.2 : 0.8);
  for (int i = 0; problem->padded && i < 3; i++)
    (chance(draft, 0.5) ? problem->left : problem->right)[random_int(&draft->random, 0, rank - 1)] =
        (uint32_t)random_int(&draft->random, 0, 2);
  problem->padding_value = draw_scalar(draft, output_type(draft));
}

/* The last axis is the slowest, unless the tensor is made row-major. */
static void choose_strides(Draft *draft, Tensor *tensor, bool is_input, bool far) {
  Random *random = &draft->random;
  tensor_pack(tensor, !far && odd(draft, 0.5));
  bool gaps = odd(draft, 1), backwards = odd(draft, 0.7), zeros = is_input && odd(draft, 0.4);
  int64_t stride = gaps && chance(draft, 0.3) ? random_int(random, 2, 3) : 1;
  for (int i = 0, widened = 0; i < tensor->rank; i++) {
    if (gaps) {
      tensor->stride[i] = stride;
      int64_t extent = tensor->extent[i] + (widened < 2 && chance(draft, 0.5) ? random_int(random, 1, 8) : 0);
      widened += extent != tensor->extent[i];
      stride *= extent ? extent : 1;
    }
    if (far && i == tensor->rank - 1) break;
    if (backwards && chance(draft, 0.4)) tensor->stride[i] = -tensor->stride[i];
    if (zeros && chance(draft, 0.3)) tensor->stride[i] = 0;
    if (tensor->extent[i] == 1 && odd(draft, 1)) tensor->stride[i] = random_int(random, -1000, 1000);
  }
  Tensor packed = *tensor;
  tensor_pack(&packed, false);
  tensor->null_strides =
      !far && memcmp(packed.stride, tensor->stride, sizeof packed.stride) == 0 && chance(draft, 0.5);
  tensor->offset = odd(draft, 1.5) ? random_int(random, 1, 9) : 0;
}

/* Narrow types go past 2^32 elements, where unsigned offsets wrap too. */
static void spread_far(Tensor *tensor) {
  enum { MOST_SLABS = 1000 };
  int64_t steps = tensor->rank > 0 ? tensor->extent[tensor->rank - 1] - 1 : 0;
  int64_t span = 1LL << (type_facts[tensor->type].bytes <= 2 ? 32 : 31);
  if (steps > 0 && steps < MOST_SLABS && tensor_elements(tensor) > 0)
    tensor->far_gap = (span / steps / 64 + 1) * 64;
}

static bool same_modes(const Tensor *x, const Tensor *y) {
  return x->rank == y->rank && memcmp(x->label, y->label, sizeof x->label) == 0 &&
         memcmp(x->extent, y->extent, sizeof x->extent) == 0;
}

static void choose_layouts(Draft *draft, bool far) {
  Case *problem = &draft->problem;
  Tensor *tensor = problem->tensor;
  TensorIndex far_one = far ? (TensorIndex)random_int(&draft->random, A, D) : TENSOR_COUNT;
  if (far && !case_has(problem, far_one)) far_one = A;
  for (TensorIndex i = A; i <= D; i++) {
    Tensor laid = i == D ? case_output_box(problem) : tensor[i];
    choose_strides(draft, &laid, i != D, i == far_one);
    if (i == far_one) spread_far(&laid);
    memcpy(laid.extent, tensor[i].extent, sizeof laid.extent);
    tensor[i] = laid;
  }
  TensorIndex input = case_folds(problem) || (case_has(problem, C) && chance(draft, 0.7)) ? C : A;
  if (problem->padded || input == far_one || tensor[input].type != tensor[D].type ||
      !same_modes(&tensor[input], &tensor[D]) || odd(draft, 1))
    return;
  /* As clients mostly have it: with the output's layout, and often at its address. */
  cutensorOperator_t unary = tensor[input].unary;
  bool in_place = chance(draft, 0.5);
  if (far_one == D && !in_place) return;
  tensor[input] = tensor[D];
  tensor[input].unary = unary;
  tensor[input].in_place = in_place;
}

Case generate_case(uint64_t seed, const Wishes *wishes) {
  static const double oddities[] = {0, 0, 0.08, 0.3};
  static const Kind kinds[] = {PERMUTATION, PERMUTATION, BINARY,      TRINARY,     REDUCTION,   REDUCTION,
                               CONTRACTION, CONTRACTION, CONTRACTION, CONTRACTION, CONTRACTION, CONTRACTION};
  static const Type types[] = {F16, F16, BF16, F32, F32, F32, F32, F64,
                               F64, F64, F64,  C32, C32, C32, C64, C64};
  static const uint64_t limits[] = {0, 0, 20000, 1 << 20, UINT64_MAX, UINT64_MAX, UINT64_MAX};
  Draft draft = {.random = {seed}};
  Random *random = &draft.random;
  Case *problem = &draft.problem;
  draft.oddity = RANDOM_PICK(random, oddities);
  problem->seed = random_bits(random);
  problem->kind = wishes->kind == ANY ? RANDOM_PICK(random, kinds) : (Kind)wishes->kind;
  problem->workspace_limit = RANDOM_PICK(random, limits);
  Type type = chance(&draft, 0.1) ? (Type)random_int(random, I8, U64) : RANDOM_PICK(random, types);
  if (wishes->style == STYLE_HEAVY) {
    problem->kind = CONTRACTION;
    if (chance(&draft, 0.7)) problem->workspace_limit = UINT64_MAX;
    if (is_integer(type)) type = chance(&draft, 0.5) ? F16 : BF16;
  }
  if (wishes->type != ANY) type = (Type)wishes->type;

  generate_shape(random, wishes, draft.oddity, problem);
  choose_binary_operators(&draft, type);
  choose_types(&draft, type);
  choose_unary_operators(&draft);
  choose_compute(&draft);
  problem->data = choose_data(&draft);
  choose_scalars(&draft);
  choose_padding(&draft);
  choose_layouts(&draft, wishes->style == STYLE_FAR);
  return *problem;
}
