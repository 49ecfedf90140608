/* Checking sampled outputs against plain sums. */
#include <math.h>
#include <stdlib.h>

#include "cli/cli.h"

enum { MOST_SAMPLES = 1000, TERMS_TO_SPEND = 1 << 23, LARGEST_F16 = 65504 };

int64_t point_offset(const Einsum *einsum, const Shape *shape, const Point *point) {
  int64_t offset = 0;
  for (int i = shape->rank - 1; i >= 0; i--)
    offset = offset * einsum->extent[shape->mode[i]] + point->at[shape->mode[i]];
  return offset;
}

void point_move(const Einsum *einsum, const Shape *shape, int64_t offset, Point *point) {
  for (int i = 0; i < shape->rank; i++) {
    int64_t extent = einsum->extent[shape->mode[i]];
    point->at[shape->mode[i]] = offset % extent;
    offset /= extent;
  }
}

static Exact exact_output(const Options *options, void *const input[], int64_t offset, double *work) {
  const Einsum *einsum = &options->einsum;
  Point point = {{}};
  point_move(einsum, &einsum->output, offset, &point);
  if (einsum_is_network(einsum)) return network_output(einsum, input, point, work);
  *work += (double)shape_elements(einsum, &einsum->summed);
  Exact exact = {0, 0};
  for (int64_t k = 0, terms = shape_elements(einsum, &einsum->summed); k < terms; k++) {
    point_move(einsum, &einsum->summed, k, &point);
    Number term = 1;
    for (int i = 0; i < einsum->input_count; i++)
      term *= element_load(einsum->input[i].type, input[i], point_offset(einsum, &einsum->input[i], &point));
    if (options->reduction == CUTENSOR_OP_ADD) {
      exact.value += term;
      exact.size += fabsl(creall(term)) + fabsl(cimagl(term));
    } else if (k == 0 || (creall(term) > creall(exact.value)) == (options->reduction == CUTENSOR_OP_MAX)) {
      exact.value = term;
    }
  }
  return exact;
}

/* A bound for the worst case would exceed the result, so this one takes the errors of each step to be random.
 * `roundoff` is that of a step's factors. */
static long double network_error(const Einsum *einsum, double roundoff, Exact exact) {
  const double deviations = 8;
  double longest_sum = 1;
  for (int i = 0; i < einsum->input_count; i++)
    longest_sum = fmax(longest_sum, (double)shape_elements(einsum, &einsum->input[i]));
  return deviations * sqrt(einsum->input_count) * (roundoff + sqrt(longest_sum) * fmin(roundoff, 0x1p-24)) *
         exact.size;
}

/* The library's promise for sums, and one rounding to the output's type, which may underflow in f16. */
static long double allowed_error(const Options *options, Exact exact) {
  const ElementType *type = options->einsum.output.type;
  if (type->precision_bits == 0) return 0;
  double output_roundoff = ldexp(1, -type->precision_bits);
  double roundoff = options->compute ? options->compute->roundoff : fmin(output_roundoff, 0x1p-24);
  double underflow = type->code == CUDA_R_16F ? 0x1p-24 : 0;
  if (einsum_is_network(&options->einsum))
    return network_error(&options->einsum, fmax(roundoff, output_roundoff), exact) +
           underflow * options->einsum.input_count;
  double terms = (double)shape_elements(&options->einsum, &options->einsum.summed);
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
  Verdict verdict = {.within_bound = true};
  double work = 0;
  long double error_squared = 0, size_squared = 0;
  uint64_t seed = 0;
  for (int64_t i = 0, most = outputs < MOST_SAMPLES ? outputs : MOST_SAMPLES;
       i < most && (i < 2 || work < TERMS_TO_SPEND); i++, verdict.samples++) {
    bool from_the_end = i == 0 || most == outputs;
    int64_t offset = from_the_end ? outputs - 1 - i : (int64_t)(random_next(&seed) >> 16) % outputs;
    Exact exact = exact_output(options, input, offset, &work);
    if (type->precision_bits == 0 && cabsl(exact.value) >= 0x1p63)
      quit(EXIT_FAILURE, "the sums pass 2^63, which is too large to check: take a floating-point type");
    if (type->code == CUDA_R_16F && cabsl(exact.value) > LARGEST_F16)
      quit(EXIT_FAILURE, "the sums are too large for f16: take bf16, or a wider type");
    if (type->precision_bits == 0) exact.value = wrapped(type, exact.value);
    long double error = cabsl(element_load(type, output, offset) - exact.value), size = cabsl(exact.value);
    verdict.within_bound &= error <= allowed_error(options, exact);
    error_squared += error * error;
    size_squared += size * size;
  }
  verdict.relative_error = error_squared == 0 ? 0 : (double)sqrtl(error_squared / size_squared);
  return verdict;
}
