/* From matrix indices to tensor offsets. */
#pragma once

#include "cuda/kernels/contract/lines.h"
#include "cuda/kernels/shuffle.cuh"

struct Place {
  int64_t offset[OPERAND_COUNT];
  bool exists;
};

DEVICE Place locate(const Lines &lines, LoopRole role, uint32_t index) {
  const LineGroup &group = lines.group[role];
  Place place = {{}, index < group.size};
  uint32_t ragged[LINES_MAX_RAGGED] = {};
#pragma unroll 1
  for (int i = group.first_loop; i < group.end_loop; i++) {
    const LineLoop &loop = lines.loop[i];
    uint32_t rest = divide(index, loop.extent), digit = index - rest * loop.extent.value;
#pragma unroll
    for (int x = 0; x < OPERAND_COUNT; x++) place.offset[x] += digit * loop.stride[x];
#pragma unroll
    for (int r = 0; r < LINES_MAX_RAGGED; r++) ragged[r] += digit * loop.weight[r];
    index = rest;
  }
#pragma unroll
  for (int r = 0; r < LINES_MAX_RAGGED; r++) place.exists &= ragged[r] < group.ragged_extent[r];
  return place;
}
