/* Factors may first be packed in the workspace, as the multipliers want them in shared memory, so that bulk
 * copies can fetch them. The tile kernel's panels are 16 lines of one stage, and a block's lie by batch, then
 * depth, then lines. The split kernel's are those of contract/packed.h. */
#ifndef RICCI_CUDA_KERNELS_SPARSE_PACK_H
#define RICCI_CUDA_KERNELS_SPARSE_PACK_H

#include "cuda/kernels/contract/packed.h"
#include "cuda/kernels/sparse/tiles.h"

enum {
  PLAIN_PANEL_LINES = 16,
  PLAIN_PANEL_BYTES = PLAIN_PANEL_LINES * TILE_LINE_BYTES,
  PACK_SHARED_BYTES = PACK_TABLE_BYTES + 2 * PANEL_PART_BYTES
};

HOST_AND_DEVICE uint32_t plain_panels(uint32_t lines) {
  return (lines + PLAIN_PANEL_LINES - 1) / PLAIN_PANEL_LINES;
}

/* The work of one block of threads: up to 128 lines, in rounds of two stages. */
typedef struct __attribute__((aligned(16))) {
  uint32_t block, shape;
  uint32_t first_line, first_term, batch;
  uint32_t first_panel;
  int32_t rounds, factor;
} PackTask;

#endif
