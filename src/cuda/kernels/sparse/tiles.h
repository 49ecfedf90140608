/* The tables of the tile kernel: shapes, and for each block of threads a list of steps. */
#ifndef RICCI_CUDA_KERNELS_SPARSE_TILES_H
#define RICCI_CUDA_KERNELS_SPARSE_TILES_H

#include "cuda/kernels/contract/lines.h"
#include "cuda/kernels/sparse/parameters.h"

enum {
  TEAM_WARPS = 4,
  TEAM_THREADS = 32 * TEAM_WARPS,
  TEAMS = 2, /* that multiply; the warps of one more are scouts and copiers */
  SPARSE_ROWS = 128,
  TEAM_COLUMNS = 64, /* half as many complex ones */
  SPARSE_MAX_STAGES = 12,
  STEP_SLOTS = 4,
  PIECE_LINES = 64, /* rows, and columns */
  ADDING_THREADS = 256,
  SPARSE_BARRIER_BYTES = 384 /* at the start of shared memory; the tables and the stages follow */
};

/* A pair of blocks and its output, with strides in bytes. The loops that it does not use are not stored. */
typedef struct __attribute__((aligned(16))) {
  bool along_depth[2]; /* neighbouring threads gather A's, or B's, neighbouring steps instead of lines */
  Lines lines;
} PairShape;

/* One pair's share of one tile. A tile that is summed in pieces also has one of these to itself, whose depth
 * is the count of its pieces. */
typedef struct __attribute__((aligned(16))) {
  uint32_t block[2], output;
  uint32_t shape; /* its first quad */
  uint32_t first_row, first_column, batch;
  uint32_t first_term, depth;
  uint16_t piece;
  uint8_t rows, columns, shape_quads;
  bool is_piece : 1; /* the sums go to that piece in the workspace, as they are */
  bool ends_tile : 1;
  bool may_split : 1; /* single precision may come from TF32 halves */
} TileStep;

/* A step in shared memory. Each pair of arrays is for the tile's rows and its columns. The shape is cut
 * short. */
typedef struct {
  int64_t source[2][SPARSE_ROWS]; /* a line that does not exist reads the block's first */
  /* A row's address and a column's offset. D's are NOWHERE for a line that does not exist. */
  int64_t d[2][SPARSE_ROWS], c[2][SPARSE_ROWS];
  int64_t block[OPERAND_COUNT];
  int first_term, depth, count[2];
  bool ends_tile, may_split, is_piece;
  PairShape shape;
} StepTable;

/* Steps are fetched ahead, so this many empty ones follow the last. */
enum { STEPS_AHEAD = TEAM_WARPS };

#endif
