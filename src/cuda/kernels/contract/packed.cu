/* Products of packed single-precision factors on Hopper's tensor cores. */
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

/* The warpgroups take turns, so that one adds up while the other multiplies. Each waits at a barrier of its
 * own. */

DEVICE int turn_of(int warpgroup) { return 2 + warpgroup; }

/* Three products of the 16-bit parts. The tensor cores truncate, so each stage's sums are added outside them.
 */
DEVICE void add_split_stage(float (&sums)[64], StageRing &stages) {
  constexpr uint64_t LOW = PANEL_PART_BYTES / 16;
  const char *a_panel = stages.address(), *b_panel = a_panel + SPLIT_PANEL_SHARED_BYTES;
  const uint64_t a = matrix_descriptor(a_panel + warpgroup_index() * GROUP_BYTES),
                 b = matrix_descriptor(b_panel);
  float high[64], low[64];
  stages.wait_until_ready();
  sync_group(turn_of(warpgroup_index()), MULTIPLIERS);
  warpgroup_begin();
#pragma unroll
  for (int step = 0; step < 4; step++) {
    const uint64_t at = descriptor_step(step, false);
    warpgroup_multiply<Factors::F16>(high, a + at, b + at, step > 0);
    warpgroup_multiply<Factors::F16>(low, a + LOW + at, b + at, step > 0);
    warpgroup_multiply<Factors::F16>(low, a + at, b + LOW + at, true);
  }
  warpgroup_commit();
  arrive_at_group(turn_of(1 - warpgroup_index()), MULTIPLIERS);
  const auto *a_scales = reinterpret_cast<const float *>(a_panel + 2 * PANEL_PART_BYTES) + first_row();
  const auto *b_scales =
      reinterpret_cast<const float2 *>(b_panel + 2 * PANEL_PART_BYTES) + thread_index() % 4;
  const float row_scale[2] = {a_scales[0], a_scales[8]};
  warpgroup_wait<0>();
  pin_sums(high);
  pin_sums(low);
#pragma unroll
  for (int i = 0; i < 64; i++) {
    const float2 column_scales = b_scales[i / 4 * 4];
    const float scaled = fmaf(low[i], 1.0F / SPLIT_LOW_SCALE, high[i]) * row_scale[i / 2 % 2];
    sums[i] = fmaf(scaled, i % 2 ? column_scales.y : column_scales.x, sums[i]);
  }
  warp_arrive(stages.free());
  stages.next();
}

DEVICE bool split_is_accurate(const TileParameters &p) {
  uint32_t verdicts = 0;
  const uint32_t vectors = p.verdict_count / 16;
  for (uint32_t i = thread_index(); i < vectors; i += TILE_THREADS) {
    const uint4 some = reinterpret_cast<const uint4 *>(p.verdicts)[i];
    verdicts |= some.x | some.y | some.z | some.w;
  }
  if (uint32_t i = 16 * vectors + thread_index(); i < p.verdict_count) verdicts |= p.verdicts[i];
  verdicts = warp_or(verdicts | verdicts >> 8 | verdicts >> 16 | verdicts >> 24);
  if (thread_index() % 32 == 0) pipeline().verdicts[thread_index() / 32] = verdicts;
  sync_block();
  for (uint32_t verdict : pipeline().verdicts) verdicts |= verdict;
  return verdicts_allow_split(verdicts);
}

KERNEL(split, TileParameters, TILE_THREADS, 1) {
  StageRing stages(p, 2 * SPLIT_PANEL_SHARED_BYTES);
  open_pipeline(2);
  wait_for_earlier_kernels();
  const bool is_accurate = split_is_accurate(p);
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
