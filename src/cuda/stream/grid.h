/* The order of a box's tiles, and the edge word that tells where one overhangs. */
#ifndef RICCI_CUDA_STREAM_GRID_H
#define RICCI_CUDA_STREAM_GRID_H

#include "cuda/stream/sweep.h"

/* `count` turns along a loop, each `spacing` elements on. A loop that goes in bands has two. */
typedef struct {
  int loop;
  int64_t count, spacing;
} Turns;

typedef struct {
  int count;
  Turns turns[MAX_LOOPS + 1];
} GridOrder;

/* Keeps tiles that share a line of the cache close in time. With no cache, there are no bands. */
void grid_order_for_neighbours(const Box *box, int64_t cache_bytes, GridOrder *order);

/* In A's order, with the folded loops first. */
void grid_order_for_folding(const Box *box, GridOrder *order);

/* The fields of the edge word. */
typedef struct {
  Strides unit; /* 0 for a loop that has none */
  uint8_t bits[MAX_LOOPS];
} EdgeFields;

/* Lays out the edge word for all the partitions of the box, and the loops over tiles but for their strides.
 * Returns the number of tiles, or 0 if something does not fit. */
uint32_t grid_fill(const Box *box, const GridOrder *order, const Partition *const *partitions, int count,
                   EdgeFields *edge, Grid *grid);

void grid_fill_strides(const Box *box, const GridOrder *order, OperandIndex operand, int slot, Grid *grid);

#endif
