/* The arguments of the fold kernels. */
#ifndef RICCI_CUDA_KERNELS_STREAM_FOLD_H
#define RICCI_CUDA_KERNELS_STREAM_FOLD_H

#include "cuda/kernels/stream/tile.h"

enum {
  FOLD_MAX_THREADS = 256,
  FOLD_BUFFERS = 3,    /* tiles in shared memory: one being folded, the rest on their way */
  FOLD_LANE_BYTES = 32 /* of a thread's accumulators, one for each of its lanes */
};

typedef struct {
  Track read; /* bytes of shared memory, along the folding sweep */
  Stage stage;
} FoldInput;

/* C or D. Everything is in elements. */
typedef struct {
  char *data;
  Dtype type;
  uint32_t axis[MAX_AXES];
  int64_t grid_stride[MAX_GRID_LOOPS];
} FoldOutput;

typedef struct {
  Dtype arithmetic;
  cutensorOperator_t op, c_unary;
  Scalar identity;
  Factor alpha, beta;
  /* Tile `folded + folded_tiles * kept` belongs to split `folded % splits`. A block takes one split of
   * `kept_per_block` kept tiles, and splits lie `split_stride` elements apart in D. */
  uint32_t folded_tiles, kept_tiles, kept_per_block, split_stride;
  Divisor splits;
  uint32_t buffer_bytes, partials_start;
  Grid grid;
  Sweep folding;
  uint32_t partial_axis[MAX_AXES]; /* a lane's result goes to `output + outputs * group` among the partials */
  Sweep writing;                   /* has a lane for each output of a tile, and no steps */
  FoldOutput d, c;
  FoldInput input[2];
} FoldArguments;

#endif
