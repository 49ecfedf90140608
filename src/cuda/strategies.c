#include "cuda/strategies.h"

const Strategy *const gpu_strategies[] = {
    &gpu_map_strategy,
    &gpu_fold_strategy,
    &gpu_box_strategy,
    &gpu_tiled_strategy,
    NULL,
};
