/* Copying a box of elements from one layout to another. All tensor indexing comes down to this. */
#ifndef RICCI_CPU_MOVE_H
#define RICCI_CPU_MOVE_H

#include "cpu/isa.h"

/* Every loop is at least 2 long, and a tile has under 2^24 elements. */
enum { MOVE_MAX_LOOPS = 24 };

/* Strides are in bytes. */
typedef struct {
  int64_t extent, to, from;
} MoveLoop;

typedef struct {
  int count;
  MoveLoop loop[MOVE_MAX_LOOPS];
} MoveNest;

/* A kernel for the innermost loops, and the loops around it. */
typedef struct {
  MoveKernel *kernel;
  MoveNest outer;
  int64_t step[MOVE_MAX_LOOPS]; /* how much of each outer loop the pattern covers */
  double cost;                  /* in instructions a byte */
  Pattern pattern;
} Move;

/* Adds a loop in the destination's order, merged with its neighbours where it can be. */
void move_nest_add(MoveNest *nest, MoveLoop loop);

/* Gathering the same elements again and again is slow. If the nest would, this takes out the loops that
 * repeat them, and gives a nest that copies the result along those loops, within the destination. */
bool move_nest_take_repeats(MoveNest *nest, int element_bytes, MoveNest *repeats);

void move_plan(Move *move, const InstructionSet *isa, const MoveNest *nest, int element_bytes);
void move_run(const Move *move, char *to, const char *from, Lookahead *ahead);

/* Repeats a table of `count` offsets `extent` times, a stride apart, and returns the new count. */
int64_t repeat_offsets(int64_t *offsets, int64_t count, int64_t extent, int64_t stride);

/* Lists an offset in each cache line of the destination, as far as they fit, and returns how many. If the
 * same box was fetched `step` bytes before and its runs go on into this one's, their first lines are left
 * out. */
int64_t move_list_lines(const MoveNest *nest, int element_bytes, int64_t step, int64_t *lines,
                        int64_t capacity);

#endif
