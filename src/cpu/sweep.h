/* The walk over the tiles of a problem, which every CPU strategy shares.
 *
 * Tiles of the output are numbered along the rows of panels, and threads claim ranges of them. A range is cut
 * into blocks. A block is swept with K outermost, then M, then N, as in BLIS, so that a packed tile serves
 * its whole row or column. The tiles, and the parts into which a long sum is split, depend on the problem
 * alone, so the bits of a result do not depend on the threads. */
#ifndef RICCI_CPU_SWEEP_H
#define RICCI_CPU_SWEEP_H

#include "cpu/device.h"
#include "cpu/port.h"

typedef struct Sweep Sweep;
typedef struct Execution Execution;

/* One thread in one execution. */
typedef struct {
  const Sweep *sweep;
  const Invocation *call;
  Execution *execution;
  char *shared;
  Channel channel[OPERAND_COUNT];
  Lookahead ahead;
} Worker;

typedef struct {
  Tile tile;
  int64_t m, n, k; /* its place in the block */
  bool last;       /* no tile of this block has a greater k */
  int64_t split, output_tile;
} Visit;

typedef void Visitor(Worker *worker, const Visit *visit);

struct Sweep {
  /* Set by the strategy. */
  Tiling tiling;
  Port port[OPERAND_COUNT];
  Combiner inner, outer;
  int64_t block_m, block_n; /* at most, in tiles; a panel is as wide */
  /* Set by sweep_start and sweep_split. */
  int threads;
  int64_t shares; /* as in Tasks */
  bool prefetches, streams;
  int64_t splits;
  /* Set by sweep_finish_plan. */
  size_t scratch_bytes;
};

/* Offers the strategy, given the time that it would take on one core. */
void sweep_offer(const Strategy *strategy, int64_t variant, const Device *device, double core_microseconds,
                 Ranking *ranking);

void sweep_start(Sweep *sweep, const Problem *problem, const Device *device, double core_microseconds);
/* Splits the sum if the box has few tiles of the output, into parts of at least that many tiles. */
void sweep_split(Sweep *sweep, double core_microseconds, int64_t least_tiles);
/* Tiles of the output, times the parts of their sums. */
int64_t sweep_tasks(const Sweep *sweep);
void sweep_finish_plan(Sweep *sweep, const Problem *problem);

Status sweep_run(const Sweep *sweep, const Invocation *call, Visitor *visit);
/* For folds and contractions, whose A may be NULL. */
Status sweep_run_sum(const Sweep *sweep, const Invocation *call, Visitor *visit);
void sweep_describe(const Sweep *sweep, Text *text);

/* Takes the sums of a visit's output tile over its block. Once they are complete, it scales them, adds C and
 * writes D. It may overwrite them. */
void sweep_deliver(Worker *worker, const Visit *visit, char *sums);

/* The buffer that the visit's tile of B goes to. */
static inline int sweep_buffer_of_b(const Sweep *sweep, const Visit *visit) {
  return sweep->port[OPERAND_B].buffers > 1 ? (int)visit->n : 0;
}

#endif
