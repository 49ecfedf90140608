/* The GPU back end, as the API sees it. */
#ifndef RICCI_CUDA_GPU_H
#define RICCI_CUDA_GPU_H

#include "plan/device.h"

enum { GPU_ORDINAL_CURRENT = -1 };

/* Succeeds with a NULL device if the machine has no GPU. One that is there but unusable is an error. */
Status gpu_open(int ordinal, const Device **device);

/* A card that need not be there, by model ("h100", "a100") or architecture ("sm_86"), in any letter case. */
Status gpu_imagine(const char *name, const Device **device);

/* 1000 major + 10 minor of the CUDA release that compiled the kernels. */
int gpu_toolkit_version(void);

/* The file of this process's JIT kernels. Reading adds all of a file's kernels, or fails and adds none. */
Status gpu_kernel_cache_write(const char *release, const char *path);
Status gpu_kernel_cache_read(const char *release, const char *path);

#endif
