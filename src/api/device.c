/* A handle's device: what it is, and its memory and clock. */
#include "api/objects.h"

Status check_device_present(const Device *device) {
  if (!device_is_absent(device)) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_ARCH_MISMATCH, "%s is only a model of a GPU: it can plan, but not run",
              device->name);
}

static Status check_usable(cutensorHandle_t handle) {
  TRY(check_handle(handle));
  return check_device_present(handle->device);
}

Status ricciGetDeviceInfo(cutensorHandle_t handle, ricciDeviceInfo_t *info) {
  LOG_CALL("handle=%p info=%p", (void *)handle, (void *)info);
  TRY(check_handle(handle));
  TRY(check_not_null(info, "info"));
  const Device *device = handle->device;
  *info = (ricciDeviceInfo_t){.kind = RICCI_DEVICE_CPU,
                              .name = device->name,
                              .bytesPerSecond = device->bytes_per_microsecond * 1e6,
                              .ordinal = -1};
  if (!device->is_gpu) return CUTENSOR_STATUS_SUCCESS;
  info->kind = device_is_absent(device) ? RICCI_DEVICE_GPU_MODEL : RICCI_DEVICE_GPU;
  info->ordinal = device->ordinal;
  info->architecture = device->gpu.architecture;
  info->multiprocessors = device->gpu.multiprocessors;
  info->sharedBytesPerBlock = device->gpu.shared_bytes_per_block;
  info->l2Bytes = device->gpu.l2_bytes;
  return CUTENSOR_STATUS_SUCCESS;
}

Status ricciAllocate(cutensorHandle_t handle, size_t bytes, void **memory) {
  LOG_CALL("handle=%p bytes=%zu", (void *)handle, bytes);
  TRY(check_usable(handle));
  TRY(check_not_null((const void *)memory, "memory"));
  *memory = nullptr;
  if (bytes > (size_t)SIZE_LIMIT)
    return fail(CUTENSOR_STATUS_ALLOC_FAILED, "bytes is %zu; the limit is 2^62", bytes);
  return bytes ? handle->device->services->allocate(handle->device, bytes, memory) : CUTENSOR_STATUS_SUCCESS;
}

Status ricciFree(cutensorHandle_t handle, void *memory) {
  LOG_CALL("handle=%p memory=%p", (void *)handle, memory);
  TRY(check_usable(handle));
  return memory ? handle->device->services->release(handle->device, memory) : CUTENSOR_STATUS_SUCCESS;
}

Status ricciCopy(cutensorHandle_t handle, void *to, const void *from, size_t bytes) {
  LOG_CALL("handle=%p to=%p from=%p bytes=%zu", (void *)handle, to, from, bytes);
  TRY(check_usable(handle));
  if (bytes == 0) return CUTENSOR_STATUS_SUCCESS;
  TRY(check_not_null(to, "to"));
  TRY(check_not_null(from, "from"));
  return handle->device->services->copy(handle->device, to, from, bytes);
}

Status ricciTime(cutensorHandle_t handle, cudaStream_t stream, Status (*work)(void *), void *argument,
                 double *microseconds) {
  LOG_CALL("handle=%p stream=%p", (void *)handle, (void *)stream);
  TRY(check_usable(handle));
  TRY(check_not_null(microseconds, "microseconds"));
  if (!work) return fail(CUTENSOR_STATUS_INVALID_VALUE, "work is NULL");
  return handle->device->services->time(handle->device, stream, work, argument, microseconds);
}
