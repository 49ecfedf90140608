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

/* With a step of 0, y is one vector that is used throughout. */
INLINE void combine_with(Combiner combiner, Lane *to, const Lane *x, const Lane *y, int y_step, int64_t count,
                         bool streams, Lookahead *ahead) {
  enum { VECTORS_PER_LOOK = 8 };
  int64_t i = 0;
  while (i + LANES <= count) {
    int64_t end = min_i64(count, i + VECTORS_PER_LOOK * LANES);
    look_ahead(ahead, (int64_t)(streams ? 6 : 3) * VECTORS_PER_LOOK);
    for (; i + LANES <= end; i += LANES)
      (streams ? stream_bytes : store_bytes)(to + i,
                                             (Bytes)combined(combiner, load(x + i), load(y + i * y_step)));
  }
  int64_t left = count - i;
  if (left > 0)
    store_some(to + i, combined(combiner, load_some(x + i, left), load_some(y + i * y_step, left)), left);
}

/* A real factor scales each part alone, so an infinite part never meets a 0. */
static void scale(void *to, const void *from, Scalar factor, int64_t count, Lookahead *ahead) {
  Lane factors[LANES];
  store(factors, splat_scalar(factor, factor.im != 0));
  if (LANE_IS_FLOAT && factor.im != 0)
    combine_with(COMBINE_COMPLEX_MUL, to, from, factors, 0, count, false, ahead);
  else
    combine_with(COMBINE_MUL, to, from, factors, 0, count, false, ahead);
}

INLINE void combine_by(Combiner combiner, Lane *to, const Lane *x, const Lane *y, int64_t count, bool streams,
                       Lookahead *ahead) {
  switch (combiner) {
  case COMBINE_ADD: combine_with(COMBINE_ADD, to, x, y, 1, count, streams, ahead); break;
  case COMBINE_MUL: combine_with(COMBINE_MUL, to, x, y, 1, count, streams, ahead); break;
  case COMBINE_MAX: combine_with(COMBINE_MAX, to, x, y, 1, count, streams, ahead); break;
  case COMBINE_MIN: combine_with(COMBINE_MIN, to, x, y, 1, count, streams, ahead); break;
  case COMBINE_COMPLEX_MUL: combine_with(COMBINE_COMPLEX_MUL, to, x, y, 1, count, streams, ahead); break;
  }
}

static __attribute__((noinline)) void combine(Combiner combiner, void *to, const void *x, const void *y,
                                              int64_t count, Lookahead *ahead) {
  combine_by(combiner, to, x, y, count, false, ahead);
}

/* The ends share their cache lines with neighbours, and so take ordinary stores. */
static void combine_past_caches(Combiner combiner, void *result, const void *first, const void *second,
                                int64_t count, Lookahead *ahead) {
  enum { LINE_LANES = LINE_BYTES / LANE_BYTES };
  Lane *to = result;
  const Lane *x = first, *y = second;
  int64_t head = min_i64(count, (-place_in_line(result) & (LINE_BYTES - 1)) / LANE_BYTES);
  /* A complex number may straddle two lines, and a product needs both of its parts. */
  if (combiner == COMBINE_COMPLEX_MUL && head % 2) head = count;
  int64_t tail = head + (count - head) / LINE_LANES * LINE_LANES;
  if (head > 0) combine(combiner, to, x, y, head, ahead);
  combine_by(combiner, to + head, x + head, y + head, tail - head, true, ahead);
  if (tail < count) combine(combiner, to + tail, x + tail, y + tail, count - tail, ahead);
}

#endif
