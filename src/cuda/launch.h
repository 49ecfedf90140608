/* Loading and launching the embedded kernels. */
#ifndef RICCI_CUDA_LAUNCH_H
#define RICCI_CUDA_LAUNCH_H

#include "plan/device.h"

typedef struct {
  const Device *device;
  void *handle;
} GpuKernel;

typedef struct {
  uint32_t blocks, threads, shared_bytes;
  /* The kernel calls wait_for_earlier_kernels() before it touches global memory, so it may start early. */
  bool overlaps_earlier;
} GpuGrid;

/* Finds a kernel in an image of kernels/images.cmake and makes it resident, allowed all the shared memory
 * that a block may have. Cheap after the first time. Does nothing for a device that is absent. */
Status gpu_kernel_load(const Device *device, const char *image, const char *name, GpuKernel *kernel);

/* Every kernel takes one structure, by value. */
Status gpu_launch(const GpuKernel *kernel, GpuGrid grid, const void *parameters, void *stream);

#endif
