/* A half is its bits. */
#pragma once

#include <stdint.h>

inline uint16_t __half_as_ushort(uint16_t half) { return half; }
inline uint16_t __ushort_as_half(uint16_t bits) { return bits; }

inline float __half2float(uint16_t half) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
}

inline uint16_t __float2half_rn(float value) {
  uint16_t half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
}

inline uint16_t __double2half(double value) {
  uint16_t half;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(value));
  return half;
}
