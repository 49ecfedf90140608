/* Conversions between lanes and the other types that an operand may have. */
#ifndef RICCI_CPU_KERNELS_CONVERT_H
#define RICCI_CPU_KERNELS_CONVERT_H

#include "cpu/kernels/half.h"
#include "cpu/kernels/vector.h"

#if LANE_IS_FLOAT

INLINE void widen_from(Dtype from_type, void *to, const void *from, int64_t count) {
  Lane *lanes = to;
  const uint16_t *halves = from;
  if (from_type == DTYPE_F16) {
    int64_t done = LANE_BYTES == sizeof(float) ? widen_f16_natively(to, halves, count) : 0;
    VECTORISED
    for (int64_t i = done; i < count; i++) lanes[i] = f16_to_float(halves[i]);
  } else if (from_type == DTYPE_BF16) {
    VECTORISED
    for (int64_t i = 0; i < count; i++) lanes[i] = bf16_to_float(halves[i]);
  } else {
    VECTORISED
    for (int64_t i = 0; i < count; i++) lanes[i] = ((const float *)from)[i];
  }
}

static void widen(void *to, const void *from, Dtype from_type, int64_t count) {
  widen_from(from_type, to, from, count);
}

INLINE float toward_half(Lane x) { return LANE_BYTES == sizeof(float) ? (float)x : round_to_odd(x); }

INLINE void narrow_to(Dtype to_type, void *to, const void *from, int64_t count) {
  const Lane *lanes = from;
  uint16_t *halves = to;
  if (to_type == DTYPE_F16) {
    int64_t done = LANE_BYTES == sizeof(float) ? narrow_f16_natively(halves, from, count) : 0;
    VECTORISED
    for (int64_t i = done; i < count; i++) halves[i] = float_to_f16(toward_half(lanes[i]));
  } else if (to_type == DTYPE_BF16) {
    VECTORISED
    for (int64_t i = 0; i < count; i++) halves[i] = float_to_bf16(toward_half(lanes[i]));
  } else {
    VECTORISED
    for (int64_t i = 0; i < count; i++) ((float *)to)[i] = (float)lanes[i];
  }
}

static void narrow(void *to, Dtype to_type, const void *from, int64_t count) {
  narrow_to(to_type, to, from, count);
}

#else

INLINE void widen_from(Dtype type, Lane *to, const void *from, int64_t count) {
  VECTORISED
  for (int64_t i = 0; i < count; i++) {
    switch (type) {
    case DTYPE_I8: to[i] = (Lane)((const int8_t *)from)[i]; break;
    case DTYPE_U8: to[i] = (Lane)((const uint8_t *)from)[i]; break;
    case DTYPE_I32: to[i] = (Lane)((const int32_t *)from)[i]; break;
    case DTYPE_U32: to[i] = (Lane)((const uint32_t *)from)[i]; break;
    default: to[i] = (Lane)((const uint64_t *)from)[i];
    }
  }
}

static void widen(void *to, const void *from, Dtype from_type, int64_t count) {
  switch (from_type) {
  case DTYPE_I8: widen_from(DTYPE_I8, to, from, count); break;
  case DTYPE_U8: widen_from(DTYPE_U8, to, from, count); break;
  case DTYPE_I32: widen_from(DTYPE_I32, to, from, count); break;
  case DTYPE_U32: widen_from(DTYPE_U32, to, from, count); break;
  default: widen_from(DTYPE_U64, to, from, count);
  }
}

INLINE void narrow_to(Dtype type, void *to, const Lane *from, int64_t count) {
  VECTORISED
  for (int64_t i = 0; i < count; i++) {
    switch (type) {
    case DTYPE_U8: ((uint8_t *)to)[i] = (uint8_t)from[i]; break;
    case DTYPE_U32: ((uint32_t *)to)[i] = (uint32_t)from[i]; break;
    default: ((uint64_t *)to)[i] = (uint64_t)from[i];
    }
  }
}

static void narrow(void *to, Dtype to_type, const void *from, int64_t count) {
  switch (dtype_bytes(to_type)) {
  case sizeof(uint8_t): narrow_to(DTYPE_U8, to, from, count); break;
  case sizeof(uint32_t): narrow_to(DTYPE_U32, to, from, count); break;
  default: narrow_to(DTYPE_U64, to, from, count);
  }
}

#endif

/* At most one vector of `count` numbers of a half type. */
INLINE Vector load_halves(Dtype type, const uint16_t *from, int64_t count) {
  uint16_t halves[VECTOR_BYTES / 2];
  Lane lanes[LANES];
  if (count < LANES) {
    store_bytes(halves, load_first_halves(from, (int)count));
    from = halves;
  }
  widen_from(type, lanes, from, LANES);
  return load(lanes);
}

/* Runs backwards, so that it can work in place. */
static void complexify(void *to, const void *from, int64_t count) {
  for (int64_t i = round_up(count, LANES) - LANES; i >= 0; i -= LANES) {
    Zipped pairs = zip((Bytes)load_some((const Lane *)from + i, count - i), (Bytes){}, LANE_BYTES);
    int64_t left = 2 * (count - i);
    store_some((Lane *)to + 2 * i, (Vector)pairs.low, left);
    if (left > LANES) store_some((Lane *)to + 2 * i + LANES, (Vector)pairs.high, left - LANES);
  }
}

#endif
