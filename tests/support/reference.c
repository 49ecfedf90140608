#include "support/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/operators.h"

/* An input after its unary operator, as a matrix with one row of folded terms for each output that differs.
 */
typedef struct {
  Value *values;
  int64_t *row_start; /* by output; NULL if the input is not read */
  int *row_pattern;   /* by row, where there are few that differ; else NULL */
  double tolerance;   /* of the operator, relative */
} Input;

typedef struct {
  const Case *problem;
  Type output, scalar_type;
  double roundoff, factor_roundoff;
  int64_t depth;    /* the number of terms in each fold */
  double sum_steps; /* the roundings that a sum of them may be off by, relative to the sum of their sizes */
  Input input[D];
  struct Memo {
    bool known;
    Expected sum;
  } *memo; /* by the patterns of A and B */
} Reference;

/* Equal rows are found by their contents, so a mistake in making them costs only time. */
static int *find_patterns(const Value *values, int64_t rows, int64_t depth) {
  const Value *examples[FEW_ROWS];
  int *patterns = allocate(rows, sizeof *patterns), known = 0;
  for (int64_t row = 0; row < rows; row++) {
    const Value *terms = values + row * depth;
    int pattern = 0;
    while (pattern < known &&
           memcmp((const void *)examples[pattern], (const void *)terms, (size_t)depth * sizeof(Value)) != 0)
      pattern++;
    if (pattern == FEW_ROWS) {
      free(patterns);
      return nullptr;
    }
    if (pattern == known) examples[known++] = terms;
    patterns[row] = pattern;
  }
  return patterns;
}

static Input gather(const Reference *reference, TensorIndex index, const char *origin) {
  const Case *problem = reference->problem;
  const Tensor *tensor = &problem->tensor[index];
  Tensor matrix = index == C ? (Tensor){} : case_folded_modes(problem), starts = problem->tensor[D];
  for (int i = 0; i < matrix.rank; i++) matrix.stride[i] = tensor_stride_of(tensor, matrix.label[i]);
  for (int i = 0; i < starts.rank; i++) {
    int64_t stride = tensor_stride_of(tensor, starts.label[i]);
    starts.stride[i] = stride ? tensor_elements(&matrix) : 0;
    matrix.extent[matrix.rank] = starts.extent[i];
    matrix.stride[matrix.rank] = stride;
    matrix.rank += stride != 0;
  }
  int64_t count = tensor_elements(tensor) ? tensor_elements(&matrix) : 0, *offsets = tensor_offsets(&matrix);
  /* In a complex operation, a real input may go through the complex function. */
  Input input = {allocate(count, sizeof(Value)), tensor_offsets(&starts), nullptr,
                 reference->roundoff * unary_tolerance(tensor->unary, reference->output)};
  for (int64_t i = 0; i < count; i++) {
    Value value = value_load(tensor->type, origin + offsets[i] * type_facts[tensor->type].bytes);
    input.values[i] = unary_apply(tensor->unary, tensor->type, value);
  }
  free(offsets);
  if (problem->few_rows && index != C && reference->depth > 0)
    input.row_pattern = find_patterns(input.values, count / reference->depth, reference->depth);
  return input;
}

static const Value *row_of(const Input *input, int64_t output) {
  return input->values + input->row_start[output];
}

/* ---- Arithmetic that carries a bound on its error ---- */

static Sizes sizes_of(Expected x) { return (Sizes){fabs((double)x.re), fabs((double)x.im)}; }
static Sizes sizes_sum(Sizes x, Sizes y) { return (Sizes){x.re + y.re, x.im + y.im}; }
static Sizes sizes_scaled(double factor, Sizes x) { return (Sizes){factor * x.re, factor * x.im}; }
static Sizes sizes_product(Sizes x, Sizes y) {
  return (Sizes){x.re * y.re + x.im * y.im, x.re * y.im + x.im * y.re};
}
static Sizes sizes_spread(double factor, Sizes x) {
  return (Sizes){factor * (x.re + x.im), factor * (x.re + x.im)};
}

static Expected expected_of(const Reference *reference, Value value, double tolerance) {
  if (is_integer(reference->output)) return (Expected){.integer = value.integer};
  Expected x = {.re = value.re, .im = value.im};
  if (tolerance > 0) x.error = sizes_spread(tolerance, sizes_of(x));
  return x;
}

static __int128 combine_integers(cutensorOperator_t op, __int128 x, __int128 y) {
  if (operator_compares(op)) return (x > y) == (op == CUTENSOR_OP_MAX) ? x : y;
  __uint128_t wrapping = (__uint128_t)x;
  return (__int128)(op == CUTENSOR_OP_ADD ? wrapping + (__uint128_t)y : wrapping * (__uint128_t)y);
}

static Expected multiply(const Reference *reference, Expected x, Expected y) {
  Expected product = {.re = x.re * y.re};
  if (is_complex(reference->output))
    product = (Expected){.re = x.re * y.re - x.im * y.im, .im = x.re * y.im + x.im * y.re};
  Sizes carried =
      sizes_sum(sizes_product(sizes_sum(sizes_of(x), x.error), y.error), sizes_product(x.error, sizes_of(y)));
  product.error =
      sizes_sum(carried, sizes_scaled(2 * reference->roundoff, sizes_product(sizes_of(x), sizes_of(y))));
  return product;
}

static double finite_or_zero(double x) { return isfinite(x) ? x : 0; }

static Expected combine(const Reference *reference, cutensorOperator_t op, Expected x, Expected y) {
  if (is_integer(reference->output)) return (Expected){.integer = combine_integers(op, x.integer, y.integer)};
  if (op == CUTENSOR_OP_MUL) return multiply(reference, x, y);
  if (op == CUTENSOR_OP_ADD) {
    Sizes rounding = sizes_scaled(reference->roundoff, sizes_sum(sizes_of(x), sizes_of(y)));
    return (Expected){
        .re = x.re + y.re, .im = x.im + y.im, .error = sizes_sum(sizes_sum(x.error, y.error), rounding)};
  }
  bool first = isnan(x.re) || (!isnan(y.re) && (x.re > y.re) == (op == CUTENSOR_OP_MAX));
  return (Expected){.re = first ? x.re : y.re,
                    .error = {fmax(finite_or_zero(x.error.re), finite_or_zero(y.error.re)), 0}};
}

/* ---- Folds ---- */

/* With no second factor, the terms are the first's. */
static Expected sum_products(const Reference *reference, const Value *a, const Value *b) {
  long double re = 0, im = 0;
  Sizes sizes = {0, 0};
  for (int64_t k = 0; k < reference->depth; k++) {
    Value x = a[k], y = b ? b[k] : (Value){.re = 1};
    re += (long double)x.re * y.re;
    sizes.re += fabs(x.re * y.re);
    if (!is_complex(reference->output)) continue;
    re -= (long double)x.im * y.im;
    im += (long double)x.re * y.im + (long double)x.im * y.re;
    sizes = sizes_sum(sizes, (Sizes){fabs(x.im * y.im), fabs(x.re * y.im) + fabs(x.im * y.re)});
  }
  Expected sum = {.re = re, .im = im};
  double relative = (4 + reference->sum_steps) * reference->roundoff + 4 * reference->factor_roundoff;
  /* Where the terms do not cancel, a plain loop strays past the first bound now and then. */
  sum.error = sizes_sum(sizes_scaled(relative, sizes),
                        sizes_scaled(reference->sum_steps * reference->roundoff, sizes_of(sum)));
  sum.error = sizes_sum(sum.error,
                        sizes_spread(reference->input[A].tolerance + reference->input[B].tolerance, sizes));
  return sum;
}

static Expected sum_integer_products(int64_t depth, const Value *a, const Value *b) {
  uint64_t sum = 0;
  for (int64_t k = 0; k < depth; k++) sum += (uint64_t)a[k].integer * (uint64_t)b[k].integer;
  return (Expected){.integer = sum};
}

static Value empty_fold(cutensorOperator_t op, Type type) {
  if (!operator_compares(op)) return value_of(type, op == CUTENSOR_OP_MUL);
  if (!is_integer(type)) return value_of(type, op == CUTENSOR_OP_MAX ? -INFINITY : INFINITY);
  __int128 count = (__int128)1 << 8 * type_facts[type].bytes, least = is_unsigned(type) ? 0 : -count / 2;
  return (Value){.integer = op == CUTENSOR_OP_MAX ? least : least + count - 1};
}

static Expected fold(const Reference *reference, int64_t output) {
  cutensorOperator_t op = reference->problem->outer;
  if (reference->depth == 0) return expected_of(reference, empty_fold(op, reference->output), 0);
  const Input *input = reference->input;
  const Value *a = row_of(&input[A], output), *b = input[B].row_start ? row_of(&input[B], output) : nullptr;
  bool integers = is_integer(reference->output);
  if (integers && b) return sum_integer_products(reference->depth, a, b);
  if (!integers && op == CUTENSOR_OP_ADD) return sum_products(reference, a, b);
  Expected result = expected_of(reference, a[0], input[A].tolerance);
  for (int64_t k = 1; k < reference->depth; k++)
    result = combine(reference, op, result, expected_of(reference, a[k], input[A].tolerance));
  /* Carried part by part, the error of a long complex product would swamp it. */
  if (!integers && op == CUTENSOR_OP_MUL)
    result.error = sizes_spread((double)reference->depth * (3 * reference->roundoff + input[A].tolerance),
                                sizes_of(result));
  return result;
}

static int pattern_of(const Reference *reference, TensorIndex index, int64_t output) {
  const Input *input = &reference->input[index];
  return input->row_pattern[input->row_start[output] / reference->depth];
}

static Expected fold_once(const Reference *reference, int64_t output) {
  if (!reference->memo) return fold(reference, output);
  struct Memo *memo =
      &reference->memo[pattern_of(reference, A, output) * FEW_ROWS + pattern_of(reference, B, output)];
  if (!memo->known) *memo = (struct Memo){true, fold(reference, output)};
  return memo->sum;
}

/* ---- The whole expression ---- */

static Expected term(const Reference *reference, TensorIndex index, int64_t output) {
  const Input *input = &reference->input[index];
  if (!input->row_start) return (Expected){};
  Expected x = index == A && case_folds(reference->problem)
                   ? fold_once(reference, output)
                   : expected_of(reference, *row_of(input, output), input->tolerance);
  Value scalar = value_rounded(reference->scalar_type, reference->problem->scalar[index]);
  if (value_is(reference->scalar_type, scalar, 1)) return x;
  return combine(reference, CUTENSOR_OP_MUL, expected_of(reference, scalar, 0), x);
}

static Expected evaluate(const Reference *reference, int64_t output) {
  const Case *problem = reference->problem;
  Expected result = term(reference, A, output);
  if (problem->kind == TRINARY)
    result = combine(reference, problem->inner, result, term(reference, B, output));
  if (problem->kind == PERMUTATION) return result;
  return combine(reference, case_folds(problem) ? CUTENSOR_OP_ADD : problem->outer, result,
                 term(reference, C, output));
}

Expected *reference_compute(const Case *problem, char *const origin[]) {
  Tensor folded = case_folded_modes(problem);
  Reference reference = {problem,
                         problem->tensor[D].type,
                         case_scalar_type(problem),
                         case_roundoff(problem),
                         case_factor_roundoff(problem),
                         .depth = tensor_elements(&folded)};
  /* Equal terms round alike, so their errors add up in full. */
  reference.sum_steps =
      sqrt((double)reference.depth * (double)case_repeats(problem) * (is_complex(reference.output) ? 2 : 1));
  for (TensorIndex i = A; i < D; i++)
    if (case_reads(problem, i)) reference.input[i] = gather(&reference, i, origin[i]);

  if (reference.input[A].row_pattern && reference.input[B].row_pattern)
    reference.memo = allocate(FEW_ROWS * FEW_ROWS, sizeof *reference.memo);

  int64_t outputs = tensor_elements(&problem->tensor[D]);
  Expected *expected = allocate(outputs, sizeof *expected);
  for (int64_t i = 0; i < outputs; i++) expected[i] = evaluate(&reference, i);
  for (TensorIndex i = A; i < D; i++) {
    free(reference.input[i].values);
    free(reference.input[i].row_start);
    free(reference.input[i].row_pattern);
  }
  free(reference.memo);
  return expected;
}

static bool part_is_close(long double expected, double error, const TypeFacts *type, double got) {
  if (isnan(expected)) return isnan(got);
  if (isinf(expected)) return got == expected;
  long double most = fabsl(expected) + error;
  if (isinf(got)) return most > type->largest && (got > 0) == (expected > 0);
  return fabsl(got - expected) <= error + most * type->roundoff + type->smallest;
}

bool reference_accepts(const Expected *expected, Type type, Value got) {
  if (is_integer(type))
    return got.integer == value_rounded(type, (Value){.integer = expected->integer}).integer;
  /* Which parts of a complex product an infinity spoils depends on the order of the work. */
  if (is_complex(type) && !(isfinite(expected->re) && isfinite(expected->im)))
    return !(isfinite(got.re) && isfinite(got.im));
  return part_is_close(expected->re, expected->error.re, &type_facts[type], got.re) &&
         (!is_complex(type) || part_is_close(expected->im, expected->error.im, &type_facts[type], got.im));
}
