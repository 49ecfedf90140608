/* Compute-bound contraction of 16-bit factors on Hopper's tensor cores. Each factor is gathered where it
 * lies, in vectors of eight along whichever of its directions is contiguous. */
#include "cuda/kernels/contract/warpgroup_tile.cuh"

using Element = ELEMENT;
constexpr Factors FACTORS = std::is_same_v<Element, Half> ? Factors::F16 : Factors::BF16;
constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element);

/* A thread copies one unit of every 16th row. Lanes 0 to 15 bring the offsets of the warp's transposed rows,
 * and lanes 16 to 23 those of the units along the depth. */
DEVICE int step_of_lane() {
  const int lane = thread_index() % 32;
  return lane < 16 ? lane / 4 * 16 + loader_index() / 32 * 4 + lane % 4 : lane % 8 * 8;
}

template <int LINES>
DEVICE void gather_vectors(const char *const *source, int count, char *to, bool transposed,
                           int64_t step_offset, uint32_t steps_that_exist, int steps_left) {
  const int unit = loader_index() % 8, row = loader_index() / 8;
  to += swizzled_offset(row, unit);
  step_offset *= (int64_t)sizeof(Element);
  if (transposed) {
    const char *from[LINES / 64];
#pragma unroll
    for (int panel = 0; panel < LINES / 64; panel++) from[panel] = source[64 * panel + 8 * unit];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int64_t offset = shuffle_offset(step_offset, 4 * i + row % 4);
#pragma unroll
      for (int panel = 0; panel < LINES / 64; panel++)
        if (64 * panel < count)
          copy_async<16>(to + (64 * panel + 16 * i) * TILE_LINE_BYTES, from[panel] + offset,
                         steps_that_exist >> (4 * i + row % 4) & 1);
    }
    return;
  }
  const int64_t offset = shuffle_offset(step_offset, 16 + unit);
  const int bytes =
      steps_that_exist >> (16 + unit) & 1 ? min(steps_left - 8 * unit, 8) * (int)sizeof(Element) : 0;
#pragma unroll
  for (int first = 0; first < LINES; first += 128) {
    const char *from[8];
#pragma unroll
    for (int i = 0; i < 8; i++) from[i] = source[first + 16 * i + row];
#pragma unroll
    for (int i = 0; i < 8; i++)
      if (first + 16 * i < count)
        copy_async_part(to + (first + 16 * i) * TILE_LINE_BYTES, from[i] + offset, bytes);
  }
}

template <int COLUMNS>
DEVICE void gather(const TileParameters &p, StageRing stages) {
  const TileShape shape = {TILE_ROWS, TILE_ROWS + COLUMNS, sizeof(Element), false};
  load_tiles(p, shape, [&](const TileTable &table, TilePosition, uint32_t begin, uint32_t end) {
    const int columns = table.columns;
    for (uint32_t depth = begin; depth < end; depth += STAGE_DEPTH) {
      const Place step = locate(p.lines, ROLE_K, depth + step_of_lane());
      const uint32_t exist = warp_ballot(step.exists);
      stages.wait_until_free();
      gather_vectors<TILE_ROWS>(table.source, TILE_ROWS, stages.address(), p.transposed[OPERAND_A],
                                step.offset[OPERAND_A], exist, (int)(end - depth));
      gather_vectors<COLUMNS>(table.source + TILE_ROWS, columns, stages.address() + 2 * GROUP_BYTES,
                              p.transposed[OPERAND_B], step.offset[OPERAND_B], exist, (int)(end - depth));
      barrier_arrive_after_copies(stages.ready());
      stages.next();
    }
  });
}

template <int COLUMNS>
DEVICE void contract(const TileParameters &p) {
  StageRing stages(p, (TILE_ROWS + COLUMNS) * TILE_LINE_BYTES);
  open_pipeline(LOADERS);
  if (loader_index() >= 0) {
    registers_shrink<88>();
    gather<COLUMNS>(p, stages);
  } else {
    registers_grow<208>();
    compute_tiles(p, [&](const TileTable &table) {
      float sums[COLUMNS / 2];
      const int count = (table.depth + STAGE_DEPTH - 1) / STAGE_DEPTH;
      switch (2 * p.transposed[OPERAND_A] + p.transposed[OPERAND_B]) {
      case 0: multiply_tile<FACTORS, false, false>(sums, stages, count); break;
      case 1: multiply_tile<FACTORS, false, true>(sums, stages, count); break;
      case 2: multiply_tile<FACTORS, true, false>(sums, stages, count); break;
      default: multiply_tile<FACTORS, true, true>(sums, stages, count);
      }
      p.order.splits > 1 ? write_tile<float>(p, table, sums) : write_tile<Element>(p, table, sums);
    });
  }
}

KERNEL(half_128, TileParameters, TILE_THREADS, 1) { contract<128>(p); }
KERNEL(half_256, TileParameters, TILE_THREADS, 1) { contract<256>(p); }
