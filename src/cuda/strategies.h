/* The GPU's strategies. */
#ifndef RICCI_CUDA_STRATEGIES_H
#define RICCI_CUDA_STRATEGIES_H

#include "plan/strategy.h"

/* Ends with NULL. */
extern const Strategy *const gpu_strategies[];

#endif
