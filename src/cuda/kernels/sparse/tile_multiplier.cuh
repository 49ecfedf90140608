/* The multipliers of the tile kernel. Teams take alternate groups of 8 columns, and each warp 16 rows of
 * every layer of 64. The two warps on one tensor core take their rows from opposite ends, so that any
 * multiple of 32 rows keeps the four cores equally busy. */
#pragma once

#include "cuda/kernels/sparse/patch.cuh"
#include "cuda/kernels/sparse/ring.cuh"

template <typename Patch>
struct TileMultiplier {
  const SparseParameters &p;
  uint32_t steps_left;
  const int lane = thread_index() % 32, warp = thread_index() / 32, team = warp / 4;
  const int first_row = 16 * (team ? 3 - warp % 4 : warp % 4);
  TableRing tables = {{}, p};
  RingCursor stages = {};
  Patch patch = {};

  /* Calls `add` with the patch's lines in the next stage. */
  template <typename Add>
  DEVICE void take_stage(Add add) {
    const char *stage = stage_address(p, stages.slot);
    barrier_wait(&rings().stage_ready[stages.slot], stages.parity);
    add(PatchLines{{stage + first_row * TILE_LINE_BYTES, lane},
                   {stage + p.row_lines * TILE_LINE_BYTES, lane},
                   8 * team});
    warp_arrive(&rings().stage_free[stages.slot]);
    stages.advance(p.stages);
  }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void multiply_step(int depth) {
    constexpr int SLICES = STAGE_DEPTH / Core::DEPTH;
    constexpr bool UNROLLS = Patch::UNROLLS && SLICES == 2 && !CONVERTING;
    const auto add = [&]([[maybe_unused]] const PatchLines &lines, [[maybe_unused]] int slice) {
      if constexpr (USED_LAYERS > 0)
        patch.template add<USED_LAYERS, USED_GROUPS>(lines, slice, p.conjugate_b);
    };
    if constexpr (UNROLLS) {
#pragma unroll 1
      for (; depth > Core::DEPTH; depth -= STAGE_DEPTH)
        take_stage([&]([[maybe_unused]] const PatchLines &lines) {
          if constexpr (USED_LAYERS > 0)
            patch.template add_two<USED_LAYERS, USED_GROUPS>(lines, p.conjugate_b);
        });
      if (depth > 0) take_stage([&](const PatchLines &lines) { add(lines, 0); });
    } else {
#pragma unroll 1
      for (; depth > 0; depth -= STAGE_DEPTH)
        take_stage([&](const PatchLines &lines) {
#pragma unroll 1
          for (int slice = 0; slice < SLICES && slice * Core::DEPTH < depth; slice++) add(lines, slice);
        });
    }
  }

  DEVICE const TileStep &step() const { return tables.current().step; }

  /* Runs the tile's steps, and keeps the last one's table. Each size of patch has its own loop: branches
   * among the products cost up to a sixth of the speed. */
  template <int USED_LAYERS = LAYERS, int USED_GROUPS = GROUPS>
  DEVICE void multiply(int layers, int groups) {
    if constexpr (USED_LAYERS > 0) {
      if (layers < USED_LAYERS) return multiply<USED_LAYERS - 1, (USED_LAYERS > 1) * GROUPS>(layers, groups);
      if constexpr (USED_GROUPS > 1)
        if (groups < USED_GROUPS) return multiply<USED_LAYERS, USED_GROUPS - 1>(layers, groups);
    }
#pragma unroll 1
    for (;; tables.release(), tables.await()) {
      steps_left--;
      multiply_step<USED_LAYERS, USED_GROUPS>((int)step().depth);
      if (step().ends_tile) return;
    }
  }

  DEVICE int row(int i) const { return first_row + lane / 4 + i / 2 * 64 + i % 2 * 8; }

  DEVICE void write(const StepTable &table, int groups) {
    constexpr int ROWS = 2 * LAYERS;
    Address row_address[ROWS];
#pragma unroll
    for (int i = 0; i < ROWS; i++) row_address[i] = table.d[OPERAND_A][row(i)];
    const bool adds = table.block[OPERAND_C] != 0, has_sums = table.step.depth > 0;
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

  DEVICE void write_piece(const StepTable &table, int layers, int groups) {
    const int pitch = piece_pitch(table.step.lines[OPERAND_A]);
    Element *own = global_element(static_cast<Element *>(p.pieces), 0) + table.step.piece +
                   (8 * team + lane % 4) * pitch + row(0);
#pragma unroll
    for (int j = 0; j < GROUPS; j++, own += 8 * TEAMS * pitch) {
      if (j >= groups) break;
#pragma unroll
      for (int i = 0; i < 4 * LAYERS; i++)
        if (i / 4 < layers)
          own[i % 2 * 4 * pitch + i / 4 * 64 + i / 2 % 2 * 8] = patch.result(i / 4, j, i % 4);
    }
  }

  DEVICE void run() {
    wait_for_earlier_kernels();
#pragma unroll 1
    while (steps_left > 0) {
      tables.await();
      const int groups = ((step().lines[OPERAND_B] + 7) / 8 + TEAMS - 1 - team) / TEAMS;
      const int layers = groups > 0 ? (step().lines[OPERAND_A] - first_row + 63) / 64 : 0;
      patch = {};
      multiply(layers, groups);
      const StepTable &table = tables.await_output();
      if (table.step.is_piece)
        write_piece(table, layers, groups);
      else
        write(table, layers > 0 ? groups : 0);
      tables.release();
    }
  }
};
