/* Compute-bound contraction on the double-precision tensor cores, for any layout and with no workspace. */
#include "cuda/kernels/contract/gather.cuh"
#include "cuda/kernels/contract/pipeline.cuh"
#include "cuda/kernels/contract/row_core.cuh"

using Core = RowCore<ELEMENT, DoubleUnit>;
using Element = Core::Stored;

constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element);

DEVICE int staged_offset(int gathers, int line, int step) {
  if (sizeof(Element) == 16) return gathered_offset<Element>(line, step);
  const int keeps = gathers == GATHERS_ELEMENTS ? 15 : 7;
  if (sizeof(Element) == 8 && gathers == GATHERS_ACROSS)
    return (line & ~15) * TILE_LINE_BYTES + gathered_offset<Element>(step, line & 15, 7);
  return gathered_offset<Element>(line, step, keeps);
}

/* B's columns are dealt, so neighbours are two slots apart. Where they move in pairs, each pair of slots
 * trades one with the next. */
DEVICE int paired_slot(int slot) { return (slot & ~3) | (slot & 1) << 1 | (slot >> 1 & 1); }

/* Vectors bypass the L1 cache, whose passes would otherwise bound the kernel. A patch is 16 rows of 8
 * vectors: each row a line, or else a step across 16 lines. */
template <int FACTOR>
DEVICE void gather_factor(const TileParameters &p, const char *const *source, int count, char *to,
                          int64_t step_offset, uint32_t steps_that_exist, int first_lane) {
  constexpr int LENGTH = 16 / sizeof(Element);
  const int how = LENGTH == 1 ? GATHERS_ELEMENTS : p.gathers[FACTOR];
  if (how == GATHERS_ELEMENTS || (how == GATHERS_ALONG && __popc(steps_that_exist) % LENGTH))
    return gather_lines<Element>(source, count, to, p.depth_lanes_log2[FACTOR], step_offset, steps_that_exist,
                                 first_lane, how == GATHERS_ELEMENTS ? 15 : 7);
  const int row = loader_index() / 8, place = loader_index() % 8 * LENGTH;
  const int line = how == GATHERS_ALONG ? row : FACTOR == OPERAND_A ? place : paired_slot(place);
  const int lane = first_lane + (how == GATHERS_ALONG ? place : row);
  gather_step<16, true>(source + line, count, to + gathered_offset<Element>(row, place, 7),
                        shuffle_offset(step_offset * (int64_t)sizeof(Element), lane),
                        steps_that_exist >> lane & 1);
}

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
        gather_factor<OPERAND_A>(p, table.source, shape.rows, stages.address(), step.offset[OPERAND_A], exist,
                                 lane);
        gather_factor<OPERAND_B>(p, table.source + shape.rows, columns,
                                 stages.address() + shape.rows * TILE_LINE_BYTES, step.offset[OPERAND_B],
                                 exist, lane);
        barrier_arrive_after_copies(stages.ready());
        stages.next();
      }
    }
  });
}

/* Where a thread finds its steps of one line in a stage. */
struct Reader {
  static constexpr int KEPT = sizeof(Element) == 8 ? STAGE_DEPTH / 4 : 1;
  int offset[KEPT];

  /* The shuffle stops the compiler from working them out again in every stage. */
  DEVICE Reader(int gathers, int line) {
    const int lane = thread_index() % 32;
#pragma unroll
    for (int i = 0; i < KEPT; i++)
      offset[i] = (int)shuffle_word(staged_offset(gathers, line, 4 * i + lane % 4), lane);
  }

  DEVICE Core::Line read(const char *stage, int further_lines, int depth) const {
    Core::Line values;
#pragma unroll
    for (int i = 0; i < Core::STEPS; i++) {
      const int at = KEPT > 1 ? offset[depth / 4 + i] : offset[0] ^ (depth + 4 * i) * (int)sizeof(Element);
      values.step[i] = *reinterpret_cast<const Element *>(stage + at + further_lines * TILE_LINE_BYTES);
    }
    return values;
  }
};

/* Warps w and w + 4 share a tensor core. They take the same rows and alternate groups of 8 columns, so any
 * number of groups keeps the four cores equally busy. */
template <int LAYERS, int GROUPS>
struct Multiplier {
  const TileParameters &p;
  StageRing stages;
  const int lane = thread_index() % 32, warp = warp_index();
  const int row = warp % 4 * 16 + lane / 4, first_column = 64 * LAYERS + warp / 4 * 8;
  const Reader upper = {p.gathers[OPERAND_A], row}, lower = {p.gathers[OPERAND_A], row + 8};
  const Reader column = {p.gathers[OPERAND_B],
                         warp / 4 * 8 +
                             (p.gathers[OPERAND_B] == GATHERS_ACROSS ? paired_slot(lane / 4) : lane / 4)};
  Core::Sums sums[LAYERS][GROUPS] = {};

  template <int USED>
  DEVICE void multiply_slice(int depth) {
    Core::Left a[LAYERS];
    Core::Line b[GROUPS];
#pragma unroll
    for (int i = 0; i < LAYERS; i++)
      a[i] = Core::left(upper.read(stages.address(), 64 * i, depth),
                        lower.read(stages.address(), 64 * i, depth), p.arguments.conjugate_b);
#pragma unroll
    for (int j = 0; j < USED; j++) b[j] = column.read(stages.address(), 64 * LAYERS + 16 * j, depth);
#pragma unroll
    for (int j = 0; j < USED; j++) {
      const auto right = Core::right(b[j]);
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
        if (depth < STAGE_DEPTH / 2 || depth_left > STAGE_DEPTH / 2) multiply_slice<USED>(depth);
      warp_arrive(stages.free());
      stages.next();
    }
  }

  DEVICE void operator()(const TileTable &table) {
    const int used = (((int)shuffle_word(table.columns, 0) + 7) / 8 + 1 - warp / 4) / 2;
#pragma unroll
    for (int i = 0; i < LAYERS * GROUPS; i++) sums[i / GROUPS][i % GROUPS] = {};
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
