/* The tables of the tile kernel: shapes, and for each block of threads a list of steps. */
#ifndef RICCI_CUDA_KERNELS_SPARSE_TILES_H
#define RICCI_CUDA_KERNELS_SPARSE_TILES_H

#include "cuda/kernels/contract/lines.h"
#include "cuda/kernels/sparse/parameters.h"

enum {
  TEAM_THREADS = 128,
  TEAMS = 2, /* that multiply; one more loads */
  SPARSE_ROWS = 128,
  TEAM_COLUMNS = 64, /* half as many complex ones */
  SPARSE_MAX_STAGES = 12,
  SPARSE_HEADER_BYTES = 26 * 1024 /* before the stages */
};

/* A pair of blocks and its output, with strides in bytes. The loops that it does not use are not stored. */
typedef struct __attribute__((aligned(16))) {
  bool along_depth[2]; /* neighbouring threads gather A's, or B's, neighbouring steps instead of lines */
  Lines lines;
} PairShape;

/* One pair's share of one tile. */
typedef struct __attribute__((aligned(16))) {
  uint32_t block[2], output;
  uint32_t shape; /* its first quad */
  uint32_t first_row, first_column, batch;
  uint8_t rows, columns, shape_quads;
  bool ends_tile : 1;
  bool may_split : 1; /* single precision may come from TF32 halves */
} TileStep;

/* Steps are fetched ahead, so this many empty ones follow the last. */
enum { STEPS_AHEAD = 2 };

#endif
