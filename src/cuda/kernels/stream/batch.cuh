/* Arithmetic on a thread's batch of values, so that one choice of type or operator serves them all. */
#pragma once

#include "cuda/kernels/element.cuh"
#include "cuda/kernels/stream/tile.h"

/* An image that is not GENERAL has no unary operator but CONJ, as a call that is never made still costs
 * registers. Nor does it mix types, except in float. */
template <typename T>
constexpr bool mixes_types = GENERAL || std::is_same_v<T, float>;

template <typename T>
constexpr int least_element_bytes = std::is_integral_v<T> ? 1
                                    : mixes_types<T>      ? 2
                                                          : sizeof(T);

template <typename T, typename Visitor>
DEVICE void with_image_type(Dtype type, Visitor visit) {
  if constexpr (mixes_types<T>)
    with_storage_type<T>(type, visit);
  else
    visit(T{});
}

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

/* Returns false unless the operator is one of those listed. */
template <cutensorOperator_t... LISTED, typename T, int COUNT>
DEVICE bool apply_inline(cutensorOperator_t op, Batch<T, COUNT> &values) {
  auto apply = [&](cutensorOperator_t known) {
    values.assign([&](int j) { return real_unary<true>(known, values.at[j]); });
    return true;
  };
  return ((op == LISTED && apply(LISTED)) || ...);
}

template <typename T>
DEVICE T unary_if_any(cutensorOperator_t op, Dtype stored, T value) {
  if (op == CUTENSOR_OP_IDENTITY) return value;
  if constexpr (GENERAL) return unary_of_stored(op, stored, value);
  return conjugate(value);
}

/* A call for each value holds narrow data below the speed of memory, so the usual operators can be inline. */
template <typename T, int COUNT>
DEVICE void apply_to_batch(cutensorOperator_t op, Dtype stored, bool usual_inline, Batch<T, COUNT> &values) {
  if (op == CUTENSOR_OP_IDENTITY) return;
  if constexpr (GENERAL && std::is_floating_point_v<T>) {
    if (usual_inline &&
        apply_inline<CUTENSOR_OP_ABS, CUTENSOR_OP_RELU, CUTENSOR_OP_NEG, CUTENSOR_OP_EXP>(op, values))
      return;
    if constexpr (std::is_same_v<T, float>)
      if (usual_inline && apply_inline<CUTENSOR_OP_TANH, CUTENSOR_OP_SIGMOID, CUTENSOR_OP_SQRT,
                                       CUTENSOR_OP_RCP, CUTENSOR_OP_LOG>(op, values))
        return;
  }
  values.assign([&](int j) { return unary_if_any(op, stored, values.at[j]); });
}

/* A scalar of 1 is left out, as a complex product would turn an infinity's other part into NaN. */
template <typename T, int COUNT>
DEVICE void scale_batch(const Factor &factor, Batch<T, COUNT> &values) {
  if (factor.is_one) return;
  T scalar = from_scalar<T>(factor.value);
  values.assign([&](int j) { return scalar * values.at[j]; });
}

template <typename T>
DEVICE T scaled(const Factor &factor, T value) {
  Batch<T, 1> values = {value};
  scale_batch(factor, values);
  return values.at[0];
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

template <typename T, int COUNT>
DEVICE void join_batch(cutensorOperator_t op, Dtype arithmetic, Batch<T, COUNT> &result,
                       const Batch<T, COUNT> &term) {
  with_binary<T>(op, arithmetic, [&](auto combine) {
    result.assign([&](int j) { return combine(result.at[j], term.at[j]); });
  });
}
