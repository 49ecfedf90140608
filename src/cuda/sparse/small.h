/* Plans the kernel for small blocks. */
#ifndef RICCI_CUDA_SPARSE_SMALL_H
#define RICCI_CUDA_SPARSE_SMALL_H

#include "cuda/sparse/shapes.h"

typedef struct {
  double cycles;
  int warps; /* that share a tile's terms */
} SmallChoice;

/* From a sample of the outputs. */
SmallChoice choose_small(const LaunchPlan *plan);
Status plan_small(LaunchPlan *plan, const Shapes *shapes, int warps);

#endif
