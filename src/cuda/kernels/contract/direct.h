/* The parameters of the kernel for small products. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_DIRECT_H
#define RICCI_CUDA_KERNELS_CONTRACT_DIRECT_H

#include "cuda/kernels/contract/arguments.h"
#include "cuda/kernels/contract/lines.h"

enum {
  DIRECT_PRODUCT_ROWS = 16,
  DIRECT_PRODUCT_COLUMNS = 8,
  DIRECT_PRODUCT_MAX_WARPS = 16,
  DIRECT_PRODUCT_INSTRUCTIONS = 2,       /* whose operands a warp loads at once */
  DIRECT_PRODUCT_WARP_BYTES = 32 * 8 * 8 /* of partial sums */
};

/* The warps of a block take some tiles, and `slices` of them share each tile's sum. Offsets fit 32 bits. */
typedef struct {
  ProductArguments arguments;
  Divisor slices, row_tiles, column_tiles;
  uint32_t tiles_a_block;
  Lines lines;
} DirectProductParameters;

#endif
