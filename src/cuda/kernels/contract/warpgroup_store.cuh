/* A warpgroup kernel's three ways to write back. */
#pragma once

#include "cuda/kernels/contract/patch.cuh"
#include "cuda/kernels/contract/warpgroup_tile.cuh"

template <typename Output>
using SumOf = std::conditional_t<is_complex<Output>, Output, float>;

/* Calls write(strip, line) on the thread's sums for each 32 real columns. */
template <typename Sum, int SUMS, typename Write>
DEVICE void for_each_strip(const TileTable &table, const float (&sums)[SUMS], Write write) {
  constexpr int PARTS = is_complex<Sum> ? 2 : 1, COLUMNS = 8 / PARTS;
  const int quad_lane = thread_index() % 4, columns = table.columns;
#pragma unroll
  for (int first = 0; first < SUMS; first += 16) {
    if (2 * first / PARTS >= columns) break;
    Sum strip[2][COLUMNS];
#pragma unroll
    for (int i = 0; i < 16; i += PARTS) {
      if constexpr (is_complex<Sum>)
        strip[i / 2 % 2][i / 4] = {sums[first + i], sums[first + i + 1]};
      else
        strip[i / 2 % 2][i / 4 * 2 + i % 2] = sums[first + i];
    }
    write(strip, [&](int j) {
      return TILE_ROWS +
             (is_complex<Sum> ? first + 4 * j + quad_lane : 2 * first + j / 2 * 8 + 2 * quad_lane + j % 2);
    });
  }
}

/* Straight from the fragments, for a D that runs down the rows. */
template <typename Output, int SUMS, typename Sum = SumOf<Output>>
DEVICE void write_elements(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  const Writer<Output, Sum, 2> writer(p, table, first_row());
  for_each_strip<Sum>(table, sums, [&](auto &strip, auto line) { writer.write(strip, line); });
}

/* The four threads of a row trade words, so that each holds 8 neighbouring 16-bit columns. A patch's round
 * trip through shared memory would take a quarter longer. */
template <typename Output, int SUMS>
DEVICE void write_vectors(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  const Writer<Output, float, 2> writer(p, table, first_row());
  const int quad_lane = thread_index() % 4;
  for_each_strip<float>(table, sums, [&](float (&strip)[2][8], auto line) {
    writer.finish(strip, line);
#pragma unroll
    for (int i = 0; i < 2; i++) {

      uint32_t word[4];
#pragma unroll
      for (int j = 0; j < 4; j++)
        word[j] = convert<Output>(strip[i][2 * j]).bits | (uint32_t)convert<Output>(strip[i][2 * j + 1]).bits
                                                              << 16;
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
  });
}

/* Each four sums are two real columns of a row, and the same of the row 8 below. */
template <typename Output, int SUMS>
DEVICE void write_patches(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  constexpr int RUN = is_complex<Output> ? 1 : 2;
  using Part = Patch<Output, SumOf<Output>, RUN>;
  const int columns = table.columns;
#pragma unroll
  for (int first = 0; first < SUMS * RUN; first += Part::COLUMNS) {
    if (first >= columns) break;
#pragma unroll
    for (int lower = 0; lower < 2; lower++)
      Part{p, table, thread_index() / 32 * 16 + 8 * lower, TILE_ROWS + first}.write([&](int j) {
        const int at = first / RUN + j / RUN * 4 + 2 * lower;
        if constexpr (is_complex<Output>)
          return Output{sums[at], sums[at + 1]};
        else
          return sums[at + j % 2];
      });
  }
}

template <typename Output, int SUMS>
DEVICE void write_tile(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  if (!p.store_bytes) return write_elements<Output>(p, table, sums);
  if constexpr (sizeof(Output) == 2)
    if (p.store_bytes == 16) return write_vectors<Output>(p, table, sums);
  write_patches<Output>(p, table, sums);
}
