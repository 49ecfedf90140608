/* What the warpgroup kernels share: two warpgroups, each with 64 of a tile's 128 rows. */
#pragma once

#include "cuda/kernels/contract/packed.cuh"
#include "cuda/kernels/contract/pipeline.cuh"
#include "warpgroup.cuh"

constexpr int TILE_ROWS = 128, GROUP_BYTES = 64 * TILE_LINE_BYTES;

DEVICE int warpgroup_index() { return thread_index() / 128; }
DEVICE int first_row() { return thread_index() / 32 * 16 + thread_index() % 32 / 4; }

/* A descriptor moves by 16 bytes a unit. One instruction takes 32 bytes of each line, or 16 transposed rows.
 */
DEVICE uint64_t descriptor_step(int step, bool transposed) {
  return step * (transposed ? 16 * TILE_LINE_BYTES : 32) / 16;
}

/* Starts the products of the first `steps` instructions of a stage, or of the most. */
template <Factors FACTORS, bool A_TRANSPOSED, bool B_TRANSPOSED, int MOST = 4, int SUMS>
DEVICE void start_stage(float (&sums)[SUMS], const char *stage, int steps) {
  if constexpr (MOST > 1)
    if (steps < MOST) return start_stage<FACTORS, A_TRANSPOSED, B_TRANSPOSED, MOST - 1>(sums, stage, steps);
  const uint64_t a = matrix_descriptor(stage + warpgroup_index() * GROUP_BYTES);
  const uint64_t b = matrix_descriptor(stage + 2 * GROUP_BYTES);
  warpgroup_begin();
#pragma unroll
  for (int step = 0; step < MOST; step++)
    warpgroup_multiply<FACTORS, A_TRANSPOSED, B_TRANSPOSED>(sums, a + descriptor_step(step, A_TRANSPOSED),
                                                            b + descriptor_step(step, B_TRANSPOSED), true);
  warpgroup_commit();
}

/* Sums a whole tile inside the tensor cores, one stage ahead of the release. */
template <Factors FACTORS, bool A_TRANSPOSED, bool B_TRANSPOSED, int SUMS>
DEVICE void multiply_tile(float (&sums)[SUMS], StageRing &stages, int steps) {
  Barrier *previous = nullptr;
  auto take_stage = [&](int most) {
    stages.wait_until_ready();
    if constexpr (FACTORS != Factors::TF32) fence_for_async_readers();
    start_stage<FACTORS, A_TRANSPOSED, B_TRANSPOSED>(sums, stages.address(), most);
    warpgroup_wait<1>();
    if (previous) warp_arrive(previous);
    previous = stages.free();
    stages.next();
  };
#pragma unroll
  for (float &sum : sums) sum = 0;
  pin_sums(sums);
#pragma unroll 1
  for (; steps >= 4; steps -= 4) take_stage(4);
  warpgroup_wait<0>();
  pin_sums(sums);
  if (steps > 0) take_stage(steps);
  warpgroup_wait<0>();
  pin_sums(sums);
  if (previous) warp_arrive(previous);
}
