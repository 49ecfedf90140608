/* The arguments of the map kernels. */
#ifndef RICCI_CUDA_KERNELS_STREAM_MAP_H
#define RICCI_CUDA_KERNELS_STREAM_MAP_H

#include "cuda/kernels/stream/tile.h"

enum { MAP_MAX_INPUTS = 3, MAP_MAX_THREADS = 512 };

typedef struct {
  char *data;
  Dtype type;
  Sweep sweep;
  Track global;                        /* in elements */
  int64_t grid_stride[MAX_GRID_LOOPS]; /* in bytes */
} MapOutput;

typedef struct {
  Factor factor;
  cutensorOperator_t binary; /* joins this term to the earlier ones */
  bool in_vectors;           /* what a thread stores at once is one aligned vector in shared memory too */
  Track read;                /* bytes of shared memory, along the output's sweep */
  Stage stage;
} MapInput;

typedef struct {
  Grid grid;
  MapOutput output;
  MapInput input[MAP_MAX_INPUTS];
  int input_count;
  Dtype arithmetic;
} MapArguments;

/* The first part of MapArguments: all that a plain copy needs, and quicker to launch. */
typedef struct {
  Grid grid;
  MapOutput output;
  MapInput input[1];
} CopyArguments;

#endif
