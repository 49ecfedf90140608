/* The parameters of the tiled contraction kernels. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_TILED_H
#define RICCI_CUDA_KERNELS_CONTRACT_TILED_H

#include "cuda/kernels/contract/arguments.h"
#include "cuda/kernels/contract/lines.h"

enum {
  TILED_THREADS = 384,
  TILED_LINE_BYTES = 128, /* of one line in one stage */
  TILED_MAX_LINES = 272,
  TILED_MAX_STAGES = 6,
  TILED_TABLE_SLOTS = 2,
  TILED_HEADER_BYTES = 13 * 1024
};

/* A tile is 64 rows a layer. This many columns fit in the registers. */
#define TILED_MAX_COLUMNS(layers, is_complex) ((is_complex) ? 128 / (layers) : (layers) == 1 ? 160 : (layers) == 2 ? 128 : 80)

typedef struct {
  ProductArguments arguments;
  TileOrder order;
  int columns, stages;
  uint32_t depth_per_split;
  int64_t split_stride;
  int depth_lanes_log2[2]; /* for A and B: how many neighbouring threads copy along the summed index */
  Lines lines;
} TiledParameters;

#endif
