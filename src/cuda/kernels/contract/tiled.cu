/* Compute-bound contraction on the double-precision tensor cores, for any layout and with no workspace. */
#include "cuda/kernels/contract/gather.cuh"
#include "cuda/kernels/contract/pipeline.cuh"

using Core = WideCore<ELEMENT, DoubleUnit>;
using Element = Core::Stored;

constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element);

DEVICE void gather(const TileParameters &p, TileShape shape) {
  StageRing stages(p, shape.lines * TILE_LINE_BYTES);
  load_tiles(p, shape, [&](const TileTable &table, TilePosition, uint32_t begin, uint32_t end) {
    const int columns = table.columns;
    for (uint32_t depth = begin; depth < end; depth += STAGE_DEPTH) {
      const Place step = locate(p.lines, ROLE_K, depth + thread_index() % 32);
      const uint32_t exist = warp_ballot(step.exists);
      stages.wait_until_free();
      gather_lines<Element>(table.source, shape.rows, stages.address(), p.depth_lanes_log2[OPERAND_A],
                            step.offset[OPERAND_A], exist);
      gather_lines<Element>(table.source + shape.rows, columns,
                            stages.address() + shape.rows * TILE_LINE_BYTES, p.depth_lanes_log2[OPERAND_B],
                            step.offset[OPERAND_B], exist);
      barrier_arrive_after_copies(stages.ready());
      stages.next();
    }
  });
}

/* Warps w and w + 4 share a tensor core. They take the same rows and alternate groups of 8 columns, so any
 * number of groups keeps the four cores equally busy. */
template <int LAYERS, int GROUPS>
struct Multiplier {
  const TileParameters &p;
  StageRing stages;
  const int lane = thread_index() % 32, warp = thread_index() / 32;
  const int row = warp % 4 * 16 + lane / 4, first_column = 64 * LAYERS + warp / 4 * 8;
  Core::Sums sums[LAYERS][GROUPS] = {};

  DEVICE Core::Line read(const char *stage, int line, int skipped_lines, int depth) const {
    Core::Line values;
#pragma unroll
    for (int i = 0; i < Core::STEPS; i++) {
      const int offset = gathered_offset<Element>(line, lane % 4) ^ (depth + 4 * i) * (int)sizeof(Element);
      values.step[i] = *reinterpret_cast<const Element *>(stage + offset + skipped_lines * TILE_LINE_BYTES);
    }
    return values;
  }

  template <int USED>
  DEVICE void multiply_slice(const char *stage, int depth) {
    Core::Left a[LAYERS];
    Core::Line b[GROUPS];
#pragma unroll
    for (int i = 0; i < LAYERS; i++)
      a[i] = Core::left(read(stage, row, 64 * i, depth), read(stage, row + 8, 64 * i, depth));
#pragma unroll
    for (int j = 0; j < USED; j++) b[j] = read(stage, first_column + lane / 4, 16 * j, depth);

#pragma unroll
    for (int j = 0; j < USED; j++) {
      const auto right = Core::right(b[j], p.arguments.conjugate_b);

#pragma unroll
      for (int i = 0; i < LAYERS; i++) Core::multiply(sums[i][j], a[i], right);
    }
  }

  template <int USED = GROUPS>
  DEVICE void multiply(int used, int depth_left) {
    if constexpr (USED > 0)
      if (used < USED) return multiply<USED - 1>(used, depth_left);
#pragma unroll 1
    for (; depth_left > 0; depth_left -= STAGE_DEPTH) {
      stages.wait_until_ready();
#pragma unroll
      for (int depth = 0; depth < STAGE_DEPTH; depth += Core::DEPTH)
        if (depth < STAGE_DEPTH / 2 || depth_left > STAGE_DEPTH / 2)
          multiply_slice<USED>(stages.address(), depth);
      warp_arrive(stages.free());
      stages.next();
    }
  }

  DEVICE void operator()(const TileTable &table) {
    const int used = ((table.columns + 7) / 8 + 1 - warp / 4) / 2;
#pragma unroll
    for (int i = 0; i < LAYERS * GROUPS; i++) sums[i / GROUPS][i % GROUPS] = {};
    multiply(used, table.depth);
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
  if (loader_index() >= 0) {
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
