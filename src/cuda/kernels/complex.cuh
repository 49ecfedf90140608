/* Complex numbers in kernels. */
#pragma once

#include "hardware.cuh"

template <typename Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;
};
using ComplexFloat = Complex<float>;
using ComplexDouble = Complex<double>;

template <typename T>
struct NumberTraits {
  using Real = T;
};
template <typename Part>
struct NumberTraits<Complex<Part>> {
  using Real = Part;
};
template <typename T>
using RealOf = NumberTraits<T>::Real;
template <typename T>
constexpr bool is_complex = sizeof(RealOf<T>) < sizeof(T);

template <typename Real>
DEVICE Complex<Real> operator-(Complex<Real> a) {
  return {-a.re, -a.im};
}
template <typename Real>
DEVICE Complex<Real> operator+(Complex<Real> a, Complex<Real> b) {
  return {a.re + b.re, a.im + b.im};
}
template <typename Real>
DEVICE Complex<Real> operator-(Complex<Real> a, Complex<Real> b) {
  return {a.re - b.re, a.im - b.im};
}
template <typename Real>
DEVICE Complex<Real> operator*(Complex<Real> a, Complex<Real> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <typename Real>
DEVICE Complex<Real> operator*(Real a, Complex<Real> b) {
  return {a * b.re, a * b.im};
}
template <typename Real>
DEVICE Complex<Real> &operator+=(Complex<Real> &a, Complex<Real> b) {
  return a = a + b;
}

/* Leaves a real number as it is. */
template <typename T>
DEVICE T conjugate(T value) {
  if constexpr (is_complex<T>) value.im = -value.im;
  return value;
}

/* a b + c, in fused operations. */
template <typename T>
DEVICE T multiply_add(T a, T b, T c) {
  if constexpr (is_complex<T>)
    return {a.re * b.re + (c.re - a.im * b.im), a.re * b.im + (c.im + a.im * b.re)};
  else
    return a * b + c;
}
