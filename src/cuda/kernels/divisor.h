/* Division by a number known when planning, as a multiplication and a shift. */
#ifndef RICCI_CUDA_KERNELS_DIVISOR_H
#define RICCI_CUDA_KERNELS_DIVISOR_H

#include "base/dtype.h"

/* Exact where the divisor and the dividend are under 2^31. */
typedef struct {
  uint32_t value, multiplier, shift;
} Divisor;

static inline Divisor divisor_of(uint32_t value) {
  uint32_t shift = value > 1 ? 32 - (uint32_t)__builtin_clz(value - 1) : 0;
  Divisor divisor = {value, (uint32_t)((((1ULL << shift) - value) << 32) / value + 1), shift};
  return divisor;
}

HOST_AND_DEVICE uint32_t divide(uint32_t dividend, Divisor divisor) {
  return ((uint32_t)(((uint64_t)dividend * divisor.multiplier) >> 32) + dividend) >> divisor.shift;
}

#endif
