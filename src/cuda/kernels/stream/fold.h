/* The arguments of the fold kernels. */
#ifndef RICCI_CUDA_KERNELS_STREAM_FOLD_H
#define RICCI_CUDA_KERNELS_STREAM_FOLD_H

#include "cuda/kernels/stream/tile.h"

enum {
  FOLD_MAX_THREADS = 256,
  FOLD_PLAIN_BLOCKS = 4, /* that a multiprocessor has the registers for */
  FOLD_GENERAL_BLOCKS = 3,
  FOLD_MAX_STEPS = 64,
  FOLD_LOCATED_TILES = 2 * WARP_THREADS, /* a ring at the start of shared memory */
  FOLD_C_SLOT = 2
};

/* The expression around the terms. */
typedef struct {
  Dtype arithmetic, c_type, d_type;
  cutensorOperator_t op, c_unary;
  Scalar identity;
  const char *c;
  char *d;
  int64_t split_bytes; /* between the copies of D, where the terms are split */
  Factor alpha, beta;
} FoldResult;

/* An offset or an edge word along the folding sweep, whose steps are the terms of one lane. */
typedef struct {
  uint32_t axis[MAX_AXES], step[FOLD_MAX_STEPS];
} FoldTrack;

typedef struct {
  FoldTrack read;
  Stage stage;
} FoldInput;

typedef struct {
  /* Tile `folded + folded_tiles * kept` belongs to block `folded % splits + splits * kept`. */
  Divisor splits;
  uint32_t folded_tiles;
  uint32_t buffer_bytes, partials_start, step_count;
  Lanes folding;
  uint32_t partial_axis[MAX_AXES]; /* a lane's result is partial number `output + outputs * group` */
  FoldTrack edge;
  Lanes outputs;
  Position d_axis[MAX_AXES];
  int64_t c_axis[MAX_AXES];
  FoldResult result;
  Grid grid;
  FoldInput input[2];
} FoldArguments;

#endif
