/* Dividing a box between lanes and steps, and turning that into the kernels' tables. */
#ifndef RICCI_CUDA_STREAM_SWEEP_H
#define RICCI_CUDA_STREAM_SWEEP_H

#include "cuda/kernels/stream/tile.h"
#include "cuda/stream/box.h"

/* How many of an operand's elements one access moves. They run through the leading loops, the last of which
 * may only be cut at multiples of the granule. */
typedef struct {
  int width, last_loop, granule;
} Access;

extern const Access single_access;

/* The widest that the operand's strides and the box allow, up to that many elements. */
Access access_widest(const Box *box, OperandIndex operand, int most);

/* `count` positions along a loop, `spacing` apart. */
typedef struct {
  int loop, count, spacing;
} Piece;

typedef struct {
  int count, positions;
  Piece piece[MAX_AXES];
} Pieces;

typedef struct {
  Pieces lanes, steps;
} Partition;

/* Returns false if there is no room for the piece. One of a single position is dropped. */
bool pieces_append(Pieces *pieces, Piece piece);

/* Gives the first of the loops to at most that many lanes, and the rest to steps. Returns false if those
 * would be too many. */
bool partition_loops(const Box *box, const LoopList *loops, int most_lanes, Access access,
                     Partition *partition);

/* One value for each loop. */
typedef struct {
  uint32_t of[MAX_LOOPS];
} Strides;

Strides strides_of_operand(const Box *box, OperandIndex operand);

/* Sets the strides that number the positions of the pieces in their order, in multiples of `unit`. */
void strides_pack(const Pieces *pieces, uint32_t unit, Strides *strides);

void axes_fill(const Pieces *lanes, const Strides *strides, uint32_t axis[MAX_AXES]);
void track_fill(const Partition *partition, const Strides *strides, Track *track);
void sweep_fill(const Partition *partition, const Strides *edge, Sweep *sweep);

/* The tiles of a box. */
typedef struct {
  LoopList order;
  int64_t tiles;
  Strides edge;
} Tiling;

/* Lays out the edge word for all the partitions of the box, and the loops over tiles. Returns false if either
 * does not fit. */
bool grid_fill(const Box *box, const Partition *partitions, int count, Tiling *tiling, Grid *grid);

/* In units of 1 / `scale` elements. */
void grid_strides_fill(const Box *box, const Tiling *tiling, OperandIndex operand, int scale,
                       int64_t stride[MAX_GRID_LOOPS]);

#endif
