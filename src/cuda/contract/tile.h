/* What the strategies that work on tiles of a matrix product share. */
#ifndef RICCI_CUDA_CONTRACT_TILE_H
#define RICCI_CUDA_CONTRACT_TILE_H

#include "cuda/contract/lines.h"
#include "cuda/contract/product.h"
#include "cuda/kernels/contract/tile.h"
#include "cuda/launch.h"

typedef union {
  int64_t variant;
  struct {
    bool swapped : 1, long_runs : 1;
    uint8_t rows;
    uint16_t columns;
    int32_t splits;
  };
} TileChoice;

/* A problem with its factors in one of their two orders. */
typedef struct {
  const Strategy *strategy;
  const Device *device;
  Ranking *ranking;
  bool long_runs; /* the strategy's own name for its LineRuns */

  bool swapped, interleaves;
  Lines lines;
  const Problem *problem;         /* in its own order */
  double requests[OPERAND_COUNT]; /* to the L2 cache, for each 128 bytes */
  double operand_bytes[OPERAND_COUNT], memory_microseconds[OPERAND_COUNT];
  int store_bytes; /* of one thread */
} TileProblem;

typedef struct {
  int rows, columns, stage_depth;
  bool cuts_last_wave;
  int64_t deepest; /* the longest sum that one tile may take; 0 for any */
  double stage_cycles, tile_cycles, fixed_microseconds, memory_microseconds;
  uint64_t workspace_bytes;
} TileCost;

typedef struct {
  Product product;
  GpuKernel kernel;
  GpuGrid grid;
  int rows;
  TileParameters parameters;
} TilePlan;

/* Whether this is a contraction of one type with no operator but conjugation, large enough to keep tiles
 * busy. */
bool tile_applies(const Problem *problem, const Device *device, Dtype type);

/* Fills in all but the first four members. */
void tile_problem_init(const Problem *problem, bool swapped, LineRuns runs, TileProblem *tiles);
/* A cost with the operands' memory time and nothing else. */
TileCost tile_cost(const TileProblem *tiles, int rows, int columns, int stage_depth);
/* Of one stage that is gathered from the factors. */
double tile_load_requests(const TileProblem *tiles, int rows, int columns);
int64_t tile_count(const Lines *lines, int rows, int columns);
/* Offers the tile with the sum whole, and split in the ways that fill the last wave. */
void tile_offer(const TileProblem *tiles, const TileCost *cost);

/* Builds all but the kernel and its stages. */
Status tile_build(const Problem *problem, const Device *device, const Candidate *candidate, LineRuns runs,
                  int stage_depth, TilePlan *plan);
/* For a kernel whose time falls with its columns. */
void tile_cut_last_wave(const Device *device, TileParameters *parameters);
void tile_set_stages(int shared_bytes, int stage_bytes, TileParameters *parameters, GpuGrid *grid);

TileParameters tile_bind(const TilePlan *plan, const Invocation *call);

void tile_describe(const TilePlan *plan, const char *unit, Text *text);
/* For a state that begins with a TilePlan. */
Status tile_launch(const void *state, const Invocation *call);

/* The tiled strategy's kernel for the problem that `parameters` already describes. */
Status tiled_kernel(const Device *device, Dtype type, int rows, TileParameters *parameters, GpuKernel *kernel,
                    GpuGrid *grid);

#endif
