#include "cpu/braid.h"

#include <string.h>

enum { MOST_BYTES = MAX_STRANDS * QUAD_BYTES };

/* The bytes of a block that follow one another in one layout, and the loops that they span. */
typedef struct {
  int64_t bytes;
  uint32_t loops;
} Run;

static int64_t stride_in(const MoveLoop *loop, bool in_source) { return in_source ? loop->from : loop->to; }

static int loop_with_stride(const MoveNest *nest, bool in_source, int64_t stride) {
  for (int i = 0; i < nest->count; i++)
    if (stride_in(&nest->loop[i], in_source) == stride) return i;
  return -1;
}

static bool take_a_quad(const MoveNest *nest, bool in_source, int64_t bytes, int64_t *step) {
  while (bytes < QUAD_BYTES) {
    int i = loop_with_stride(nest, in_source, bytes);
    if (i < 0) return false;
    step[i] = max_i64(step[i], min_i64(nest->loop[i].extent, ceil_div(QUAD_BYTES, bytes)));
    bytes *= step[i];
  }
  return true;
}

static Run run_in(const MoveNest *nest, bool in_source, int64_t width, const int64_t *step) {
  Run run = {.bytes = width};
  for (int i; (i = loop_with_stride(nest, in_source, run.bytes)) >= 0 && step[i] > 1; run.bytes *= step[i])
    run.loops |= 1U << i;
  return run;
}

int braid_choose_block(const MoveNest *nest, int64_t width, int64_t *step) {
  if (width >= QUAD_BYTES || !take_a_quad(nest, false, width, step) || !take_a_quad(nest, true, width, step))
    return 0;
  int64_t bytes = width, quads = 0;
  for (int i = 0; i < nest->count; i++) bytes *= step[i];
  for (int in_source = 0; in_source < 2; in_source++) {
    int64_t run = run_in(nest, in_source, width, step).bytes;
    quads = max_i64(quads, bytes / run * ceil_div(run, QUAD_BYTES));
  }
  return quads <= MAX_STRANDS ? (int)quads : 0;
}

/* A run's last quad may overlap the one before it. The table is filled up with repeats. */
static int list_quads(int64_t *quad, const MoveNest *nest, bool in_source, int64_t width,
                      const int64_t *step) {
  Run run = run_in(nest, in_source, width, step);
  int64_t count = 0;
  for (int64_t at = 0; at < run.bytes; at += QUAD_BYTES) quad[count++] = min_i64(at, run.bytes - QUAD_BYTES);
  for (int i = 0; i < nest->count; i++)
    if (!(run.loops >> i & 1))
      count = repeat_offsets(quad, count, step[i], stride_in(&nest->loop[i], in_source));
  for (int64_t i = count; i < MAX_STRANDS; i++) quad[i] = quad[0];
  return (int)count;
}

static bool lies_in(int64_t quad, int64_t byte) { return byte >= quad && byte < quad + QUAD_BYTES; }

void braid_plan(Braid *braid, const MoveNest *nest, int64_t width, const int64_t *step) {
  braid->strands = (int)max_i64(list_quads(braid->from, nest, true, width, step),
                                list_quads(braid->to, nest, false, width, step));
  int64_t from[MOST_BYTES] = {}, to[MOST_BYTES] = {}, bytes = repeat_offsets(from, 1, width, 1);
  repeat_offsets(to, 1, width, 1);
  for (int i = 0; i < nest->count; i++) {
    repeat_offsets(from, bytes, step[i], nest->loop[i].from);
    bytes = repeat_offsets(to, bytes, step[i], nest->loop[i].to);
  }
  memset(braid->pick, NO_PICK, sizeof braid->pick);
  for (int64_t i = 0; i < bytes; i++) {
    int source = 0;
    while (!lies_in(braid->from[source], from[i])) source++;
    for (int target = 0; target < braid->strands; target++) {
      if (!lies_in(braid->to[target], to[i])) continue;
      uint8_t *pick = &braid->pick[target][source][to[i] - braid->to[target]];
      pick[0] = pick[QUAD_BYTES] = (uint8_t)(from[i] - braid->from[source]);
    }
  }
}
