/* The part of cuBLASLt's interface that we use. It is the same in CUDA 12 and 13. */
#ifndef RICCI_CUDA_BLAS_CUBLASLT_API_H
#define RICCI_CUDA_BLAS_CUBLASLT_API_H

#include <stddef.h>
#include <stdint.h>

typedef struct LtHandle LtHandle;
typedef struct LtProduct LtProduct;
typedef struct LtLayout LtLayout;
typedef struct LtPreference LtPreference;

typedef enum { LT_SUCCESS = 0, LT_INVALID_VALUE = 7, LT_NOT_SUPPORTED = 15 } LtStatus;
typedef enum { LT_AS_STORED, LT_TRANSPOSED, LT_CONJUGATE_TRANSPOSED } LtOperator;
typedef enum { LT_COMPUTE_32F = 68, LT_COMPUTE_64F = 70, LT_COMPUTE_TF32 = 77 } LtCompute;

/* Attributes, with their types. */
enum { LT_PRODUCT_OPERATOR_A = 3, LT_PRODUCT_OPERATOR_B = 4 };  /* int32 */
enum { LT_LAYOUT_BATCH_COUNT = 5, LT_LAYOUT_BATCH_STRIDE = 6 }; /* int32, int64 */
enum {
  LT_PREFER_WORKSPACE_BYTES = 1, /* uint64 */
  LT_PREFER_SPLIT_SUMS = 3,      /* uint32: a mask of the ways in which a sum may be split */
  LT_PREFER_ALIGNMENT_A = 5,     /* uint32; those of B, C and D follow */
  LT_PREFER_METHODS = 12         /* uint64: a mask of these, among others */
};

#define LT_METHOD_INTEGER_PRODUCTS (UINT64_C(1) << 2)
#define LT_METHOD_HALF_SUMS (UINT64_C(1) << 8)
#define LT_METHOD_THREE_PRODUCTS (UINT64_C(1) << 32)

typedef struct {
  uint64_t data[8];
} LtAlgorithm;

typedef struct {
  LtAlgorithm algorithm;
  size_t workspace_bytes;
  LtStatus state;
  float waves;
  int reserved[4];
} LtSuggestion;

LtStatus cublasLtCreate(LtHandle **handle);
LtStatus cublasLtMatmulDescCreate(LtProduct **product, LtCompute compute, int scalar_type);
LtStatus cublasLtMatmulDescSetAttribute(LtProduct *product, int attribute, const void *value, size_t bytes);
LtStatus cublasLtMatmulDescDestroy(LtProduct *product);
LtStatus cublasLtMatrixLayoutCreate(LtLayout **layout, int type, uint64_t rows, uint64_t columns,
                                    int64_t column_stride);
LtStatus cublasLtMatrixLayoutSetAttribute(LtLayout *layout, int attribute, const void *value, size_t bytes);
LtStatus cublasLtMatrixLayoutDestroy(LtLayout *layout);
LtStatus cublasLtMatmulPreferenceCreate(LtPreference **preference);
LtStatus cublasLtMatmulPreferenceSetAttribute(LtPreference *preference, int attribute, const void *value,
                                              size_t bytes);
LtStatus cublasLtMatmulPreferenceDestroy(LtPreference *preference);
LtStatus cublasLtMatmulAlgoGetHeuristic(LtHandle *handle, LtProduct *product, LtLayout *a, LtLayout *b,
                                        LtLayout *c, LtLayout *d, LtPreference *preference, int wanted,
                                        LtSuggestion *suggestions, int *count);
LtStatus cublasLtMatmul(LtHandle *handle, LtProduct *product, const void *alpha, const void *a,
                        LtLayout *a_layout, const void *b, LtLayout *b_layout, const void *beta,
                        const void *c, LtLayout *c_layout, void *d, LtLayout *d_layout,
                        const LtAlgorithm *algorithm, void *workspace, size_t workspace_bytes, void *stream);

#endif
