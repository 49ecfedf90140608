/* Reading and changing a tensor descriptor. */
#include "api/objects.h"

/* A descriptor as its creator's arguments. */
typedef struct {
  uint32_t rank;
  cudaDataType_t type;
  int64_t extent[MAX_MODES], stride[MAX_MODES];
} Fields;

typedef struct {
  void *value;
  size_t bytes;
} Field;

static Status find_field(cutensorHandle_t handle, cutensorTensorDescriptor_t desc, int32_t attr,
                         Fields *fields, Field *field) {
  TRY(check_handle(handle));
  TRY(check_object(desc, OBJECT_TENSOR, "desc"));
  const Tensor *tensor = &desc->tensor;
  *fields = (Fields){.rank = (uint32_t)tensor->rank, .type = dtype_to_public(tensor->type)};
  for (int i = 0; i < tensor->rank; i++) {
    fields->extent[i] = tensor->axis[i].extent;
    fields->stride[i] = tensor->axis[i].stride;
  }
  switch (attr) {
  case RICCI_TENSOR_NUM_MODES: *field = (Field){&fields->rank, sizeof fields->rank}; break;
  case RICCI_TENSOR_DATA_TYPE: *field = (Field){&fields->type, sizeof fields->type}; break;
  case RICCI_TENSOR_EXTENTS: *field = (Field){fields->extent, fields->rank * sizeof(int64_t)}; break;
  case RICCI_TENSOR_STRIDES: *field = (Field){fields->stride, fields->rank * sizeof(int64_t)}; break;
  default:
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, which is no attribute of a tensor descriptor",
                attr);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorTensorDescriptorGetAttribute(cutensorHandle_t handle, cutensorTensorDescriptor_t desc,
                                            int32_t attr, void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p desc=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)desc, attr, sizeInBytes);
  Fields fields = {};
  Field field = {};
  TRY(find_field(handle, desc, attr, &fields, &field));
  return attribute_copy(buf, field.value, sizeInBytes, field.bytes);
}

Status cutensorTensorDescriptorSetAttribute(cutensorHandle_t handle, cutensorTensorDescriptor_t desc,
                                            int32_t attr, const void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p desc=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)desc, attr, sizeInBytes);
  Fields fields = {};
  Field field = {};
  TRY(find_field(handle, desc, attr, &fields, &field));
  if (attr == RICCI_TENSOR_NUM_MODES) return fail(CUTENSOR_STATUS_INVALID_VALUE, "NUM_MODES is read-only");
  TRY(attribute_copy(field.value, buf, sizeInBytes, field.bytes));
  bool packed = desc->tensor.packed && attr != RICCI_TENSOR_STRIDES;
  Dtype type;
  Tensor changed;
  TRY(dtype_from_public(fields.type, &type));
  TRY(tensor_init(&changed, type, fields.rank, fields.extent, packed ? nullptr : fields.stride));
  desc->tensor = changed;
  return CUTENSOR_STATUS_SUCCESS;
}
