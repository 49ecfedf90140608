/* The CUDA driver, loaded at run time. */
#ifndef RICCI_CUDA_DRIVER_H
#define RICCI_CUDA_DRIVER_H

#include "base/library.h"
#include "cuda/driver_api.h"
#include "plan/device.h"

#define DRIVER_FUNCTIONS(X)                                                                                  \
  X(cuInit)                                                                                                  \
  X(cuDriverGetVersion)                                                                                      \
  X(cuGetErrorString)                                                                                        \
  X(cuDeviceGetCount)                                                                                        \
  X(cuDeviceGetName)                                                                                         \
  X(cuDeviceGetAttribute)                                                                                    \
  X(cuDevicePrimaryCtxRetain)                                                                                \
  X(cuCtxGetCurrent)                                                                                         \
  X(cuCtxGetDevice)                                                                                          \
  X(cuCtxPushCurrent_v2)                                                                                     \
  X(cuCtxPopCurrent_v2)                                                                                      \
  X(cuCtxSynchronize)                                                                                        \
  X(cuLibraryLoadData)                                                                                       \
  X(cuLibraryGetKernel)                                                                                      \
  X(cuKernelGetFunction)                                                                                     \
  X(cuKernelSetAttribute)                                                                                    \
  X(cuFuncGetAttribute)                                                                                      \
  X(cuLaunchKernelEx)                                                                                        \
  X(cuMemAlloc_v2)                                                                                           \
  X(cuMemFree_v2)                                                                                            \
  X(cuPointerGetAttribute)                                                                                   \
  X(cuMemcpy)                                                                                                \
  X(cuMemcpyAsync)                                                                                           \
  X(cuMemcpy2DAsync_v2)                                                                                      \
  X(cuStreamCreate)                                                                                          \
  X(cuStreamSynchronize)                                                                                     \
  X(cuStreamDestroy_v2)                                                                                      \
  X(cuStreamWaitEvent)                                                                                       \
  X(cuStreamIsCapturing)                                                                                     \
  X(cuThreadExchangeStreamCaptureMode)                                                                       \
  X(cuEventCreate)                                                                                           \
  X(cuEventRecord)                                                                                           \
  X(cuEventSynchronize)                                                                                      \
  X(cuEventElapsedTime)                                                                                      \
  X(cuEventDestroy_v2)

typedef struct {
  DRIVER_FUNCTIONS(LIBRARY_MEMBER)
} Driver;

/* Usable once driver_start has counted a device. */
extern Driver driver;

enum { MAX_GPUS = 64 };

/* Loads and starts the driver, once. With no driver or no GPU it succeeds, and the count is 0. */
Status driver_start(int *gpu_count);

Status driver_failure(CUresult result, const char *function) __attribute__((cold));

static inline Status driver_status(CUresult result, const char *function) {
  return result == CUDA_SUCCESS ? CUTENSOR_STATUS_SUCCESS : driver_failure(result, function);
}

/* Calls the driver, and gives a Status. */
#define DRIVER_CALL(name, ...) driver_status(driver.name(__VA_ARGS__), #name)

#endif
