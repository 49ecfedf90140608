#include "base/scalar.h"

#include <math.h>
#include <string.h>

/* A 16-bit float: a sign, then the exponent, then this many bits of fraction. */
static double from_half(uint16_t bits, int fraction_bits) {
  int top_exponent = 0x7fff >> fraction_bits, exponent = (bits & 0x7fff) >> fraction_bits;
  int leading_one = 1 << fraction_bits, fraction = bits & (leading_one - 1);
  int scale = -top_exponent / 2 - fraction_bits;
  double size = fraction ? NAN : INFINITY;
  if (exponent == 0)
    size = ldexp(fraction, scale + 1);
  else if (exponent < top_exponent)
    size = ldexp(leading_one + fraction, scale + exponent);
  return bits >> 15 ? -size : size;
}

Scalar scalar_read(Dtype type, const void *element) {
  union {
    uint16_t half;
    float f32[2];
    double f64[2];
    int8_t i8;
    uint8_t u8;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
  } x = {.f64 = {0, 0}};
  memcpy(&x, element, (size_t)dtype_bytes(type));
  switch (type) {
  case DTYPE_F16: return (Scalar){.re = from_half(x.half, 10)};
  case DTYPE_BF16: return (Scalar){.re = from_half(x.half, 7)};
  case DTYPE_F32:
  case DTYPE_C32: return (Scalar){.re = x.f32[0], .im = x.f32[1]};
  case DTYPE_F64:
  case DTYPE_C64: return (Scalar){.re = x.f64[0], .im = x.f64[1]};
  case DTYPE_I8: return (Scalar){.integer = x.i8};
  case DTYPE_U8: return (Scalar){.integer = x.u8};
  case DTYPE_I32: return (Scalar){.integer = x.i32};
  case DTYPE_U32: return (Scalar){.integer = x.u32};
  default: return (Scalar){.integer = x.i64};
  }
}
