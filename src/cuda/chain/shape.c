#include "cuda/chain/shape.h"

#include <stdckdint.h>

#include "base/arithmetic.h"

/* Leaves the kernels' 32-bit indices room for padding. */
enum { MOST_INDICES = 1 << 30 };

/* Steps of several hundred such strides, in bytes, still fit 64 bits. */
static const int64_t LONGEST_STRIDE = INT64_C(1) << 48;

/* A class of loops is the set of operands that vary with them, the addend aside. */
enum { IN_F = 1 << CHAIN_F, IN_G = 1 << CHAIN_G, IN_H = 1 << CHAIN_H, IN_OUTPUT = 1 << CHAIN_OUTPUT };

typedef struct {
  int count;
  ChainLoop loop[MAX_LOOPS];
} Loops;

static bool continues(const ChainLoop *inner, const ChainLoop *outer, ChainOperand operand) {
  int64_t end = 0;
  return !ckd_mul(&end, inner->stride[operand], inner->extent) && end == outer->stride[operand];
}

static bool merges(const ChainLoop *inner, const ChainLoop *outer) {
  for (ChainOperand i = 0; i < CHAIN_OPERANDS; i++)
    if (!continues(inner, outer, i)) return false;
  return true;
}

static unsigned class_of(const ChainLoop *loop) {
  unsigned operands = 0;
  for (ChainOperand i = 0; i < CHAIN_OPERANDS; i++)
    if (i != CHAIN_ADDEND && loop->stride[i] != 0) operands |= 1U << i;
  return operands;
}

/* Takes a class out of the rest, in the memory order of its first operand, and merged. */
static void take(Loops *rest, unsigned class, Loops *taken) {
  const int key = __builtin_ctz(class);
  int count = 0, kept = 0;
  for (int i = 0; i < rest->count; i++) {
    const ChainLoop loop = rest->loop[i];
    if (class_of(&loop) != class) {
      rest->loop[kept++] = loop;
      continue;
    }
    int at = count++;
    for (; at > 0 && abs_i64(taken->loop[at - 1].stride[key]) > abs_i64(loop.stride[key]); at--)
      taken->loop[at] = taken->loop[at - 1];
    taken->loop[at] = loop;
  }
  rest->count = kept;
  taken->count = count > 0;
  for (int i = 1; i < count; i++)
    if (merges(&taken->loop[taken->count - 1], &taken->loop[i]))
      taken->loop[taken->count - 1].extent *= taken->loop[i].extent;
    else
      taken->loop[taken->count++] = taken->loop[i];
}

static bool take_one(Loops *rest, unsigned class, ChainLoop *loop) {
  Loops taken;
  take(rest, class, &taken);
  if (taken.count != 1) return false;
  *loop = taken.loop[0];
  return loop->extent <= MOST_INDICES;
}

static ChainOffsets offsets_of(const ChainLoop *loop, ChainOperand streamed) {
  return (ChainOffsets){loop->stride[streamed], loop->stride[CHAIN_ADDEND], loop->stride[CHAIN_OUTPUT]};
}

static bool make_nest(const ChainLoop *loops, int count, ChainOperand streamed, ChainNest *nest) {
  *nest = (ChainNest){.count = count > 0 ? count : 1, .size = 1};
  if (count > CHAIN_NEST_LOOPS) return false;
  for (int i = 0; i < count; i++) {
    if (loops[i].extent > MOST_INDICES / nest->size) return false;
    nest->size *= (uint32_t)loops[i].extent;
    nest->extent[i] = divisor_of((uint32_t)loops[i].extent);
    nest->stride[i] = offsets_of(&loops[i], streamed);
  }
  return true;
}

/* A streamed F's rows are the loops that follow on from each other there, and its other loops are the batch.
 */
static bool take_rows_and_batches(Loops *rest, ChainShape *shape, bool has_last, int64_t *row_stride) {
  const ChainOperand streamed = shape_streamed(shape);
  Loops rows, batches = {};
  take(rest, IN_F | IN_OUTPUT, &rows);
  if (rows.count == 0) return false;
  int count = 1;
  while (!has_last && count < rows.count && continues(&rows.loop[count - 1], &rows.loop[count], CHAIN_F))
    count++;
  if (streamed == CHAIN_F)
    for (int i = count; i < rows.count; i++) batches.loop[batches.count++] = rows.loop[i];
  else if (rows.count == 1)
    take(rest, IN_G | IN_OUTPUT, &batches);
  else
    return false;
  *row_stride = rows.loop[0].stride[CHAIN_F];
  return make_nest(rows.loop, count, streamed, &shape->result.rows) &&
         make_nest(batches.loop, batches.count, streamed, &shape->result.batches);
}

static bool choose_arithmetic(const Chain *chain, ChainShape *shape) {
  const bool in_floats = chain->arithmetic == DTYPE_F32;
  shape->type = chain->type;
  if (dtype_is_half(chain->type)) return in_floats;
  shape->on_doubles = !in_floats || chain->precision == PRECISION_FULL;
  return chain->type == DTYPE_F32 || chain->type == DTYPE_F64;
}

bool chain_shape(const Chain *chain, ChainRoles roles, ChainShape *shape) {
  *shape = (ChainShape){.roles = roles};
  if (!choose_arithmetic(chain, shape)) return false;
  Loops rest;
  const bool has_last = chain->has_last;
  for (rest.count = 0; rest.count < chain->loop_count; rest.count++) {
    const ChainLoop *loop = &chain->loop[rest.count];
    for (int i = 0; i < CHAIN_OPERANDS; i++)
      if (abs_i64(loop->stride[i]) > LONGEST_STRIDE) return false;
    rest.loop[rest.count] = *loop;
    rest.loop[rest.count].stride[CHAIN_F] = loop->stride[roles.swapped ? CHAIN_G : CHAIN_F];
    rest.loop[rest.count].stride[CHAIN_G] = loop->stride[roles.swapped ? CHAIN_F : CHAIN_G];
  }
  ChainLoop depth, width;
  int64_t row_stride = 0;
  if (!take_one(&rest, IN_F | IN_G, &depth) || !take_one(&rest, IN_G | (has_last ? IN_H : IN_OUTPUT), &width))
    return false;
  ChainLoop columns = width;
  if (has_last && !take_one(&rest, IN_H | IN_OUTPUT, &columns)) return false;
  if (!take_rows_and_batches(&rest, shape, has_last, &row_stride) || rest.count > 0) return false;

  ChainMatrix *matrix = shape->matrix;
  matrix[CHAIN_F] = (ChainMatrix){nullptr, row_stride, depth.stride[CHAIN_F], (int)shape->result.rows.size,
                                  (int)depth.extent};
  matrix[CHAIN_G] = (ChainMatrix){nullptr, width.stride[CHAIN_G], depth.stride[CHAIN_G], (int)width.extent,
                                  (int)depth.extent};
  if (has_last)
    matrix[CHAIN_H] = (ChainMatrix){nullptr, columns.stride[CHAIN_H], width.stride[CHAIN_H],
                                    (int)columns.extent, (int)width.extent};
  shape->result.columns = (int)columns.extent;
  shape->result.column_stride = offsets_of(&columns, shape_streamed(shape));
  return true;
}

bool shape_streams_along_depth(const ChainShape *shape) {
  const ChainMatrix *matrix = &shape->matrix[shape_streamed(shape)];
  return dtype_is_half(shape->type) || abs_i64(matrix->depth_stride) <= abs_i64(matrix->line_stride);
}

bool shape_loads_vectors(const ChainShape *shape) {
  const ChainMatrix *matrix = &shape->matrix[shape_streamed(shape)];
  const bool along_depth = shape_streams_along_depth(shape);
  int64_t strides = along_depth ? matrix->line_stride | matrix->depth : matrix->depth_stride | matrix->lines;
  for (int i = 0; i < shape->result.batches.count; i++) strides |= shape->result.batches.stride[i].streamed;
  return (along_depth ? matrix->depth_stride : matrix->line_stride) == 1 &&
         strides % (16 / dtype_bytes(shape->type)) == 0;
}

bool shape_stores_vectors(const ChainShape *shape) {
  const ChainResult *result = &shape->result;
  int64_t lengths = result->columns;
  for (int i = 0; i < result->rows.count; i++) lengths |= result->rows.stride[i].output;
  for (int i = 0; i < result->batches.count; i++) lengths |= result->batches.stride[i].output;
  return result->column_stride.output == 1 && lengths % shape_run(shape) == 0;
}
