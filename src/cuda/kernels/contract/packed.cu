/* Products of packed single-precision factors on Hopper's tensor cores. */
#include "cuda/kernels/contract/split_stage.cuh"
#include "cuda/kernels/contract/warpgroup_store.cuh"

using Element = ELEMENT;

/* One thread copies each stage: a panel of A, then as many of B as the tile is wide. */
template <bool SPLIT, int B_PANELS>
DEVICE void copy_panels(const TileParameters &p, StageRing stages) {
  using Layout = Panels<Element, SPLIT>;
  const TileShape shape = {TILE_ROWS, TILE_ROWS + p.columns, 0, false};
  load_tiles(p, shape, [&](const TileTable &, TilePosition at, uint32_t begin, uint32_t end) {
    if (loader_index() == 0) {
      const uint64_t strip_bytes = (uint64_t)Layout::deep(p) * Layout::BYTES;
      const char *a = Layout::at(p, OPERAND_A, at.batch, at.row, begin / Layout::DEPTH);
      const char *b = Layout::at(p, OPERAND_B, at.batch, at.column * B_PANELS, begin / Layout::DEPTH);
      for (uint32_t depth = begin; depth < end;
           depth += Layout::DEPTH, a += Layout::BYTES, b += Layout::BYTES) {
        stages.wait_until_free();
#pragma unroll
        for (int i = 0; i <= B_PANELS; i++)
          copy_bulk(stages.address() + i * (stages.bytes / (1 + B_PANELS)), i ? b + (i - 1) * strip_bytes : a,
                    Layout::BYTES, stages.ready());
        stages.next();
      }
    }
    sync_warp();
  });
}

template <int B_PANELS>
DEVICE void contract_tf32(const TileParameters &p) {
  constexpr int DEPTH = Panels<Element, false>::DEPTH;
  StageRing stages(p, (1 + B_PANELS) * PANEL_PART_BYTES);
  open_pipeline(1 + B_PANELS);
  if (loader_index() >= 0) {
    registers_shrink<56>();
    copy_panels<false, B_PANELS>(p, stages);
  } else {
    registers_grow<224>();
    compute_tiles(p, [&](const TileTable &table) {
      float sums[64 * B_PANELS];
      multiply_tile<Factors::TF32, false, false>(sums, stages, (table.depth + DEPTH - 1) / DEPTH * 4);
      write_tile<Element>(p, table, sums);
    });
  }
}

KERNEL(split, TileParameters, TILE_THREADS, 1) {
  StageRing stages(p, 2 * SPLIT_PANEL_SHARED_BYTES);
  open_pipeline(2);
  wait_for_earlier_kernels();
  const bool is_accurate = split_is_accurate(p, pipeline().verdicts);
  if (block_index() == 0 && thread_index() == 0) *p.needs_redo = !is_accurate;
  if (!is_accurate) return;
  if (loader_index() >= 0) {
    registers_shrink<40>();
    copy_panels<true, 1>(p, stages);
  } else {
    registers_grow<232>();
    if (warpgroup_index()) arrive_at_group(turn_of(0), MULTIPLIERS);
    compute_tiles(p, [&](const TileTable &table) {
      float sums[64] = {};
#pragma unroll 1
      for (int left = table.depth; left > 0; left -= Panels<Element, true>::DEPTH)
        add_split_stage(sums, stages);
      write_tile<Element>(p, table, sums);
    });
    if (!warpgroup_index()) sync_group(turn_of(0), MULTIPLIERS);
  }
}

KERNEL(tf32_128, TileParameters, TILE_THREADS, 1) { contract_tf32<1>(p); }
KERNEL(tf32_256, TileParameters, TILE_THREADS, 1) { contract_tf32<2>(p); }
