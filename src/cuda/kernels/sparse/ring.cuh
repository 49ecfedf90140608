/* What the tile kernel's loaders and multipliers share: a ring of tables, one for each step, and a ring of
 * stages. */
#pragma once

#include "cuda/kernels/contract/gather.cuh"
#include "cuda/kernels/contract/pipeline.cuh"
#include "cuda/kernels/sparse/operands.cuh"
#include "cuda/kernels/sparse/tiles.h"

constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element), STEP_SLOTS = 4;

/* Addresses of the tile's rows and offsets of its columns, in D and C. D's are NOWHERE for a line that does
 * not exist. They are filled in by the step that ends the tile. */
struct StepTable {
  Address d[2][TEAM_THREADS], c[2][TEAM_THREADS];
  int depth, rows, columns;
  bool ends_tile, may_split, adds;
};

struct Rings {
  StepTable table[STEP_SLOTS];
  Barrier table_ready[STEP_SLOTS], table_free[STEP_SLOTS];
  Barrier stage_ready[SPARSE_MAX_STAGES], stage_free[SPARSE_MAX_STAGES];
  Barrier stage_led[SPARSE_MAX_STAGES]; /* the first team has done it */
  /* The rest is the loaders' own. */
  alignas(16) Address source[2][TEAM_THREADS], step_offset[2][2][TEAM_THREADS], block[OPERAND_COUNT];
  TileStep step[STEP_SLOTS];
  PairShape shape;
};
static_assert(sizeof(Rings) <= SPARSE_HEADER_BYTES);

DEVICE Rings &rings() { return *reinterpret_cast<Rings *>(shared_memory()); }

DEVICE char *stage_address(const SparseParameters &p, int slot) {
  return shared_memory() + SPARSE_HEADER_BYTES + slot * p.stage_bytes;
}

DEVICE void open_rings(int multiplying_warps) {
  if (const int i = thread_index(); i < SPARSE_MAX_STAGES) {
    barrier_init(&rings().stage_ready[i], TEAM_THREADS);
    barrier_init(&rings().stage_free[i], multiplying_warps);
    barrier_init(&rings().stage_led[i], TEAM_THREADS / 32);
    if (i < STEP_SLOTS) {
      barrier_init(&rings().table_ready[i], TEAM_THREADS);
      barrier_init(&rings().table_free[i], multiplying_warps);
    }
  }
  sync_block();
}
