/* How the map and fold kernels find their way through box tiles. The planner fills these structures in. */
#ifndef RICCI_CUDA_KERNELS_STREAM_TILE_H
#define RICCI_CUDA_KERNELS_STREAM_TILE_H

#include <cutensor/types.h>

#include "cuda/kernels/divisor.h"

enum { MAX_GRID_LOOPS = 26, MAX_AXES = 12, MAX_STEPS = 32, WARP_THREADS = 32 };

/* What one asynchronous copy can move. */
enum { LEAST_CHUNK_BYTES = 4, MAX_CHUNK_BYTES = 16 };

/* An edge word packs a field for each loop along which a tile can overhang. A field is biased so that it
 * carries into its guard bit just past the end, so one addition and one mask test every loop at once.
 * The top two guard bits mark lanes and steps that a sweep does not have. */
#define EDGE_PAST_LAST_LANE 0x40000000U
#define EDGE_PAST_LAST_STEP 0x80000000U

typedef struct {
  Divisor tiles;
  uint32_t last_edge; /* what the loop's last tile adds to the edge word */
} GridLoop;

/* The loops over tiles, fastest first. */
typedef struct {
  uint32_t loop_count, edge, guard;
  GridLoop loop[MAX_GRID_LOOPS];
} Grid;

/* A linear function of the position in a tile: an offset or an edge word, modulo 2^32. */
typedef struct {
  uint32_t axis[MAX_AXES]; /* multiplies what is left of a lane's index after dividing out the earlier axes */
  uint32_t step[MAX_STEPS];
} Track;

/* A pass over a tile. Every position is a lane, of which a thread has a few, plus a step. */
typedef struct {
  uint32_t lanes, axis_count, step_count;
  uint32_t reciprocal[MAX_AXES];
  Track edge;
} Sweep;

/* The copying of an input's tile to shared memory, in the input's own order. */
typedef struct {
  const char *data;
  Dtype type;
  cutensorOperator_t unary;
  uint32_t element_bytes, chunk_bytes, chunk_elements, shared_start;
  Sweep sweep;
  Track global, shared;                /* in elements and in bytes */
  int64_t grid_stride[MAX_GRID_LOOPS]; /* in bytes */
} Stage;

/* Alpha, beta or gamma. */
typedef struct {
  Scalar value;
  bool is_one;
} Factor;

#endif
