/* What each output costs the tile kernel or the split kernel, and how it is cut into tiles. */
#ifndef RICCI_CUDA_SPARSE_JOBS_H
#define RICCI_CUDA_SPARSE_JOBS_H

#include "cuda/sparse/shapes.h"

/* One way to compute a product in tiles. */
typedef struct {
  const LaunchPlan *plan;
  const Shapes *shapes; /* NULL before there are any, when the outputs' plain sizes serve */
  bool splits;          /* the outputs with sums long enough go to the split kernel */
  bool is_packed[2];    /* for the tile kernel */
} Route;

/* One side of an output, cut as evenly as its units allow. */
typedef struct {
  int64_t size, units, tiles;
  int unit;
} Cut;

typedef struct {
  uint32_t steps;
  int64_t stages, batch;
  double slices;
  bool is_split;
  bool stores_across; /* D is contiguous along the columns */
  Cut row_cut, column_cut;
  double tile_cycles; /* of the largest */
} Job;

/* With the largest tiles. */
Job make_job(const Route *route, const OutputBlock *output);
/* Takes the largest tile that costs no more than the target. */
void cut_job(const Route *route, Job *job, double target);

int64_t cut_start(const Cut *cut, int64_t tile);

static inline double tiles_of(const Job *job) {
  return (double)job->row_cut.tiles * (double)job->column_cut.tiles * (double)job->batch;
}

/* A tile takes both. Each piece of it takes the second again. */
double summing_cycles(const Route *route, const Job *job, int64_t rows, int64_t columns);
double storing_cycles(const Route *route, const Job *job, int64_t rows, int64_t columns);

/* What a well balanced deal would take, from a sample of the outputs. The split kernel cannot share a sum. */
double route_cycles(const Route *route);

#endif
