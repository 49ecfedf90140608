/* The compute descriptors. Those that emulate a format promise that format's accuracy. */
#include "api/objects.h"
#include "base/arithmetic.h"

static struct cutensorComputeDescriptor f16 = {OBJECT_COMPUTE, {DTYPE_F16, PRECISION_F16}};
static struct cutensorComputeDescriptor bf16 = {OBJECT_COMPUTE, {DTYPE_BF16, PRECISION_BF16}};
static struct cutensorComputeDescriptor tf32 = {OBJECT_COMPUTE, {DTYPE_F32, PRECISION_TF32}};
static struct cutensorComputeDescriptor f32 = {OBJECT_COMPUTE, {DTYPE_F32, PRECISION_FULL}};
static struct cutensorComputeDescriptor f32_by_tf32 = {OBJECT_COMPUTE, {DTYPE_F32, PRECISION_FULL}};
static struct cutensorComputeDescriptor f32_by_bf16 = {OBJECT_COMPUTE, {DTYPE_F32, PRECISION_FULL}};
static struct cutensorComputeDescriptor f32_by_f16 = {OBJECT_COMPUTE, {DTYPE_F32, PRECISION_FULL}};
static struct cutensorComputeDescriptor f64 = {OBJECT_COMPUTE, {DTYPE_F64, PRECISION_FULL}};
static struct cutensorComputeDescriptor f64_by_i8 = {OBJECT_COMPUTE, {DTYPE_F64, PRECISION_FULL}};

const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_16F = &f16;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_16BF = &bf16;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_TF32 = &tf32;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_32F = &f32;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_3XTF32 = &f32_by_tf32;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_9X16BF = &f32_by_bf16;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_4X16F = &f32_by_f16;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_64F = &f64;
const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_8XINT8 = &f64_by_i8;

static Status check_own(cutensorComputeDescriptor_t desc) {
  const cutensorComputeDescriptor_t built_in[] = {&f16,         &bf16,       &tf32, &f32,      &f32_by_tf32,
                                                  &f32_by_bf16, &f32_by_f16, &f64,  &f64_by_i8};
  for (int i = 0; i < COUNT_OF(built_in); i++)
    if (desc == built_in[i])
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "desc is built in, so it cannot be changed or destroyed");
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorCreateComputeDescriptor(cutensorHandle_t handle, cutensorComputeDescriptor_t *desc) {
  LOG_CALL("handle=%p", (void *)handle);
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  cutensorComputeDescriptor_t made = object_create(OBJECT_COMPUTE, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  *made = f32;
  *desc = made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorDestroyComputeDescriptor(cutensorComputeDescriptor_t desc) {
  LOG_CALL("desc=%p", (void *)desc);
  TRY(check_own(desc));
  return object_destroy(desc, OBJECT_COMPUTE, "desc", nullptr);
}

static Status check_attribute(cutensorHandle_t handle, cutensorComputeDescriptor_t desc, int32_t attr) {
  TRY(check_handle(handle));
  TRY(check_object(desc, OBJECT_COMPUTE, "desc"));
  if (attr == RICCI_COMPUTE_TYPE || attr == RICCI_COMPUTE_ALLOW_TF32) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, which is no attribute of a compute descriptor",
              attr);
}

static Status set_type(cutensorComputeDescriptor_t desc, int32_t type) {
  switch (type) {
  case CUDA_R_16F: *desc = f16; break;
  case CUDA_R_16BF: *desc = bf16; break;
  case CUDA_R_32F: *desc = f32; break;
  case CUDA_R_64F: *desc = f64; break;
  default:
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "TYPE is %d; it must be CUDA_R_16F, 16BF, 32F or 64F", type);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorComputeDescriptorSetAttribute(cutensorHandle_t handle, cutensorComputeDescriptor_t desc,
                                             int32_t attr, const void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p desc=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)desc, attr, sizeInBytes);
  TRY(check_attribute(handle, desc, attr));
  TRY(check_own(desc));
  int32_t value = 0;
  TRY(attribute_copy(&value, buf, sizeInBytes, sizeof value));
  if (attr == RICCI_COMPUTE_TYPE) return set_type(desc, value);
  bool is_f32 = desc->compute.type == DTYPE_F32;
  if (value != 0 && !(value == 1 && is_f32))
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "ALLOW_TF32 is %d; it must be 0, or 1 where TYPE is CUDA_R_32F", value);
  if (is_f32) *desc = value ? tf32 : f32;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorComputeDescriptorGetAttribute(cutensorHandle_t handle, cutensorComputeDescriptor_t desc,
                                             int32_t attr, void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p desc=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)desc, attr, sizeInBytes);
  TRY(check_attribute(handle, desc, attr));
  int32_t value = attr == RICCI_COMPUTE_TYPE ? (int32_t)dtype_to_public(desc->compute.type)
                                             : desc->compute.precision == PRECISION_TF32;
  return attribute_copy(buf, &value, sizeInBytes, sizeof value);
}
