/* What a block does with its one tile: stage the inputs, then sweep it in the output's order. */
#pragma once

#include "cuda/kernels/element.cuh"
#include "cuda/kernels/stream/map.h"
#include "cuda/kernels/stream/tile.cuh"

/* Stages the block's tile, and calls `meanwhile` with it and with where each input begins in shared memory.
 */
template <int LEAST_ELEMENT_BYTES, typename Function>
DEVICE void stage_inputs(const MapArguments &p, Function meanwhile) {
  Tile *located = reinterpret_cast<Tile *>(shared_memory());
  if (thread_index() == 0) *located = locate_tile(p.grid, block_index());
  Position lane[MAP_INPUTS] = {};
#pragma unroll
  for (int i = 0; i < MAP_INPUTS; i++)
    if (p.input[i].stage.data) lane[i] = locate_stage_lane(p.input[i].stage);
  sync_block();
  Tile tile = *located;
  wait_for_earlier_kernels();
  uint32_t start[MAP_INPUTS];
#pragma unroll
  for (int i = 0; i < MAP_INPUTS; i++) {
    const Stage &stage = p.input[i].stage;
    if (stage.data)
      stage_tile<LEAST_ELEMENT_BYTES>(stage, lane[i], tile.offset[i], tile.edge, p.grid.guard, 0);
    start[i] = staged_start(stage, tile.offset[i]);
  }
  copy_async_commit();
  meanwhile(tile, start);
  copy_async_wait<0>();
  sync_block();
}

/* A thread's lanes in the output's sweep. */
template <Stores STORES>
struct MapLanes {
  static constexpr int COUNT = STORES == STORES_SINGLE ? 1 : MAP_MANY_LANES;
  static constexpr int STORE_COUNT = STORES == STORES_SPREAD ? COUNT : 1, WIDTH = COUNT / STORE_COUNT;
  Position output[STORE_COUNT];
  uint32_t shared[MAP_INPUTS][COUNT];

  /* Returns once the inputs are staged. */
  template <int LEAST_ELEMENT_BYTES>
  DEVICE void prepare(const MapArguments &p) {
    stage_inputs<LEAST_ELEMENT_BYTES>(
        p, [&](const Tile &tile, const uint32_t *start) { locate(p, tile, start); });
  }

  DEVICE void locate(const MapArguments &p, const Tile &tile, const uint32_t *start) {
    const Sweep &sweep = p.output.sweep;
    uint32_t lane[COUNT];
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
      lane[j] = STORES == STORES_SPREAD ? thread_index() + j * thread_count() : thread_index() * COUNT + j;
      if (j < STORE_COUNT)
        output[j] = {tile.offset[OUTPUT_SLOT], tile.edge + edge_of_lane(sweep.lanes, lane[j]), 0};
#pragma unroll
      for (int i = 0; i < MAP_INPUTS; i++) shared[i][j] = start[i];
    }
    locate_lanes(sweep.lanes, lane, [&](uint32_t axis, int j, uint32_t quotient) {
      if (j < STORE_COUNT) advance(output[j], quotient, sweep.axis[axis]);
#pragma unroll
      for (int i = 0; i < MAP_INPUTS; i++) shared[i][j] += quotient * p.input[i].read_axis[axis];
    });
  }

  /* Calls visit(k, j, element) for each lane j of each of the steps. Places outside the tensor are read too:
   * the planner leaves room for them in shared memory. */
  template <typename Element, int STEPS, typename Visitor>
  DEVICE void read(const MapArguments &p, int i, uint32_t first, uint32_t offset, Visitor visit) const {
    const MapInput &input = p.input[i];
    auto place = [&](int k, int j) {
      return shared_memory() + shared[i][j] + (offset + input.read_step[first + k]);
    };
    if (WIDTH > 1 && input.in_vectors) {
#pragma unroll
      for (int k = 0; k < STEPS; k++) {
        auto vector = *reinterpret_cast<const Vector<Element, COUNT> *>(place(k, 0));
#pragma unroll
        for (int j = 0; j < COUNT; j++) visit(k, j, vector.at[j]);
      }
      return;
    }
#pragma unroll
    for (int k = 0; k < STEPS; k++)
#pragma unroll
      for (int j = 0; j < COUNT; j++) visit(k, j, *reinterpret_cast<const Element *>(place(k, j)));
  }

  template <typename Element, int STEPS>
  DEVICE void write(const MapArguments &p, uint32_t first,
                    const Vector<Element, COUNT> (&values)[STEPS]) const {
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
      Position step = p.output.sweep.step[first + k];
#pragma unroll
      for (int j = 0; j < STORE_COUNT; j++) {
        char *to = p.output.data + output[j].global + step.global;
        if ((output[j].edge + step.edge) & p.grid.guard) continue;
        if constexpr (WIDTH > 1)
          *reinterpret_cast<Vector<Element, COUNT> *>(to) = values[k];
        else
          *reinterpret_cast<Element *>(to) = values[k].at[j];
      }
    }
  }
};
