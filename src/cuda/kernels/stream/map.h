/* The arguments of the kernels that give each block one tile: maps, and folds of a few terms. */
#ifndef RICCI_CUDA_KERNELS_STREAM_MAP_H
#define RICCI_CUDA_KERNELS_STREAM_MAP_H

#include "cuda/kernels/stream/tile.h"

/* A kernel for fewer inputs takes just the first part of the arguments. */
#ifndef MAP_INPUTS
#define MAP_INPUTS MAX_INPUTS
#endif

enum { MAP_MAX_THREADS = 512, MAP_MANY_LANES = 4 };

/* Which lanes of the output's sweep a thread has. Narrow elements need many to repay its set-up. */
typedef enum {
  STORES_SINGLE,
  STORES_VECTOR, /* MAP_MANY_LANES neighbours, stored at once */
  STORES_SPREAD, /* as many, a block's threads apart */
  STORES_COUNT
} Stores;

typedef struct {
  char *data;
  Dtype type;
  Sweep sweep;
} MapOutput;

typedef struct {
  Factor factor;
  cutensorOperator_t binary; /* joins this term to the earlier ones */
  bool present;
  bool in_vectors;                                    /* a vector of the output is one in this tile too */
  uint32_t read_axis[MAX_AXES], read_step[MAX_STEPS]; /* the output's sweep, in this tile's shared memory */
  Stage stage;
  uint32_t term_offset[MAX_STEPS]; /* a short fold's terms, likewise */
} MapInput;

/* With two inputs, the second is B or C, whichever is present. */
typedef struct {
  Grid grid;
  Dtype arithmetic;
  cutensorOperator_t fold_op;
  int terms;
  MapOutput output;
  MapInput input[MAP_INPUTS];
} MapArguments;

#endif
