/* A contraction, seen as a batch of column-major matrix products. */
#ifndef RICCI_CUDA_BLAS_GEMM_H
#define RICCI_CUDA_BLAS_GEMM_H

#include "problem/problem.h"

/* In bytes, of pointers, strides and columns. With less, cuBLASLt is slower than our own kernels. */
enum { GEMM_ALIGNMENT = 16 };

/* As it is stored. */
typedef struct {
  int64_t rows, columns, column_stride;
  bool transposed, conjugated;
} Matrix;

/* Here A is the factor that has D's rows, and all that is indexed by operand goes by that. */
typedef struct {
  Dtype type, arithmetic;
  bool swapped; /* A is the problem's B */
  int64_t m, n, k;
  Matrix matrix[OPERAND_COUNT]; /* an absent C is like D */
  Loop batch, calls;            /* within one call to the library, and around it */
} Gemm;

/* Returns false if the problem is no such thing, or its types or precision rule the library out. */
bool gemm_from_problem(const Problem *problem, Gemm *gemm);

#endif
