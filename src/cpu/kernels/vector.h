/* Vectors of the type that this file is compiled for. The build defines LANE_TYPE, LANE_BYTES and
 * LANE_IS_FLOAT, and makes signed integers wrap. */
#ifndef RICCI_CPU_KERNELS_VECTOR_H
#define RICCI_CPU_KERNELS_VECTOR_H

#include "cpu/kernels/kernels.h"
#include "cpu/kernels/simd.h"

typedef LANE_TYPE Lane;
typedef VECTOR_OF(Lane) Vector;
#if LANE_BYTES == 4
typedef VECTOR_OF(int32_t) Mask;
#else
typedef VECTOR_OF(int64_t) Mask;
#endif

#define LANES ((int64_t)VECTOR_BYTES / LANE_BYTES)

INLINE Vector load(const void *from) { return (Vector)load_bytes(from); }
INLINE void store(void *to, Vector x) { store_bytes(to, (Bytes)x); }

/* At most one vector of `count` lanes. */
INLINE Vector load_some(const void *from, int64_t count) {
  return count >= LANES ? load(from) : (Vector)load_first_bytes(from, (int)count * LANE_BYTES);
}

INLINE void store_some(void *to, Vector x, int64_t count) {
  if (count >= LANES)
    store(to, x);
  else
    store_first_bytes(to, (Bytes)x, (int)count * LANE_BYTES);
}

/* Subtracting 0 keeps the sign of a zero, and adding it would not. */
INLINE Vector splat(Lane x) { return x - (Vector){}; }

INLINE Vector choose(Mask mask, Vector if_set, Vector if_clear) {
  return (Vector)((mask & (Mask)if_set) | (~mask & (Mask)if_clear));
}

INLINE Mask lane_numbers(void) {
  Mask numbers = {};
  UNROLLED
  for (int i = 0; i < LANES; i++) numbers[i] = i;
  return numbers;
}

#define PARTS_SOURCE(i, unused) ((i) + (i) / LANE_BYTES % 2 * VECTOR_BYTES)
#define EXCHANGE_SOURCE(i, unused) ((i) ^ LANE_BYTES)
#define SPREAD_SOURCE(i, part) (((i) & ~LANE_BYTES) + (part) * LANE_BYTES)

/* A complex number is a pair of lanes. This takes the real parts of one vector and the imaginary of another.
 */
INLINE Vector from_parts(Vector re, Vector im) {
  return (Vector)SHUFFLE((Bytes)re, (Bytes)im, PARTS_SOURCE, 0);
}

/* x + i y. */
INLINE Vector add_times_i(Vector x, Vector y) {
  return x + from_parts(splat(-1), splat(1)) * (Vector)SHUFFLE((Bytes)y, (Bytes)y, EXCHANGE_SOURCE, 0);
}

INLINE Vector complex_product(Vector x, Vector y) {
  Vector re = (Vector)SHUFFLE((Bytes)y, (Bytes)y, SPREAD_SOURCE, 0);
  Vector im = (Vector)SHUFFLE((Bytes)y, (Bytes)y, SPREAD_SOURCE, 1);
  return add_times_i(x * re, x * im);
}

/* The greater or the lesser in each lane, or NaN if either is. */
INLINE Vector extreme(bool greater, Vector x, Vector y) {
  Lane xs[LANES], ys[LANES];
  store(xs, x);
  store(ys, y);
  VECTORISED
  for (int i = 0; i < LANES; i++) {
    Lane next = ys[i], ordered = (greater ? next > xs[i] : next < xs[i]) ? next : xs[i];
    bool is_nan = next != ys[i];
    xs[i] = is_nan ? next : ordered;
  }
  return load(xs);
}

INLINE Vector combined(Combiner combiner, Vector x, Vector y) {
  switch (combiner) {
  case COMBINE_ADD: return x + y;
  case COMBINE_MUL: return x * y;
  case COMBINE_COMPLEX_MUL: return complex_product(x, y);
  case COMBINE_MAX: return extreme(true, x, y);
  default: return extreme(false, x, y);
  }
}

#endif
