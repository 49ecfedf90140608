/* The process's compiled kernels, found by their recipes. They are never dropped, as they may be running. */
#ifndef RICCI_CUDA_JIT_KERNEL_CACHE_H
#define RICCI_CUDA_JIT_KERNEL_CACHE_H

#include <stddef.h>

#include "cuda/images.h"

/* NULL if there is none. */
GpuImage *kernel_cache_find(const char *recipe);

/* Keeps copies, unless the recipe is there already. Returns NULL if there is no memory. */
GpuImage *kernel_cache_add(const char *recipe, const char *code, size_t code_bytes);

#endif
