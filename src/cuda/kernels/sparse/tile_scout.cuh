/* The scouts of the tile kernel take the steps in turn, a warp for each. They follow the plan's tables and
 * work out where a tile's lines lie, ahead of the warps that cannot wait for that. */
#pragma once

#include "cuda/kernels/sparse/ring.cuh"

constexpr int LINES_PER_LANE = SPARSE_ROWS / 32;

/* Finds where one side's lines lie in an operand. It is as locate, for several indices at once: one warp has
 * no other way to hide its latencies. */
DEVICE void tabulate(StepTable &table, int side, int operand, bool deals) {
  const bool is_row = side == OPERAND_A, is_factor = operand < OPERAND_C;
  const Lines &lines = table.shape.lines;
  const LineGroup &group = lines.group[is_row ? ROLE_M : ROLE_N];
  const int lane = thread_index() % 32, line = deals ? dealt_column(lane) : lane;
  const uint32_t first = is_row ? table.step.first_row : table.step.first_column;
  const Address base = is_factor || is_row ? table.block[operand] : 0;
  uint32_t index[LINES_PER_LANE], ragged[LINES_PER_LANE][LINES_MAX_RAGGED] = {};
  Address address[LINES_PER_LANE];
#pragma unroll
  for (int j = 0; j < LINES_PER_LANE; j++) index[j] = first + line + 32 * j, address[j] = base;
#pragma unroll 1
  for (int i = group.first_loop; i < group.end_loop; i++) {
    const LineLoop &loop = lines.loop[i];
#pragma unroll
    for (int j = 0; j < LINES_PER_LANE; j++) {
      const uint32_t rest = divide(index[j], loop.extent), digit = index[j] - rest * loop.extent.value;
      address[j] += digit * loop.stride[operand];
#pragma unroll
      for (int r = 0; r < LINES_MAX_RAGGED; r++) ragged[j][r] += digit * loop.weight[r];
      index[j] = rest;
    }
  }
  Address *to = (is_factor ? table.source : operand == OPERAND_D ? table.d : table.c)[side];
#pragma unroll
  for (int j = 0; j < LINES_PER_LANE; j++) {
    bool exists = line + 32 * j < table.step.lines[side];
#pragma unroll
    for (int r = 0; r < LINES_MAX_RAGGED; r++) exists &= ragged[j][r] < group.ragged_extent[r];
    to[lane + 32 * j] = exists ? address[j] : is_factor ? base : NOWHERE;
  }
}

/* The factors come first, so that the copies can start. The split kernel has its factors packed, and its
 * columns in their own order. */
template <bool SPLIT>
DEVICE void tabulate_step(const SparseParameters &p, int slot) {
  StepTable &table = step_table(p, slot);
  const bool ends_tile = table.step.ends_tile;
  const int sides = !ends_tile || table.step.is_piece ? 2 : table.block[OPERAND_C] ? 6 : 4;
  if (!ends_tile) barrier_arrive(&rings().output_ready[slot]);
#pragma unroll 1
  for (int i = 0; i < sides; i++) {
    const int side = i % 2, operand = i < 2 ? side : i < 4 ? OPERAND_D : OPERAND_C;
    if (i >= 2 || !(SPLIT || p.is_packed[side])) tabulate(table, side, operand, !SPLIT && side == OPERAND_B);
    if (i == 1) barrier_arrive(&rings().table_ready[slot]);
  }
  if (ends_tile) barrier_arrive(&rings().output_ready[slot]);
}

/* Each lane fetches one word of a step, a step ahead. */
template <bool SPLIT>
DEVICE void scout(const SparseParameters &p, uint32_t begin, uint32_t end, int turn) {
  constexpr int WORDS = sizeof(TileStep) / sizeof(uint32_t);
  const int lane = thread_index() % 32, x = lane % OPERAND_COUNT;
  const uint32_t *words = reinterpret_cast<const uint32_t *>(p.tables + p.list) + lane % WORDS;
  uint32_t next = words[(size_t)(begin + turn) * WORDS];
#pragma unroll 1
  for (uint32_t index = begin + turn; index < end; index += p.scouts) {
    const uint32_t word = next, first_quad = shuffle_word(word, offsetof(TileStep, shape) / sizeof word);
    const Quad quad = p.tables[min(first_quad + lane, p.table_quads - 1)];
    next = words[(size_t)(index + p.scouts) * WORDS];
    wait_for_earlier_kernels();
    Address block =
        block_address(p, x, shuffle_word(word, min(x, (int)(offsetof(TileStep, output) / sizeof word))));

    const int slot = (int)((index - begin) % STEP_SLOTS);
    StepTable &table = step_table(p, slot);
    barrier_wait(&rings().table_free[slot], ~((index - begin) / STEP_SLOTS) & 1);
    const bool is_unread = !p.multiplies && lane == offsetof(TileStep, depth) / sizeof word;
    if (lane < WORDS) reinterpret_cast<uint32_t *>(&table.step)[lane] = is_unread ? 0 : word;
    sync_warp();
#pragma unroll 1
    for (int i = lane; i < table.step.shape_quads; i += 32)
      reinterpret_cast<Quad *>(&table.shape)[i] = i < 32 ? quad : p.tables[first_quad + i];
    if (table.step.batch > 0) {
      sync_warp();
      if (block) block += offset_in(table.shape.lines, ROLE_BATCH, table.step.batch, x).offset;
    }
    if (lane < OPERAND_COUNT) table.block[lane] = block;
    sync_warp();
    tabulate_step<SPLIT>(p, slot);
  }
}
