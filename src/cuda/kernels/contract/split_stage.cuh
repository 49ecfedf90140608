/* The product of two split panels. */
#pragma once

#include "cuda/kernels/contract/warpgroup_tile.cuh"

/* The warpgroups take turns, so that one adds up while the other multiplies. Each waits at a barrier of its
 * own. */

DEVICE int turn_of(int warpgroup) { return 2 + warpgroup; }

/* Three products of the 16-bit parts. The tensor cores truncate, so each stage's sums are added outside them.
 */
template <typename Ring>
DEVICE void add_split_stage(float (&sums)[64], Ring &stages) {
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

/* `of_warps` is in shared memory. */
template <typename Parameters>
DEVICE bool split_is_accurate(const Parameters &p, uint32_t (&of_warps)[TILE_THREADS / 32]) {
  uint32_t verdicts = 0;
  const uint32_t vectors = p.verdict_count / 16;
  for (uint32_t i = thread_index(); i < vectors; i += TILE_THREADS) {
    const uint4 some = reinterpret_cast<const uint4 *>(p.verdicts)[i];
    verdicts |= some.x | some.y | some.z | some.w;
  }
  if (uint32_t i = 16 * vectors + thread_index(); i < p.verdict_count) verdicts |= p.verdicts[i];
  verdicts = warp_or(verdicts | verdicts >> 8 | verdicts >> 16 | verdicts >> 24);
  if (thread_index() % 32 == 0) of_warps[thread_index() / 32] = verdicts;
  sync_block();
  for (uint32_t verdict : of_warps) verdicts |= verdict;
  return verdicts_allow_split(verdicts);
}
