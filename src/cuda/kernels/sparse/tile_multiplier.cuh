/* The multipliers of the tile kernel. Teams take alternate groups of 8 columns, and each warp 16 rows of
 * every layer of 64. The two warps on one tensor core take their rows from opposite ends, so that any
 * multiple of 32 rows keeps the four cores equally busy. */
#pragma once

#include "cuda/kernels/sparse/patch.cuh"

struct TileMultiplier {
  const SparseParameters &p;
  uint32_t steps_left;
  const int lane = thread_index() % 32, warp = thread_index() / 32, team = warp / 4;
  const int first_row = 16 * (team ? 3 - warp % 4 : warp % 4);
  RingCursor tables = {}, stages = {};
  Patch patch = {};

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void multiply_slice(int depth, bool may_split) {
    const char *stage = stage_address(p, stages.slot);
    [[maybe_unused]] const Slice slice = {stage + first_row * TILE_LINE_BYTES,
                                          stage + p.row_lines * TILE_LINE_BYTES, lane, team, depth};
    if constexpr (USED_LAYERS > 0) patch.add<USED_LAYERS, USED_GROUPS>(slice, p.conjugate_b, may_split);
  }

  DEVICE void await_stage() const { barrier_wait(&rings().stage_ready[stages.slot], stages.parity); }
  DEVICE void free_stage() {
    warp_arrive(&rings().stage_free[stages.slot]);
    if (thread_index() % 32 == 0 && team == 0) barrier_arrive(&rings().stage_led[stages.slot]);
    stages.advance(p.stages);
  }

  DEVICE const StepTable &table() const { return step_table(p, tables.slot); }
  DEVICE void await_table() const { barrier_wait(&rings().table_ready[tables.slot], tables.parity); }
  DEVICE void free_table() {
    warp_arrive(&rings().table_free[tables.slot]);
    tables.advance(STEP_SLOTS);
    steps_left--;
  }

  /* Runs the tile's steps, and keeps the last one's table. */
  template <int USED_LAYERS = LAYERS, int USED_GROUPS = GROUPS>
  DEVICE void multiply(int layers, int groups) {
    if constexpr (USED_LAYERS > 0) {
      if (layers < USED_LAYERS) return multiply<USED_LAYERS - 1, (USED_LAYERS > 1) * GROUPS>(layers, groups);
      if constexpr (USED_GROUPS > 1)
        if (groups < USED_GROUPS) return multiply<USED_LAYERS, USED_GROUPS - 1>(layers, groups);
    }
#pragma unroll 1
    for (;; free_table(), await_table()) {
      int depth = table().depth;
      const bool may_split = table().may_split;
#pragma unroll 1
      for (; Patch::UNROLLS && depth > STAGE_DEPTH - Patch::DEPTH; depth -= STAGE_DEPTH) {
        await_stage();
#pragma unroll
        for (int done = 0; done < STAGE_DEPTH; done += Patch::DEPTH)
          multiply_slice<USED_LAYERS, USED_GROUPS>(done, may_split);
        free_stage();
      }
#pragma unroll 1
      for (; depth > 0; depth -= STAGE_DEPTH) {
        await_stage();
#pragma unroll 1
        for (int done = 0; done < (Patch::UNROLLS ? Patch::DEPTH : min(depth, STAGE_DEPTH));
             done += Patch::DEPTH)
          multiply_slice<USED_LAYERS, USED_GROUPS>(done, may_split);
        free_stage();
      }
      if (table().ends_tile) return;
    }
  }

  /* The second team starts a tile once the first has done some stages of it, so that each writes back while
   * the other multiplies. */
  DEVICE void lag_behind() const {
    const int lag = min(p.lag, (table().depth + STAGE_DEPTH - 1) / STAGE_DEPTH);
    if (lag == 0) return;
    const int slot = stages.slot + lag - 1;
    const bool wraps = slot >= p.stages;
    barrier_wait(&rings().stage_led[wraps ? slot - p.stages : slot], stages.parity ^ wraps);
  }

  DEVICE int row(int i) const { return first_row + lane / 4 + i / 2 * 64 + i % 2 * 8; }

  DEVICE void write(const StepTable &table, int groups) {
    constexpr int ROWS = 2 * LAYERS;
    Address row_address[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) row_address[i] = table.d[OPERAND_A][row(i)];
    const bool adds = table.block[OPERAND_C] != 0, has_sums = table.depth > 0;
#pragma unroll
    for (int j = 0; j < GROUPS; j++) {
      if (j >= groups) break;
      const int column = 8 * (TEAMS * j + team) + lane % 4 * 2;
      const Address column_offset[2] = {table.d[OPERAND_B][column], table.d[OPERAND_B][column + 1]};
      Element results[2 * ROWS];
#pragma unroll
      for (int i = 0; i < 2 * ROWS; i++) results[i] = patch.result(i % ROWS / 2, j, i % 2 * 2 + i / ROWS);
      write_results(
          p, results, has_sums, adds, [&](int i) { return row_address[i % ROWS] + column_offset[i / ROWS]; },
          [&](int i) { return table.c[OPERAND_A][row(i % ROWS)] + table.c[OPERAND_B][column + i / ROWS]; });
    }
  }

  /* It has room for every line of the tile, and rows lie in the first layer. */
  DEVICE void write_piece(const StepTable &table, int groups) {
#pragma unroll
    for (int j = 0; j < PIECE_LINES / 8 / TEAMS; j++)
#pragma unroll
      for (int i = 0; i < 4 && j < groups; i++) {
        const int column = 8 * (TEAMS * j + team) + lane % 4 * 2 + i % 2;
        at_address<Element>(table.d[OPERAND_A][row(i / 2)] + table.d[OPERAND_B][column]) =
            patch.result(0, j, i);
      }
  }

  DEVICE void run() {
    wait_for_earlier_kernels();
#pragma unroll 1
    while (steps_left > 0) {
      await_table();
      const int groups = ((table().count[OPERAND_B] + 7) / 8 + TEAMS - 1 - team) / TEAMS;
      const int layers = groups > 0 ? (table().count[OPERAND_A] - first_row + 63) / 64 : 0;
      patch = {};
      if (team == 1) lag_behind();
      multiply(layers, groups);
      if (table().is_piece)
        write_piece(table(), layers > 0 ? groups : 0);
      else
        write(table(), layers > 0 ? groups : 0);
      free_table();
    }
  }
};
