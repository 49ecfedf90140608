/* What every map kernel does with its one tile: stage the inputs, then sweep it in the output's order.
 * A thread has WIDTH neighbouring lanes of that sweep, which it stores at once. */
#pragma once

#include "cuda/kernels/stream/map.h"
#include "cuda/kernels/stream/tile.cuh"

template <typename Element, int WIDTH>
struct alignas(sizeof(Element) * WIDTH < 16 ? sizeof(Element) * WIDTH : 16) Vector {
  Element at[WIDTH];
};

template <int INPUTS, int WIDTH>
struct MapLanes {
  char *tile;
  uint32_t global, edge, guard;
  uint32_t shared[INPUTS][WIDTH];

  /* Returns once the inputs are staged. */
  template <typename Arguments>
  DEVICE void prepare(const Arguments &p) {
    int64_t input_offset[INPUTS] = {}, output_offset = 0;
    guard = p.grid.guard;
    edge = locate_tile(p.grid, block_index(), [&](uint32_t loop, uint32_t index) {
      output_offset += index * p.output.grid_stride[loop];
#pragma unroll
      for (int i = 0; i < INPUTS; i++) input_offset[i] += index * p.input[i].stage.grid_stride[loop];
    });
#pragma unroll
    for (int i = 0; i < INPUTS; i++) {
      const Stage &stage = p.input[i].stage;
      StageLane lane = {};
      if (stage.data) lane = locate_stage_lane(stage);
      if (i == 0) wait_for_earlier_kernels();
      stage_tile(stage, lane, input_offset[i], shared_memory(), edge, guard);
    }
    copy_async_commit();
    tile = p.output.data + output_offset;
    locate_output(p);
    copy_async_wait<0>();
    sync_block();
  }

  template <typename Arguments>
  DEVICE void locate_output(const Arguments &p) {
    global = 0;
    if ((uint32_t)thread_index() * WIDTH >= p.output.sweep.lanes) edge += EDGE_PAST_LAST_LANE;
#pragma unroll
    for (int i = 0; i < INPUTS * WIDTH; i++)
      shared[i / WIDTH][i % WIDTH] = p.input[i / WIDTH].stage.shared_start;
    locate_lanes<WIDTH>(p.output.sweep, thread_index() * WIDTH, 1,
                        [&](uint32_t axis, int j, uint32_t quotient) {
                          if (j == 0) {
                            global += quotient * p.output.global.axis[axis];
                            edge += quotient * p.output.sweep.edge.axis[axis];
                          }
#pragma unroll
                          for (int i = 0; i < INPUTS; i++)
                            shared[i][j] += quotient * p.input[i].read.axis[axis];
                        });
  }

  /* Positions outside the tensor are read too: the planner leaves room for them in shared memory. */
  template <typename Element, int STEPS>
  DEVICE void read(const MapInput &input, int i, uint32_t first,
                   Vector<Element, WIDTH> (&vectors)[STEPS]) const {
    if (WIDTH > 1 && input.in_vectors) {
#pragma unroll
      for (int k = 0; k < STEPS; k++)
        vectors[k] = *reinterpret_cast<const Vector<Element, WIDTH> *>(shared_memory() + shared[i][0] +
                                                                       input.read.step[first + k]);
      return;
    }
#pragma unroll
    for (int k = 0; k < STEPS; k++)
#pragma unroll
      for (int j = 0; j < WIDTH; j++)
        vectors[k].at[j] =
            *reinterpret_cast<const Element *>(shared_memory() + shared[i][j] + input.read.step[first + k]);
  }

  template <typename Element, int STEPS>
  DEVICE void write(const MapOutput &output, uint32_t first,
                    const Vector<Element, WIDTH> (&vectors)[STEPS]) const {
    char *lane = displaced(tile, global, sizeof(Element));
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
      char *to = displaced(lane, output.global.step[first + k], sizeof(Element));
      if (!((edge + output.sweep.edge.step[first + k]) & guard))
        *reinterpret_cast<Vector<Element, WIDTH> *>(to) = vectors[k];
    }
  }
};
