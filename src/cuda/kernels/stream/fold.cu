/* Every fold whose arithmetic is in the type ARITHMETIC. Each lane accumulates its own terms of one output,
 * tile after tile; the lanes of an output then meet in shared memory. The order is fixed by the plan. */
#include "cuda/kernels/stream/batch.cuh"
#include "cuda/kernels/stream/fold.h"
#include "cuda/kernels/stream/tile.cuh"

using T = ARITHMETIC;
constexpr int LANES = FOLD_LANE_BYTES / sizeof(T);
using Values = Batch<T, LANES>;

/* Moves what fits of `recent` into `total`, and leaves the rounding error behind: Kahan's summation. */
template <typename Number>
DEVICE void carry(Number &total, Number &recent) {
  if constexpr (is_complex<Number>) {
    carry(total.re, recent.re);
    carry(total.im, recent.im);
  } else if constexpr (!std::is_integral_v<Number>) {
    Number sum = total + recent;
    recent = isfinite(sum) ? recent - (sum - total) : 0;
    total = sum;
  }
}

/* Joins the partials of each output, which lie `outputs` apart, into the first. */
DEVICE void join_partials(const FoldArguments &p, T *partials) {
  constexpr uint32_t RADIX = 8;
  uint32_t outputs = p.writing.lanes, count = p.folding.lanes, span = outputs;
  while (span * RADIX < count) span *= RADIX;
  for (; count > outputs; count = span, span /= RADIX) {
    with_binary<T>(p.op, p.arithmetic, [&](auto combine) {
#pragma unroll 1
      for (uint32_t first = thread_index(); first < span; first += thread_count()) {
        T result = partials[first];
#pragma unroll
        for (uint32_t j = 1; j < RADIX; j++)
          if (first + j * span < count) result = combine(result, partials[first + j * span]);
        partials[first] = result;
      }
    });
    sync_block();
  }
}

/* A thread writes COUNT outputs of the tile, `thread_count()` apart. */
template <int COUNT>
DEVICE void write_outputs(const FoldArguments &p, const T *partials, uint32_t tile, uint32_t split) {
  int64_t d_tile = (int64_t)split * p.split_stride, c_tile = 0;
  uint32_t tile_edge = locate_tile(p.grid, tile, [&](uint32_t loop, uint32_t index) {
    d_tile += index * p.d.grid_stride[loop];
    c_tile += index * p.c.grid_stride[loop];
  });
  uint32_t d[COUNT] = {}, c[COUNT] = {}, edge[COUNT] = {};
  locate_lanes<COUNT>(p.writing, thread_index(), thread_count(),
                      [&](uint32_t axis, int j, uint32_t quotient) {
                        d[j] += quotient * p.d.axis[axis];
                        c[j] += quotient * p.c.axis[axis];
                        edge[j] += quotient * p.writing.edge.axis[axis];
                      });
  auto lane = [](int j) { return (uint32_t)(thread_index() + j * thread_count()); };
  auto inside = [&](int j) { return lane(j) < p.writing.lanes && !((tile_edge + edge[j]) & p.grid.guard); };

  Batch<T, COUNT> result = {};
  if (p.input[0].stage.data) {
    result.assign([&](int j) { return inside(j) ? partials[lane(j)] : T{}; });
    scale_batch(p.alpha, result);
  }
  if (p.c.data) {
    Batch<T, COUNT> term;
    with_storage_type<T>(p.c.type, [&](auto stored) {
      const auto *from = reinterpret_cast<const decltype(stored) *>(p.c.data) + c_tile;
      term.assign([&](int j) { return convert<T>(inside(j) ? from[(int32_t)c[j]] : stored); });
    });
    if (p.c_unary != CUTENSOR_OP_IDENTITY)
      term.assign([&](int j) { return apply_unary(p.c_unary, term.at[j]); });
    scale_batch(p.beta, term);
    result.assign([&](int j) { return result.at[j] + term.at[j]; });
  }
  with_storage_type<T>(p.d.type, [&](auto stored) {
    auto *to = reinterpret_cast<decltype(stored) *>(p.d.data) + d_tile;
#pragma unroll
    for (int j = 0; j < COUNT; j++)
      if (inside(j)) to[(int32_t)d[j]] = convert<decltype(stored)>(result.at[j]);
  });
}

/* A thread's accumulators, and where their terms are in any tile. */
template <int INPUTS>
struct FoldLanes {
  uint32_t shared[INPUTS][LANES], edge[LANES];
  Values recent, total;

  DEVICE void locate(const FoldArguments &p) {
#pragma unroll
    for (int j = 0; j < LANES; j++) {
      edge[j] = 0;
#pragma unroll
      for (int i = 0; i < INPUTS; i++) shared[i][j] = p.input[i].stage.shared_start;
    }
    locate_lanes<LANES>(p.folding, thread_index(), thread_count(),
                        [&](uint32_t axis, int j, uint32_t quotient) {
                          edge[j] += quotient * p.folding.edge.axis[axis];
#pragma unroll
                          for (int i = 0; i < INPUTS; i++)
                            shared[i][j] += quotient * p.input[i].read.axis[axis];
                        });
  }

  DEVICE void reset(const FoldArguments &p) {
    recent.assign([&](int) { return from_scalar<T>(p.identity); });
    total = {};
  }

  /* Positions outside the tensor are read too: the planner leaves room for them in shared memory. */
  DEVICE Values read(const FoldArguments &p, int i, const char *buffer, uint32_t step) const {
    const FoldInput &input = p.input[i];
    const char *from = buffer + input.read.step[step];
    Values values;
    with_storage_type<T>(input.stage.type, [&](auto stored) {
      values.assign([&](int j) {
        return convert<T>(*reinterpret_cast<const decltype(stored) *>(from + shared[i][j]));
      });
    });
    apply_to_batch(input.stage.unary, values);
    return values;
  }

  DEVICE void accumulate(const FoldArguments &p, const char *buffer, uint32_t tile_edge) {
#pragma unroll 1
    for (uint32_t step = 0; step < p.folding.step_count; step++) {
      uint32_t step_edge = tile_edge + p.folding.edge.step[step];
      auto update = [&](auto updated) {
        recent.assign(
            [&](int j) { return (step_edge + edge[j]) & p.grid.guard ? recent.at[j] : updated(j); });
      };
      Values a = read(p, 0, buffer, step);
      if constexpr (INPUTS == 2) {
        Values b = read(p, 1, buffer, step);
        update([&](int j) { return multiply_add(a.at[j], b.at[j], recent.at[j]); });
      } else {
        with_binary<T>(p.op, p.arithmetic,
                       [&](auto combine) { update([&](int j) { return combine(recent.at[j], a.at[j]); }); });
      }
    }
  }

  DEVICE void carry_sums() {
#pragma unroll
    for (int j = 0; j < LANES; j++) carry(total.at[j], recent.at[j]);
  }

  DEVICE void finish(const FoldArguments &p, uint32_t tile, uint32_t split) {
    T *partials = reinterpret_cast<T *>(shared_memory() + p.partials_start);
    uint32_t place[LANES] = {};
    locate_lanes<LANES>(
        p.folding, thread_index(), thread_count(),
        [&](uint32_t axis, int j, uint32_t quotient) { place[j] += quotient * p.partial_axis[axis]; });
    if (p.op == CUTENSOR_OP_ADD) recent.assign([&](int j) { return total.at[j] + recent.at[j]; });
#pragma unroll
    for (int j = 0; j < LANES; j++)
      if ((uint32_t)(thread_index() + j * thread_count()) < p.folding.lanes)
        partials[place[j]] = recent.at[j];
    sync_block();
    join_partials(p, partials);
    if (p.writing.lanes > (uint32_t)thread_count())
      write_outputs<LANES>(p, partials, tile, split);
    else if ((uint32_t)thread_index() < p.writing.lanes)
      write_outputs<1>(p, partials, tile, split);
  }
};

/* A place in a block's sequence of tiles. */
struct Cursor {
  uint32_t kept, folded, buffer;

  DEVICE uint32_t tile(const FoldArguments &p) const { return kept * p.folded_tiles + folded; }

  /* Returns true on leaving a kept tile. */
  DEVICE bool advance(const FoldArguments &p, uint32_t split) {
    buffer = buffer == (FOLD_BUFFERS - 1) * p.buffer_bytes ? 0 : buffer + p.buffer_bytes;
    folded += p.splits.value;
    if (folded < p.folded_tiles) return false;
    folded = split;
    kept++;
    return true;
  }
};

template <int INPUTS>
DEVICE void fold_tiles(const FoldArguments &p) {
  constexpr int AHEAD = FOLD_BUFFERS - 1;
  constexpr uint32_t TILES_PER_CARRY = 4;
  uint32_t group = divide(block_index(), p.splits), split = block_index() - group * p.splits.value;
  Cursor loading = {group * p.kept_per_block, split, 0}, folding = loading;
  uint32_t end =
      loading.kept + p.kept_per_block < p.kept_tiles ? loading.kept + p.kept_per_block : p.kept_tiles;
  StageLane stage_lane[INPUTS];
#pragma unroll
  for (int i = 0; i < INPUTS; i++) {
    stage_lane[i] = locate_stage_lane(p.input[i].stage);
    stage_lane[i].active &= p.input[i].stage.data != nullptr;
  }
  FoldLanes<INPUTS> lanes;
  lanes.locate(p);
  lanes.reset(p);

  uint32_t edge[FOLD_BUFFERS] = {}; /* of the tiles in shared memory, oldest first */
#pragma unroll 1
  for (int round = -AHEAD; folding.kept < end; round++) {
    if (round >= 0) {
      copy_async_wait<AHEAD - 1>();
      sync_block();
    }
#pragma unroll
    for (int i = 0; i < AHEAD; i++) edge[i] = edge[i + 1];
    if (loading.kept < end) {
      int64_t offset[INPUTS] = {};
      edge[AHEAD] = locate_tile(p.grid, loading.tile(p), [&](uint32_t loop, uint32_t index) {
#pragma unroll
        for (int i = 0; i < INPUTS; i++) offset[i] += index * p.input[i].stage.grid_stride[loop];
      });
      if (round == -AHEAD) wait_for_earlier_kernels();
#pragma unroll
      for (int i = 0; i < INPUTS; i++)
        stage_tile(p.input[i].stage, stage_lane[i], offset[i], shared_memory() + loading.buffer, edge[AHEAD],
                   p.grid.guard);
      loading.advance(p, split);
    }
    copy_async_commit();
    if (round < 0) continue;

    lanes.accumulate(p, shared_memory() + folding.buffer, edge[0]);
    uint32_t tile = folding.tile(p);
    if (folding.advance(p, split)) {
      lanes.finish(p, tile, split);
      lanes.reset(p);
    } else if (p.op == CUTENSOR_OP_ADD && round % TILES_PER_CARRY == 0) {
      lanes.carry_sums();
    }
  }
}

KERNEL(fold_values, FoldArguments, FOLD_MAX_THREADS, 2) { fold_tiles<1>(p); }
KERNEL(fold_products, FoldArguments, FOLD_MAX_THREADS, 2) { fold_tiles<2>(p); }
