/* Checking sampled outputs against plain sums. */
#include <math.h>

#include "cli/cli.h"

enum { MOST_SAMPLES = 1000, TERMS_TO_SPEND = 1 << 23 };

/* An index for each letter. */
typedef struct {
  int64_t at[LETTER_CODES];
} Point;

static int64_t offset_of(const Einsum *einsum, const Shape *shape, const Point *point) {
  int64_t offset = 0;
  for (int i = shape->rank - 1; i >= 0; i--)
    offset = offset * einsum->extent[shape->mode[i]] + point->at[shape->mode[i]];
  return offset;
}

static void move_to(const Einsum *einsum, const Shape *shape, int64_t offset, Point *point) {
  for (int i = 0; i < shape->rank; i++) {
    int64_t extent = einsum->extent[shape->mode[i]];
    point->at[shape->mode[i]] = offset % extent;
    offset /= extent;
  }
}

typedef struct {
  Number value;
  long double size; /* of all the terms that could cancel */
} Exact;

static Exact exact_output(const Options *options, void *const input[], int64_t offset) {
  const Einsum *einsum = &options->einsum;
  Point point;
  move_to(einsum, &einsum->output, offset, &point);
  Exact exact = {0, 0};
  for (int64_t k = 0, terms = shape_elements(einsum, &einsum->summed); k < terms; k++) {
    move_to(einsum, &einsum->summed, k, &point);
    Number term = 1;
    for (int i = 0; i < einsum->input_count; i++)
      term *= element_load(einsum->input[i].type, input[i], offset_of(einsum, &einsum->input[i], &point));
    if (options->reduction == CUTENSOR_OP_ADD) {
      exact.value += term;
      exact.size += fabsl(creall(term)) + fabsl(cimagl(term));
    } else if (k == 0 || (creall(term) > creall(exact.value)) == (options->reduction == CUTENSOR_OP_MAX)) {
      exact.value = term;
    }
  }
  return exact;
}

/* The library's promise for sums, and one rounding to the output's type, which may underflow in f16. */
static long double allowed_error(const Options *options, Exact exact) {
  const ElementType *type = options->einsum.output.type;
  if (type->precision_bits == 0) return 0;
  double output_roundoff = ldexp(1, -type->precision_bits);
  double roundoff = options->compute ? options->compute->roundoff : fmin(output_roundoff, 0x1p-24);
  double terms = (double)shape_elements(&options->einsum, &options->einsum.summed);
  double underflow = type->code == CUDA_R_16F ? 0x1p-24 : 0;
  return (4 + sqrt(terms)) * roundoff * exact.size + output_roundoff * cabsl(exact.value) + underflow;
}

static Number wrapped(const ElementType *integer, Number value) {
  int64_t element = 0;
  element_store(integer, &element, 0, value);
  return element_load(integer, &element, 0);
}

Verdict check_output(const Options *options, void *const input[], const void *output) {
  const Einsum *einsum = &options->einsum;
  const ElementType *type = einsum->output.type;
  int64_t outputs = shape_elements(einsum, &einsum->output);
  double affordable = TERMS_TO_SPEND / (double)shape_elements(einsum, &einsum->summed);
  Verdict verdict = {.samples = (int)fmin(fmin(MOST_SAMPLES, affordable + 2), (double)outputs),
                     .within_bound = true};
  long double error_squared = 0, size_squared = 0;
  uint64_t seed = 0;
  for (int i = 0; i < verdict.samples; i++) {
    bool from_the_end = i == 0 || verdict.samples == outputs;
    int64_t offset = from_the_end ? outputs - 1 - i : (int64_t)(random_next(&seed) >> 16) % outputs;
    Exact exact = exact_output(options, input, offset);
    if (type->precision_bits == 0) exact.value = wrapped(type, exact.value);
    long double error = cabsl(element_load(type, output, offset) - exact.value), size = cabsl(exact.value);
    verdict.within_bound &= error <= allowed_error(options, exact);
    error_squared += error * error;
    size_squared += size * size;
  }
  verdict.relative_error = error_squared == 0 ? 0 : (double)sqrtl(error_squared / size_squared);
  return verdict;
}
