#include "cpu/move.h"

#include <string.h>

static void remove_loop(MoveNest *nest, int index) {
  nest->count--;
  memmove(&nest->loop[index], &nest->loop[index + 1], (nest->count - index) * sizeof(MoveLoop));
}

static void merge_with_next(MoveNest *nest, int index) {
  if (index < 0 || index + 1 >= nest->count) return;
  MoveLoop *loop = &nest->loop[index];
  if (loop[1].to != loop->to * loop->extent || loop[1].from != loop->from * loop->extent) return;
  loop->extent *= loop[1].extent;
  remove_loop(nest, index + 1);
}

void move_nest_add(MoveNest *nest, MoveLoop loop) {
  if (loop.extent == 1) return;
  int at = nest->count++;
  for (; at > 0 && abs_i64(nest->loop[at - 1].to) > abs_i64(loop.to); at--)
    nest->loop[at] = nest->loop[at - 1];
  nest->loop[at] = loop;
  merge_with_next(nest, at);
  merge_with_next(nest, at - 1);
}

int64_t repeat_offsets(int64_t *offsets, int64_t count, int64_t extent, int64_t stride) {
  for (int64_t j = 0; j < count; j++) {
    int64_t first = offsets[j];
    for (int64_t i = 1; i < extent; i++) offsets[i * count + j] = first + i * stride;
  }
  return count * extent;
}

/* As much of a loop as fits in a table that has `count` entries already, in even parts. */
static int64_t part_that_fits(int64_t extent, int64_t count) {
  if (extent * count <= PATTERN_CAPACITY) return extent;
  return ceil_div(extent, ceil_div(extent, PATTERN_CAPACITY / count));
}

/* The loops that make up the rows or the columns of a transposition. */
typedef struct {
  int count, loop[MOVE_MAX_LOOPS];
  int64_t length;
  bool closed;
} Side;

/* Adds the loop that continues the side in the source or in the destination, if the other has not taken it.
 */
static void extend_side(Side *side, bool in_source, const MoveNest *nest, int64_t width, int64_t *step) {
  side->closed = true;
  for (int i = 0; i < nest->count; i++) {
    const MoveLoop *loop = &nest->loop[i];
    if (step[i] > 1 || (in_source ? loop->from : loop->to) != side->length * width) continue;
    step[i] = part_that_fits(loop->extent, side->length);
    side->loop[side->count++] = i;
    side->length *= step[i];
    side->closed = step[i] < loop->extent || 2 * side->length > PATTERN_CAPACITY;
    return;
  }
}

/* The kernel that takes fewest instructions, or NULL if none fits. Blocks overlap at the edges. */
static MoveKernel *best_transposition(const InstructionSet *isa, int width, int64_t rows, int64_t columns) {
  MoveKernel *best = NULL;
  int64_t least = 2 * rows * columns;
  for (; isa; isa = isa->narrower) {
    MoveKernel *kernel = isa->move->transpose[__builtin_ctz(width)];
    int side = isa->move->vector_bytes / width;
    if (!kernel || side > rows || side > columns) continue;
    int64_t cost = ceil_div(rows, side) * ceil_div(columns, side) * (side * (2 + __builtin_ctz(side)) + 4);
    if (cost >= least) continue;
    best = kernel;
    least = cost;
  }
  return best;
}

static int list_side(int64_t *offsets, const Side *side, bool in_source, const Move *move) {
  int64_t count = 1;
  offsets[0] = 0;
  for (const int *i = side->loop; i < side->loop + side->count; i++) {
    const MoveLoop *loop = &move->outer.loop[*i];
    count = repeat_offsets(offsets, count, move->step[*i], in_source ? loop->from : loop->to);
  }
  return (int)count;
}

static bool plan_transposition(Move *move, const InstructionSet *isa, int width) {
  Side rows = {.length = 1}, columns = {.length = 1};
  while (!rows.closed || !columns.closed) {
    bool in_source = rows.closed || (!columns.closed && columns.length < rows.length);
    extend_side(in_source ? &columns : &rows, in_source, &move->outer, width, move->step);
  }
  move->kernel = best_transposition(isa, width, rows.length, columns.length);
  if (!move->kernel) return false;
  move->pattern.from_count = list_side(move->pattern.from, &rows, true, move);
  move->pattern.to_count = list_side(move->pattern.to, &columns, false, move);
  return true;
}

static void plan_pieces(Move *move, MoveKernel *kernel) {
  Side pieces = {.length = 1};
  for (int i = 0; i < move->outer.count; i++) {
    move->step[i] = part_that_fits(move->outer.loop[i].extent, pieces.length);
    pieces.loop[pieces.count++] = i;
    pieces.length *= move->step[i];
  }
  move->kernel = kernel;
  move->pattern.from_count = list_side(move->pattern.from, &pieces, true, move);
  move->pattern.to_count = list_side(move->pattern.to, &pieces, false, move);
}

/* Takes the first loop out of the nest if it is contiguous in the destination and has that stride in the
 * source. */
static int64_t take_run(MoveNest *nest, int64_t element_bytes, int64_t from, int64_t least_bytes) {
  if (nest->count == 0) return element_bytes;
  MoveLoop first = nest->loop[0];
  if (first.to != element_bytes || first.from != from || first.extent * element_bytes < least_bytes)
    return element_bytes;
  remove_loop(nest, 0);
  return first.extent * element_bytes;
}

static void plan_kernel(Move *move, const InstructionSet *isa, int element_bytes) {
  int64_t piece = move->pattern.piece_bytes = take_run(&move->outer, element_bytes, element_bytes, 0);
  if (piece <= (int64_t)sizeof(uint64_t) && (piece & (piece - 1)) == 0) {
    move->pattern.piece_bytes = take_run(&move->outer, piece, 0, isa->move->vector_bytes);
    if (move->pattern.piece_bytes > piece) {
      plan_pieces(move, isa->move->fill[__builtin_ctzll(piece)]);
      return;
    }
    if (plan_transposition(move, isa, (int)piece)) return;
  }
  plan_pieces(move, isa->move->copy);
}

void move_plan(Move *move, const InstructionSet *isa, const MoveNest *nest, int element_bytes) {
  move->outer = *nest;
  for (int i = 0; i < nest->count; i++) move->step[i] = 1;
  plan_kernel(move, isa, element_bytes);
  int kept = 0;
  for (int i = 0; i < move->outer.count; i++) {
    if (move->step[i] == move->outer.loop[i].extent) continue;
    move->outer.loop[kept] = move->outer.loop[i];
    move->step[kept++] = move->step[i];
  }
  move->outer.count = kept;
}

/* A last step that would be short overlaps the one before it. */
static void run_loops(const Move *move, int depth, char *to, const char *from, Lookahead *ahead) {
  const MoveLoop *loop = &move->outer.loop[depth - 1];
  int64_t step = move->step[depth - 1];
  for (int64_t next = 0; next < loop->extent; next += step) {
    int64_t i = min_i64(next, loop->extent - step);
    if (depth == 1)
      move->kernel(&move->pattern, to + i * loop->to, from + i * loop->from, ahead);
    else
      run_loops(move, depth - 1, to + i * loop->to, from + i * loop->from, ahead);
  }
}

void move_run(const Move *move, char *to, const char *from, Lookahead *ahead) {
  if (move->outer.count == 0)
    move->kernel(&move->pattern, to, from, ahead);
  else
    run_loops(move, move->outer.count, to, from, ahead);
}

int64_t move_list_lines(const MoveNest *nest, int element_bytes, int64_t *lines, int64_t capacity) {
  int64_t span = element_bytes, count = 0;
  const MoveLoop *loop = nest->loop, *end = loop + nest->count;
  int64_t start = 0;
  for (; loop < end && abs_i64(loop->to) < span + LINE_BYTES; loop++) {
    span += (loop->extent - 1) * abs_i64(loop->to);
    start += (loop->extent - 1) * min_i64(loop->to, 0);
  }
  for (int64_t at = 0; at < span && count < capacity; at += LINE_BYTES) lines[count++] = start + at;
  /* A run that does not start on a line ends in one more. */
  if (count < capacity && span > element_bytes) lines[count++] = start + span - 1;
  for (; loop < end; loop++)
    count = repeat_offsets(lines, count, min_i64(loop->extent, capacity / count), loop->to);
  return count;
}
