#include "cuda/driver.h"

#include <pthread.h>

#include "base/arithmetic.h"

Driver driver;

/* What the first call found. Every later one reports it again, as error messages belong to a thread. */
static struct {
  CUresult result;
  const char *missing_function;
  int gpu_count;
} start;

static void start_once(void) {
#define DRIVER_FUNCTION(name) {#name, (void **)&driver.name},
  const LibraryFunction functions[] = {DRIVER_FUNCTIONS(DRIVER_FUNCTION)};
  void *library = library_open((const char *[]){"libcuda.so.1", nullptr});
  if (!library) return;
  const char *missing = library_find(library, functions, COUNT_OF(functions));
  CUresult result = driver.cuInit ? driver.cuInit(0) : CUDA_ERROR_NOT_FOUND;
  if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY) return;
  start.missing_function = missing;
  start.result = result == CUDA_SUCCESS && !missing ? driver.cuDeviceGetCount(&start.gpu_count) : result;
}

static const char *result_text(CUresult result) {
  const char *text = nullptr;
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
