/* Plans the tile kernel, and the passes around it. */
#ifndef RICCI_CUDA_SPARSE_TILES_H
#define RICCI_CUDA_SPARSE_TILES_H

#include "cuda/sparse/jobs.h"
#include "cuda/sparse/packing.h"

/* The packings of the factors that the route packs are measured. */
Status plan_tiles(LaunchPlan *plan, const Route *route, Packing packing[2]);

#endif
