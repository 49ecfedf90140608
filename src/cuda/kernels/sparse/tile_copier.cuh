/* The copiers of the tile kernel take the stages in turn, a warp for each, so that they share the fixed cost
 * of a stage. Lines are copied in whole patches: a predicate on each copy would cost more than the copy. */
#pragma once

#include "cuda/kernels/sparse/ring.cuh"

/* Lane i brings step i % STAGE_DEPTH. */
struct Gather {
  const Address *source;
  int lines, steps;
  Address step_offset;
  uint32_t steps_that_exist;
  char *to;
};

/* A copy takes one step of 32 neighbouring lines. */
template <typename Stored, int PATCHES = SPARSE_ROWS / 32>
DEVICE void gather_along_lines(const Gather &g, int lane) {
  if constexpr (PATCHES > 1 && !CONVERTING)
    if (g.lines <= 32 * (PATCHES - 1)) return gather_along_lines<Stored, PATCHES - 1>(g, lane);
  constexpr int BATCH = 4;
  Address source[PATCHES];
#pragma unroll
  for (int i = 0; i < PATCHES; i++) source[i] = g.source[lane + 32 * i];
#pragma unroll 1
  for (int first = 0; first < g.steps; first += BATCH) {
    Address offset[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) offset[i] = shuffle_offset(g.step_offset, first + i);
    const int place = gathered_offset<Element>(lane, first);
    const uint32_t exist = g.steps_that_exist >> first;
    start_copies<Stored, PATCHES * BATCH>([&](int i) {
      const int step = i / PATCHES, patch = i % PATCHES;
      return Copy{!CONVERTING || 32 * patch < g.lines, (exist >> step & 1) != 0, source[patch] + offset[step],
                  g.to + (place ^ step * (int)sizeof(Element)) + 32 * patch * TILE_LINE_BYTES};
    });
  }
}

/* A copy takes whole lines. */
template <typename Stored>
DEVICE void gather_along_depth(const Gather &g, int lane) {
  constexpr int APART = 32 / STAGE_DEPTH, LINES = APART > 1 ? 32 : 16, BATCH = LINES / APART;
  const int step = lane % STAGE_DEPTH, first = lane / STAGE_DEPTH,
            place = gathered_offset<Element>(first, step);
  const bool exists = g.steps_that_exist >> step & 1;
#pragma unroll 1
  for (int line = 0; line < g.lines; line += LINES) {
    Address source[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) source[i] = g.source[line + first + i * APART];
    start_copies<Stored, BATCH>([&](int i) {
      const int swizzle = gathered_offset<Element>(i * APART, 0) % TILE_LINE_BYTES;
      return Copy{true, exists, source[i] + g.step_offset,
                  g.to + (place ^ swizzle) + (line + i * APART) * TILE_LINE_BYTES};
    });
  }
}

DEVICE void copy_stage(const SparseParameters &p, const StepTable &table, int first_step, RingCursor stage) {
  constexpr int HALF = STAGE_DEPTH / 2;
  const int lane = thread_index() % 32;
  const Place step = locate(table.shape.lines, ROLE_K, table.first_term + first_step + lane % STAGE_DEPTH);
  const uint32_t exist = warp_ballot(step.exists);
  const int steps = min(STAGE_DEPTH, (table.depth - first_step + HALF - 1) & -HALF);
  barrier_wait(&rings().stage_free[stage.slot], stage.parity ^ 1);
#pragma unroll 1
  for (int x = OPERAND_A; x <= OPERAND_B; x++) {
    const Address offset = x == OPERAND_A ? step.offset[OPERAND_A] : step.offset[OPERAND_B];
    const Gather gather = {table.source[x], table.count[x],
                           steps,           step.exists ? offset : 0,
                           exist,           stage_address(p, stage.slot) + x * p.row_lines * TILE_LINE_BYTES};
    with_operand_type(p, x, [&](auto stored) {
      if (table.shape.along_depth[x])
        gather_along_depth<decltype(stored)>(gather, lane);
      else
        gather_along_lines<decltype(stored)>(gather, lane);
    });
  }
  arrive_after_copies(&rings().stage_ready[stage.slot]);
}

/* With no more copiers than stages, none can be a whole round ahead of the barrier that it waits at. */
DEVICE void copy_stages(const SparseParameters &p, uint32_t steps, int turn) {
  RingCursor tables, stage = {turn, 0};
  wait_for_earlier_kernels();
#pragma unroll 1
  for (; steps > 0; steps--) {
    const StepTable &table = step_table(p, tables.slot);
    barrier_wait(&rings().table_ready[tables.slot], tables.parity);
    const int count = (table.depth + STAGE_DEPTH - 1) / STAGE_DEPTH;
#pragma unroll 1
    for (; turn < count; turn += copier_count(p)) {
      copy_stage(p, table, turn * STAGE_DEPTH, stage);
      stage.slot += copier_count(p);
      if (stage.slot >= p.stages) stage.slot -= p.stages, stage.parity ^= 1;
    }
    turn -= count;
    warp_arrive(&rings().table_free[tables.slot]);
    tables.advance(STEP_SLOTS);
  }
  copy_async_commit();
  copy_async_wait<0>();
}
