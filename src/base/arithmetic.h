/* Small integer helpers. */
#ifndef RICCI_BASE_ARITHMETIC_H
#define RICCI_BASE_ARITHMETIC_H

#include "base/dtype.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

HOST_AND_DEVICE int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
HOST_AND_DEVICE int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
HOST_AND_DEVICE int64_t abs_i64(int64_t a) { return a < 0 ? -a : a; }
HOST_AND_DEVICE int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
HOST_AND_DEVICE int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/* The shortest parts that cover a whole in as few as parts of `most` would. */
static inline int64_t even_part(int64_t whole, int64_t most) {
  return ceil_div(whole, ceil_div(whole, most));
}

static inline int ceil_log2(int64_t value) { return value > 1 ? 64 - __builtin_clzll(value - 1) : 0; }

static inline int64_t greatest_common_divisor(int64_t a, int64_t b) {
  while (b != 0) {
    int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

#endif
