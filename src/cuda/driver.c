#include "cuda/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/arithmetic.h"

Driver driver;

/* What the first call found. Every later one reports it again, as error messages belong to a thread. */
static struct {
  CUresult result;
  const char *missing_function;
  int gpu_count;
} start;

/* Returns the name of a function that the driver lacks, or NULL. */
static const char *find_functions(void *library) {
#define DRIVER_SLOT(name) {#name, (void **)&driver.name},
  const struct {
    const char *name;
    void **address;
  } slots[] = {DRIVER_FUNCTIONS(DRIVER_SLOT)};
  const char *missing = NULL;
  for (int i = 0; i < COUNT_OF(slots); i++) {
    *slots[i].address = dlsym(library, slots[i].name);
    if (!*slots[i].address) missing = slots[i].name;
  }
  return missing;
}

static void start_once(void) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (!library) return;
  const char *missing = find_functions(library);
  CUresult result = driver.cuInit ? driver.cuInit(0) : CUDA_ERROR_NOT_FOUND;
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) return;
  start.missing_function = missing;
  start.result = result == CUDA_SUCCESS && !missing ? driver.cuDeviceGetCount(&start.gpu_count) : result;
}

static const char *result_text(CUresult result) {
  const char *text = NULL;
  driver.cuGetErrorString(result, &text);
  return text ? text : "unknown error";
}

static Status result_status(CUresult result) {
  switch (result) {
  case CUDA_ERROR_OUT_OF_MEMORY: return CUTENSOR_STATUS_ALLOC_FAILED;
  case CUDA_ERROR_NO_BINARY_FOR_GPU: return CUTENSOR_STATUS_ARCH_MISMATCH;
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
  case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH: return CUTENSOR_STATUS_INSUFFICIENT_DRIVER;
  default: return CUTENSOR_STATUS_CUDA_ERROR;
  }
}

Status driver_start(int *gpu_count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_once);
  if (start.missing_function)
    return fail(CUTENSOR_STATUS_INSUFFICIENT_DRIVER,
                "the CUDA driver lacks %s: update it, or set RICCI_DEVICE=cpu", start.missing_function);
  if (start.result != CUDA_SUCCESS)
    return fail(result_status(start.result),
                "the CUDA driver does not start (error %d, %s): repair it, or set RICCI_DEVICE=cpu",
                (int)start.result, result_text(start.result));
  *gpu_count = (int)min_i64(start.gpu_count, MAX_GPUS);
  return CUTENSOR_STATUS_SUCCESS;
}

Status driver_failure(CUresult result, const char *function) {
  return fail(result_status(result), "%s failed with CUDA error %d: %s", function, (int)result,
              result_text(result));
}
