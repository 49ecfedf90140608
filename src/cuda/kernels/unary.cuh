/* The unary operators. They are outlined and built from one another, which keeps every image small. */
#pragma once

#include <cutensor/types.h>
#include <math.h>
#include <type_traits>

#include "base/dtype.h"
#include "cuda/kernels/complex.cuh"
#include "hardware.cuh"

/* The elementary functions of a real number. */
template <typename Real>
DEVICE Real inline_elementary(cutensorOperator_t op, Real x) {
  switch (op) {
  case CUTENSOR_OP_SQRT: return sqrt(x);
  case CUTENSOR_OP_RCP: return 1 / x;
  case CUTENSOR_OP_EXP: return exp(x);
  case CUTENSOR_OP_LOG: return log(x);
  case CUTENSOR_OP_SIN: return sin(x);
  case CUTENSOR_OP_COS: return cos(x);
  case CUTENSOR_OP_TAN: return tan(x);
  case CUTENSOR_OP_SINH: return sinh(x);
  case CUTENSOR_OP_COSH: return cosh(x);
  case CUTENSOR_OP_TANH: return tanh(x);
  case CUTENSOR_OP_ASIN: return asin(x);
  case CUTENSOR_OP_ACOS: return acos(x);
  case CUTENSOR_OP_ATAN: return atan(x);
  case CUTENSOR_OP_ASINH: return asinh(x);
  case CUTENSOR_OP_ACOSH: return acosh(x);
  case CUTENSOR_OP_ATANH: return atanh(x);
  case CUTENSOR_OP_SOFT_PLUS: return fmax(x, (Real)0) + log1p(exp(-fabs(x)));
  default: return x;
  }
}

template <typename Real>
DEVICE_OUTLINED Real elementary(cutensorOperator_t op, Real x) {
  return inline_elementary(op, x);
}

/* Inline throughout only for an operator that is known when compiling. */
template <bool INLINE, typename Real>
DEVICE Real real_unary(cutensorOperator_t op, Real x) {
  switch (op) {
  case CUTENSOR_OP_NEG: return -x;
  case CUTENSOR_OP_ABS: return fabs(x);
  case CUTENSOR_OP_RELU: return x < 0 ? 0 : x;
  case CUTENSOR_OP_CEIL: return ceil(x);
  case CUTENSOR_OP_FLOOR: return floor(x);
  case CUTENSOR_OP_SIGMOID: return 1 / (1 + exp(-x));
  case CUTENSOR_OP_SWISH: return x / (1 + exp(-x));
  case CUTENSOR_OP_SOFT_SIGN: return x / (1 + fabs(x));
  case CUTENSOR_OP_MISH: return x * elementary(CUTENSOR_OP_TANH, elementary(CUTENSOR_OP_SOFT_PLUS, x));
  default: return INLINE ? inline_elementary(op, x) : elementary(op, x);
  }
}

template <typename Real>
DEVICE_OUTLINED Real magnitude(Complex<Real> z) {
  return hypot(z.re, z.im);
}

template <typename Real>
DEVICE_OUTLINED Real angle(Real re, Real im) {
  return atan2(im, re);
}

template <typename Real>
DEVICE_OUTLINED Complex<Real> complex_reciprocal(Complex<Real> z) {
  Real size = magnitude(z), inverse = elementary(CUTENSOR_OP_RCP, size);
  if (size == 0 || inverse == 0) return {copysign(inverse, z.re), 0};
  return inverse * (inverse * conjugate(z));
}

template <typename Real>
DEVICE_OUTLINED Complex<Real> complex_sqrt(Complex<Real> z) {
  Real larger = elementary(CUTENSOR_OP_SQRT, magnitude(z) / 2 + fabs(z.re) / 2);
  Real smaller = larger == 0 ? 0 : fabs(z.im) / (2 * larger);
  if (z.re < 0) return {smaller, copysign(larger, z.im)};
  return {larger, copysign(smaller, z.im)};
}

/* (a cos y, b sin y), where an infinite b does not spoil a real result. */
template <typename Real>
DEVICE Complex<Real> on_ellipse(Real a, Real b, Real y) {
  return {a * elementary(CUTENSOR_OP_COS, y), y == 0 ? y : b * elementary(CUTENSOR_OP_SIN, y)};
}

template <typename Real>
DEVICE_OUTLINED Complex<Real> complex_exp(Complex<Real> z) {
  Real size = elementary(CUTENSOR_OP_EXP, z.re);
  return on_ellipse(size, size, z.im);
}

/* The logarithm of z, given z.re - 1 as well, which keeps it accurate near 1. */
template <typename Real>
DEVICE_OUTLINED Complex<Real> complex_log(Complex<Real> z, Real re_less_one) {
  Real excess = re_less_one * (z.re + 1) + z.im * z.im;
  return {2 * fabs(excess) < 1 ? log1p(excess) / 2 : elementary(CUTENSOR_OP_LOG, magnitude(z)),
          angle(z.re, z.im)};
}

template <typename Real>
DEVICE Complex<Real> complex_soft_plus(Complex<Real> z) {
  Complex<Real> power = complex_exp(z);
  return complex_log(Complex<Real>{power.re + 1, power.im}, power.re);
}

/* TANH and the inverse functions follow Kahan, "Branch cuts for complex elementary functions". */
template <typename Real>
DEVICE_OUTLINED Complex<Real> complex_hyperbolic(cutensorOperator_t op, Complex<Real> z) {
  constexpr Real tanh_saturates = 20;
  Real x = z.re, y = z.im;
  if (op == CUTENSOR_OP_ATANH) {
    Real gap = 1 - fabs(x);
    return {copysign(log1p(4 * fabs(x) / (gap * gap + y * y)) / 4, x),
            angle((1 - x) * (1 + x) - y * y, 2 * y) / 2};
  }
  if (op == CUTENSOR_OP_TANH && fabs(x) > tanh_saturates) return {copysign((Real)1, x), 0};
  Real odd = elementary(CUTENSOR_OP_SINH, x), even = elementary(CUTENSOR_OP_COSH, x);
  if (op == CUTENSOR_OP_SINH) return on_ellipse(odd, even, y);
  if (op == CUTENSOR_OP_COSH) return on_ellipse(even, odd, y);
  Real tangent = elementary(CUTENSOR_OP_TAN, y), secant_squared = 1 + tangent * tangent;
  return elementary(CUTENSOR_OP_RCP, 1 + secant_squared * odd * odd) *
         Complex<Real>{secant_squared * even * odd, tangent};
}

/* ASIN, ACOS or ACOSH. */
template <typename Real>
DEVICE_OUTLINED Complex<Real> complex_arc(cutensorOperator_t op, Complex<Real> z) {
  Complex<Real> below = complex_sqrt(Complex<Real>{1 - z.re, -z.im});
  Complex<Real> above = complex_sqrt(Complex<Real>{1 + z.re, z.im});
  Real height = elementary(CUTENSOR_OP_ASINH, (conjugate(below) * above).im);
  if (op == CUTENSOR_OP_ASIN) return {angle((below * above).re, z.re), height};
  Real arc = 2 * angle(above.re, below.re);
  if (op == CUTENSOR_OP_ACOS) return {arc, -height};
  return {fabs(height), copysign(arc, z.im)};
}

/* Exchanging the parts before and after turns an odd hyperbolic function into its circular twin, and back. */
template <typename Real>
DEVICE Complex<Real> exchanged(Complex<Real> z) {
  return {z.im, z.re};
}

template <typename Real>
DEVICE Complex<Real> complex_unary(cutensorOperator_t op, Complex<Real> z) {
  constexpr Complex<Real> one = {1, 0};
  switch (op) {
  case CUTENSOR_OP_CONJ: return conjugate(z);
  case CUTENSOR_OP_NEG: return -z;

  case CUTENSOR_OP_ABS: return {magnitude(z), 0};
  case CUTENSOR_OP_SQRT: return complex_sqrt(z);
  case CUTENSOR_OP_RCP: return complex_reciprocal(z);
  case CUTENSOR_OP_EXP: return complex_exp(z);
  case CUTENSOR_OP_LOG: return complex_log(z, z.re - 1);
  case CUTENSOR_OP_SINH:
  case CUTENSOR_OP_COSH:
  case CUTENSOR_OP_TANH:
  case CUTENSOR_OP_ATANH: return complex_hyperbolic(op, z);
  case CUTENSOR_OP_ASIN:
  case CUTENSOR_OP_ACOS:
  case CUTENSOR_OP_ACOSH: return complex_arc(op, z);
  case CUTENSOR_OP_COS: return complex_hyperbolic(CUTENSOR_OP_COSH, exchanged(conjugate(z)));
  case CUTENSOR_OP_SIN: return exchanged(complex_hyperbolic(CUTENSOR_OP_SINH, exchanged(z)));
  case CUTENSOR_OP_TAN: return exchanged(complex_hyperbolic(CUTENSOR_OP_TANH, exchanged(z)));
  case CUTENSOR_OP_ATAN: return exchanged(complex_hyperbolic(CUTENSOR_OP_ATANH, exchanged(z)));
  case CUTENSOR_OP_ASINH: return exchanged(complex_arc(CUTENSOR_OP_ASIN, exchanged(z)));
  case CUTENSOR_OP_SIGMOID: return complex_reciprocal(one + complex_exp(-z));
  case CUTENSOR_OP_SWISH: return z * complex_reciprocal(one + complex_exp(-z));
  case CUTENSOR_OP_SOFT_SIGN: return elementary(CUTENSOR_OP_RCP, 1 + magnitude(z)) * z;
  case CUTENSOR_OP_SOFT_PLUS: return complex_soft_plus(z);
  case CUTENSOR_OP_MISH: return z * complex_hyperbolic(CUTENSOR_OP_TANH, complex_soft_plus(z));
  default: return z;
  }
}

/* The value counts as signed. */
DEVICE uint64_t integer_unary(cutensorOperator_t op, uint64_t x) {
  bool negative = (int64_t)x < 0;
  if (op == CUTENSOR_OP_NEG || (op == CUTENSOR_OP_ABS && negative)) return -x;
  return op == CUTENSOR_OP_RELU && negative ? 0 : x;
}

template <typename T>
DEVICE_OUTLINED T apply_unary(cutensorOperator_t op, T value) {
  if constexpr (std::is_integral_v<T>)
    return integer_unary(op, value);
  else if constexpr (is_complex<T>)
    return complex_unary(op, value);
  else
    return real_unary<false>(op, value);
}

/* A real input stays real in complex arithmetic, so the root of -1 is NaN. */
template <typename T>
DEVICE T unary_of_stored(cutensorOperator_t op, Dtype stored, T value) {
  if constexpr (is_complex<T>)
    if (!dtype_is_complex(stored)) return {apply_unary(op, value.re), 0};
  return apply_unary(op, value);
}
