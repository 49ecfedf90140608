/* The interface's names for data types. */
#include "api/objects.h"

static const cudaDataType_t public_types[DTYPE_COUNT] = {
    [DTYPE_F16] = CUDA_R_16F, [DTYPE_BF16] = CUDA_R_16BF, [DTYPE_F32] = CUDA_R_32F, [DTYPE_F64] = CUDA_R_64F,
    [DTYPE_C32] = CUDA_C_32F, [DTYPE_C64] = CUDA_C_64F,   [DTYPE_I8] = CUDA_R_8I,   [DTYPE_U8] = CUDA_R_8U,
    [DTYPE_I32] = CUDA_R_32I, [DTYPE_U32] = CUDA_R_32U,   [DTYPE_I64] = CUDA_R_64I, [DTYPE_U64] = CUDA_R_64U,
};

cudaDataType_t dtype_to_public(Dtype type) { return public_types[type]; }

Status dtype_from_public(cudaDataType_t public_type, Dtype *type) {
  for (*type = 0; *type < DTYPE_COUNT; ++*type)
    if (public_types[*type] == public_type) return CUTENSOR_STATUS_SUCCESS;
  if ((unsigned)public_type > CUDA_C_64U)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "dataType is %d, which is no data type of a tensor",
                (int)public_type);
  return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
              "dataType is %d; the supported ones are f16, bf16, real and complex f32 and f64, and real "
              "integers of 8, 32 and 64 bits",
              (int)public_type);
}
