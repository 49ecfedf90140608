/* The GPU's strategies. */
#ifndef RICCI_CUDA_STRATEGIES_H
#define RICCI_CUDA_STRATEGIES_H

#include "plan/strategy.h"

extern const Strategy gpu_map_strategy, gpu_short_fold_strategy, gpu_fold_strategy;
extern const Strategy gpu_direct_map_strategy, gpu_direct_fold_strategy, gpu_direct_product_strategy;
extern const Strategy gpu_box_strategy, gpu_conveyor_strategy, gpu_tiled_strategy, gpu_half_strategy,
    gpu_packed_strategy, gpu_tall_strategy, gpu_repack_strategy;
/* It weighs itself against the earlier offers, so it comes last in any list. */
extern const Strategy gpu_blas_strategy;

/* Ends with NULL. */
extern const Strategy *const gpu_strategies[];

extern const SparseEngine gpu_sparse_engine;
extern const ChainEngine gpu_chain_engine;

#endif
