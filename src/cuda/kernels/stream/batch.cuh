/* Arithmetic on a thread's batch of values, so that one choice of type or operator serves them all. */
#pragma once

#include "cuda/kernels/element.cuh"
#include "cuda/kernels/stream/tile.h"

template <typename T, int COUNT>
struct Batch {
  T at[COUNT];

  /* Sets each value to compute(j). */
  template <typename Function>
  DEVICE void assign(Function compute) {
#pragma unroll
    for (int j = 0; j < COUNT; j++) at[j] = compute(j);
  }
};

template <cutensorOperator_t OP, typename T, int COUNT>
DEVICE void apply_inline(Batch<T, COUNT> &values) {
  values.assign([&](int j) { return real_unary<true>(OP, values.at[j]); });
}

/* A call for each value would hold narrow data below the speed of memory, so the usual operators are inline.
 */
template <typename T, int COUNT>
DEVICE_OUTLINED Batch<T, COUNT> unary_of_batch(cutensorOperator_t op, Batch<T, COUNT> values) {
  if constexpr (std::is_same_v<T, float>) {
    switch (op) {
    case CUTENSOR_OP_NEG: return apply_inline<CUTENSOR_OP_NEG>(values), values;
    case CUTENSOR_OP_ABS: return apply_inline<CUTENSOR_OP_ABS>(values), values;
    case CUTENSOR_OP_RELU: return apply_inline<CUTENSOR_OP_RELU>(values), values;
    case CUTENSOR_OP_SQRT: return apply_inline<CUTENSOR_OP_SQRT>(values), values;
    case CUTENSOR_OP_EXP: return apply_inline<CUTENSOR_OP_EXP>(values), values;
    case CUTENSOR_OP_TANH: return apply_inline<CUTENSOR_OP_TANH>(values), values;
    case CUTENSOR_OP_SIGMOID: return apply_inline<CUTENSOR_OP_SIGMOID>(values), values;
    default: break;
    }
  }
  values.assign([&](int j) { return apply_unary(op, values.at[j]); });
  return values;
}

template <typename T, int COUNT>
DEVICE void apply_to_batch(cutensorOperator_t op, Batch<T, COUNT> &values) {
  if (op == CUTENSOR_OP_IDENTITY) return;
  if (is_complex<T> && op == CUTENSOR_OP_CONJ)
    values.assign([&](int j) { return conjugate(values.at[j]); });
  else
    values = unary_of_batch(op, values);
}

/* A scalar of 1 is left out, as a complex product would spread an infinity's NaN. */
template <typename T, int COUNT>
DEVICE void scale_batch(const Factor &factor, Batch<T, COUNT> &values) {
  if (factor.is_one) return;
  T scalar = from_scalar<T>(factor.value);
  values.assign([&](int j) { return scalar * values.at[j]; });
}

/* A number whose unsigned order is that of the value, wrapped to the integer type. */
DEVICE uint64_t integer_rank(uint64_t value, Dtype type) {
  if (type == DTYPE_I32 || type == DTYPE_U32) value <<= 32;
  return type == DTYPE_I32 || type == DTYPE_I64 ? value ^ 1ULL << 63 : value;
}

template <bool LARGER, typename T>
DEVICE T extreme(T a, T b, Dtype arithmetic) {
  if constexpr (std::is_integral_v<T>)
    return (integer_rank(a, arithmetic) > integer_rank(b, arithmetic)) == LARGER ? a : b;
  else if constexpr (std::is_same_v<T, float>)
    return LARGER ? max_or_nan(a, b) : min_or_nan(a, b);
  else
    return (LARGER ? a > b : a < b) || isnan(a) ? a : b;
}

/* Calls `visit` with the binary operator as a function of two values. */
template <typename T, typename Visitor>
DEVICE void with_binary(cutensorOperator_t op, Dtype arithmetic, Visitor visit) {
  if (op == CUTENSOR_OP_ADD) return visit([](T a, T b) { return a + b; });
  if constexpr (!is_complex<T>) {
    if (op == CUTENSOR_OP_MAX) return visit([=](T a, T b) { return extreme<true>(a, b, arithmetic); });
    if (op == CUTENSOR_OP_MIN) return visit([=](T a, T b) { return extreme<false>(a, b, arithmetic); });
  }
  visit([](T a, T b) { return a * b; });
}
