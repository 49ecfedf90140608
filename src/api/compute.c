/* The compute descriptors. Those that emulate a format promise that format's accuracy. */
#include "api/objects.h"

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
