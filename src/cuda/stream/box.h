/* Choosing a tile: a box of loops that holds a long run of every large operand. */
#ifndef RICCI_CUDA_STREAM_BOX_H
#define RICCI_CUDA_STREAM_BOX_H

#include "problem/problem.h"

typedef struct {
  int count;
  uint8_t loop[MAX_LOOPS];
} LoopList;

static inline void loop_list_append(LoopList *list, int loop) { list->loop[list->count++] = (uint8_t)loop; }

static inline bool is_kept(const Problem *problem, int loop) {
  return problem->loop[loop].stride[OPERAND_D] != 0;
}

/* The loops that the operand varies with, by the size of the stride. */
LoopList loops_of(const Problem *problem, OperandIndex operand);

/* Every loop: the operand's, and then the rest. */
LoopList loops_led_by(const Problem *problem, OperandIndex operand);

typedef struct {
  const Problem *problem;
  int extent[MAX_LOOPS];
  int elements[OPERAND_COUNT]; /* of each operand, in a whole tile */
  LoopList order[OPERAND_COUNT];
  LoopList all; /* every loop, in D's order for a map and in A's for a fold */
} Box;

typedef struct {
  int bytes;      /* to aim for, over all operands */
  int most_bytes; /* where a smaller box would leave runs short */
  int most_outputs, most_iterations;
  int most_terms; /* of one output */
  bool all_terms; /* the box holds every folded loop whole, and a tile of C */
} BoxLimits;

void box_choose(const Problem *problem, BoxLimits limits, Box *box);

int64_t box_tiles_along(const Box *box, int loop);

bool box_is_whole(const Box *box, int loop);

/* An operand's leading loops, as far as they are whole. */
enum { NO_LOOP = -1 };
typedef struct {
  int next_loop;
  float bytes;
} Run;

/* Loops with a bit in `covered` count as whole. */
Run box_leading_run(const Box *box, OperandIndex operand, uint64_t covered);

/* Of all the operands. */
int box_bytes(const Box *box);

void box_describe(const Box *box, Text *text);

#endif
