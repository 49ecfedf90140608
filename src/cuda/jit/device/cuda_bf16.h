/* A bfloat16 is its bits. */
#pragma once

#include <stdint.h>

inline uint16_t __bfloat16_as_ushort(uint16_t bfloat) { return bfloat; }

inline uint16_t __float2bfloat16_rn(float value) {
  uint16_t bfloat;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bfloat) : "f"(value));
  return bfloat;
}

/* Rounding to an odd float first makes the two roundings as good as one. */
inline uint16_t __double2bfloat16(double value) {
  const float truncated = __double2float_rz(value);
  return __float2bfloat16_rn(__uint_as_float(__float_as_uint(truncated) | (truncated != value)));
}
