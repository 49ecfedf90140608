/* Copies pointers from a kernel's parameters to the workspace. */
#include "cuda/kernels/sparse/parameters.h"
#include "hardware.cuh"

KERNEL(upload_pointers, UploadParameters, UPLOAD_THREADS, 1) {
  const uint32_t i = block_index() * UPLOAD_THREADS + thread_index();
  char *pointer = i < p.count ? p.pointer[i] : nullptr;
  wait_for_earlier_kernels();
  if (i < p.count) p.to[i] = pointer;
}
