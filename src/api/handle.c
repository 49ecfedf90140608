/* Handles, and the choice of a device. */
#include <stdlib.h>
#include <string.h>

#include "api/objects.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "plan/cache_file.h"

enum { DEFAULT_CACHE_ENTRIES = 64 };

/* `source` says where the name came from. */
static Status open_device(const char *name, const char *source, const Device **device) {
  char word[32];
  bool fits = text_to_word(name, word, sizeof word);
  if (fits && strcmp(word, "cpu") == 0) return cpu_open(device);
  if (fits && (strcmp(word, "auto") == 0 || !*word)) {
    TRY(gpu_open(GPU_ORDINAL_CURRENT, device));
    return *device ? CUTENSOR_STATUS_SUCCESS : cpu_open(device);
  }
  int ordinal = GPU_ORDINAL_CURRENT;
  bool numbered = fits && strncmp(word, "gpu:", 4) == 0 && text_to_int(word + 4, &ordinal) && ordinal >= 0;
  if (!numbered && !(fits && strcmp(word, "gpu") == 0))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is '%s'; it must be auto, cpu, gpu or gpu:N", source,
                name);
  TRY(gpu_open(ordinal, device));
  if (!*device)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "%s is '%s', but this machine has no GPU", source, word);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status create_on(const Device *device, cutensorHandle_t *handle) {
  cutensorHandle_t made = object_create(OBJECT_HANDLE, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  made->device = device;
  made->forbids_tf32 = variable_is("NVIDIA_TF32_OVERRIDE", 0);
  cache_init(&made->cache, variable_is("CUTENSOR_DISABLE_PLAN_CACHE", 1) ? 0 : DEFAULT_CACHE_ENTRIES);
  recent_init(&made->programs, &recent_programs);
  recent_init(&made->sparse_plans, &recent_sparse_plans);
  LOG(LOG_HEURISTICS, "the handle's device is %s", device->name);
  *handle = made;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status create(cutensorHandle_t *handle, const char *name) {
  TRY(check_not_null(handle, "handle"));
  const char *source = name ? "device" : "RICCI_DEVICE";
  if (!name) name = getenv(source);
  const Device *device = nullptr;
  TRY(open_device(name ? name : "", source, &device));
  return create_on(device, handle);
}

Status cutensorCreate(cutensorHandle_t *handle) {
  LOG_CALL("handle=%p", (void *)handle);
  return create(handle, nullptr);
}

Status ricciCreate(cutensorHandle_t *handle, const char *device) {
  LOG_CALL("handle=%p device=%s", (void *)handle, device ? device : "NULL");
  return create(handle, device);
}

Status ricciCreateForModel(cutensorHandle_t *handle, const char *model) {
  LOG_CALL("handle=%p model=%s", (void *)handle, model ? model : "NULL");
  TRY(check_not_null(handle, "handle"));
  TRY(check_not_null(model, "model"));
  char word[32];
  const Device *device = nullptr;
  TRY(gpu_imagine(text_to_word(model, word, sizeof word) ? word : model, &device));
  return create_on(device, handle);
}

static void release_handle(void *handle) {
  cache_destroy(&((cutensorHandle_t)handle)->cache);
  recent_destroy(&((cutensorHandle_t)handle)->programs);
  recent_destroy(&((cutensorHandle_t)handle)->sparse_plans);
}

Status cutensorDestroy(cutensorHandle_t handle) {
  LOG_CALL("handle=%p", (void *)handle);
  return object_destroy(handle, OBJECT_HANDLE, "handle", release_handle);
}

Status cutensorHandleResizePlanCache(cutensorHandle_t handle, uint32_t numEntries) {
  LOG_CALL("handle=%p numEntries=%u", (void *)handle, numEntries);
  TRY(check_handle(handle));
  cache_resize(&handle->cache, numEntries);
  recent_clear(&handle->programs);
  recent_clear(&handle->sparse_plans);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_file_call(cutensorHandle_t handle, const char *filename) {
  TRY(check_handle(handle));
  return check_not_null(filename, "filename");
}

Status cutensorHandleWritePlanCacheToFile(cutensorHandle_t handle, const char *filename) {
  LOG_CALL("handle=%p filename=%s", (void *)handle, filename ? filename : "NULL");
  TRY(check_file_call(handle, filename));
  return cache_file_write(&handle->cache, (CacheOwner){RICCI_VERSION, handle->device}, filename);
}

Status cutensorHandleReadPlanCacheFromFile(cutensorHandle_t handle, const char *filename,
                                           uint32_t *numCachelinesRead) {
  LOG_CALL("handle=%p filename=%s", (void *)handle, filename ? filename : "NULL");
  TRY(check_file_call(handle, filename));
  uint32_t unwanted = 0;
  return cache_file_read(&handle->cache, (CacheOwner){RICCI_VERSION, handle->device}, filename,
                         numCachelinesRead ? numCachelinesRead : &unwanted);
}

Status cutensorWriteKernelCacheToFile(cutensorHandle_t handle, const char *filename) {
  LOG_CALL("handle=%p filename=%s", (void *)handle, filename ? filename : "NULL");
  TRY(check_file_call(handle, filename));
  return gpu_kernel_cache_write(RICCI_VERSION, filename);
}

Status cutensorReadKernelCacheFromFile(cutensorHandle_t handle, const char *filename) {
  LOG_CALL("handle=%p filename=%s", (void *)handle, filename ? filename : "NULL");
  TRY(check_file_call(handle, filename));
  return gpu_kernel_cache_read(RICCI_VERSION, filename);
}
