/* Each pair of blocks as a matrix product, for the tile kernel. */
#ifndef RICCI_CUDA_SPARSE_SHAPES_H
#define RICCI_CUDA_SPARSE_SHAPES_H

#include "cuda/kernels/sparse/tiles.h"
#include "cuda/sparse/launch_plan.h"

/* A PairShape in the plan's tables. The sizes count the holes that cut loops leave. */
typedef struct {
  uint32_t first_quad, quads;
  uint32_t size[ROLE_COUNT];
} Shape;

typedef struct {
  Catalog keys;
  List shapes;
  uint32_t most_quads;
  /* The numbers of the shapes: of each pair, and then of each output, which serves if it has no pair. */
  uint32_t *number;
} Shapes;

/* Fills in zeroed shapes, which are to be released after a failure too. */
Status shapes_arrange(LaunchPlan *plan, Shapes *shapes);
void shapes_release(Shapes *shapes);

/* Makes the step the whole of one of its output's pairs. */
void set_pair(const LaunchPlan *plan, const Shapes *shapes, const OutputBlock *output, uint32_t pair,
              TileStep *step);

/* An output takes a step for each pair, and one if it has none. */
static inline uint32_t steps_of(const OutputBlock *output) {
  return output->pair_count ? output->pair_count : 1;
}

static inline const Shape *shape_of(const Shapes *shapes, const SparseProduct *product,
                                    const OutputBlock *output, uint32_t step) {
  const size_t at = output->pair_count ? output->first_pair + step
                                       : product->pair_count + (size_t)(output - product->output);
  return (const Shape *)shapes->shapes.items + shapes->number[at];
}

#endif
