/* What tests can see and set of the mock cuBLASLt, through its symbol `mock_blas`. */
#ifndef RICCI_TESTS_CUBLASLT_H
#define RICCI_TESTS_CUBLASLT_H

#include <stdatomic.h>

typedef struct {
  atomic_int products, descriptors; /* run so far; not yet destroyed */
  bool declines;
} MockBlas;

#endif
