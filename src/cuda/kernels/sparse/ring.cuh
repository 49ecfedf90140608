/* What the tile kernel's warps share: a ring of tables, one for each step, and a ring of stages. Scouts fill
 * the tables, copiers fill the stages, and multipliers use both. */
#pragma once

#include "cuda/kernels/contract/gather.cuh"
#include "cuda/kernels/contract/pipeline.cuh"
#include "cuda/kernels/sparse/operands.cuh"
#include "cuda/kernels/sparse/tiles.h"

constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element);

struct Rings {
  Barrier table_ready[STEP_SLOTS], table_free[STEP_SLOTS];
  Barrier stage_ready[SPARSE_MAX_STAGES], stage_free[SPARSE_MAX_STAGES];
  Barrier stage_led[SPARSE_MAX_STAGES]; /* the first team has done it */
};
static_assert(sizeof(Rings) <= SPARSE_BARRIER_BYTES);

DEVICE Rings &rings() { return *reinterpret_cast<Rings *>(shared_memory()); }

DEVICE StepTable &step_table(const SparseParameters &p, int slot) {
  return *reinterpret_cast<StepTable *>(shared_memory() + SPARSE_BARRIER_BYTES + slot * p.table_bytes);
}

DEVICE char *stage_address(const SparseParameters &p, int slot) {
  return shared_memory() + p.first_stage + slot * p.stage_bytes;
}

DEVICE int copier_count(const SparseParameters &p) { return TEAM_WARPS - p.scouts; }

DEVICE void open_rings(const SparseParameters &p) {
  if (const int i = thread_index(); i < SPARSE_MAX_STAGES) {
    barrier_init(&rings().stage_ready[i], 32);
    barrier_init(&rings().stage_free[i], TEAMS * TEAM_WARPS);
    barrier_init(&rings().stage_led[i], TEAM_WARPS);
    if (i < STEP_SLOTS) {
      barrier_init(&rings().table_ready[i], 1);
      barrier_init(&rings().table_free[i], TEAMS * TEAM_WARPS + copier_count(p));
    }
  }
  sync_block();
}
