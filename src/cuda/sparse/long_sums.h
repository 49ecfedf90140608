/* For products whose outputs are too few to occupy a card: each block of threads sums a piece of a tile's
 * terms into the workspace, and a second kernel adds the pieces in order. */
#ifndef RICCI_CUDA_SPARSE_LONG_SUMS_H
#define RICCI_CUDA_SPARSE_LONG_SUMS_H

#include "cuda/sparse/shapes.h"

/* Of the pieces; 0 for a product that keeps its sums whole. */
uint64_t long_sums_workspace(const SparseProduct *product);

/* Lists the steps, if the product is of that kind. */
Status plan_long_sums(LaunchPlan *plan, const Shapes *shapes, bool *applies);

#endif
