/* Locating tiles and lanes, and copying a tile to shared memory. */
#pragma once

#include "cuda/kernels/stream/tile.h"
#include "hardware.cuh"

/* Calls visit(loop, index) for each loop of the grid, and returns the tile's edge word. */
template <typename Visitor>
DEVICE uint32_t locate_tile(const Grid &grid, uint32_t tile, Visitor visit) {
  uint32_t edge = grid.edge;
#pragma unroll 1
  for (uint32_t i = 0; i < grid.loop_count; i++) {
    const GridLoop &loop = grid.loop[i];
    uint32_t rest = divide(tile, loop.tiles), index = tile - rest * loop.tiles.value;
    if (index + 1 == loop.tiles.value) edge += loop.last_edge;
    visit(i, index);
    tile = rest;
  }
  return edge;
}

/* Calls visit(axis, j, quotient) for each axis and each of the lanes `first + j * spacing`. Those past the
 * sweep's last lane stand in for its first. */
template <int COUNT, typename Visitor>
DEVICE void locate_lanes(const Sweep &sweep, uint32_t first, uint32_t spacing, Visitor visit) {
  uint32_t quotient[COUNT];
#pragma unroll
  for (int j = 0; j < COUNT; j++) {
    uint32_t lane = first + j * spacing;
    quotient[j] = lane < sweep.lanes ? lane : 0;
  }
#pragma unroll 1
  for (uint32_t axis = 0; axis < sweep.axis_count; axis++) {
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
      visit(axis, j, quotient[j]);
      quotient[j] = (uint32_t)((uint64_t)quotient[j] * sweep.reciprocal[axis] >> 32);
    }
  }
}

/* A thread's share in a stage: the same in every tile. */
struct StageLane {
  uint32_t global, shared, edge;
  bool active;
};

DEVICE StageLane locate_stage_lane(const Stage &stage) {
  uint32_t first = thread_index() * stage.chunk_elements;
  StageLane lane = {0, stage.shared_start, 0, first < stage.sweep.lanes};
  locate_lanes<1>(stage.sweep, first, 0, [&](uint32_t axis, int, uint32_t quotient) {
    lane.global += quotient * stage.global.axis[axis];
    lane.shared += quotient * stage.shared.axis[axis];
    lane.edge += quotient * stage.sweep.edge.axis[axis];
  });
  return lane;
}

/* Calls visit(first) for the sweep's steps in groups of GROUP. Unrolled, so that each entry of a table is an
 * instruction's operand. */
template <int GROUP, typename Visitor>
DEVICE void for_step_groups(const Sweep &sweep, Visitor visit) {
#pragma unroll
  for (int first = 0; first < MAX_STEPS; first += GROUP) {
    if (first > 0 && first >= (int)sweep.step_count) break;
    visit(first);
  }
}

template <int BYTES>
DEVICE void stage_chunks(const Stage &stage, const char *from, char *to, uint32_t edge, uint32_t guard) {
  constexpr int GROUP = 4;
  for_step_groups<GROUP>(stage.sweep, [&](int first) {
#pragma unroll
    for (int step = first; step < first + GROUP; step++) {
      const char *chunk = displaced(from, stage.global.step[step], stage.element_bytes);
      copy_async_if<BYTES>(to + stage.shared.step[step], chunk,
                           !((edge + stage.sweep.edge.step[step]) & guard));
    }
  });
}

/* Elements too narrow for an asynchronous copy go through registers, many at a time. */
template <typename Bits>
DEVICE void stage_elements(const Stage &stage, const char *from, char *to, uint32_t edge, uint32_t guard) {
  constexpr int GROUP = 16;
  for_step_groups<GROUP>(stage.sweep, [&](int first) {
    Bits held[GROUP];
#pragma unroll
    for (int j = 0; j < GROUP; j++) {
      const char *element = displaced(from, stage.global.step[first + j], sizeof(Bits));
      held[j] =
          (edge + stage.sweep.edge.step[first + j]) & guard ? 0 : *reinterpret_cast<const Bits *>(element);
    }
#pragma unroll
    for (int j = 0; j < GROUP; j++)
      if (!((edge + stage.sweep.edge.step[first + j]) & guard))
        *reinterpret_cast<Bits *>(to + stage.shared.step[first + j]) = held[j];
  });
}

/* Starts the copying of the tile that begins `offset` bytes into the input. */
DEVICE void stage_tile(const Stage &stage, StageLane lane, int64_t offset, char *buffer, uint32_t tile_edge,
                       uint32_t guard) {
  if (!lane.active) return;
  const char *from = displaced(stage.data + offset, lane.global, stage.element_bytes);
  char *to = buffer + lane.shared;
  uint32_t edge = tile_edge + lane.edge;
  if (stage.chunk_bytes == 16)
    stage_chunks<16>(stage, from, to, edge, guard);
  else if (stage.chunk_bytes == 8)
    stage_chunks<8>(stage, from, to, edge, guard);
  else if (stage.chunk_bytes == 4)
    stage_chunks<4>(stage, from, to, edge, guard);
  else if (stage.chunk_bytes == 2)
    stage_elements<uint16_t>(stage, from, to, edge, guard);
  else
    stage_elements<uint8_t>(stage, from, to, edge, guard);
}
