#include "cuda/strategies.h"

/* The later ones take longer to weigh, and skip that where they cannot win. */
const Strategy *const gpu_strategies[] = {
    &gpu_direct_map_strategy, &gpu_direct_fold_strategy, &gpu_direct_product_strategy,
    &gpu_map_strategy,        &gpu_short_fold_strategy,  &gpu_fold_strategy,
    &gpu_tiled_strategy,      &gpu_half_strategy,        &gpu_packed_strategy,
    &gpu_tall_strategy,       &gpu_conveyor_strategy,    &gpu_box_strategy,
    &gpu_blas_strategy,       &gpu_repack_strategy,      nullptr,
};
