/* The parameters of the kernels for small products. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_DIRECT_H
#define RICCI_CUDA_KERNELS_CONTRACT_DIRECT_H

#include "cuda/kernels/contract/arguments.h"
#include "cuda/kernels/contract/lines.h"

enum { DIRECT_PRODUCT_MAX_WARPS = 8 };

/* X(layers, groups, instructions, slices). A warp's tile is layers of 16 real rows by groups of 8 columns,
 * and it loads the operands of that many instructions at once. `slices` warps share a tile's sum. */
#define DIRECT_PRODUCT_FORMS(X)                                                                              \
  X(1, 1, 1, 1)                                                                                              \
  X(1, 1, 2, 1)                                                                                              \
  X(1, 1, 3, 1)                                                                                              \
  X(1, 1, 4, 1)                                                                                              \
  X(1, 1, 2, 4)                                                                                              \
  X(1, 1, 3, 4)                                                                                              \
  X(1, 1, 2, 8) X(1, 1, 4, 8) X(1, 2, 1, 1) X(1, 2, 2, 4) X(1, 2, 4, 8) X(2, 2, 2, 8) X(2, 2, 4, 8)

/* The warps of a block take some tiles. */
typedef struct {
  ProductArguments arguments;
  Divisor row_tiles, column_tiles;
  uint32_t tiles_a_block;
  int terms; /* 0 if the factors are not read */
  Lines lines;
} DirectProductParameters;

#endif
