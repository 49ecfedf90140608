/* The examples stop at the first failure. */
#ifndef RICCI_EXAMPLES_CHECK_H
#define RICCI_EXAMPLES_CHECK_H

#include <ricci.h>
#include <stdlib.h>

static inline void check(cutensorStatus_t status) {
  if (status == CUTENSOR_STATUS_SUCCESS) return;
  (void)fprintf(stderr, "%s: %s\n", cutensorGetErrorString(status), ricciGetLastError());
  exit(EXIT_FAILURE);
}

/* A copy of host data on the handle's device. A CUDA program would use cudaMalloc and cudaMemcpy. */
static inline void *upload(cutensorHandle_t handle, const void *data, size_t bytes) {
  void *memory = nullptr;
  check(ricciAllocate(handle, bytes, &memory));
  check(ricciCopy(handle, memory, data, bytes));
  return memory;
}

#endif
