#include "cuda/strategies.h"

const Strategy *const gpu_strategies[] = {
    NULL,
};
