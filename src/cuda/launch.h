/* Loading and launching the embedded kernels. */
#ifndef RICCI_CUDA_LAUNCH_H
#define RICCI_CUDA_LAUNCH_H

#include "cuda/images.h"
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
/* The same for any image that lasts as long as the process. */
Status gpu_kernel_load_from(const Device *device, GpuImage *image, const char *name, GpuKernel *kernel);

const GpuImage *gpu_kernel_image(const GpuKernel *kernel);
const char *gpu_kernel_name(const GpuKernel *kernel);

typedef struct {
  const GpuKernel *kernel;
  GpuGrid grid;
  const void *parameters;
  size_t parameter_bytes;
  uint32_t cluster_blocks; /* over 1 only on Hopper */
} GpuLaunch;

Status gpu_enqueue(const GpuLaunch *launch, void *stream);

/* Every kernel takes one structure, by value. This takes a pointer to it. */
#define gpu_launch(kernel, grid, parameters, stream)                                                         \
  gpu_enqueue(&(GpuLaunch){kernel, grid, parameters, sizeof *(parameters), 1}, stream)

/* Sees each of a thread's launches, and gives the kernel to run in its place, or NULL for none. */
typedef struct {
  const GpuKernel *(*choose)(void *context, const GpuLaunch *launch);
  void *context;
  bool rehearses;
} GpuInterceptor;

/* Until it is called with NULL. */
void gpu_intercept(const GpuInterceptor *interceptor);

/* In a rehearsal the pointers are made up, so a strategy must enqueue nothing but through gpu_launch. */
bool gpu_is_rehearsing(void);

#endif
