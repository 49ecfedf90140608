/* Compute-bound contraction on the double-precision tensor cores, for any layout and with no workspace.
 * Four warps gather elements into a ring of stages and eight multiply. The blocks are persistent, and the warps
 * meet only at the ring, so one warp's write-back hides behind another's products. */
#include "cuda/kernels/contract/cores.cuh"
#include "cuda/kernels/contract/lines.cuh"
#include "cuda/kernels/contract/tiled.h"

using Core = WideCore<ELEMENT, DoubleUnit>;
using Element = Core::Stored;

constexpr int MULTIPLYING_WARPS = 8, GATHERERS = TILED_THREADS - 32 * MULTIPLYING_WARPS;
constexpr int STAGE_DEPTH = TILED_LINE_BYTES / sizeof(Element);

struct TileTable {
  const Element *source[TILED_MAX_LINES];
  int64_t d[TILED_MAX_LINES], c[TILED_MAX_LINES];
  int depth, column_groups;
};

struct Header {
  TileTable table[TILED_TABLE_SLOTS];
  Barrier table_ready[TILED_TABLE_SLOTS], table_free[TILED_TABLE_SLOTS];
  Barrier stage_ready[TILED_MAX_STAGES], stage_free[TILED_MAX_STAGES];
};
static_assert(sizeof(Header) <= TILED_HEADER_BYTES);

/* Reversing the line's low bits spreads any patch of 2^i lines by 2^j steps over all the banks. */
DEVICE int staged_offset(int line, int step) {
  int reversed = (line & 1) << 3 | (line & 2) << 1 | (line & 4) >> 1 | (line & 8) >> 3;
  return line * TILED_LINE_BYTES + (step ^ reversed * STAGE_DEPTH / 16) * (int)sizeof(Element);
}

DEVICE char *stage_address(const TiledParameters &p, int rows, int stage) {
  return shared_memory() + TILED_HEADER_BYTES + stage * (rows + ((p.columns + 15) & ~15)) * TILED_LINE_BYTES;
}

/* Lines that do not exist read the batch's first element: their sums are never stored. */
DEVICE void fill_table(const TiledParameters &p, int rows, TilePosition at, int gatherer, TileTable &table) {
  const Place batch = locate(p.lines, ROLE_BATCH, at.batch);
  for (int line = gatherer; line < rows + ((p.columns + 15) & ~15); line += GATHERERS) {
    bool is_row = line < rows;
    /* Columns are dealt so that one store instruction covers four neighbours, a whole sector. */
    int slot = line - rows, column = (slot & ~7) | (slot & 7) >> 1 | (slot & 1) << 2;
    Place place = locate(p.lines, is_row ? ROLE_M : ROLE_N,
                         is_row ? at.row * rows + line : at.column * p.columns + column);
    place.exists &= slot < p.columns;
    int64_t source = is_row ? place.offset[OPERAND_A] : place.offset[OPERAND_B];
    table.source[line] = reinterpret_cast<const Element *>(is_row ? p.arguments.a : p.arguments.b) +
                         (is_row ? batch.offset[OPERAND_A] : batch.offset[OPERAND_B]) +
                         (place.exists ? source : 0);
    int64_t d = place.offset[OPERAND_D] + (is_row ? batch.offset[OPERAND_D] + at.split * p.split_stride : 0);
    table.d[line] = place.exists ? d : NOWHERE;
    table.c[line] = place.offset[OPERAND_C] + (is_row ? batch.offset[OPERAND_C] : 0);
  }
}

DEVICE int64_t shuffle_offset(int64_t value, int lane) {
  return (int64_t)((uint64_t)shuffle_word((uint32_t)(value >> 32), lane) << 32 |
                   shuffle_word((uint32_t)value, lane));
}

/* Lane i knows the offset of step i. A thread keeps one place in each patch of 16 lines. */
DEVICE void gather_lines(const Element *const *source, int count, char *to, int lanes_log2, int gatherer,
                         int64_t step_offset, uint32_t steps_that_exist) {
#pragma unroll
  for (int pass = 0; pass < 16 * STAGE_DEPTH / GATHERERS; pass++) {
    int place = gatherer + pass * GATHERERS, first = place >> lanes_log2 & 15;
    int step = (place & ((1 << lanes_log2) - 1)) | place >> (lanes_log2 + 4) << lanes_log2;
    int64_t offset = shuffle_offset(step_offset, step);
    bool exists = steps_that_exist >> step & 1;
    char *staged = to + staged_offset(first, step);
    for (int line = 0; line < count; line += 64) {
      const Element *from[4];
#pragma unroll
      for (int i = 0; i < 4; i++) from[i] = source[line + 16 * i < count ? first + line + 16 * i : first];
#pragma unroll
      for (int i = 0; i < 4; i++)
        if (line + 16 * i < count)
          copy_async<sizeof(Element)>(staged + (line + 16 * i) * TILED_LINE_BYTES, from[i] + offset, exists);
    }
  }
}

DEVICE void gather(const TiledParameters &p, int rows, Header &header) {
  const int gatherer = thread_index() - 32 * MULTIPLYING_WARPS;
  RingCursor tables, stages;
  for (uint32_t tile = block_index(); tile < p.order.count; tile += block_count()) {
    const TilePosition at = tile_position(p.order, tile);
    const uint32_t begin = at.split * p.depth_per_split;
    const uint32_t end = p.arguments.a ? min(begin + p.depth_per_split, p.lines.group[ROLE_K].size) : begin;
    const int columns = (int)min((uint32_t)p.columns, p.lines.group[ROLE_N].size - at.column * p.columns);
    TileTable &table = header.table[tables.slot];
    barrier_wait(&header.table_free[tables.slot], tables.parity ^ 1);
    fill_table(p, rows, at, gatherer, table);
    if (gatherer == 0) table.depth = (int)(end - begin), table.column_groups = (columns + 7) / 8;
    barrier_arrive(&header.table_ready[tables.slot]);
    sync_group(1, GATHERERS);
    tables.advance(TILED_TABLE_SLOTS);
    wait_for_earlier_kernels();

    for (uint32_t depth = begin; depth < end; depth += STAGE_DEPTH) {
      const Place step = locate(p.lines, ROLE_K, depth + gatherer % 32);
      const uint32_t exist = warp_ballot(step.exists);
      char *stage = stage_address(p, rows, stages.slot);
      barrier_wait(&header.stage_free[stages.slot], stages.parity ^ 1);
      gather_lines(table.source, rows, stage, p.depth_lanes_log2[0], gatherer, step.offset[OPERAND_A], exist);
      gather_lines(table.source + rows, columns + 7 & ~7, stage + rows * TILED_LINE_BYTES,
                   p.depth_lanes_log2[1], gatherer, step.offset[OPERAND_B], exist);
      barrier_arrive_after_copies(&header.stage_ready[stages.slot]);
      stages.advance(p.stages);
    }
  }
  copy_async_commit();
  copy_async_wait<0>();
}

/* Warps w and w + 4 share a tensor core. They take the same rows and alternate groups of 8 columns, so any
 * number of groups keeps the four cores equally busy. */
template <int LAYERS, int GROUPS>
struct Multiplier {
  static constexpr int ROWS = 64 * LAYERS;
  const TiledParameters &p;
  Header &header;
  const int lane = thread_index() % 32, warp = thread_index() / 32;
  const int row = warp % 4 * 16 + lane / 4, first_column = ROWS + warp / 4 * 8;
  RingCursor stages = {};
  Core::Sums sums[LAYERS][GROUPS] = {};

  DEVICE Core::Line read(const char *stage, int line, int skipped_lines, int depth) const {
    Core::Line values;
#pragma unroll
    for (int i = 0; i < Core::STEPS; i++) {
      int offset = staged_offset(line, lane % 4) ^ (depth + 4 * i) * (int)sizeof(Element);
      values.step[i] = *reinterpret_cast<const Element *>(stage + offset + skipped_lines * TILED_LINE_BYTES);
    }
    return values;
  }

  template <int USED>
  DEVICE void multiply(int depth_left) {
    for (; depth_left > 0; depth_left -= STAGE_DEPTH) {
      const char *stage = stage_address(p, ROWS, stages.slot);
      barrier_wait(&header.stage_ready[stages.slot], stages.parity);
#pragma unroll
      for (int depth = 0; depth < STAGE_DEPTH; depth += Core::DEPTH) {
        if (depth == STAGE_DEPTH / 2 && depth >= depth_left) break;
        Core::Left a[LAYERS];
#pragma unroll
        for (int i = 0; i < LAYERS; i++)
          a[i] = Core::left(read(stage, row, 64 * i, depth), read(stage, row + 8, 64 * i, depth));
#pragma unroll
        for (int j = 0; j < USED; j++) {
          auto b = Core::right(read(stage, first_column + lane / 4, 16 * j, depth), p.arguments.conjugate_b);
#pragma unroll
          for (int i = 0; i < LAYERS; i++) Core::multiply(sums[i][j], a[i], b);
        }
      }
      sync_warp();
      if (lane == 0) barrier_arrive(&header.stage_free[stages.slot]);
      stages.advance(p.stages);
    }
  }

  template <int USED = GROUPS>
  DEVICE void multiply_groups(int used, int depth) {
    if constexpr (USED > 0)
      if (used < USED) return multiply_groups<USED - 1>(used, depth);
    multiply<USED>(depth);
  }

  template <bool ADDS_C>
  DEVICE void write_back(const TileTable &table, int used) {
    const auto alpha = from_scalar<Element>(p.arguments.alpha), beta = from_scalar<Element>(p.arguments.beta);
    const auto *c = reinterpret_cast<const Element *>(p.arguments.c);
    auto *d = reinterpret_cast<Element *>(p.arguments.d);
    int64_t row_offset[2 * LAYERS];
#pragma unroll
    for (int i = 0; i < 2 * LAYERS; i++) row_offset[i] = table.d[row + i / 2 * 64 + i % 2 * 8];
#pragma unroll
    for (int j = 0; j < GROUPS; j++) {
      if (j >= used) break;
      const int column = first_column + 16 * j + lane % 4 * 2;
      const int64_t column_offset[2] = {table.d[column], table.d[column + 1]};
      Element old[4 * LAYERS] = {};
#pragma unroll
      for (int i = 0; ADDS_C && i < 4 * LAYERS; i++)
        if (row_offset[i / 2] + column_offset[i % 2] >= 0)
          old[i] = c[table.c[row + i / 4 * 64 + i / 2 % 2 * 8] + table.c[column + i % 2]];
#pragma unroll
      for (int i = 0; i < 4 * LAYERS; i++) {
        Element value = alpha * conjugate_if(p.arguments.conjugate_sum, Core::result(sums[i / 4][j], i % 4));
        int64_t offset = row_offset[i / 2] + column_offset[i % 2];
        if (offset >= 0) d[offset] = ADDS_C ? multiply_add(beta, old[i], value) : value;
      }
    }
  }

  DEVICE void run() {
    RingCursor tables;
    wait_for_earlier_kernels();
    for (uint32_t tile = block_index(); tile < p.order.count; tile += block_count()) {
      const TileTable &table = header.table[tables.slot];
      barrier_wait(&header.table_ready[tables.slot], tables.parity);
      const int used = (table.column_groups + 1 - warp / 4) / 2;
#pragma unroll
      for (int i = 0; i < LAYERS * GROUPS; i++) sums[i / GROUPS][i % GROUPS] = {};
      multiply_groups(used, table.depth);
      p.arguments.c ? write_back<true>(table, used) : write_back<false>(table, used);
      sync_warp();
      if (lane == 0) barrier_arrive(&header.table_free[tables.slot]);
      tables.advance(TILED_TABLE_SLOTS);
    }
  }
};

template <int LAYERS>
DEVICE void contract(const TiledParameters &p) {
  auto &header = *reinterpret_cast<Header *>(shared_memory());
  if (int i = thread_index(); i < TILED_MAX_STAGES) {
    barrier_init(&header.stage_ready[i], GATHERERS);
    barrier_init(&header.stage_free[i], MULTIPLYING_WARPS);
    if (i < TILED_TABLE_SLOTS) {
      barrier_init(&header.table_ready[i], GATHERERS);
      barrier_init(&header.table_free[i], MULTIPLYING_WARPS);
    }
  }
  sync_block();
  if (thread_index() >= 32 * MULTIPLYING_WARPS) {
    registers_shrink<72>();
    gather(p, 64 * LAYERS, header);
  } else {
    registers_grow<216>();
    Multiplier<LAYERS, TILED_MAX_COLUMNS(LAYERS, is_complex<Element>) / 16>{p, header}.run();
  }
}

KERNEL(tiled_64, TiledParameters, TILED_THREADS, 1) { contract<1>(p); }
KERNEL(tiled_128, TiledParameters, TILED_THREADS, 1) { contract<2>(p); }
#ifdef THREE_LAYERS
KERNEL(tiled_192, TiledParameters, TILED_THREADS, 1) { contract<3>(p); }
#endif
