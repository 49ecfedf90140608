/* Gathers one task's lines for packing. Each warp has a quarter of them to itself. */
#pragma once

#include "cuda/kernels/sparse/gather.cuh"
#include "cuda/kernels/sparse/pack.h"

struct Packer {
  const SparseParameters &p;
  const int column_lines; /* that a warp takes of B */
  const PackTask task = reinterpret_cast<const PackTask *>(p.tables + p.pack_tasks)[block_index()];
  const PairShape &shape = *reinterpret_cast<const PairShape *>(p.tables + task.shape);
  const LoopRole role = task.factor == OPERAND_A ? ROLE_M : ROLE_N;
  const int lane = thread_index() % 32, warp = thread_index() / 32;
  const int most_lines = task.factor == OPERAND_A ? PATCH_LINES : column_lines;
  const int first_line = (int)task.first_line + most_lines * warp;
  const int lines = min(most_lines, (int)shape.lines.group[role].size - first_line);
  Address *const source = reinterpret_cast<Address *>(shared_memory()) + PATCH_LINES * warp;
  char *const gathered = shared_memory() + PACK_TABLE_BYTES + PATCH_LINES * warp * TILE_LINE_BYTES;

  /* `line` is the one that this lane's place in the patch gets. */
  DEVICE void find_source(int line) const {
    const Address offset = offset_in(shape.lines, role, first_line + line, task.factor).offset;
    wait_for_earlier_kernels();
    source[lane] = plane_address(p, shape.lines, task.factor, task.block, task.batch) + offset;
  }

  DEVICE uint32_t first_term(int round) const { return task.first_term + round * 2 * STAGE_DEPTH; }

  /* Gives the count of real steps that exist. */
  DEVICE int gather(int round) const {
    int steps = 0;
    sync_warp();
#pragma unroll 1
    for (int stage = 0; stage < 2; stage++) {
      const Offset step = offset_in(
          shape.lines, ROLE_K, first_term(round) + stage * STAGE_DEPTH + lane % STAGE_DEPTH, task.factor);
      const uint32_t exist = warp_ballot(step.exists);
      steps += __popc(exist);
      gather_stage<1>(p, task.factor, shape.along_depth[task.factor],
                      {source, lines, STAGE_DEPTH, step.offset, exist, gathered + stage * PANEL_PART_BYTES});
    }
    copy_async_commit();
    copy_async_wait<0>();
    sync_warp();
    return steps;
  }
};

/* Writes the stages out as they are, for the tile kernel. */
DEVICE void pack_plainly(const SparseParameters &p) {
  const Packer packer = {p, PATCH_LINES};
  packer.find_source(packer.task.factor == OPERAND_A ? packer.lane : dealt_column(packer.lane));
  const LineGroup *group = packer.shape.lines.group;
  const size_t stage_bytes = plain_panels(group[packer.role].size) * (size_t)PLAIN_PANEL_BYTES;
  const int quads = (int)plain_panels(max(packer.lines, 0)) * PLAIN_PANEL_BYTES / (int)sizeof(Quad);
  char *to = p.panels + (size_t)packer.task.first_panel * PLAIN_PANEL_BYTES +
             packer.warp * PATCH_LINES * TILE_LINE_BYTES;
#pragma unroll 1
  for (int round = 0; round < packer.task.rounds && quads > 0; round++) {
    packer.gather(round);
    for (int stage = 0; stage < 2 && packer.first_term(round) + stage * STAGE_DEPTH < group[ROLE_K].size;
         stage++, to += stage_bytes)
#pragma unroll 4
      for (int i = packer.lane; i < quads; i += 32)
        reinterpret_cast<Quad *>(to)[i] =
            reinterpret_cast<const Quad *>(packer.gathered + stage * PANEL_PART_BYTES)[i];
  }
}
