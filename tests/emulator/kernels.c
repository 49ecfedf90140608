/* The mock driver's libraries and launches. Each image has a twin for the host, libimage_NAME.so. */
#include <dlfcn.h>
#include <elf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "block.h"
#include "card.h"
#include "cuda/images.h"
#include "jit.h"
#include "late.h"

enum { HOPPER = 90, MAX_CLUSTER_BLOCKS = 8, DEFAULT_SHARED_BYTES = 48 << 10, MAX_PARAMETER_BYTES = 32764 };

/* It serves as a CUkernel and as its CUfunction. */
typedef struct Kernel {
  struct Kernel *next;
  const EmulatedKernel *code;
  char *name;
  int allowed_shared_bytes[CARD_COUNT];
  unsigned launches;
  bool is_specialised;
} Kernel;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Kernel *kernels;

/* Its address also stands for any library of machine code, whose kernels are named IMAGE__KERNEL. */
__attribute__((visibility("default"))) MockJit mock_jit;

/* The mock holds its own copy of the images, to know them by their bytes. */
static bool is_image(const GpuImage *image, const unsigned char *code) {
  const unsigned char *byte = image->begin;
  while (byte < image->end && *byte == *code++) byte++;
  return byte == image->end;
}

static CUresult open_twin(const char *image, size_t length, CUlibrary *library) {
  char file[256];
  snprintf(file, sizeof file, "libimage_%.*s.so", (int)length, image);
  *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  return *library ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_IMAGE, "%s", dlerror());
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, int *jit_options, void **jit_values,
                           unsigned jit_count, int *options, void **values, unsigned count) {
  if (jit_options || jit_values || jit_count || options || values || count)
    return refuse(CUDA_ERROR_INVALID_VALUE, "the emulator takes no options");
  if (strncmp(code, ELFMAG, SELFMAG) == 0) {
    *library = &mock_jit;
    return CUDA_SUCCESS;
  }
  const GpuImage *image = gpu_images;
  while (image->name && !is_image(image, code)) image++;
  if (!image->name)
    return refuse(CUDA_ERROR_INVALID_IMAGE, "the emulator is older than the library: rebuild it");
  return open_twin(image->name, strlen(image->name), library);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name) {
  const char *joint = library == &mock_jit ? strstr(name, "__") : nullptr;
  if (joint) {
    CUresult result = open_twin(name, (size_t)(joint - name), &library);
    if (result != CUDA_SUCCESS) return result;
    name = joint + strlen("__");
  }
  const EmulatedKernel *code = dlsym(library, name);
  if (!code) return refuse(CUDA_ERROR_NOT_FOUND, "no kernel %s", name);
  if (code->hopper_only && card.architecture != HOPPER)
    return refuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "%s is for sm_90a alone", name);
  Kernel *found = malloc(sizeof *found);
  if (!found) return refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  pthread_mutex_lock(&lock);
  *found = (Kernel){kernels,         code, strdup(name), {DEFAULT_SHARED_BYTES, DEFAULT_SHARED_BYTES}, 0,
                    joint != nullptr};
  *kernel = kernels = found;
  pthread_mutex_unlock(&lock);
  return CUDA_SUCCESS;
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  CUdevice device = 0;
  *function = kernel;
  return cuCtxGetDevice(&device);
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > card_shared_bytes_per_block())
    return refuse(CUDA_ERROR_INVALID_VALUE, "attribute %d cannot be %d", (int)attribute, value);
  ((Kernel *)kernel)->allowed_shared_bytes[device] = value;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction) {
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: *value = 0; return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_PTX_VERSION: *value = card.architecture == HOPPER ? HOPPER : 80; return CUDA_SUCCESS;
  default: return refuse(CUDA_ERROR_INVALID_VALUE, "the emulator lacks attribute %d", (int)attribute);
  }
}

static const char *launch_problem(const CUlaunchConfig *config, const Kernel *kernel, CUdevice device) {
  if (config->grid[1] * config->grid[2] * config->block[1] * config->block[2] != 1)
    return "the emulator has one dimension only";
  if (config->grid[0] < 1 || config->grid[0] > INT32_MAX) return "the number of blocks is out of range";
  if (config->block[0] < 1 || config->block[0] > MAX_THREADS ||
      (int)config->block[0] > kernel->code->max_threads)
    return "the number of threads is out of range";
  if (config->shared_bytes > (unsigned)kernel->allowed_shared_bytes[device]) return "too much shared memory";
  return kernel->code->parameter_bytes > MAX_PARAMETER_BYTES ? "the parameters are too large" : nullptr;
}

/* 0 if the launch does not give it. Of a cluster, this is the first extent. */
static unsigned launch_attribute(const CUlaunchConfig *config, int id) {
  for (unsigned i = 0; i < config->attribute_count; i++)
    if (config->attributes[i].id == id) return config->attributes[i].value.extents[0];
  return 0;
}

static const char *run(const CUlaunchConfig *config, Kernel *kernel, const void *parameters) {
  static alignas(256) char copied[MAX_PARAMETER_BYTES];
  memcpy(copied, parameters, kernel->code->parameter_bytes);
  const unsigned cluster = launch_attribute(config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
  Grid grid = {.kernel = kernel->code,
               .parameters = copied,
               .blocks = config->grid[0],
               .threads = config->block[0],
               .shared_bytes = config->shared_bytes,
               .overlaps_earlier =
                   launch_attribute(config, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION),
               .backwards = kernel->launches++ % 2,
               .cluster_blocks = cluster ? cluster : 1};
  if (cluster && (card.architecture != HOPPER || cluster > MAX_CLUSTER_BLOCKS || grid.blocks % cluster))
    return "a cluster must be on Hopper, have at most 8 blocks, and divide the grid";
  if (grid.overlaps_earlier && card.architecture != HOPPER)
    return "only sm_90a code can wait for earlier kernels";
  return card.dry_run ? nullptr : grid_run(&grid);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra) {
  Kernel *kernel = function;
  CUdevice device = 0;
  CUresult result = cuCtxGetDevice(&device);
  if (result != CUDA_SUCCESS) return result;
  late_finish(late_point(config->stream));
  pthread_mutex_lock(&lock);
  const char *problem = extra ? "the emulator takes no extras" : launch_problem(config, kernel, device);
  const double start = clock_milliseconds();
  if (!problem) problem = run(config, kernel, parameters[0]);
  if (kernel->is_specialised) {
    mock_jit.launches++;
    clock_advance(mock_jit.is_slow ? 1e3 : start - clock_milliseconds());
  }
  if (problem)
    result = refuse(CUDA_ERROR_LAUNCH_FAILED, "%s<<<%u, %u, %u>>>: %s", kernel->name, config->grid[0],
                    config->block[0], config->shared_bytes, problem);
  pthread_mutex_unlock(&lock);
  return result;
}
