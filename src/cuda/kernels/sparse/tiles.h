/* The tables of the tile kernel: shapes, and for each block of threads a list of steps. */
#ifndef RICCI_CUDA_KERNELS_SPARSE_TILES_H
#define RICCI_CUDA_KERNELS_SPARSE_TILES_H

#include "cuda/kernels/contract/lines.h"
#include "cuda/kernels/sparse/parameters.h"

enum {
  TEAM_WARPS = 4,
  TEAM_THREADS = 32 * TEAM_WARPS,
  TEAMS = 2, /* that multiply */
  /* Scouts and copiers are one more team, or two where they can give up registers. */
  HOPPER_TEAMS = TEAMS + 2,
  SPARSE_ROWS = 128,
  TEAM_COLUMNS = 64, /* half as many complex ones */
  SPARSE_MAX_STAGES = 12,
  STEP_SLOTS = 4,
  PATCH_LINES = 32, /* that a warp gathers at once */
  DOT_THREADS = 1024,
  DOT_SHARED_BYTES = DOT_THREADS * 16,
  ADDING_THREADS = 256,
  ADDERS_PER_TILE = 16,      /* blocks of threads, each with a group of 8 columns */
  SPARSE_BARRIER_BYTES = 384 /* at the start of shared memory; the tables and the stages follow */
};

/* A pair of blocks and its output, with strides in bytes. The loops that it does not use are not stored. */
typedef struct __attribute__((aligned(16))) {
  bool along_depth[2]; /* neighbouring threads gather A's, or B's, neighbouring steps instead of lines */
  Lines lines;
} PairShape;

/* One pair's share of one tile. */
typedef struct {
  uint32_t block[2];
  uint32_t output;
  uint32_t shape; /* its first quad */
  uint32_t first_row, first_column, batch;
  uint32_t first_term, depth;
  uint32_t piece;          /* its first element */
  uint32_t first_panel[2]; /* of packed factors */
  uint8_t lines[2], shape_quads;
  bool is_piece : 1; /* the sums go to a piece in the workspace, as they are */
  bool ends_tile : 1;
} TileStep;

/* A piece lies by columns, and has room for whole fragments. */
HOST_AND_DEVICE int piece_pitch(int rows) { return (rows + 15) & ~15; }
HOST_AND_DEVICE int piece_elements(int rows, int columns) { return piece_pitch(rows) * ((columns + 7) & ~7); }

/* A tile that is summed in pieces, which follow each other from the element `first_piece`. */
typedef struct __attribute__((aligned(16))) {
  uint32_t output, shape;
  uint32_t first_row, first_column, batch;
  uint32_t first_piece, pieces;
  uint16_t rows, columns;
} SharedTile;

/* A step in shared memory. Each pair of arrays is for the tile's rows and its columns. The shape is cut
 * short. */
typedef struct {
  int64_t source[2][SPARSE_ROWS]; /* a line that does not exist reads the block's first */
  /* A row's address and a column's offset. D's are NOWHERE for a line that does not exist. */
  int64_t d[2][SPARSE_ROWS], c[2][SPARSE_ROWS];
  int64_t block[OPERAND_COUNT];
  TileStep step; /* with no depth if the factors are not read */
  PairShape shape;
} StepTable;

/* Steps are fetched ahead, so this many empty ones follow the last. */
enum { STEPS_AHEAD = TEAM_WARPS };

#endif
