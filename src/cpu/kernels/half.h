/* Conversions of the 16-bit floating-point types, free of branches so that loops over them vectorise. */
#ifndef RICCI_CPU_KERNELS_HALF_H
#define RICCI_CPU_KERNELS_HALF_H

#include <math.h>

#include "cpu/kernels/simd.h"

typedef union {
  float value;
  uint32_t bits;
} FloatBits;

INLINE uint32_t bits_of(float value) { return (FloatBits){.value = value}.bits; }
INLINE float float_of(uint32_t bits) { return (FloatBits){.bits = bits}.value; }

enum {
  F16_MAGNITUDE = 0x7fff,
  F16_INFINITY = 0x7c00,
  F16_NAN = 0x7e00,
  F16_LEAST_NORMAL = 0x400,
  F16_LOST_BITS = 13,
  F16_BIAS_GAP = (127 - 15) << 23,
  BF16_LOST_BITS = 16,
  BF16_QUIET = 0x40
};

/* Drops the low bits, rounding to nearest and ties to even. */
INLINE uint32_t shorten(uint32_t bits, int lost) {
  return (bits + (1U << (lost - 1)) - 1 + (bits >> lost & 1)) >> lost;
}

INLINE float bf16_to_float(uint16_t half) { return float_of((uint32_t)half << BF16_LOST_BITS); }

/* A narrower result would keep loops over whole lanes from vectorising well. */
INLINE uint32_t float_to_bf16(float value) {
  uint32_t bits = bits_of(value);
  return isnan(value) ? bits >> BF16_LOST_BITS | BF16_QUIET : shorten(bits, BF16_LOST_BITS);
}

INLINE float f16_to_float(uint16_t half) {
  int32_t magnitude = half & F16_MAGNITUDE;
  uint32_t bits = (magnitude << F16_LOST_BITS) + (magnitude >= F16_INFINITY ? 2 : 1) * F16_BIAS_GAP;
  if (magnitude < F16_LEAST_NORMAL) bits = bits_of((float)magnitude * 0x1p-24F);
  return float_of(bits | (uint32_t)(half - magnitude) << 16);
}

INLINE uint16_t float_to_f16(float value) {
  float size = fabsf(value);
  uint32_t half = shorten(bits_of(size) - F16_BIAS_GAP, F16_LOST_BITS);
  /* Floats just above 0.5 are spaced as subnormal halves are. */
  if (size < 0x1p-14F) half = bits_of(size + 0.5F) - bits_of(0.5F);
  if (size >= 0x1p16F) half = F16_INFINITY;
  if (isnan(value)) half = F16_NAN;
  return half | (bits_of(value) - bits_of(size)) >> 16;
}

/* Rounding to an odd last bit first makes a second rounding, to a half type, give what a single one would. */
INLINE float round_to_odd(double value) {
  float nearest = (float)value;
  return float_of((bits_of(nearest) - (fabs((double)nearest) > fabs(value))) | (nearest != value));
}

/* The processor's own conversions. They return how many elements they did, in whole vectors. */
INLINE int64_t widen_f16_natively(float *to, const uint16_t *from, int64_t count) {
  int64_t i = 0;
#if VECTOR_BYTES == 64
  for (; i + 16 <= count; i += 16) _mm512_storeu_ps(to + i, _mm512_cvtph_ps(_mm256_loadu_epi16(from + i)));
#elif VECTOR_BYTES == 32
  for (; i + 8 <= count; i += 8)
    _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((void *)(from + i))));
#else
  (void)to, (void)from, (void)count;
#endif
  return i;
}

INLINE int64_t narrow_f16_natively(uint16_t *to, const float *from, int64_t count) {
  int64_t i = 0;
#if VECTOR_BYTES == 64
  for (; i + 16 <= count; i += 16) _mm256_storeu_epi16(to + i, _mm512_cvtps_ph(_mm512_loadu_ps(from + i), 0));
#elif VECTOR_BYTES == 32
  for (; i + 8 <= count; i += 8)
    _mm_storeu_si128((void *)(to + i), _mm256_cvtps_ph(_mm256_loadu_ps(from + i), 0));
#else
  (void)to, (void)from, (void)count;
#endif
  return i;
}

#endif
