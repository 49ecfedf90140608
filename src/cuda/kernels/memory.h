/* The units in which a GPU's caches move memory. */
#ifndef RICCI_CUDA_KERNELS_MEMORY_H
#define RICCI_CUDA_KERNELS_MEMORY_H

enum { SECTOR_BYTES = 32, CACHE_LINE_BYTES = 128 };

#endif
