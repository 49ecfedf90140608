/* The arguments of the kernels for small maps and folds. */
#ifndef RICCI_CUDA_KERNELS_STREAM_DIRECT_H
#define RICCI_CUDA_KERNELS_STREAM_DIRECT_H

#include "cuda/kernels/stream/fold.h"

enum {
  DIRECT_MAP_THREADS = 512, /* at most */
  DIRECT_FOLD_THREADS = 256,
  DIRECT_MAX_LOOPS = 22,
  DIRECT_PARTIALS = 8,      /* the most warps of a block, or blocks of a cluster, that share outputs */
  DIRECT_MAILBOX_BYTES = 16 /* at the start of shared memory */
};

typedef struct {
  Divisor extent;
  int32_t stride[SLOT_COUNT]; /* in bytes, for A, B, C and D */
} DirectLoop;

typedef struct {
  const char *data;
  Dtype type;
  cutensorOperator_t unary;
} DirectInput;

typedef struct {
  uint32_t outputs, loop_count;
  Dtype arithmetic, d_type;
  char *d;
  bool present[MAX_INPUTS];
  cutensorOperator_t binary[MAX_INPUTS]; /* joins each term to the earlier ones */
  DirectInput input[MAX_INPUTS];
  Factor factor[MAX_INPUTS];
  DirectLoop loop[DIRECT_MAX_LOOPS];
} DirectMapArguments;

typedef struct {
  uint32_t outputs, terms, rounds, kept_loops, loop_count;
  /* From the lowest up, a thread's number has bits for its output, its group of terms, and its output again.
   */
  uint32_t low_bits, group_bits;
  Divisor splits;
  bool is_clustered; /* the blocks that split a sum join it themselves */
  DirectInput input[2];
  FoldResult result;
  DirectLoop loop[DIRECT_MAX_LOOPS]; /* kept, then folded */
} DirectFoldArguments;

#endif
