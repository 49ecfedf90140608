#include "cuda/launch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/context.h"
#include "cuda/driver.h"

/* A kernel on one device. It lives as long as the process, so plans may go while their work is in flight. */
typedef struct LoadedKernel {
  struct LoadedKernel *next;
  const Device *device;
  GpuImage *image;
  CUkernel kernel;
  _Atomic(CUcontext) resident_for; /* the context that was current when it was last made resident */
  bool can_overlap;
  char name[];
} LoadedKernel;

enum { BUCKET_COUNT = 1024, FIRST_OVERLAPPING_PTX = 90 };

/* Lists only grow, at the head, so readers take no lock. */
static _Atomic(LoadedKernel *) buckets[BUCKET_COUNT];
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static thread_local const GpuInterceptor *thread_interceptor;

static _Atomic(LoadedKernel *) *bucket_of(const GpuImage *image, const char *name) {
  uintptr_t hash = (uintptr_t)image / sizeof *image;
  for (; *name; name++) hash = 33 * hash + (unsigned char)*name;
  return &buckets[hash % BUCKET_COUNT];
}

static LoadedKernel *find_loaded(const Device *device, const GpuImage *image, const char *name) {
  LoadedKernel *loaded = atomic_load(bucket_of(image, name));
  while (loaded && (loaded->device != device || loaded->image != image || strcmp(loaded->name, name) != 0))
    loaded = loaded->next;
  return loaded;
}

/* A library belongs to no context or device, so each image is loaded once. The caller holds the lock. */
static Status load_kernel(LoadedKernel *loaded) {
  GpuImage *image = loaded->image;
  if (!image->library)
    TRY(DRIVER_CALL(cuLibraryLoadData, &image->library, image->begin, nullptr, nullptr, 0, nullptr, nullptr,
                    0));
  CUresult result = driver.cuLibraryGetKernel(&loaded->kernel, image->library, loaded->name);
  if (result == CUDA_ERROR_NOT_FOUND)
    return fail(CUTENSOR_STATUS_INTERNAL_ERROR, "the GPU image '%s' has no kernel '%s' for the %s",
                image->name, loaded->name, loaded->device->name);
  TRY(driver_status(result, "cuLibraryGetKernel"));

  CUfunction function = nullptr;
  int ptx_version = 0, static_bytes = 0;
  TRY(DRIVER_CALL(cuKernelGetFunction, &function, loaded->kernel));
  TRY(DRIVER_CALL(cuFuncGetAttribute, &ptx_version, CU_FUNC_ATTRIBUTE_PTX_VERSION, function));
  TRY(DRIVER_CALL(cuFuncGetAttribute, &static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
  /* Older PTX has no griddepcontrol, whichever card it runs on, so it would not wait for the earlier kernel.
   */
  loaded->can_overlap = ptx_version >= FIRST_OVERLAPPING_PTX;
  return DRIVER_CALL(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                     loaded->device->gpu.shared_bytes_per_block - static_bytes, loaded->kernel,
                     loaded->device->ordinal);
}

static Status add_kernel(const Device *device, GpuImage *image, const char *name, LoadedKernel **added) {
  size_t name_bytes = strlen(name) + 1;
  LoadedKernel *loaded = calloc(1, sizeof *loaded + name_bytes);
  if (!loaded) return fail(CUTENSOR_STATUS_ALLOC_FAILED, "no memory to load the kernel '%s'", name);
  loaded->device = device;
  loaded->image = image;
  memcpy(loaded->name, name, name_bytes);
  Status status = load_kernel(loaded);
  if (status != CUTENSOR_STATUS_SUCCESS) {
    free(loaded);
    return status;
  }
  loaded->next = atomic_load(bucket_of(image, name));
  atomic_store(bucket_of(image, name), loaded);
  *added = loaded;
  return CUTENSOR_STATUS_SUCCESS;
}

/* Loads the kernel if need be, and puts its code in the current context. The caller holds the lock. */
static Status make_resident(const Device *device, GpuImage *image, const char *name, LoadedKernel **loaded) {
  *loaded = find_loaded(device, image, name);
  if (!*loaded) return add_kernel(device, image, name, loaded);
  CUfunction function = nullptr;
  return DRIVER_CALL(cuKernelGetFunction, &function, (*loaded)->kernel);
}

Status gpu_kernel_load(const Device *device, const char *image, const char *name, GpuKernel *kernel) {
  *kernel = (GpuKernel){device, nullptr};
  if (device->ordinal == DEVICE_ORDINAL_ABSENT) return CUTENSOR_STATUS_SUCCESS;
  for (GpuImage *embedded = gpu_images; embedded->name; embedded++)
    if (strcmp(embedded->name, image) == 0) return gpu_kernel_load_from(device, embedded, name, kernel);
  return fail(CUTENSOR_STATUS_INTERNAL_ERROR, "there is no GPU image '%s'", image);
}

Status gpu_kernel_load_from(const Device *device, GpuImage *image, const char *name, GpuKernel *kernel) {
  CUcontext current = nullptr;
  TRY(DRIVER_CALL(cuCtxGetCurrent, &current));
  LoadedKernel *loaded = find_loaded(device, image, name);
  if (!loaded || atomic_load(&loaded->resident_for) != current) {
    bool borrowed = false;
    TRY(context_enter(device, &borrowed));
    pthread_mutex_lock(&loading);
    Status status = make_resident(device, image, name, &loaded);
    pthread_mutex_unlock(&loading);
    context_leave(borrowed);
    TRY(status);
    atomic_store(&loaded->resident_for, current);
  }
  *kernel = (GpuKernel){device, loaded};
  return CUTENSOR_STATUS_SUCCESS;
}

const GpuImage *gpu_kernel_image(const GpuKernel *kernel) { return ((LoadedKernel *)kernel->handle)->image; }
const char *gpu_kernel_name(const GpuKernel *kernel) { return ((LoadedKernel *)kernel->handle)->name; }

void gpu_intercept(const GpuInterceptor *interceptor) { thread_interceptor = interceptor; }
bool gpu_is_rehearsing(void) { return thread_interceptor && thread_interceptor->rehearses; }

/* A CUkernel runs in the stream's context, or in the current one for a default stream. */
static Status enqueue(const LoadedKernel *loaded, const GpuLaunch *launch, void *stream) {
  const GpuGrid grid = launch->grid;
  CUlaunchAttribute attributes[2];
  unsigned count = 0;
  if (grid.overlaps_earlier && loaded->can_overlap)
    attributes[count++] =
        (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {.flag = 1}};
  if (launch->cluster_blocks > 1)
    attributes[count++] = (CUlaunchAttribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                              {.extents = {launch->cluster_blocks, 1, 1}}};
  CUlaunchConfig config = {.grid = {grid.blocks, 1, 1},
                           .block = {grid.threads, 1, 1},
                           .shared_bytes = grid.shared_bytes,
                           .stream = stream,
                           .attributes = attributes,
                           .attribute_count = count};
  void *arguments[] = {(void *)launch->parameters};
  return DRIVER_CALL(cuLaunchKernelEx, &config, loaded->kernel, arguments, nullptr);
}

Status gpu_enqueue(const GpuLaunch *launch, void *stream) {
  const GpuKernel *kernel = launch->kernel;
  if (!kernel->handle) return fail(CUTENSOR_STATUS_INTERNAL_ERROR, "a kernel is launched but not loaded");
  if (thread_interceptor) kernel = thread_interceptor->choose(thread_interceptor->context, launch);
  if (!kernel) return CUTENSOR_STATUS_SUCCESS;
  bool borrowed = false;
  TRY(context_enter_to_execute(kernel->device, &borrowed));
  Status status = enqueue(kernel->handle, launch, stream);
  context_leave(borrowed);
  return status;
}
