/* A fragment's own layout would touch eight rows of D in every store. Instead, a warp can turn a patch of 8
 * rows by 128 bytes in shared memory, and store it along the columns. */
#pragma once

#include "cuda/kernels/contract/pipeline.cuh"

/* A thread holds RUN neighbouring columns out of every 4 RUN. */
template <typename Output, typename Sum, int RUN>
struct Patch {
  static constexpr int COLUMNS = TILE_LINE_BYTES / sizeof(Output), OWN = COLUMNS / 4;
  const TileParameters &p;
  const TileTable &table;
  const int first_row, first_line; /* the line of its first column */
  const int lane = thread_index() % 32;
  char *const memory =
      shared_memory() + TILE_HEADER_BYTES + p.stage_bytes * p.stages + thread_index() / 32 * TILE_PATCH_BYTES;

  /* Reversing the row's bits keeps any 2^i rows by 2^-i of a row on distinct banks. */
  template <typename T>
  DEVICE T &at(int row, int column) const {
    const int reversed = (row & 1) << 2 | (row & 2) | row >> 2;
    return *reinterpret_cast<T *>(memory + row * TILE_LINE_BYTES +
                                  (column * (int)sizeof(Output) ^ reversed * 16));
  }

  DEVICE int64_t row_offset(int row) const { return table.d[first_row + row]; }
  DEVICE int64_t column_offset(int column) const { return table.d[first_line + column]; }

  template <typename Piece>
  DEVICE void store(int64_t offset, const Piece &piece) const {
    if (offset >= 0) *reinterpret_cast<Piece *>(reinterpret_cast<Output *>(p.arguments.d) + offset) = piece;
  }

  template <int LENGTH>
  DEVICE void drain() const {
    constexpr int LANES = COLUMNS / LENGTH < 32 ? COLUMNS / LENGTH : 32, STEP = 32 / LANES,
                  AT_ONCE = STEP == 4 ? 2 : 4;
#pragma unroll 1
    for (int column = lane % LANES * LENGTH; column < COLUMNS; column += LANES * LENGTH) {
      const int64_t offset = column_offset(column);
#pragma unroll 1
      for (int row = lane / LANES; row < 8; row += STEP * AT_ONCE) {
        Vector<Output, LENGTH> pieces[AT_ONCE];
        int64_t offsets[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
          pieces[i] = at<Vector<Output, LENGTH>>(row + STEP * i, column);
          offsets[i] = row_offset(row + STEP * i) + offset;
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) store(offsets[i], pieces[i]);
      }
    }
  }

  DEVICE void drain_widest() const {
    constexpr int WIDEST = sizeof(Output) == 2 ? 2 : 16 / sizeof(Output);
    p.store_bytes >= WIDEST *(int)sizeof(Output) ? drain<WIDEST>() : drain<1>();
  }

  DEVICE int column_of(int own) const { return (own / RUN * 4 + lane % 4) * RUN + own % RUN; }

  /* `sum(j)` is the thread's j-th sum in its row. */
  template <typename Sums>
  DEVICE void write(Sums sum) const {
    Sum results[1][OWN];
#pragma unroll
    for (int j = 0; j < OWN; j++) results[0][j] = sum(j);
    Writer<Output, Sum, 1>(p, table, first_row + lane / 4).finish(results, [&](int j) {
      return first_line + column_of(j);
    });
#pragma unroll
    for (int j = 0; j < OWN; j += RUN) {
      Vector<Output, RUN> run;
#pragma unroll
      for (int i = 0; i < RUN; i++) run.at[i] = convert<Output>(results[0][j + i]);
      at<Vector<Output, RUN>>(lane / 4, column_of(j)) = run;
    }
    sync_warp();
    drain_widest();
    sync_warp();
  }
};
