/* Versions, and the text of errors. */
#include <ricci.h>

#include "base/log.h"
#include "cuda/gpu.h"

size_t cutensorGetVersion(void) { return CUTENSOR_VERSION; }

size_t cutensorGetCudartVersion(void) {
  /* Clients take 0 for a broken library, so a build with no kernels names the oldest release that suits it.
   */
  enum { CUDA_12_0 = 12000 };
  return gpu_toolkit_version() > 0 ? (size_t)gpu_toolkit_version() : CUDA_12_0;
}

const char *ricciGetVersion(void) { return RICCI_VERSION; }

const char *ricciGetLastError(void) { return last_error_message(); }

Status ricciFail(Status status, const char *message) {
  LOG_CALL("status=%d", (int)status);
  return fail(status, "%s", message ? message : "");
}

const char *cutensorGetErrorString(cutensorStatus_t error) {
  switch (error) {
  case CUTENSOR_STATUS_SUCCESS: return "CUTENSOR_STATUS_SUCCESS";
  case CUTENSOR_STATUS_NOT_INITIALIZED: return "CUTENSOR_STATUS_NOT_INITIALIZED";
  case CUTENSOR_STATUS_ALLOC_FAILED: return "CUTENSOR_STATUS_ALLOC_FAILED";
  case CUTENSOR_STATUS_INVALID_VALUE: return "CUTENSOR_STATUS_INVALID_VALUE";
  case CUTENSOR_STATUS_ARCH_MISMATCH: return "CUTENSOR_STATUS_ARCH_MISMATCH";
  case CUTENSOR_STATUS_MAPPING_ERROR: return "CUTENSOR_STATUS_MAPPING_ERROR";
  case CUTENSOR_STATUS_EXECUTION_FAILED: return "CUTENSOR_STATUS_EXECUTION_FAILED";
  case CUTENSOR_STATUS_INTERNAL_ERROR: return "CUTENSOR_STATUS_INTERNAL_ERROR";
  case CUTENSOR_STATUS_NOT_SUPPORTED: return "CUTENSOR_STATUS_NOT_SUPPORTED";
  case CUTENSOR_STATUS_LICENSE_ERROR: return "CUTENSOR_STATUS_LICENSE_ERROR";
  case CUTENSOR_STATUS_CUBLAS_ERROR: return "CUTENSOR_STATUS_CUBLAS_ERROR";
  case CUTENSOR_STATUS_CUDA_ERROR: return "CUTENSOR_STATUS_CUDA_ERROR";
  case CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE: return "CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE";
  case CUTENSOR_STATUS_INSUFFICIENT_DRIVER: return "CUTENSOR_STATUS_INSUFFICIENT_DRIVER";
  case CUTENSOR_STATUS_IO_ERROR: return "CUTENSOR_STATUS_IO_ERROR";
  default: return "<unknown>";
  }
}
