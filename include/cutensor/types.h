/* The types of the cuTENSOR 2 interface, as Ricci implements it. */
#ifndef CUTENSOR_TYPES_H
#define CUTENSOR_TYPES_H

#include <stdint.h>

/* Where CUDA's headers can be found they supply the data types, so that either may be included first. */
#if __has_include(<library_types.h>)
#include <library_types.h>
#else
typedef enum cudaDataType_t {
  CUDA_R_32F = 0,
  CUDA_C_32F = 4,
  CUDA_R_64F = 1,
  CUDA_C_64F = 5,
  CUDA_R_16F = 2,
  CUDA_C_16F = 6,
  CUDA_R_16BF = 14,
  CUDA_C_16BF = 15,
  CUDA_R_4I = 16,
  CUDA_C_4I = 17,
  CUDA_R_4U = 18,
  CUDA_C_4U = 19,
  CUDA_R_8I = 3,
  CUDA_C_8I = 7,
  CUDA_R_8U = 8,
  CUDA_C_8U = 9,
  CUDA_R_16I = 20,
  CUDA_C_16I = 21,
  CUDA_R_16U = 22,
  CUDA_C_16U = 23,
  CUDA_R_32I = 10,
  CUDA_C_32I = 11,
  CUDA_R_32U = 12,
  CUDA_C_32U = 13,
  CUDA_R_64I = 24,
  CUDA_C_64I = 25,
  CUDA_R_64U = 26,
  CUDA_C_64U = 27,
} cudaDataType;
typedef enum cudaDataType_t cudaDataType_t;
#endif

typedef cudaDataType_t cutensorDataType_t;

#define CUTENSOR_R_32F CUDA_R_32F
#define CUTENSOR_C_32F CUDA_C_32F
#define CUTENSOR_R_64F CUDA_R_64F
#define CUTENSOR_C_64F CUDA_C_64F
#define CUTENSOR_R_16F CUDA_R_16F
#define CUTENSOR_C_16F CUDA_C_16F
#define CUTENSOR_R_16BF CUDA_R_16BF
#define CUTENSOR_C_16BF CUDA_C_16BF
#define CUTENSOR_R_4I CUDA_R_4I
#define CUTENSOR_C_4I CUDA_C_4I
#define CUTENSOR_R_4U CUDA_R_4U
#define CUTENSOR_C_4U CUDA_C_4U
#define CUTENSOR_R_8I CUDA_R_8I
#define CUTENSOR_C_8I CUDA_C_8I
#define CUTENSOR_R_8U CUDA_R_8U
#define CUTENSOR_C_8U CUDA_C_8U
#define CUTENSOR_R_16I CUDA_R_16I
#define CUTENSOR_C_16I CUDA_C_16I
#define CUTENSOR_R_16U CUDA_R_16U
#define CUTENSOR_C_16U CUDA_C_16U
#define CUTENSOR_R_32I CUDA_R_32I
#define CUTENSOR_C_32I CUDA_C_32I
#define CUTENSOR_R_32U CUDA_R_32U
#define CUTENSOR_C_32U CUDA_C_32U
#define CUTENSOR_R_64I CUDA_R_64I
#define CUTENSOR_C_64I CUDA_C_64I
#define CUTENSOR_R_64U CUDA_R_64U
#define CUTENSOR_C_64U CUDA_C_64U

typedef enum {
  CUTENSOR_STATUS_SUCCESS = 0,
  CUTENSOR_STATUS_NOT_INITIALIZED = 1,
  CUTENSOR_STATUS_ALLOC_FAILED = 3,
  CUTENSOR_STATUS_INVALID_VALUE = 7,
  CUTENSOR_STATUS_ARCH_MISMATCH = 8,
  CUTENSOR_STATUS_MAPPING_ERROR = 11,
  CUTENSOR_STATUS_EXECUTION_FAILED = 13,
  CUTENSOR_STATUS_INTERNAL_ERROR = 14,
  CUTENSOR_STATUS_NOT_SUPPORTED = 15,
  CUTENSOR_STATUS_LICENSE_ERROR = 16,
  CUTENSOR_STATUS_CUBLAS_ERROR = 17,
  CUTENSOR_STATUS_CUDA_ERROR = 18,
  CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE = 19,
  CUTENSOR_STATUS_INSUFFICIENT_DRIVER = 20,
  CUTENSOR_STATUS_IO_ERROR = 21,
} cutensorStatus_t;

typedef enum {
  /* Unary */
  CUTENSOR_OP_IDENTITY = 1,
  CUTENSOR_OP_SQRT = 2,
  CUTENSOR_OP_RELU = 8,
  CUTENSOR_OP_CONJ = 9,
  CUTENSOR_OP_RCP = 10,     /* 1 / x */
  CUTENSOR_OP_SIGMOID = 11, /* 1 / (1 + exp(-x)) */
  CUTENSOR_OP_TANH = 12,
  CUTENSOR_OP_EXP = 22,
  CUTENSOR_OP_LOG = 23,
  CUTENSOR_OP_ABS = 24,
  CUTENSOR_OP_NEG = 25,
  CUTENSOR_OP_SIN = 26,
  CUTENSOR_OP_COS = 27,
  CUTENSOR_OP_TAN = 28,
  CUTENSOR_OP_SINH = 29,
  CUTENSOR_OP_COSH = 30,
  CUTENSOR_OP_ASIN = 31,
  CUTENSOR_OP_ACOS = 32,
  CUTENSOR_OP_ATAN = 33,
  CUTENSOR_OP_ASINH = 34,
  CUTENSOR_OP_ACOSH = 35,
  CUTENSOR_OP_ATANH = 36,
  CUTENSOR_OP_CEIL = 37,
  CUTENSOR_OP_FLOOR = 38,
  CUTENSOR_OP_MISH = 39,      /* x tanh(SOFT_PLUS(x)) */
  CUTENSOR_OP_SWISH = 40,     /* x SIGMOID(x) */
  CUTENSOR_OP_SOFT_PLUS = 41, /* log(1 + exp(x)) */
  CUTENSOR_OP_SOFT_SIGN = 42, /* x / (1 + |x|) */

  /* Binary. MAX and MIN propagate NaN. */
  CUTENSOR_OP_ADD = 3,
  CUTENSOR_OP_MUL = 5,
  CUTENSOR_OP_MAX = 6,
  CUTENSOR_OP_MIN = 7,

  CUTENSOR_OP_UNKNOWN = 126,
} cutensorOperator_t;

/* Hints: every value plans every problem. */
typedef enum {
  CUTENSOR_ALGO_DEFAULT_PATIENT = -6, /* planning times the candidates, on scratch tensors */
  CUTENSOR_ALGO_GETT = -4,
  CUTENSOR_ALGO_TGETT = -3,
  CUTENSOR_ALGO_TTGT = -2,
  CUTENSOR_ALGO_DEFAULT = -1,
} cutensorAlgo_t;

typedef enum {
  CUTENSOR_WORKSPACE_MIN = 1,
  CUTENSOR_WORKSPACE_DEFAULT = 2,
  CUTENSOR_WORKSPACE_MAX = 3,
} cutensorWorksizePreference_t;

typedef enum {
  CUTENSOR_JIT_MODE_NONE = 0,
  CUTENSOR_JIT_MODE_DEFAULT = 1,
} cutensorJitMode_t;

typedef enum {
  CUTENSOR_AUTOTUNE_MODE_NONE = 0,
  CUTENSOR_AUTOTUNE_MODE_INCREMENTAL = 1,
} cutensorAutotuneMode_t;

typedef enum {
  CUTENSOR_CACHE_MODE_NONE = 0,
  CUTENSOR_CACHE_MODE_PEDANTIC = 1,
} cutensorCacheMode_t;

typedef enum {
  CUTENSOR_OPERATION_DESCRIPTOR_TAG = 0,           /* int32_t: keeps equal problems apart in the plan cache */
  CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE = 1,   /* cudaDataType_t, read-only: of alpha, beta and gamma */
  CUTENSOR_OPERATION_DESCRIPTOR_FLOPS = 2,         /* float, read-only */
  CUTENSOR_OPERATION_DESCRIPTOR_MOVED_BYTES = 3,   /* float, read-only: every operand once */
  CUTENSOR_OPERATION_DESCRIPTOR_PADDING_LEFT = 4,  /* uint32_t for each mode of the output */
  CUTENSOR_OPERATION_DESCRIPTOR_PADDING_RIGHT = 5, /* uint32_t for each mode of the output */
  CUTENSOR_OPERATION_DESCRIPTOR_PADDING_VALUE = 6, /* one element of the output's type */
  CUTENSOR_OPERATION_DESCRIPTOR_BLOCKSPARSE_REPRODUCIBLE = 14, /* int32_t */
} cutensorOperationDescriptorAttribute_t;

/* Each takes 4 bytes. */
typedef enum {
  CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE = 0,
  CUTENSOR_PLAN_PREFERENCE_CACHE_MODE = 1,
  CUTENSOR_PLAN_PREFERENCE_INCREMENTAL_COUNT = 2, /* how many candidates autotuning tries */
  CUTENSOR_PLAN_PREFERENCE_ALGO = 3,
  CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK = 4, /* n picks the (n + 1)-th best candidate */
  CUTENSOR_PLAN_PREFERENCE_JIT = 5,
  CUTENSOR_PLAN_PREFERENCE_GPU_ARCH = 6, /* 80, 90...; -1 for the handle's own GPU */
} cutensorPlanPreferenceAttribute_t;

typedef enum {
  CUTENSOR_PLAN_REQUIRED_WORKSPACE = 0, /* uint64_t */
} cutensorPlanAttribute_t;

typedef struct cutensorHandle *cutensorHandle_t;
typedef struct cutensorTensorDescriptor *cutensorTensorDescriptor_t;
typedef struct cutensorBlockSparseTensorDescriptor *cutensorBlockSparseTensorDescriptor_t;
typedef struct cutensorComputeDescriptor *cutensorComputeDescriptor_t;
typedef struct cutensorOperationDescriptor *cutensorOperationDescriptor_t;
typedef struct cutensorPlanPreference *cutensorPlanPreference_t;
typedef struct cutensorPlan *cutensorPlan_t;

typedef void (*cutensorLoggerCallback_t)(int32_t level, const char *function, const char *message);

#endif
