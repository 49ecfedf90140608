/* The tables of the kernel for small blocks. A block of threads takes one tile, and its warps share the
 * terms. */
#ifndef RICCI_CUDA_KERNELS_SPARSE_SMALL_H
#define RICCI_CUDA_KERNELS_SPARSE_SMALL_H

#include "cuda/kernels/sparse/tiles.h"

enum {
  SMALL_ROWS = 32,
  SMALL_COLUMNS = 32, /* half as many complex ones */
  SMALL_MAX_WARPS = 8,
  TERMS_PER_TURN = 32,
  WARP_TABLE_BYTES = 4 * 32 * 8,
  WARP_SUMS_BYTES = SMALL_ROWS * SMALL_COLUMNS * 8
};

typedef struct __attribute__((aligned(16))) {
  uint32_t block[2];
  uint32_t shape, depth;
} SmallPair;

typedef struct __attribute__((aligned(16))) {
  SmallPair first_pair;
  uint32_t output, first_row, first_column, batch;
  uint32_t more_pairs, more_pair_count; /* where they begin, in quads */
  int32_t rows, columns;
} SmallTile;

#endif
