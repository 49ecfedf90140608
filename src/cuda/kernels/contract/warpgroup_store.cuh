/* A warpgroup kernel's write-back. A fragment's own layout would touch eight rows of D in every store, so each
 * warp turns patches of 8 rows by 128 bytes in shared memory, and stores them along the columns. */
#pragma once

#include "cuda/kernels/contract/warpgroup_tile.cuh"

template <typename Output>
struct Patch {
  static constexpr int COLUMNS = TILE_LINE_BYTES / sizeof(Output);
  const TileParameters &p;
  const TileTable &table;
  const int lane = thread_index() % 32;
  char *const memory =
      shared_memory() + TILE_HEADER_BYTES + p.stage_bytes * p.stages + thread_index() / 32 * TILE_PATCH_BYTES;

  /* Reversing the row's bits keeps any 2^i rows by 2^-i of a row on distinct banks. */
  template <typename T>
  DEVICE T &at(int row, int column) const {
    const int reversed = (row & 1) << 2 | (row & 2) | row >> 2;
    return *reinterpret_cast<T *>(memory + row * TILE_LINE_BYTES + (column * (int)sizeof(Output) ^ reversed * 16));
  }

  template <typename Piece>
  DEVICE void store(int64_t offset, const Piece &piece) const {
    if (offset >= 0) *reinterpret_cast<Piece *>(reinterpret_cast<Output *>(p.arguments.d) + offset) = piece;
  }

  /* A store covers 128 bytes of 4 rows, or 64 bytes of all 8. */
  DEVICE void drain_vectors(const int64_t *rows, const int64_t *columns) const {
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const int row = p.stores_all_rows ? lane / 4 : lane / 8 + 4 * i;
      const int column = (p.stores_all_rows ? lane % 4 + 4 * i : lane % 8) * COLUMNS / 8;
      store(rows[row] + columns[column], at<uint4>(row, column));
    }
  }

  template <typename Piece>
  DEVICE void drain_as(const int64_t *rows, const int64_t *columns) const {
    constexpr int LENGTH = sizeof(Piece) / sizeof(Output), ACROSS = COLUMNS / LENGTH;
    constexpr int LANES = ACROSS < 32 ? ACROSS : 32, STEP = 32 / LANES;
#pragma unroll 1
    for (int column = lane % LANES * LENGTH; column < COLUMNS; column += LANES * LENGTH) {
      const int64_t column_offset = columns[column];
      Piece pieces[8 / STEP];
      int64_t offsets[8 / STEP];
#pragma unroll
      for (int i = 0; i < 8 / STEP; i++) {
        pieces[i] = at<Piece>(STEP * i + lane / LANES, column);
        offsets[i] = rows[STEP * i + lane / LANES] + column_offset;
      }
#pragma unroll
      for (int i = 0; i < 8 / STEP; i++) store(offsets[i], pieces[i]);
    }
  }

  DEVICE void drain(int first_row, int first_column) const {
    const int64_t *rows = table.d + first_row, *columns = table.d + TILE_ROWS + first_column;
    sync_warp();
    if (p.store_bytes == 16)
      drain_vectors(rows, columns);
    else if (sizeof(Output) == 2 && p.store_bytes >= 4)
      drain_as<Vector<Output, 2>>(rows, columns);
    else
      drain_as<Output>(rows, columns);
    sync_warp();
  }
};

/* Each four sums are two real columns of a row, and the same of the row 8 below. */
template <typename Output, int SUMS>
DEVICE void write_tile(const TileParameters &p, const TileTable &table, const float (&sums)[SUMS]) {
  using Sum = std::conditional_t<is_complex<Output>, Output, float>;
  constexpr int PAIR = is_complex<Output> ? 1 : 2, COLUMNS = Patch<Output>::COLUMNS, OWN = COLUMNS / 4;
  const Patch<Output> patch = {p, table};
  auto column_of = [&](int j) { return j / PAIR * 4 * PAIR + patch.lane % 4 * PAIR + j % PAIR; };
  const int columns = table.columns;
#pragma unroll
  for (int first = 0; first < SUMS * PAIR; first += COLUMNS) {
    if (first >= columns) break;
#pragma unroll
    for (int lower = 0; lower < 2; lower++) {
      Sum results[1][OWN];
#pragma unroll
      for (int j = 0; j < OWN; j++) {
        const int at = first / PAIR + j / PAIR * 4 + 2 * lower;
        if constexpr (is_complex<Output>)
          results[0][j] = {sums[at], sums[at + 1]};
        else
          results[0][j] = sums[at + j % 2];
      }
      Writer<Output, Sum, 1>(p, table, first_row() + 8 * lower).finish(results, [&](int j) {
        return TILE_ROWS + first + column_of(j);
      });
#pragma unroll
      for (int j = 0; j < OWN; j += PAIR) {
        Vector<Output, PAIR> pair;
#pragma unroll
        for (int i = 0; i < PAIR; i++) pair.at[i] = convert<Output>(results[0][j + i]);
        patch.template at<Vector<Output, PAIR>>(patch.lane / 4, column_of(j)) = pair;
      }
      patch.drain(thread_index() / 32 * 16 + 8 * lower, first);
    }
  }
}
