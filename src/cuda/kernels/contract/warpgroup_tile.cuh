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
    if constexpr (FACTORS != Factors::TF32) fence_for_tensor_cores();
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

/* Calls write(patch, line) on the thread's sums for each 32 real columns. */
template <typename Sum, int SUMS, typename Write>
DEVICE void for_each_patch(const TileTable &table, const float (&sums)[SUMS], Write write) {
  constexpr int PARTS = is_complex<Sum> ? 2 : 1, COLUMNS = 8 / PARTS;
  const int quad_lane = thread_index() % 4, columns = table.columns;
#pragma unroll
  for (int first = 0; first < SUMS; first += 16) {
    if (2 * first / PARTS >= columns) break;
    Sum patch[2][COLUMNS];
#pragma unroll
    for (int i = 0; i < 16; i += PARTS) {
      if constexpr (is_complex<Sum>)
        patch[i / 2 % 2][i / 4] = {sums[first + i], sums[first + i + 1]};
      else
        patch[i / 2 % 2][i / 4 * 2 + i % 2] = sums[first + i];
    }
    write(patch, [&](int j) {
      return TILE_ROWS +
             (is_complex<Sum> ? first + 4 * j + quad_lane : 2 * first + j / 2 * 8 + 2 * quad_lane + j % 2);
    });
  }
}

template <typename Output, typename Sum, int SUMS>
DEVICE void write_elements(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  const Writer<Output, Sum, 2> writer(p, table, first_row());
  for_each_patch<Sum>(table, sums, [&](auto &patch, auto line) { writer.write(patch, line); });
}

/* The four threads of a row trade words, so that each holds 16 bytes of neighbouring columns. */
template <typename Output, int SUMS>
DEVICE void write_vectors(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  const Writer<Output, float, 2> writer(p, table, first_row());
  const int quad_lane = thread_index() % 4;
  for_each_patch<float>(table, sums, [&](float(&patch)[2][8], auto line) {
    writer.finish(patch, line);
#pragma unroll
    for (int i = 0; i < 2; i++) {
      if constexpr (sizeof(Output) == 4) {
#pragma unroll
        for (int j = 0; j < 8; j += 2)
          if (int64_t offset = writer.row_offset[i] + table.d[line(j)]; offset >= 0)
            *reinterpret_cast<float2 *>(writer.output() + offset) = {patch[i][j], patch[i][j + 1]};
      } else {
        uint32_t word[4];
#pragma unroll
        for (int j = 0; j < 4; j++)
          word[j] = convert<Output>(patch[i][2 * j]).bits |
                    (uint32_t)convert<Output>(patch[i][2 * j + 1]).bits << 16;
#pragma unroll
        for (int trade = 0; trade < 4; trade++) {
          const int mask = 1 + trade / 2, low = trade % 2 * (3 - mask), high = low + mask;
          const bool upper = quad_lane & mask;
          const uint32_t got = shuffle_xor_word(upper ? word[low] : word[high], mask);
          word[low] = upper ? got : word[low], word[high] = upper ? word[high] : got;
        }
        if (int64_t offset = writer.row_offset[i] + table.d[line(0) + 6 * quad_lane]; offset >= 0)
          *reinterpret_cast<uint4 *>(writer.output() + offset) = {word[0], word[1], word[2], word[3]};
      }
    }
  });
}

template <typename Output, int SUMS>
DEVICE void write_tile(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  if constexpr (is_complex<Output>)
    write_elements<Output, Output>(p, table, sums);
  else
    p.stores_vectors ? write_vectors<Output>(p, table, sums) : write_elements<Output, float>(p, table, sums);
}
