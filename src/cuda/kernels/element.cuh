/* Elements in kernels: their types, conversions and unary operators.
 * The arithmetic types are float, double, their complex forms, and uint64_t for every integer. */
#pragma once

#include <type_traits>

#include "base/dtype.h"
#include "cuda/kernels/complex.cuh"
#include "cuda/kernels/unary.cuh"
#include "hardware.cuh"

struct Half {
  uint16_t bits;
};
struct BFloat {
  uint16_t bits;
};

/* Elements that move in one access. */
template <typename Element, int COUNT>
struct alignas(sizeof(Element) * COUNT) Vector {
  Element at[COUNT];
};

/* Rounds once. A complex number that becomes real keeps its real part. */
template <typename To, typename From>
DEVICE To convert(From from) {
  constexpr bool from_double = std::is_same_v<From, double>;
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (std::is_same_v<From, Half>) {
    return convert<To>(f16_to_float(from.bits));
  } else if constexpr (std::is_same_v<From, BFloat>) {
    return convert<To>(bf16_to_float(from.bits));
  } else if constexpr (is_complex<From> && is_complex<To>) {
    return {convert<RealOf<To>>(from.re), convert<RealOf<To>>(from.im)};
  } else if constexpr (is_complex<From>) {
    return convert<To>(from.re);
  } else if constexpr (is_complex<To>) {
    return {convert<RealOf<To>>(from), 0};
  } else if constexpr (std::is_same_v<To, Half>) {
    return {from_double ? double_to_f16((double)from) : float_to_f16((float)from)};
  } else if constexpr (std::is_same_v<To, BFloat>) {
    return {from_double ? double_to_bf16((double)from) : float_to_bf16((float)from)};
  } else {
    return (To)from;
  }
}

template <typename T>
DEVICE T from_scalar(Scalar scalar) {
  if constexpr (std::is_integral_v<T>)
    return (T)scalar.integer;
  else
    return convert<T>(Complex<double>{scalar.re, scalar.im});
}

/* Calls `visit` with a value of the C++ type that stores `type`, which is any that arithmetic in T allows. */
template <typename T, typename Visitor>
DEVICE void with_storage_type(Dtype type, Visitor visit) {
  if constexpr (std::is_integral_v<T>) {
    switch (type) {
    case DTYPE_I8: return visit(int8_t{});
    case DTYPE_U8: return visit(uint8_t{});
    case DTYPE_I32: return visit(int32_t{});
    case DTYPE_U32: return visit(uint32_t{});
    default: return visit(uint64_t{});
    }
  } else {
    constexpr bool wide = sizeof(RealOf<T>) == sizeof(double);
    if constexpr (is_complex<T> && wide)
      if (type == DTYPE_C64) return visit(Complex<double>{});
    if constexpr (is_complex<T>)
      if (type == DTYPE_C32) return visit(Complex<float>{});
    if constexpr (wide)
      if (type == DTYPE_F64) return visit(double{});
    if (type == DTYPE_F32) return visit(float{});
    return type == DTYPE_F16 ? visit(Half{}) : visit(BFloat{});
  }
}

template <typename T>
DEVICE T load_as(const void *base, int64_t index, Dtype type) {
  T value;
  with_storage_type<T>(
      type, [&](auto stored) { value = convert<T>(static_cast<const decltype(stored) *>(base)[index]); });
  return value;
}

template <typename T>
DEVICE void store_as(void *base, int64_t index, Dtype type, T value) {
  with_storage_type<T>(type, [&](auto stored) {
    static_cast<decltype(stored) *>(base)[index] = convert<decltype(stored)>(value);
  });
}
