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

/* Numbers the elements by the modes that the output has, or by those that it lacks. */
static int64_t *number_by(const Case *problem, Tensor tensor, bool in_output, int64_t *count) {
  *count = 1;
  for (int i = 0; i < tensor.rank; i++) {
    bool counts = tensor_has_label(&problem->tensor[D], tensor.label[i]) == in_output;
    tensor.stride[i] = counts ? *count : 0;
    if (counts) *count *= tensor.extent[i];
  }
  return tensor_offsets(&tensor);
}

/* Elements with the same key get the same value. */
static int64_t *keys_for_few_rows(const Case *problem, const Tensor *tensor, int64_t *distinct) {
  int64_t row_count = 0, depth = 0;
  int64_t *keys = number_by(problem, *tensor, false, &depth),
          *rows = number_by(problem, *tensor, true, &row_count);
  for (int64_t i = 0; i < row_count * depth; i++)
    keys[i] += depth * random_int(&(Random){(uint64_t)rows[i]}, 0, FEW_ROWS - 1);
  if (row_count > FEW_ROWS) *distinct = depth * FEW_ROWS;
  free(rows);
  return keys;
}

void fill_input(const Case *problem, TensorIndex index, char *origin) {
  static const double not_finite[] = {INFINITY, -INFINITY, NAN};
  const Tensor *tensor = &problem->tensor[index];
  Source source = source_of(problem, index);
  uint64_t salt = random_bits(&source.random);
  int64_t elements = tensor_elements(tensor), distinct = elements, *offsets = tensor_offsets(tensor);
  int64_t *keys = problem->few_rows && index != C ? keys_for_few_rows(problem, tensor, &distinct) : nullptr;
  int bytes = type_facts[tensor->type].bytes;
  for (int64_t i = 0; i < elements; i++) {
    if (keys) source.random.state = salt + (uint64_t)keys[i];
    Value value = draw(&source);
    if (problem->data == DATA_NOT_FINITE && random_chance(&source.random, 2 / (8.0 + (double)distinct)))
      value.re = RANDOM_PICK(&source.random, not_finite);
    value_store(tensor->type, origin + offsets[i] * bytes, value);
  }
  free(keys);
  free(offsets);
}
