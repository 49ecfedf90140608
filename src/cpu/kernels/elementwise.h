/* Scalars and binary operators over contiguous lanes. */
#ifndef RICCI_CPU_KERNELS_ELEMENTWISE_H
#define RICCI_CPU_KERNELS_ELEMENTWISE_H

#include "cpu/kernels/vector.h"

INLINE Vector splat_scalar(Scalar value, bool is_complex) {
  if (!LANE_IS_FLOAT) return splat((Lane)value.integer);
  return from_parts(splat((Lane)value.re), splat((Lane)(is_complex ? value.im : value.re)));
}

static void fill(void *to, Scalar value, bool is_complex, int64_t count) {
  Vector values = splat_scalar(value, is_complex);
  for (int64_t i = 0; i < count; i += LANES) store_some((Lane *)to + i, values, count - i);
}

/* What a loop is specialised for. With a step of 0, y is one vector that is used throughout. */
typedef struct {
  Combiner combiner;
  bool adds, streams;
  int y_step;
} LineKind;

INLINE Vector combined_at(LineKind kind, const LineTask *task, int64_t i, int64_t count) {
  Vector result = combined(kind.combiner, load_some((const Lane *)task->x + i, count),
                           load_some((const Lane *)task->y + i * kind.y_step, count));
  return kind.adds ? result + load_some((const Lane *)task->addend + i, count) : result;
}

INLINE void combine_as(LineKind kind, LineTask task, int64_t i, int64_t end, Lookahead *ahead) {
  enum { VECTORS_PER_LOOK = 8 };
  Lane *to = task.to;
  while (i + LANES <= end) {
    int64_t stop = min_i64(end, i + VECTORS_PER_LOOK * LANES);
    look_ahead(ahead, (int64_t)(kind.streams ? 6 : 3) * VECTORS_PER_LOOK);
    for (; i + LANES <= stop; i += LANES)
      (kind.streams ? stream_bytes : store_bytes)(to + i, (Bytes)combined_at(kind, &task, i, LANES));
  }
  if (!kind.streams && i < end) store_some(to + i, combined_at(kind, &task, i, end - i), end - i);
}

/* A real factor scales each part alone, so an infinite part never meets a 0. */
static void scale(void *to, const void *from, Scalar factor, int64_t count, Lookahead *ahead) {
  Lane factors[LANES];
  store(factors, splat_scalar(factor, factor.im != 0));
  LineTask task = {.to = to, .x = from, .y = factors};
  if (LANE_IS_FLOAT && factor.im != 0)
    combine_as((LineKind){.combiner = COMBINE_COMPLEX_MUL}, task, 0, count, ahead);
  else
    combine_as((LineKind){.combiner = COMBINE_MUL}, task, 0, count, ahead);
}

INLINE void combine_by(Combiner combiner, const LineTask *task, bool streams, int64_t start, int64_t end,
                       Lookahead *ahead) {
  if (task->addend)
    combine_as((LineKind){combiner, true, streams, 1}, *task, start, end, ahead);
  else
    combine_as((LineKind){combiner, false, streams, 1}, *task, start, end, ahead);
}

INLINE void combine_range(const LineTask *task, bool streams, int64_t start, int64_t end, Lookahead *ahead) {
  switch (task->combiner) {
  case COMBINE_ADD: combine_by(COMBINE_ADD, task, streams, start, end, ahead); break;
  case COMBINE_MUL: combine_by(COMBINE_MUL, task, streams, start, end, ahead); break;
  case COMBINE_MAX: combine_by(COMBINE_MAX, task, streams, start, end, ahead); break;
  case COMBINE_MIN: combine_by(COMBINE_MIN, task, streams, start, end, ahead); break;
  case COMBINE_COMPLEX_MUL: combine_by(COMBINE_COMPLEX_MUL, task, streams, start, end, ahead); break;
  }
}

static __attribute__((noinline)) void combine_in_cache(const LineTask *task, int64_t start, int64_t end,
                                                       Lookahead *ahead) {
  combine_range(task, false, start, end, ahead);
}

static void combine(Combiner combiner, void *to, const void *x, const void *y, int64_t count,
                    Lookahead *ahead) {
  combine_in_cache(&(LineTask){.combiner = combiner, .to = to, .x = x, .y = y}, 0, count, ahead);
}

/* Only whole cache lines are streamed, and none if they would part the halves of a complex product. */
static void combine_line(const LineTask *task, Lookahead *ahead) {
  enum { LINE_LANES = LINE_BYTES / LANE_BYTES };
  int64_t lanes = task->lanes,
          head = min_i64(lanes, (-place_in_line(task->to) & (LINE_BYTES - 1)) / LANE_BYTES);
  if (!task->streams || (task->combiner == COMBINE_COMPLEX_MUL && head % 2)) head = lanes;
  int64_t tail = head + (lanes - head) / LINE_LANES * LINE_LANES;
  if (head > 0) combine_in_cache(task, 0, head, ahead);
  if (head < tail) combine_range(task, true, head, tail, ahead);
  if (tail < lanes) combine_in_cache(task, tail, lanes, ahead);
}

#endif
