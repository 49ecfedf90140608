/* What the tile kernel's warps share: a ring of tables, one for each step, and a ring of stages. Scouts fill
 * the tables, copiers fill the stages, and multipliers use both. */
#pragma once

#include "cuda/kernels/contract/pipeline.cuh"
#include "cuda/kernels/sparse/gather.cuh"
#include "cuda/kernels/sparse/tiles.h"

struct Rings {
  Barrier table_ready[STEP_SLOTS], table_free[STEP_SLOTS];
  Barrier output_ready[STEP_SLOTS]; /* the table's addresses in C and D follow later */
  Barrier stage_ready[SPARSE_MAX_STAGES], stage_free[SPARSE_MAX_STAGES];
  uint32_t verdicts[(TEAMS + 1) * TEAM_WARPS];
};
static_assert(sizeof(Rings) <= SPARSE_BARRIER_BYTES);

DEVICE Rings &rings() { return *reinterpret_cast<Rings *>(shared_memory()); }

DEVICE StepTable &step_table(const SparseParameters &p, int slot) {
  return *reinterpret_cast<StepTable *>(shared_memory() + SPARSE_BARRIER_BYTES + slot * p.table_bytes);
}

DEVICE char *stage_address(const SparseParameters &p, int slot) {
  return shared_memory() + p.first_stage + slot * p.stage_bytes;
}

/* A reader's place in the ring of tables. */
struct TableRing : RingCursor {
  const SparseParameters &p;

  DEVICE const StepTable &current() const { return step_table(p, slot); }
  DEVICE const StepTable &await() const {
    barrier_wait(&rings().table_ready[slot], parity);
    return current();
  }
  DEVICE const StepTable &await_output() const {
    barrier_wait(&rings().output_ready[slot], parity);
    return current();
  }
  DEVICE void release() {
    barrier_arrive(&rings().table_free[slot]);
    advance(STEP_SLOTS);
  }
};

/* Where this block's steps begin, where those of the split kernel do, and where both end. */
DEVICE const uint32_t *step_ranges(const SparseParameters &p) {
  return reinterpret_cast<const uint32_t *>(p.tables + p.first_steps) + 2 * block_index();
}

DEVICE void open_rings(int arrivals_a_stage, int copiers) {
  if (const int i = thread_index(); i < SPARSE_MAX_STAGES) {
    barrier_init(&rings().stage_ready[i], arrivals_a_stage);
    barrier_init(&rings().stage_free[i], TEAMS * TEAM_WARPS);
    if (i < STEP_SLOTS) {
      barrier_init(&rings().table_ready[i], 32);
      barrier_init(&rings().output_ready[i], 32);
      barrier_init(&rings().table_free[i], TEAMS * TEAM_THREADS + 32 * copiers);
    }
  }
  sync_block();
}
