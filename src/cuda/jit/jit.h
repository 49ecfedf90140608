/* Compiling a step's kernels again, with its constants. */
#ifndef RICCI_CUDA_JIT_JIT_H
#define RICCI_CUDA_JIT_JIT_H

#include "plan/strategy.h"

/* A GPU's `specialise`. */
Status jit_specialise(const Problem *problem, const Step *step, Step *specialised);

#endif
