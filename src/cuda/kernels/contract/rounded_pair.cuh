/* Two neighbouring results as one value to store. */
#pragma once

#include "cuda/kernels/element.cuh"
#include "warpgroup.cuh"

template <typename Output>
DEVICE auto rounded_pair(float low, float high) {
  if constexpr (sizeof(Output) == 2)
    return std::is_same_v<Output, Half> ? floats_to_f16(low, high) : floats_to_bf16(low, high);
  else
    return float2{low, high};
}
