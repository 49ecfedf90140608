/* Choosing a tile: a box of loops that holds a long run of every large operand. */
#ifndef RICCI_CUDA_STREAM_BOX_H
#define RICCI_CUDA_STREAM_BOX_H

#include "problem/problem.h"

typedef struct {
  int count;
  uint8_t loop[MAX_LOOPS];
} LoopList;

static inline void loop_list_append(LoopList *list, int loop) { list->loop[list->count++] = (uint8_t)loop; }

typedef struct {
  const Problem *problem;
  int extent[MAX_LOOPS];
  int elements[OPERAND_COUNT];   /* of each operand, in a whole tile */
  LoopList order[OPERAND_COUNT]; /* the loops that each operand varies with, by the size of the stride */
  LoopList all;                  /* every loop, in D's order for a map and in A's for a fold */
} Box;

typedef struct {
  int bytes;      /* to aim for, over all operands */
  int most_bytes; /* where a smaller box would leave runs short */
  int most_outputs, most_iterations;
  int most_terms; /* of one output */
} BoxLimits;

/* Offsets within the box fit 32 bits. */
void box_choose(const Problem *problem, BoxLimits limits, Box *box);

int64_t box_tiles_along(const Box *box, int loop);

/* The loops of more than one tile, in an order that keeps neighbours in memory close in time.
 * Folded loops come first. */
LoopList box_grid_order(const Box *box);

/* How long the operand's leading loops are in the box, as far as they are whole. */
double box_run_bytes(const Box *box, OperandIndex operand);

void box_describe(const Box *box, Text *text);

#endif
