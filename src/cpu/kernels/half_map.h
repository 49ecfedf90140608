/* A line of a map whose operands are all of one half type. They are widened and narrowed in registers. */
#ifndef RICCI_CPU_KERNELS_HALF_MAP_H
#define RICCI_CPU_KERNELS_HALF_MAP_H

#include <stddef.h>

#include "cpu/kernels/convert.h"

enum { HALF_LANES = 2 * LANES };

/* The first and last lanes of float16 numbers. Those of bfloat16 are the even and odd, which needs no
 * shuffle. */
typedef struct {
  Vector low, high;
} Widened;

INLINE Widened widened(Dtype type, const uint16_t *from, int64_t count) {
  typedef VECTOR_OF(uint32_t) Bits;
  if (type == DTYPE_F16)
    return (Widened){load_halves(type, from, count),
                     count > LANES ? load_halves(type, from + LANES, count - LANES) : splat(0)};
  Bits pairs = (Bits)(count < HALF_LANES ? load_first_halves(from, (int)count) : load_bytes(from));
  return (Widened){(Vector)(pairs << BF16_LOST_BITS), (Vector)(pairs >> BF16_LOST_BITS << BF16_LOST_BITS)};
}

INLINE Widened scaled_term(Dtype type, HalfTerm term, int64_t i, int64_t count) {
  Vector scalar = splat(term.scalar);
  if (!term.line) return (Widened){scalar, scalar};
  Widened x = widened(type, term.line + i, count);
  return (Widened){scalar * x.low, scalar * x.high};
}

INLINE Widened both_combined(Combiner combiner, Widened x, Widened y) {
  if (combiner == COMBINE_COMPLEX_MUL) unreachable();
  return (Widened){combined(combiner, x.low, y.low), combined(combiner, x.high, y.high)};
}

INLINE Bytes narrowed(Dtype type, Vector low, Vector high) {
#if VECTOR_BYTES == 64
  /* Joining them in memory, as below, would stall on the stores. */
  if (type == DTYPE_F16)
    return (Bytes)_mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvtps_ph(low, 0)),
                                     _mm512_cvtps_ph(high, 0), 1);
#elif VECTOR_BYTES == 32
  if (type == DTYPE_F16) return (Bytes)_mm256_set_m128i(_mm256_cvtps_ph(high, 0), _mm256_cvtps_ph(low, 0));
#endif
  Lane lanes[HALF_LANES];
  store(lanes, low);
  store(lanes + LANES, high);
  if (type == DTYPE_F16) {
    uint16_t halves[HALF_LANES];
    narrow_to(type, halves, lanes, HALF_LANES);
    return load_bytes(halves);
  }
  uint32_t pairs[LANES];
  VECTORISED
  for (int i = 0; i < LANES; i++)
    pairs[i] = float_to_bf16(lanes[i]) | float_to_bf16(lanes[LANES + i]) << BF16_LOST_BITS;
  return load_bytes(pairs);
}

INLINE Bytes halves_at(Dtype type, const HalfLineTask *task, int64_t i, int64_t count) {
  Widened result = both_combined(task->combiner[0], scaled_term(type, task->term[0], i, count),
                                 scaled_term(type, task->term[1], i, count));
  if (task->terms > 2)
    result = both_combined(task->combiner[1], result, scaled_term(type, task->term[2], i, count));
  return narrowed(type, result.low, result.high);
}

INLINE void combine_halves_of(Dtype type, HalfLineTask task, Lookahead *ahead) {
  enum { LINE_HALVES = LINE_BYTES / sizeof(uint16_t), LOOK_HALVES = 8 * LINE_HALVES };
  int64_t head = task.streams ? -place_in_line((char *)task.to) / 2 & (LINE_HALVES - 1) : 0;
  for (int64_t i = 0; i < task.lanes;) {
    int64_t whole = i < head ? 0 : min_i64(LOOK_HALVES, (task.lanes - i) & -LINE_HALVES);
    look_ahead(ahead, (whole + HALF_LANES) / 4);
    if (whole == 0) {
      int64_t count = min_i64(HALF_LANES, (i < head ? min_i64(head, task.lanes) : task.lanes) - i);
      store_first_halves(task.to + i, halves_at(type, &task, i, count), (int)count);
      i += count;
    }
    for (int64_t end = i + whole; i < end; i += HALF_LANES)
      (task.streams ? stream_bytes : store_bytes)(task.to + i, halves_at(type, &task, i, HALF_LANES));
  }
}

static void combine_halves(const HalfLineTask *task, Lookahead *ahead) {
  if (task->type == DTYPE_F16)
    combine_halves_of(DTYPE_F16, *task, ahead);
  else
    combine_halves_of(DTYPE_BF16, *task, ahead);
}

#endif
