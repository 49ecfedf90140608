/* How the map and fold kernels find their way through box tiles. The planner fills these structures in. */
#ifndef RICCI_CUDA_KERNELS_STREAM_TILE_H
#define RICCI_CUDA_KERNELS_STREAM_TILE_H

#include <cutensor/types.h>

#include "cuda/kernels/divisor.h"
#include "cuda/kernels/memory.h"

enum { MAX_GRID_LOOPS = 24, MAX_AXES = 10, MAX_STEPS = 16, WARP_THREADS = 32 };

/* Where a kernel keeps an operand: its inputs in their order, and then the output. */
enum { MAX_INPUTS = 3, OUTPUT_SLOT = MAX_INPUTS, SLOT_COUNT };

/* What one asynchronous copy can move. */
enum { LEAST_CHUNK_BYTES = 4, MAX_CHUNK_BYTES = 16 };

/* An edge word packs a field for each loop along which a tile can overhang. A field is biased so that it
 * carries into its guard bit just past the end, so one addition and one mask test every loop at once.
 * The top two guard bits mark lanes and steps that a sweep does not have. */
#define EDGE_PAST_LAST_LANE 0x40000000U
#define EDGE_PAST_LAST_STEP 0x80000000U

typedef struct {
  Divisor tiles;
  uint32_t edge, last_edge;   /* what each tile adds to the edge word, and what the last adds besides */
  int64_t stride[SLOT_COUNT]; /* in bytes */
} GridLoop;

/* The loops over tiles, fastest first. */
typedef struct {
  uint32_t loop_count, edge, guard;
  GridLoop loop[MAX_GRID_LOOPS];
} Grid;

typedef struct {
  int64_t offset[SLOT_COUNT];
  uint32_t edge;
} Tile;

/* Every place in a tile is a lane plus a step. A thread keeps its lane, whose number is split into axes. */
typedef struct {
  uint32_t count, axis_count;
  uint32_t reciprocal[MAX_AXES];
} Lanes;

/* The offsets, in bytes, and the edge word of a place in a tile. */
typedef struct {
  int64_t global;
  uint32_t edge, shared;
} Position;

/* A pass over an operand's tile. An axis multiplies what is left of a lane's number after dividing out the
 * earlier axes. */
typedef struct {
  Lanes lanes;
  uint32_t step_count;
  Position axis[MAX_AXES], step[MAX_STEPS];
} Sweep;

/* Rows that are not aligned can still be copied in aligned chunks, if each lands in shared memory with the
 * misalignment that it had. A position's `shared` then holds its byte within the row too, from this bit on.
 */
enum { ROW_POSITION_BIT = 16, MOST_SHIFTED_ELEMENT_BYTES = 4 };

typedef struct {
  uint32_t bytes; /* 0 unless rows are shifted */
  /* A tile that overhangs has shorter rows: as many units as its edge word's field is short of the end. */
  uint32_t field_bit, field_mask, field_end, unit_bytes;
  int64_t input_end; /* in bytes */
} ShiftedRows;

/* The copying of an input's tile to shared memory, in the input's own order. */
typedef struct {
  const char *data;
  Dtype type;
  cutensorOperator_t unary;
  uint32_t chunk_bytes, chunk_elements, shared_start;
  uint32_t shift_mask; /* the bits of a tile's address that its place in shared memory repeats */
  ShiftedRows rows;
  Sweep sweep;
} Stage;

/* Alpha, beta or gamma. */
typedef struct {
  Scalar value;
  bool is_one;
} Factor;

#endif
