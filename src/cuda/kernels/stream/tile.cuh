/* Locating tiles and lanes, and copying a tile to shared memory. */
#pragma once

#include "cuda/kernels/last_vector.cuh"
#include "cuda/kernels/stream/tile.h"

DEVICE Tile locate_tile(const Grid &grid, uint32_t number) {
  Tile tile = {{}, grid.edge};
#pragma unroll 1
  for (uint32_t i = 0; i < grid.loop_count; i++) {
    const GridLoop &loop = grid.loop[i];
    uint32_t rest = divide(number, loop.tiles), index = number - rest * loop.tiles.value;
    tile.edge += index * loop.edge + (index + 1 == loop.tiles.value ? loop.last_edge : 0);
#pragma unroll
    for (int slot = 0; slot < SLOT_COUNT; slot++) tile.offset[slot] += index * loop.stride[slot];
    number = rest;
  }
  return tile;
}

/* Calls visit(axis, j, quotient) for each axis of each of the lanes. One past the last stands in for the
 * first. */
template <int COUNT, typename Visitor>
DEVICE void locate_lanes(const Lanes &lanes, const uint32_t (&lane)[COUNT], Visitor visit) {
  uint32_t quotient[COUNT];
#pragma unroll
  for (int j = 0; j < COUNT; j++) quotient[j] = lane[j] < lanes.count ? lane[j] : 0;
#pragma unroll 1
  for (uint32_t axis = 0; axis < lanes.axis_count; axis++) {
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
      visit(axis, j, quotient[j]);
      quotient[j] = __umulhi(quotient[j], lanes.reciprocal[axis]);
    }
  }
}

template <typename Visitor>
DEVICE void locate_lane(const Lanes &lanes, uint32_t lane, Visitor visit) {
  locate_lanes<1>(lanes, {lane}, [&](uint32_t axis, int, uint32_t quotient) { visit(axis, quotient); });
}

DEVICE uint32_t edge_of_lane(const Lanes &lanes, uint32_t lane) {
  return lane < lanes.count ? 0 : EDGE_PAST_LAST_LANE;
}

DEVICE void advance(Position &position, uint32_t quotient, const Position &axis) {
  position.global += quotient * axis.global;
  position.edge += quotient * axis.edge;
  position.shared += quotient * axis.shared;
}

/* A thread's share in a stage: the same in every tile. */
DEVICE Position locate_stage_lane(const Stage &stage) {
  uint32_t first = thread_index() * stage.chunk_elements;
  Position lane = {0, edge_of_lane(stage.sweep.lanes, first), 0};
  locate_lane(stage.sweep.lanes, first,
              [&](uint32_t axis, uint32_t quotient) { advance(lane, quotient, stage.sweep.axis[axis]); });
  return lane;
}

/* Calls visit(first) for the sweep's steps in groups of GROUP. Unrolled, so that the table's entries are at
 * fixed addresses. */
template <int GROUP, typename Visitor>
DEVICE void for_step_groups(const Sweep &sweep, Visitor visit) {
#pragma unroll
  for (int first = 0; first < MAX_STEPS; first += GROUP) {
    if (first > 0 && first >= (int)sweep.step_count) break;
    visit(first);
  }
}

/* One thread's copies for one tile. */
struct Copier {
  const Sweep &sweep;
  const char *from;
  char *to;
  uint32_t edge, guard;

  DEVICE bool inside(int step) const { return !((edge + sweep.step[step].edge) & guard); }

  template <int BYTES>
  DEVICE void copy_chunks() const {
    constexpr int GROUP = 4;
    for_step_groups<GROUP>(sweep, [&](int first) {
#pragma unroll
      for (int k = first; k < first + GROUP; k++)
        copy_async_if<BYTES>(to + sweep.step[k].shared, from + sweep.step[k].global, inside(k));
    });
  }

  /* Elements too narrow for an asynchronous copy go through registers, many at a time. */
  template <typename Bits>
  DEVICE void copy_elements() const {
    Bits held[MAX_STEPS];
#pragma unroll
    for (int k = 0; k < MAX_STEPS; k++)
      held[k] = load_if(reinterpret_cast<const Bits *>(from + sweep.step[k].global), inside(k));
#pragma unroll
    for (int k = 0; k < MAX_STEPS; k++)
      store_shared_if(reinterpret_cast<Bits *>(to + sweep.step[k].shared), held[k], inside(k));
  }

  DEVICE void copy_shifted_rows(uint32_t lane_shared, int row_bytes, const char *end) const {
    constexpr int GROUP = 2;
    for_step_groups<GROUP>(sweep, [&](int first) {
#pragma unroll
      for (int k = first; k < first + GROUP; k++) {
        const char *chunk = from + sweep.step[k].global;
        uint32_t shift = (uint32_t)(uintptr_t)chunk % MAX_CHUNK_BYTES,
                 place = lane_shared + sweep.step[k].shared;
        int bytes = min(row_bytes + (int)shift - (int)(place >> ROW_POSITION_BIT), (int)MAX_CHUNK_BYTES);
        if (inside(k) && bytes > 0)
          copy_vector_before(end, to + (int)(place % (1 << ROW_POSITION_BIT) - shift), chunk - shift, bytes);
      }
    });
  }
};

/* Where in its buffer a tile begins, given where it begins in the input. */
DEVICE uint32_t staged_start(const Stage &stage, int64_t offset) {
  return stage.shared_start + ((uint32_t)((uintptr_t)stage.data + offset) & stage.shift_mask);
}

/* Starts the copying of the tile that begins `offset` bytes into the input. */
template <int LEAST_ELEMENT_BYTES>
DEVICE void stage_tile(const Stage &stage, Position lane, int64_t offset, uint32_t tile_edge, uint32_t guard,
                       uint32_t buffer) {
  Copier copier = {stage.sweep, stage.data + offset + lane.global,
                   shared_memory() + buffer + staged_start(stage, offset), tile_edge + lane.edge, guard};
  if (const ShiftedRows &rows = stage.rows; LEAST_ELEMENT_BYTES <= MOST_SHIFTED_ELEMENT_BYTES && rows.bytes) {
    int units_left = (int)(rows.field_end - (tile_edge >> rows.field_bit & rows.field_mask));
    return copier.copy_shifted_rows(lane.shared, min((int)rows.bytes, units_left * (int)rows.unit_bytes),
                                    stage.data + rows.input_end);
  }
  copier.to += lane.shared;
  auto chunks_of = [&](int bytes) { return bytes == LEAST_ELEMENT_BYTES || (int)stage.chunk_bytes == bytes; };
  if (chunks_of(16)) return copier.copy_chunks<16>();
  if (chunks_of(8)) return copier.copy_chunks<8>();
  if (chunks_of(4)) return copier.copy_chunks<4>();
  return chunks_of(2) ? copier.copy_elements<uint16_t>() : copier.copy_elements<uint8_t>();
}
