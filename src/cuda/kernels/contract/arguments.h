/* What every contraction kernel is told about one execution. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_ARGUMENTS_H
#define RICCI_CUDA_KERNELS_CONTRACT_ARGUMENTS_H

#include "base/dtype.h"

/* D = alpha (A B) + beta C. A conjugated A has become a conjugated B and a conjugated sum. */
typedef struct {
  const char *a, *b, *c; /* NULL where the term is 0 */
  char *d;
  Scalar alpha, beta;
  bool conjugate_b, conjugate_sum;
} ProductArguments;

#endif
