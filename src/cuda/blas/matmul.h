/* Matrix products by cuBLASLt, which is loaded on first need. */
#ifndef RICCI_CUDA_BLAS_MATMUL_H
#define RICCI_CUDA_BLAS_MATMUL_H

#include "cuda/blas/cublaslt_api.h"
#include "cuda/blas/gemm.h"
#include "plan/strategy.h"

typedef struct {
  const Device *device;
  Gemm gemm;
  uint64_t workspace_bytes;
  LtHandle *handle;
  LtProduct *product;
  LtLayout *layout[OPERAND_COUNT];
  LtAlgorithm with_c, without_c;
} Matmul;

/* Loads the library, unless the environment turns it off or would have it emulate that type. */
bool matmul_is_available(Dtype type);

/* For a Matmul whose first three members are set. Returns false if the library does not start, or has no
 * algorithm of plain arithmetic. It is to be released either way. */
bool matmul_prepare(Matmul *matmul);
void matmul_release(Matmul *matmul);

/* A and B are there, and every pointer has GEMM_ALIGNMENT. */
Status matmul_run(const Matmul *matmul, const Invocation *call);

#endif
