/* Dividing a box between lanes and steps, and turning that into the kernels' tables. */
#ifndef RICCI_CUDA_STREAM_SWEEP_H
#define RICCI_CUDA_STREAM_SWEEP_H

#include "cuda/kernels/stream/fold.h"
#include "cuda/stream/box.h"

/* Stands for the leading loops of an operand, taken as one row. */
enum { ROW_LOOP = MAX_LOOPS };

/* How many of an operand's elements one access moves. They run through the leading loops, the last of which
 * may only be cut at multiples of the granule. */
typedef struct {
  int width, last_loop, granule;
} Access;

extern const Access single_access;

/* Returns false unless the operand's strides and the box allow accesses of that width. */
bool access_of_width(const Box *box, OperandIndex operand, int width, Access *access);

/* `count` positions along a loop, `spacing` apart. */
typedef struct {
  int loop, count, spacing;
} Piece;

/* Each piece has at least 2 positions, and no box has 2^20. */
enum { MAX_PIECES = 20 };

typedef struct {
  int count, positions;
  Piece piece[MAX_PIECES];
} Pieces;

static inline void pieces_clear(Pieces *pieces) {
  pieces->count = 0;
  pieces->positions = 1;
}

/* Drops a piece of one position. */
void pieces_append(Pieces *pieces, Piece piece);

/* Appends the box's extent along each of the loops, from the `first` on. */
void pieces_append_loops(Pieces *pieces, const Box *box, const LoopList *loops, int first);

/* The box's folded loops, in A's order. */
void pieces_of_terms(const Box *box, Pieces *terms);

typedef struct {
  Pieces lanes, steps;
} Partition;

/* Gives the first pieces to the lanes of at most that many threads, and the rest to steps. */
void partition_pieces(const Pieces *whole, int threads, Access access, Partition *partition);

static inline int busy_threads(const Partition *partition, Access access) {
  return partition->lanes.positions / access.width;
}

/* How far the partition goes along a loop of that extent: further, if lanes and steps do not divide it. */
int partition_reach(const Partition *partition, int loop, int extent);

/* One value for each loop, and for ROW_LOOP. */
typedef struct {
  int64_t of[MAX_LOOPS + 1];
} Strides;

/* In bytes. */
void strides_of_operand(const Box *box, OperandIndex operand, Strides *strides);

/* Sets the strides that number the positions of the pieces in their order, in multiples of `unit`. */
void strides_pack(const Pieces *pieces, int64_t unit, Strides *strides);

/* What the axis adds for each unit of the quotient that the kernels have there. */
int64_t axis_stride(const Pieces *lanes, int axis, const Strides *strides);

void lanes_fill(const Pieces *pieces, Lanes *lanes);
void axes_fill(const Pieces *lanes, const Strides *strides, uint32_t axis[MAX_AXES]);

/* Fills all of the table, with `padding` after the last step. */
void steps_fill(const Pieces *steps, const Strides *strides, uint32_t padding, int capacity, uint32_t *step);

void sweep_fill(const Partition *partition, const Strides *global, const Strides *edge, const Strides *shared,
                Sweep *sweep);

#endif
