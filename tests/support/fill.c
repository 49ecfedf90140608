#include "support/fill.h"

#include <math.h>
#include <stdlib.h>

#include "support/operators.h"
#include "support/random.h"

typedef struct {
  Random random;
  Type type;
  Data data;
  double least, most;
  double wobble;      /* of a near-unit value's modulus */
  int centre, spread; /* of a wide value's exponent */
} Source;

static double draw_sign(Source *source) { return random_chance(&source->random, 0.5) ? 1 : -1; }

static Value draw_integer(Source *source) {
  if (source->data == DATA_SMALL)
    return (Value){.integer = random_int(&source->random, is_unsigned(source->type) ? 0 : -100, 100)};
  /* A product of odd numbers never wraps to 0. */
  return (Value){.integer = random_bits(&source->random) | (source->data == DATA_NEAR_UNIT)};
}

static double draw_part(Source *source) {
  if (source->data != DATA_WIDE) return random_real(&source->random, source->least, source->most);
  int exponent = source->centre + random_int(&source->random, -source->spread, source->spread);
  double fraction = random_real(&source->random, 0.5, 1);
  return draw_sign(source) * ldexp(fraction, exponent);
}

static Value draw(Source *source) {
  if (is_integer(source->type)) return draw_integer(source);
  if (source->data == DATA_NEAR_UNIT) {
    double modulus = 1 + random_real(&source->random, -source->wobble, source->wobble);
    double angle = random_real(&source->random, -M_PI, M_PI);
    if (!is_complex(source->type)) return (Value){.re = copysign(modulus, angle)};
    return (Value){.re = modulus * cos(angle), .im = modulus * sin(angle)};
  }
  Value value = {.re = draw_part(source)};
  if (is_complex(source->type)) value.im = draw_part(source);
  return value;
}

static Source source_of(const Case *problem, TensorIndex index) {
  const Tensor *tensor = &problem->tensor[index];
  const Unary *unary = unary_facts(tensor->unary);
  Source source = {
      {problem->seed * TENSOR_COUNT + index}, tensor->type, problem->data, .least = -1, .most = 1};
  if (unary && !is_complex(tensor->type)) {
    source.least = unary->least;
    source.most = unary->most;
  }
  if (problem->data == DATA_POSITIVE) source.least = fmax(source.least, 0);
  if (problem->data == DATA_NEAR_UNIT) {
    Tensor folded = case_folded_modes(problem);
    source.wobble = 1 / sqrt(4 + (double)tensor_elements(&folded) * (double)case_repeats(problem));
  }
  /* The factors may lie near opposite ends of a float's range, while their products do not. */
  Random shared = {problem->seed};
  int centre = problem->kind == CONTRACTION ? random_int(&shared, -100, 100) : 0;
  source.centre = index == A ? centre : index == B ? -centre : 0;
  source.spread = random_int(&shared, 0, 20);
  return source;
}

void fill_input(const Case *problem, TensorIndex index, char *origin) {
  static const double not_finite[] = {INFINITY, -INFINITY, NAN};
  const Tensor *tensor = &problem->tensor[index];
  Source source = source_of(problem, index);
  int64_t elements = tensor_elements(tensor), *offsets = tensor_offsets(tensor);
  int bytes = type_facts[tensor->type].bytes;
  for (int64_t i = 0; i < elements; i++) {
    Value value = draw(&source);
    if (problem->data == DATA_NOT_FINITE && random_chance(&source.random, 2 / (8.0 + (double)elements)))
      value.re = RANDOM_PICK(&source.random, not_finite);
    value_store(tensor->type, origin + offsets[i] * bytes, value);
  }
  free(offsets);
}
