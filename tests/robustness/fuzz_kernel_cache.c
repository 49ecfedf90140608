/* Reads a damaged kernel cache. The kernels are never loaded, as the file is trusted like a library. */
#include <string.h>

#include "cuda/gpu.h"
#include "cuda/jit/kernel_cache.h"
#include "robustness/fuzz.h"

static const char *const recipes[] = {"a", "another recipe", ""};

static Status save(const char *path) { return gpu_kernel_cache_write(RICCI_VERSION, path); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static Specimen specimen;
  if (!specimen.bytes) {
    for (int i = 0; i < COUNT_OF(recipes); i++) require(kernel_cache_add(recipes[i], "code", (size_t)i));
    specimen_create(&specimen, save);
  }
  specimen_damage(&specimen, (Input){data, data + size});
  const cutensorStatus_t status = gpu_kernel_cache_read(RICCI_VERSION, specimen.path);
  require(!status ||
          (size > 0 && (status == CUTENSOR_STATUS_IO_ERROR || status == CUTENSOR_STATUS_INVALID_VALUE)));
  /* A kernel that is there is never replaced. */
  for (int i = 0; i < COUNT_OF(recipes); i++) {
    const GpuImage *image = kernel_cache_find(recipes[i]);
    require(image && image->end - image->begin == i && memcmp(image->begin, "code", (size_t)i) == 0);
  }
  return 0;
}
