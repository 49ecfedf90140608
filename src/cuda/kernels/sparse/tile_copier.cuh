/* The copiers of the tile kernel take the stages in turn, a crew for each. A warp spends most of its time
 * waiting for its own instructions, so several stages must be under way at once. */
#pragma once

#include "cuda/kernels/sparse/pack.h"
#include "cuda/kernels/sparse/ring.cuh"
#include "warpgroup.cuh"

DEVICE int stage_arrivals(const SparseParameters &p) {
  return (p.is_packed[OPERAND_A] ? 1 : 32) + (p.is_packed[OPERAND_B] ? 1 : 32);
}

DEVICE char *staged_lines(const SparseParameters &p, int slot, int factor) {
  return stage_address(p, slot) + factor * p.row_lines * TILE_LINE_BYTES;
}

/* Only Hopper has bulk copies, and only its plans pack. */
DEVICE void fetch_packed([[maybe_unused]] const SparseParameters &p, [[maybe_unused]] const StepTable &table,
                         [[maybe_unused]] int factor, [[maybe_unused]] int done, RingCursor stage) {
  barrier_wait(&rings().stage_free[stage.slot], stage.parity ^ 1);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
  const uint32_t across = plain_panels(table.shape.lines.group[factor == OPERAND_A ? ROLE_M : ROLE_N].size);
  const uint32_t panel =
      table.step.first_panel[factor] + (table.step.first_term + done) / STAGE_DEPTH * across;
  if (thread_index() % 32 == 0)
    copy_bulk(staged_lines(p, stage.slot, factor), p.panels + (size_t)panel * PLAIN_PANEL_BYTES,
              ((table.step.lines[factor] + 7) & ~7) * TILE_LINE_BYTES, &rings().stage_ready[stage.slot]);
  sync_warp();
#endif
}

DEVICE void fetch_unpacked(const SparseParameters &p, const StepTable &table, int factor, int done,
                           RingCursor stage) {
  const Offset step = offset_in(table.shape.lines, ROLE_K,
                                table.step.first_term + done + thread_index() % STAGE_DEPTH, factor);
  const Gather gather = {
      table.source[factor], table.step.lines[factor], steps_to_gather((int)table.step.depth - done),
      step.offset,          warp_ballot(step.exists), staged_lines(p, stage.slot, factor)};
  const bool along_depth = table.shape.along_depth[factor];
  barrier_wait(&rings().stage_free[stage.slot], stage.parity ^ 1);
  gather_stage<SPARSE_ROWS / PATCH_LINES>(p, factor, along_depth, gather);
  arrive_after_copies(&rings().stage_ready[stage.slot]);
}

/* With no more crews than stages, none can be a whole round ahead of the barrier that it waits at. */
DEVICE void copy_stages(const SparseParameters &p, uint32_t steps, int copier) {
  const int first_factor = copier & (p.crew_warps - 1);
  int turn = copier >> (p.crew_warps - 1);
  RingCursor stage = {turn, 0};
  wait_for_earlier_kernels();
#pragma unroll 1
  for (TableRing tables = {{}, p}; steps > 0; steps--, tables.release()) {
    const StepTable &table = tables.await();
    const int count = (int)((table.step.depth + STAGE_DEPTH - 1) / STAGE_DEPTH);
#pragma unroll 1
    for (; turn < count; turn += p.crews) {
#pragma unroll 1
      for (int x = first_factor; x <= OPERAND_B; x += p.crew_warps)
        p.is_packed[x] ? fetch_packed(p, table, x, turn * STAGE_DEPTH, stage)
                       : fetch_unpacked(p, table, x, turn * STAGE_DEPTH, stage);
      stage.slot += p.crews;
      if (stage.slot >= p.stages) stage.slot -= p.stages, stage.parity ^= 1;
    }
    turn -= count;
  }
  copy_async_commit();
  copy_async_wait<0>();
}
