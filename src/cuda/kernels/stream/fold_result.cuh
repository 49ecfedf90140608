/* The end of a fold: scaling, adding C and storing. */
#pragma once

#include "cuda/kernels/stream/batch.cuh"
#include "cuda/kernels/stream/fold.h"

/* Offsets are in bytes. */
template <typename T>
DEVICE void store_result(const FoldResult &result, bool has_terms, T folded, int64_t c_offset,
                         int64_t d_offset) {
  T value = has_terms ? scaled(result.alpha, folded) : T{};
  if (result.c)
    value += scaled(result.beta, unary_if_any(result.c_unary, result.c_type,
                                              load_as<T>(result.c + c_offset, 0, result.c_type)));
  store_as(result.d + d_offset, 0, result.d_type, value);
}
