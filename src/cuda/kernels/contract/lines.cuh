/* From matrix indices to tensor offsets. */
#pragma once

#include "cuda/kernels/contract/lines.h"
#include "hardware.cuh"

struct Place {
  int64_t offset[OPERAND_COUNT];
  bool exists;
};

DEVICE Place locate(const Lines &lines, LoopRole role, uint32_t index) {
  const LineGroup &group = lines.group[role];
  Place place = {{}, index < group.size};
  uint32_t ragged = 0;
#pragma unroll 1
  for (int i = group.first_loop; i < group.end_loop; i++) {
    const LineLoop &loop = lines.loop[i];
    uint32_t rest = divide(index, loop.extent), digit = index - rest * loop.extent.value;
#pragma unroll
    for (int x = 0; x < OPERAND_COUNT; x++) place.offset[x] += digit * loop.stride[x];
    ragged += digit * loop.weight;
    index = rest;
  }
  place.exists &= ragged < group.ragged_extent;
  return place;
}

struct TilePosition {
  uint32_t row, column, split, batch;
};

DEVICE TilePosition tile_position(const TileOrder &order, uint32_t index) {
  uint32_t per_matrix = order.row_tiles * order.column_tiles, per_band = order.row_tiles * order.band;
  uint32_t matrix = index / per_matrix, within = index % per_matrix;
  uint32_t first_column = within / per_band * order.band;
  uint32_t width = min(order.band, order.column_tiles - first_column);
  within %= per_band;
  return {within / width, first_column + within % width, matrix % order.splits, matrix / order.splits};
}

/* D's offsets are never negative, so a sum with this in it marks an element that does not exist. */
constexpr int64_t NOWHERE = -(INT64_C(1) << 62);

/* A position in a ring of buffers that barriers guard. */
struct RingCursor {
  int slot = 0;
  uint32_t parity = 0;

  DEVICE void advance(int slots) {
    if (++slot == slots) slot = 0, parity ^= 1;
  }
};
