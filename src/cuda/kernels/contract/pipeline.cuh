/* A persistent block's pipeline. Four warps tabulate each tile's offsets and fill a ring of stages; eight
 * multiply and write back. Warps meet only at the rings, so one's write-back hides behind another's products.
 */
#pragma once

#include "cuda/kernels/contract/cores.cuh"
#include "cuda/kernels/contract/lines.cuh"
#include "cuda/kernels/contract/tile.h"
#include "cuda/kernels/ring.cuh"

constexpr int MULTIPLYING_WARPS = TILE_MULTIPLYING_WARPS, MULTIPLIERS = 32 * MULTIPLYING_WARPS,
              LOADERS = TILE_THREADS - MULTIPLIERS;
constexpr int MAX_LINES = 384, TABLE_SLOTS = 2;

struct TilePosition {
  uint32_t row, column, split, batch;
  uint32_t first_column;
  int columns;
};

DEVICE TilePosition tile_position(const TileParameters &p, uint32_t index) {
  const TileOrder &order = p.order;
  int skipped = 0, columns = p.columns;
  if (index >= order.whole_tiles) {
    skipped = (int)((index - order.whole_tiles) % order.pieces * order.piece_columns);
    columns = min((int)order.piece_columns, p.columns - skipped);
    index = order.whole_tiles + (index - order.whole_tiles) / order.pieces;
  }
  uint32_t per_matrix = order.row_tiles * order.column_tiles, per_band = order.row_tiles * order.band;
  uint32_t matrix = index / per_matrix, within = index % per_matrix;
  uint32_t band_start = within / per_band * order.band;
  uint32_t width = min(order.band, order.column_tiles - band_start);
  within %= per_band;
  const uint32_t column = band_start + within % width, first_column = column * p.columns + skipped;
  return {within / width,        column,
          matrix % order.splits, matrix / order.splits,
          first_column,          max(0, min(columns, (int)p.lines.group[ROLE_N].size - (int)first_column))};
}

/* D's offsets are never negative, so a sum with this in it marks an element that does not exist. */
constexpr int64_t NOWHERE = -(INT64_C(1) << 62);

/* A tile's rows, then its columns. Lines that do not exist read the batch's first element. */
struct TileTable {
  const char *source[MAX_LINES];
  int64_t d[MAX_LINES], c[MAX_LINES];
  int depth, columns;
};

struct Pipeline {
  TileTable table[TABLE_SLOTS];
  Barrier table_ready[TABLE_SLOTS], table_free[TABLE_SLOTS];
  Barrier stage_ready[TILE_MAX_STAGES], stage_free[TILE_MAX_STAGES];
  uint32_t verdicts[TILE_THREADS / 32];
};
static_assert(sizeof(Pipeline) <= TILE_HEADER_BYTES);

DEVICE Pipeline &pipeline() { return *reinterpret_cast<Pipeline *>(shared_memory()); }
DEVICE int loader_index() { return thread_index() - MULTIPLIERS; }

DEVICE void open_pipeline(int arrivals_a_stage) {
  if (int i = thread_index(); i < TILE_MAX_STAGES) {
    barrier_init(&pipeline().stage_ready[i], arrivals_a_stage);
    barrier_init(&pipeline().stage_free[i], MULTIPLYING_WARPS);
    if (i < TABLE_SLOTS) {
      barrier_init(&pipeline().table_ready[i], LOADERS);
      barrier_init(&pipeline().table_free[i], MULTIPLYING_WARPS);
    }
  }
  sync_block();
}

/* One side's place in the ring of stages. */
struct StageRing : RingCursor {
  const int count, bytes;

  DEVICE StageRing(const TileParameters &p, int bytes) : count(p.stages), bytes(bytes) {}
  DEVICE char *address() const { return shared_memory() + TILE_HEADER_BYTES + slot * bytes; }
  DEVICE Barrier *ready() const { return &pipeline().stage_ready[slot]; }
  DEVICE Barrier *free() const { return &pipeline().stage_free[slot]; }
  DEVICE void wait_until_ready() const { barrier_wait(ready(), parity); }
  DEVICE void wait_until_free() const { barrier_wait(free(), parity ^ 1); }
  DEVICE void next() { advance(count); }
};

struct TileShape {
  int rows, lines, element_bytes;
  bool deals_columns; /* so that a store instruction covers four neighbouring columns, not every other of
                         eight */
};

DEVICE void fill_table(const TileParameters &p, TileShape shape, TilePosition at, TileTable &table) {
  const Place batch = locate(p.lines, ROLE_BATCH, at.batch);
#pragma unroll 1
  for (int line = loader_index(); line < shape.lines; line += LOADERS) {
    const bool is_row = line < shape.rows;
    const int slot = line - shape.rows;
    const int column = shape.deals_columns ? (slot & ~7) | (slot & 7) >> 1 | (slot & 1) << 2 : slot;
    const Place place = locate(p.lines, is_row ? ROLE_M : ROLE_N,
                               is_row ? at.row * shape.rows + line : at.first_column + column);
    const bool exists = place.exists && (is_row || column < at.columns);
    const int64_t source = is_row ? batch.offset[OPERAND_A] + (exists ? place.offset[OPERAND_A] : 0)
                                  : batch.offset[OPERAND_B] + (exists ? place.offset[OPERAND_B] : 0);
    table.source[line] = (is_row ? p.arguments.a : p.arguments.b) + source * shape.element_bytes;
    const int64_t d =
        place.offset[OPERAND_D] + (is_row ? batch.offset[OPERAND_D] + at.split * p.split_stride : 0);
    table.d[line] = exists ? d : NOWHERE;
    table.c[line] = place.offset[OPERAND_C] + (is_row ? batch.offset[OPERAND_C] : 0);
  }
}

/* The loaders' side: calls load(table, position, first depth, end of depth) on each of the block's tiles. */
template <typename Load>
DEVICE void load_tiles(const TileParameters &p, TileShape shape, Load load) {
  RingCursor tables;
#pragma unroll 1
  for (uint32_t tile = block_index(); tile < p.order.count; tile += block_count()) {
    const TilePosition at = tile_position(p, tile);
    const uint32_t begin = at.split * p.depth_per_split;
    const uint32_t end = p.arguments.a ? min(begin + p.depth_per_split, p.lines.group[ROLE_K].size) : begin;
    TileTable &table = pipeline().table[tables.slot];
    barrier_wait(&pipeline().table_free[tables.slot], tables.parity ^ 1);
    fill_table(p, shape, at, table);
    if (loader_index() == 0) {
      table.depth = (int)end - (int)begin;
      table.columns = at.columns;
    }
    barrier_arrive(&pipeline().table_ready[tables.slot]);
    sync_group(1, LOADERS);
    tables.advance(TABLE_SLOTS);
    wait_for_earlier_kernels();
    load(table, at, begin, end);
  }
  copy_async_commit();
  copy_async_wait<0>();
}

/* The other side: calls compute(table) on each tile. */
template <typename Compute>
DEVICE void compute_tiles(const TileParameters &p, Compute compute) {
  RingCursor tables;
  wait_for_earlier_kernels();
#pragma unroll 1
  for (uint32_t tile = block_index(); tile < p.order.count; tile += block_count()) {
    barrier_wait(&pipeline().table_ready[tables.slot], tables.parity);
    compute(pipeline().table[tables.slot]);
    warp_arrive(&pipeline().table_free[tables.slot]);
    tables.advance(TABLE_SLOTS);
  }
}

/* A thread's write-back. Its rows come in pairs 8 apart, one pair in each 64. */
template <typename Output, typename Sum, int ROWS>
struct Writer {
  const TileParameters &p;
  const TileTable &table;
  const int first_row;
  const Sum alpha = from_scalar<Sum>(p.arguments.alpha), beta = from_scalar<Sum>(p.arguments.beta);
  int64_t row_offset[ROWS];

  DEVICE Writer(const TileParameters &p, const TileTable &table, int first_row)
      : p(p), table(table), first_row(first_row) {
#pragma unroll
    for (int i = 0; i < ROWS; i++) row_offset[i] = table.d[row(i)];
  }

  DEVICE int row(int i) const { return first_row + i / 2 * 64 + i % 2 * 8; }
  DEVICE Output *output() const { return reinterpret_cast<Output *>(p.arguments.d); }

  /* Turns sums into results. `line(j)` is column j's line in the table. */
  template <int COLUMNS, typename Line>
  DEVICE void finish(Sum (&sums)[ROWS][COLUMNS], Line line) const {
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++)
      sums[i % ROWS][i / ROWS] = alpha * conjugate_if(p.arguments.conjugate_sum, sums[i % ROWS][i / ROWS]);
    if (!p.arguments.c) return;
    Output old[ROWS * COLUMNS] = {};
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++)
      if (row_offset[i % ROWS] + table.d[line(i / ROWS)] >= 0)
        old[i] =
            reinterpret_cast<const Output *>(p.arguments.c)[table.c[row(i % ROWS)] + table.c[line(i / ROWS)]];
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++)
      sums[i % ROWS][i / ROWS] = multiply_add(beta, convert<Sum>(old[i]), sums[i % ROWS][i / ROWS]);
  }

  template <int COLUMNS, typename Line>
  DEVICE void write(Sum (&sums)[ROWS][COLUMNS], Line line) const {
    int64_t column_offset[COLUMNS];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) column_offset[j] = table.d[line(j)];
    finish(sums, line);
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++)
      if (int64_t offset = row_offset[i % ROWS] + column_offset[i / ROWS]; offset >= 0)
        output()[offset] = convert<Output>(sums[i % ROWS][i / ROWS]);
  }
};
