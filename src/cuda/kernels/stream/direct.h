/* The arguments of the kernels for small maps and folds. */
#ifndef RICCI_CUDA_KERNELS_STREAM_DIRECT_H
#define RICCI_CUDA_KERNELS_STREAM_DIRECT_H

#include "cuda/kernels/stream/fold.h"

enum {
  DIRECT_THREADS = 256,
  DIRECT_MAX_LOOPS = 22,
  DIRECT_BATCH = 4 /* terms that a thread loads at once */
};

typedef struct {
  Divisor extent;
  int64_t stride[SLOT_COUNT]; /* in bytes, for A, B, C and D */
} DirectLoop;

typedef struct {
  const char *data;
  Dtype type;
  cutensorOperator_t unary;
} DirectInput;

typedef struct {
  uint32_t outputs, loop_count;
  uint32_t copy_bytes; /* of an element, if the map only moves bits; else 0 */
  Dtype arithmetic, d_type;
  char *d;
  bool present[MAX_INPUTS];
  cutensorOperator_t binary[MAX_INPUTS]; /* joins each term to the earlier ones */
  DirectInput input[MAX_INPUTS];
  Factor factor[MAX_INPUTS];
  DirectLoop loop[DIRECT_MAX_LOOPS];
} DirectMapArguments;

typedef struct {
  uint32_t outputs, terms, kept_loops, loop_count;
  /* From the lowest up, a thread's number has bits for its output, its group of terms, and its output again.
   */
  uint32_t low_bits, group_bits;
  Divisor splits;
  DirectInput input[2];
  FoldResult result;
  DirectLoop loop[DIRECT_MAX_LOOPS]; /* kept, then folded */
} DirectFoldArguments;

#endif
