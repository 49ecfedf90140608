/* What the direct strategies share: a limit, and their cost model. */
#ifndef RICCI_CUDA_DIRECT_H
#define RICCI_CUDA_DIRECT_H

#include "plan/ranking.h"

/* Their kernels keep offsets, in bytes, in 32 bits. */
bool has_short_offsets(const Problem *problem);

/* Each strategy weighs many launches that are much alike, and passes on only the best few. */
void shortlist_begin(Ranking *shortlist, const Ranking *ranking);
void shortlist_end(const Ranking *shortlist, Ranking *ranking);

enum { MOST_SPREAD_LOOPS = 5 };

/* How a warp's threads spread over an operand in one access. It starts out as zeros. */
typedef struct {
  int count;
  struct {
    double threads, stride;
  } loop[MOST_SPREAD_LOOPS]; /* by stride */
} Spread;

/* Spreads as many of the threads that are left as the loop has room for. */
void spread_along(Spread *spread, int64_t extent, int64_t stride, double *threads_left);

/* Of the cache. */
typedef struct {
  double lines, sectors;
} Touched;

Touched touched_by(const Spread *spread, Dtype type);

static inline void add_accesses(Touched *total, double count, Touched each) {
  total->lines += count * each.lines, total->sectors += count * each.sectors;
}

typedef struct {
  int64_t blocks, warps_a_block;
  int64_t rounds; /* of loads, each of which waits for the one before */
  int registers;
  bool has_barrier, is_clustered;
  /* The rest counts one warp's work over all its rounds. */
  double set_up; /* instructions that find addresses */
  double loads, products, conversions, shuffles;
  double partials; /* words that each thread leaves in shared memory */
  Touched read, written;
} DirectWork;

double direct_microseconds(const Problem *problem, const Device *device, const DirectWork *work);

#endif
