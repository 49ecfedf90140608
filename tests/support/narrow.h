/* The 16-bit floating-point formats, converted without the library's help. */
#ifndef RICCI_TESTS_NARROW_H
#define RICCI_TESTS_NARROW_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* A format is named by the bits of its fraction. */
typedef enum { NARROW_BF16 = 7, NARROW_F16 = 10 } NarrowFormat;

enum { NARROW_SIGN = 0x8000, NARROW_MAGNITUDE = 0x7FFF };

static inline int narrow_bias(NarrowFormat format) { return (1 << (14 - format)) - 1; }
static inline int narrow_infinity(NarrowFormat format) { return NARROW_MAGNITUDE >> format << format; }

static inline double narrow_decode(uint16_t bits, NarrowFormat format) {
  int magnitude = bits & NARROW_MAGNITUDE;
  double value = magnitude == narrow_infinity(format) ? INFINITY : NAN;
  if (magnitude < narrow_infinity(format)) {
    /* The same exponent and fraction in a double differ only by the bias. */
    uint64_t word = (uint64_t)magnitude << (52 - format);
    memcpy(&value, &word, sizeof value);
    value *= format == NARROW_F16 ? 0x1p1008 : 0x1p896;
  }
  return bits & NARROW_SIGN ? -value : value;
}

/* Rounds to nearest even. */
static inline uint16_t narrow_encode(double value, NarrowFormat format) {
  if (isnan(value)) return NARROW_MAGNITUDE;
  int least = 1 - narrow_bias(format), sign = signbit(value) ? NARROW_SIGN : 0;
  int exponent = value == 0 || ilogb(value) < least ? least : ilogb(value);
  if (exponent > narrow_bias(format)) return (uint16_t)(sign | narrow_infinity(format));
  int steps = (int)rint(ldexp(fabs(value), (int)format - exponent));
  return (uint16_t)(sign | (((exponent - least) << format) + steps));
}

#endif
