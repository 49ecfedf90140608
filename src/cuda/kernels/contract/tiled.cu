/* Compute-bound contraction on the double-precision tensor cores, for any layout and with no workspace. */
#include "cuda/kernels/contract/gather.cuh"
#include "cuda/kernels/contract/pipeline.cuh"
#include "cuda/kernels/contract/row_core.cuh"

using Core = RowCore<ELEMENT, DoubleUnit>;
using Element = Core::Stored;

constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element);

DEVICE void gather(const TileParameters &p, TileShape shape) {
  StageRing stages(p, shape.lines * TILE_LINE_BYTES);
  load_tiles(p, shape, [&](const TileTable &table, TilePosition, uint32_t begin, uint32_t end) {
    const int columns = (int)shuffle_word(table.columns, 0);
#pragma unroll 1
    for (uint32_t first = begin; first < end; first += 32) {
      const Place step = locate(p.lines, ROLE_K, first + thread_index() % 32);
      const uint32_t exist = warp_ballot(step.exists);
#pragma unroll 1
      for (int lane = 0; lane < 32 && first + lane < end; lane += STAGE_DEPTH) {
        stages.wait_until_free();
#ifndef X_NOLOAD
        gather_lines<Element>(table.source, shape.rows, stages.address(), p.depth_lanes_log2[OPERAND_A],
                              step.offset[OPERAND_A], exist, lane);
        gather_lines<Element>(table.source + shape.rows, columns,
                              stages.address() + shape.rows * TILE_LINE_BYTES, p.depth_lanes_log2[OPERAND_B],
                              step.offset[OPERAND_B], exist, lane);
#endif
        barrier_arrive_after_copies(stages.ready());
        stages.next();
      }
    }
  });
}

/* Warps w and w + 4 share a tensor core. They take the same rows and alternate groups of 8 columns, so any
 * number of groups keeps the four cores equally busy. */
template <int LAYERS, int GROUPS>
struct Multiplier {
  const TileParameters &p;
  StageRing stages;
  const int lane = thread_index() % 32, warp = warp_index();
  const int row = warp % 4 * 16 + lane / 4, first_column = 64 * LAYERS + warp / 4 * 8;
  Core::Sums sums[LAYERS][GROUPS] = {};
#ifdef X_LAG
  bool first = true;
#endif
  Core::Line rows[2 * LAYERS] = {}, columns[GROUPS] = {};

  DEVICE Core::Line read(const char *stage, int line, int skipped_lines, int depth) const {
    Core::Line values;
#pragma unroll
    for (int i = 0; i < Core::STEPS; i++) {
      const int offset = gathered_offset<Element>(line, lane % 4) ^ (depth + 4 * i) * (int)sizeof(Element);
      values.step[i] = *reinterpret_cast<const Element *>(stage + offset + skipped_lines * TILE_LINE_BYTES);
    }
    return values;
  }

  DEVICE void read_rows(int depth) {
#pragma unroll
    for (int i = 0; i < 2 * LAYERS; i++) rows[i] = read(stages.address(), row + i % 2 * 8, i / 2 * 64, depth);
  }

  DEVICE void read_column(int j, int depth) { columns[j] = read(stages.address(), first_column + lane / 4, 16 * j, depth); }

  /* Multiplies the lines in hand, and meanwhile fetches those at `next_depth`. */
  template <int USED, bool FETCHES = true>
  DEVICE void multiply_slice(int next_depth) {
    Core::Left a[LAYERS];
#pragma unroll
    for (int i = 0; i < LAYERS; i++) a[i] = Core::left(rows[2 * i], rows[2 * i + 1], p.arguments.conjugate_b);
    if (FETCHES) read_rows(next_depth);
#pragma unroll
    for (int j = 0; j < USED; j++) {
      const auto right = Core::right(columns[j]);
#pragma unroll
      for (int i = 0; i < LAYERS; i++) Core::multiply(sums[i][j], a[i], right);
      if (FETCHES) read_column(j, next_depth);
    }
  }

  DEVICE void release_stage() {
    warp_arrive(stages.free());
    stages.next();
  }

  template <int USED = GROUPS>
  DEVICE void multiply(int used, int depth_left) {
    if constexpr (USED > 0)
      if (used < USED) return multiply<USED - 1>(used, depth_left);
#ifdef X_OLD
#pragma unroll 1
    for (; depth_left > 0; depth_left -= STAGE_DEPTH) {
      stages.wait_until_ready();
#pragma unroll
      for (int depth = 0; depth < STAGE_DEPTH; depth += Core::DEPTH)
        if (depth < STAGE_DEPTH / 2 || depth_left > STAGE_DEPTH / 2) {
          read_rows(depth);
#pragma unroll
          for (int j = 0; j < USED; j++) read_column(j, depth);
          multiply_slice<USED, false>(0);
        }
      release_stage();
    }
#else
    if (depth_left <= 0) return;
    stages.wait_until_ready();
    read_rows(0);
#pragma unroll
    for (int j = 0; j < USED; j++) read_column(j, 0);
#pragma unroll 1
    for (;; depth_left -= STAGE_DEPTH) {
#pragma unroll
      for (int depth = Core::DEPTH; depth < STAGE_DEPTH; depth += Core::DEPTH)
        if (depth < depth_left) multiply_slice<USED>(depth);
      if (depth_left <= STAGE_DEPTH) break;
      release_stage();
      stages.wait_until_ready();
      multiply_slice<USED>(0);
    }
    release_stage();
    multiply_slice<USED, false>(0);
#endif
  }

  DEVICE void operator()(const TileTable &table) {
    const int used = (((int)shuffle_word(table.columns, 0) + 7) / 8 + 1 - warp / 4) / 2;
#pragma unroll
    for (int i = 0; i < LAYERS * GROUPS; i++) sums[i / GROUPS][i % GROUPS] = {};
#ifdef X_LAG
    if (first && warp >= 4 && table.depth > 0) { stages.wait_until_ready(); long long t = clock64(); while (clock64() - t < X_LAG); }
    first = false;
#endif
    multiply(used, (int)shuffle_word(table.depth, 0));
    const Writer<Element, Element, 2 * LAYERS> writer(p, table, row);
#pragma unroll
    for (int j = 0; j < GROUPS; j++) {
      if (j >= used) break;
      Element patch[2 * LAYERS][2];
#pragma unroll
      for (int i = 0; i < 4 * LAYERS; i++) patch[i / 2][i % 2] = Core::result(sums[i / 4][j], i % 4);
      writer.write(patch, [&](int half) { return first_column + 16 * j + lane % 4 * 2 + half; });
    }
  }
};

template <int LAYERS>
DEVICE void contract(const TileParameters &p) {
  if (p.needs_redo) {
    wait_for_earlier_kernels();
    if (!*p.needs_redo) return;
  }
  const TileShape shape = {64 * LAYERS, 64 * LAYERS + ((p.columns + 15) & ~15), sizeof(Element), true};
  static_assert(GATHERERS == LOADERS);
  open_pipeline(LOADERS);
  if (warp_index() >= MULTIPLYING_WARPS) {
    registers_shrink<56>();
    gather(p, shape);
  } else {
    registers_grow<224>();
    constexpr int GROUPS = TILED_MAX_COLUMNS(LAYERS, is_complex<Element>) / 16;
    compute_tiles(p, Multiplier<LAYERS, GROUPS>{p, StageRing(p, shape.lines * TILE_LINE_BYTES)});
  }
}

KERNEL(tiled_64, TileParameters, TILE_THREADS, 1) { contract<1>(p); }
KERNEL(tiled_128, TileParameters, TILE_THREADS, 1) { contract<2>(p); }
#ifdef THREE_LAYERS
KERNEL(tiled_192, TileParameters, TILE_THREADS, 1) { contract<3>(p); }
#endif
