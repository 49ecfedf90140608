/* Conversions between lanes and the other types that an operand may have. */
#ifndef RICCI_CPU_KERNELS_CONVERT_H
#define RICCI_CPU_KERNELS_CONVERT_H

#include "cpu/kernels/half.h"
#include "cpu/kernels/vector.h"

#if LANE_IS_FLOAT

static void widen(void *restrict to, const void *restrict from, Dtype from_type, int64_t count) {
  Lane *lanes = to;
  const uint16_t *halves = from;
  int64_t i = 0;
  if (from_type == DTYPE_F16) {
    if (LANE_BYTES == sizeof(float)) i = widen_f16_natively(to, halves, count);
    for (; i < count; i++) lanes[i] = f16_to_float(halves[i]);
  } else if (from_type == DTYPE_BF16) {
    for (; i < count; i++) lanes[i] = bf16_to_float(halves[i]);
  } else {
    for (; i < count; i++) lanes[i] = ((const float *)from)[i];
  }
}

INLINE float toward_half(Lane x) { return LANE_BYTES == sizeof(float) ? (float)x : round_to_odd(x); }

static void narrow(void *restrict to, Dtype to_type, const void *restrict from, int64_t count) {
  const Lane *lanes = from;
  uint16_t *halves = to;
  int64_t i = 0;
  if (to_type == DTYPE_F16) {
    if (LANE_BYTES == sizeof(float)) i = narrow_f16_natively(halves, from, count);
    for (; i < count; i++) halves[i] = float_to_f16(toward_half(lanes[i]));
  } else if (to_type == DTYPE_BF16) {
    for (; i < count; i++) halves[i] = float_to_bf16(toward_half(lanes[i]));
  } else {
    for (; i < count; i++) ((float *)to)[i] = (float)lanes[i];
  }
}

#else

static void widen(void *restrict to, const void *restrict from, Dtype from_type, int64_t count) {
  Lane *lanes = to;
  if (from_type == DTYPE_I8)
    for (int64_t i = 0; i < count; i++) lanes[i] = (Lane)((const int8_t *)from)[i];
  else if (from_type == DTYPE_U8)
    for (int64_t i = 0; i < count; i++) lanes[i] = ((const uint8_t *)from)[i];
  else if (from_type == DTYPE_I32)
    for (int64_t i = 0; i < count; i++) lanes[i] = (Lane)((const int32_t *)from)[i];
  else if (from_type == DTYPE_U32)
    for (int64_t i = 0; i < count; i++) lanes[i] = (Lane)((const uint32_t *)from)[i];
  else
    for (int64_t i = 0; i < count; i++) lanes[i] = (Lane)((const uint64_t *)from)[i];
}

static void narrow(void *restrict to, Dtype to_type, const void *restrict from, int64_t count) {
  const Lane *lanes = from;
  if (dtype_bytes(to_type) == sizeof(uint8_t))
    for (int64_t i = 0; i < count; i++) ((uint8_t *)to)[i] = (uint8_t)lanes[i];
  else if (dtype_bytes(to_type) == sizeof(uint32_t))
    for (int64_t i = 0; i < count; i++) ((uint32_t *)to)[i] = (uint32_t)lanes[i];
  else
    for (int64_t i = 0; i < count; i++) ((uint64_t *)to)[i] = (uint64_t)lanes[i];
}

#endif

/* Runs backwards, so that it can work in place. */
static void complexify(void *to, const void *from, int64_t count) {
  for (int64_t i = round_up(count, LANES) - LANES; i >= 0; i -= LANES) {
    Zipped pairs = zip((Bytes)load_some((const Lane *)from + i, count - i), (Bytes){0}, LANE_BYTES);
    int64_t left = 2 * (count - i);
    store_some((Lane *)to + 2 * i, (Vector)pairs.low, left);
    if (left > LANES) store_some((Lane *)to + 2 * i + LANES, (Vector)pairs.high, left - LANES);
  }
}

#endif
