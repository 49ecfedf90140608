/* Handles and tensor descriptors. */
#include <stdlib.h>
#include <string.h>

#include "mg/objects.h"

/* Edge tiles and messages come in many shapes. */
enum { CACHE_ENTRIES = 1024 };

void *mg_object_create(cutensorMgHandle_t handle, ObjectTag tag, size_t bytes) {
  Header *header = object_create(tag, bytes);
  if (!header) return nullptr;
  memset(header, 0, bytes);
  if (handle) *header = handle->header;
  header->tag = tag;
  return header;
}

Status mg_check_object(cutensorMgHandle_t handle, const void *object, ObjectTag tag, const char *argument) {
  TRY(check_object(handle, OBJECT_MG_HANDLE, "handle"));
  TRY(check_object(object, tag, argument));
  const Header *header = object;
  if (header->device_count == handle->header.device_count &&
      memcmp(header->ordinal, handle->header.ordinal, sizeof header->ordinal) == 0)
    return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s was made for a handle with other devices", argument);
}

static Status open_place(cutensorMgHandle_t handle, int place) {
  bool is_gpu = handle->on_gpus && place != host_place(&handle->places);
  char name[32] = "cpu";
  if (is_gpu) (void)snprintf(name, sizeof name, "gpu:%d", handle->header.ordinal[place]);
  TRY(ricciCreate(&handle->core[place], name));
  TRY(cutensorHandleResizePlanCache(handle->core[place], CACHE_ENTRIES));
  return is_gpu ? lanes_open(&handle->lanes[place], handle->header.ordinal[place]) : CUTENSOR_STATUS_SUCCESS;
}

static Status open_places(cutensorMgHandle_t handle, int count, const int32_t devices[]) {
  handle->header.device_count = count;
  for (int i = 0; i < count; i++) {
    if (devices[i] < 0)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "devices[%d] is %d; a handle takes only GPUs", i,
                  devices[i]);
    handle->header.ordinal[i] = devices[i];
  }
  cutensorHandle_t usual = nullptr;
  ricciDeviceInfo_t info;
  TRY(cutensorCreate(&usual));
  handle->on_gpus =
      ricciGetDeviceInfo(usual, &info) == CUTENSOR_STATUS_SUCCESS && info.kind == RICCI_DEVICE_GPU;
  cutensorDestroy(usual);
  handle->places = (Places){count, handle->core, .sends_rows = handle->on_gpus};
  for (int place = 0; place <= count; place++) TRY(open_place(handle, place));
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgCreate(cutensorMgHandle_t *handle, uint32_t numDevices, const int32_t devices[]) {
  TRY(check_not_null(handle, "handle"));
  TRY(check_not_null(devices, "devices"));
  if (numDevices < 1 || numDevices > MAX_DEVICES)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "numDevices is %u; it must be from 1 to %d", numDevices,
                MAX_DEVICES);
  cutensorMgHandle_t made = mg_object_create(nullptr, OBJECT_MG_HANDLE, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  Status status = open_places(made, (int)numDevices, devices);
  if (status)
    cutensorMgDestroy(made);
  else
    *handle = made;
  return status;
}

static void release_handle(void *object) {
  cutensorMgHandle_t handle = object;
  for (int i = 0; i < handle->header.device_count; i++) lanes_close(&handle->lanes[i]);
  for (int i = 0; i <= handle->header.device_count; i++) cutensorDestroy(handle->core[i]);
}

Status cutensorMgDestroy(cutensorMgHandle_t handle) {
  return object_destroy(handle, OBJECT_MG_HANDLE, "handle", release_handle);
}

static bool is_host(int32_t device) {
  return device == CUTENSOR_MG_DEVICE_HOST || device == CUTENSOR_MG_DEVICE_HOST_PINNED;
}

/* Where the handle names a GPU more than once, the shards on it are dealt to those places in turn. */
static Status place_shards(const Header *header, const int32_t devices[], Layout *layout) {
  int dealt[MAX_DEVICES] = {};
  for (int shard = 0; shard < layout->shard_count; shard++) {
    int32_t device = devices[shard];
    if (is_host(device) != is_host(devices[0]))
      return fail(
          CUTENSOR_STATUS_INVALID_VALUE,
          "devices[0] is %d and devices[%d] is %d; a tensor is wholly on the host or wholly on devices",
          devices[0], shard, device);
    layout->pageable |= device == CUTENSOR_MG_DEVICE_HOST;
    int place = -1;
    for (int i = 0; i < header->device_count; i++)
      if (header->ordinal[i] == device && (place < 0 || dealt[i] < dealt[place])) place = i;
    if (place < 0 && !is_host(device))
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "devices[%d] is %d, which is not one of the handle's", shard,
                  device);
    if (place >= 0) dealt[place]++;
    layout->place[shard] = (uint16_t)(place < 0 ? header->device_count : place);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgCreateTensorDescriptor(cutensorMgHandle_t handle, cutensorMgTensorDescriptor_t *desc,
                                        uint32_t numModes, const int64_t extent[],
                                        const int64_t elementStride[], const int64_t blockSize[],
                                        const int64_t blockStride[], const int32_t deviceCount[],
                                        uint32_t numDevices, const int32_t devices[], cudaDataType_t type) {
  TRY(check_object(handle, OBJECT_MG_HANDLE, "handle"));
  TRY(check_not_null(desc, "desc"));
  TRY(check_not_null(devices, "devices"));
  Dtype element;
  Layout layout;
  TRY(dtype_from_public(type, &element));
  LayoutRequest request = {numModes, numDevices, extent, elementStride, blockSize, blockStride, deviceCount};
  TRY(layout_init(&layout, element, &request));
  TRY(place_shards(&handle->header, devices, &layout));
  cutensorMgTensorDescriptor_t made = mg_object_create(handle, OBJECT_MG_TENSOR, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  made->layout = layout;
  *desc = made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgDestroyTensorDescriptor(cutensorMgTensorDescriptor_t desc) {
  return object_destroy(desc, OBJECT_MG_TENSOR, "desc", nullptr);
}
