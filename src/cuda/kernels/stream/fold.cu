/* Every long fold whose arithmetic is in the type ARITHMETIC. Each thread accumulates its own terms of one
 * output, tile after tile; the threads of an output then meet in shared memory. The plan fixes the order. */
#include "cuda/kernels/stream/fold_result.cuh"
#include "cuda/kernels/stream/tile.cuh"

using T = ARITHMETIC;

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

/* Joins the partials of each output, which lie `outputs` apart. The output's own thread gets the result. */
DEVICE T join_partials(const FoldArguments &p, uint32_t place, T value) {
  constexpr uint32_t RADIX = 8;
  T *partials = reinterpret_cast<T *>(shared_memory() + p.partials_start);
  uint32_t own = thread_index(), count = p.folding.count, span = p.outputs.count;
  if (count == span) return value;
  while (span * RADIX < count) span *= RADIX;
  for (; count > p.outputs.count; count = span, span /= RADIX, place = own) {
    if (own < count) partials[place] = value;
    sync_block();
    if (own >= span) continue;
    value = partials[own];
    with_binary<T>(p.result.op, p.result.arithmetic, [&](auto combine) {
#pragma unroll
      for (uint32_t j = 1; j < RADIX; j++)
        if (own + j * span < count) value = combine(value, partials[own + j * span]);
    });
  }
  return value;
}

/* A thread's accumulator, and where its terms are in any tile. */
template <int INPUTS>
struct FoldLane {
  static constexpr int BATCH = 64 / sizeof(T) / INPUTS;
  static constexpr int UNROLLED_BATCHES = !GENERAL && std::is_same_v<T, float> ? FOLD_MAX_STEPS / BATCH : 1;
  using Values = Batch<T, BATCH>;
  uint32_t shared[INPUTS] = {}, edge = 0, partial = 0;
  uint64_t steps_in_whole_tile;
  T recent, total = {};

  DEVICE FoldLane(const FoldArguments &p) : recent(from_scalar<T>(p.result.identity)) {
    locate_lane(p.folding, thread_index(), [&](uint32_t axis, uint32_t quotient) {
      edge += quotient * p.edge.axis[axis];
      partial += quotient * p.partial_axis[axis];
#pragma unroll
      for (int i = 0; i < INPUTS; i++) shared[i] += quotient * p.input[i].read.axis[axis];
    });
    steps_in_whole_tile = steps_inside(p, p.grid.edge);
  }

  /* A bit for each step that lies in the tensor. The last step is the furthest along every loop. */
  DEVICE uint64_t steps_inside(const FoldArguments &p, uint32_t tile_edge) const {
    constexpr int GROUP = 8;
    auto inside = [&](uint32_t step) { return !((tile_edge + edge + p.edge.step[step]) & p.grid.guard); };
    if (inside(p.step_count - 1)) return UINT64_MAX >> (FOLD_MAX_STEPS - p.step_count) % FOLD_MAX_STEPS;
    uint64_t steps = 0;
#pragma unroll
    for (int k = 0; k < FOLD_MAX_STEPS; k++) {
      if (k % GROUP == 0 && k >= (int)p.step_count) break;
      if (inside(k)) steps |= 1ULL << k;
    }
    return steps;
  }

  /* Places outside the tensor are read too: the planner leaves room for them in shared memory. */
  DEVICE Values read(const FoldInput &input, const char *lane, uint32_t first) const {
    Values values;
    with_image_type<T>(input.stage.type, [&](auto stored) {
      values.assign([&](int j) {
        return convert<T>(*reinterpret_cast<const decltype(stored) *>(lane + input.read.step[first + j]));
      });
    });
    apply_to_batch(input.stage.unary, input.stage.type, INPUTS == 1, values);
    return values;
  }

  DEVICE void accumulate(const FoldArguments &p, const Tile &tile, uint32_t buffer) {
    uint64_t steps = tile.edge == p.grid.edge ? steps_in_whole_tile : steps_inside(p, tile.edge);
    const char *lane[INPUTS];
#pragma unroll
    for (int i = 0; i < INPUTS; i++)
      lane[i] = shared_memory() + buffer + staged_start(p.input[i].stage, tile.offset[i]) + shared[i];
#pragma unroll UNROLLED_BATCHES
    for (uint32_t first = 0; first < FOLD_MAX_STEPS; first += BATCH) {
      if (first >= p.step_count) break;
      auto take = [&, inside = (uint32_t)(steps >> first)](auto with_term) {
#pragma unroll
        for (int j = 0; j < BATCH; j++)
          if (inside & 1U << j) recent = with_term(j);
      };
      Values a = read(p.input[0], lane[0], first);
      if constexpr (INPUTS == 2) {
        Values b = read(p.input[1], lane[1], first);
        take([&](int j) { return multiply_add(a.at[j], b.at[j], recent); });
      } else {
        with_binary<T>(p.result.op, p.result.arithmetic,
                       [&](auto combine) { take([&](int j) { return combine(recent, a.at[j]); }); });
      }
    }
    if (p.result.op == CUTENSOR_OP_ADD) carry(total, recent);
  }

  DEVICE void finish(const FoldArguments &p, const Tile &tile, uint32_t split) const {
    T value = join_partials(p, partial, p.result.op == CUTENSOR_OP_ADD ? total + recent : recent);
    if ((uint32_t)thread_index() >= p.outputs.count) return;
    Position d = {tile.offset[OUTPUT_SLOT] + split * p.result.split_bytes, tile.edge, 0};
    int64_t c = tile.offset[FOLD_C_SLOT];
    locate_lane(p.outputs, thread_index(), [&](uint32_t axis, uint32_t quotient) {
      advance(d, quotient, p.d_axis[axis]);
      c += quotient * p.c_axis[axis];
    });
    if (!(d.edge & p.grid.guard)) store_result(p.result, p.input[0].stage.data, value, c, d.global);
  }
};

/* A block's tiles. One warp locates them for all, a tile for each of its threads at a time. */
struct Tiles {
  uint32_t split, first, count;

  DEVICE explicit Tiles(const FoldArguments &p) {
    uint32_t kept = divide(block_index(), p.splits);
    split = block_index() - kept * p.splits.value;
    first = kept * p.folded_tiles + split;
    count = divide(p.folded_tiles - split - 1, p.splits) + 1;
  }

  DEVICE Tile &operator[](uint32_t i) const {
    return reinterpret_cast<Tile *>(shared_memory())[i % FOLD_LOCATED_TILES];
  }

  DEVICE void locate_from(const FoldArguments &p, uint32_t begin) const {
    uint32_t i = begin + thread_index();
    if (thread_index() < WARP_THREADS && i < count)
      (*this)[i] = locate_tile(p.grid, first + i * p.splits.value);
  }
};

/* Each tile is on its way to one buffer while the one before it is folded in the other. */
template <int INPUTS>
DEVICE void fold_tiles(const FoldArguments &p) {
  Tiles tiles(p);
  tiles.locate_from(p, 0);
  Position stage_lane[INPUTS];
#pragma unroll
  for (int i = 0; i < INPUTS; i++) stage_lane[i] = locate_stage_lane(p.input[i].stage);
  FoldLane<INPUTS> lane(p);
  wait_for_earlier_kernels();

#pragma unroll 1
  for (uint32_t next = 0; next <= tiles.count; next++) {
    copy_async_wait<0>();
    sync_block();
    if (next < tiles.count && p.input[0].stage.data) {
#pragma unroll
      for (int i = 0; i < INPUTS; i++)
        stage_tile<least_element_bytes<T>>(p.input[i].stage, stage_lane[i], tiles[next].offset[i],
                                           tiles[next].edge, p.grid.guard, next % 2 * p.buffer_bytes);
    }
    copy_async_commit();
    if (next == 0) continue;
    if (next % WARP_THREADS == WARP_THREADS - 1) tiles.locate_from(p, next + 1);
    lane.accumulate(p, tiles[next - 1], (next - 1) % 2 * p.buffer_bytes);
  }
  lane.finish(p, tiles[tiles.count - 1], tiles.split);
}

KERNEL(fold_values, FoldArguments, FOLD_MAX_THREADS, GENERAL ? FOLD_GENERAL_BLOCKS : FOLD_PLAIN_BLOCKS) {
  fold_tiles<1>(p);
}
KERNEL(fold_products, FoldArguments, FOLD_MAX_THREADS, GENERAL ? FOLD_GENERAL_BLOCKS : FOLD_PLAIN_BLOCKS) {
  fold_tiles<2>(p);
}
