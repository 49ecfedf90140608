/* A product seen as matrices: each role's loops are counted through by one index, and a line is one row of A
 * or one column of B. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_LINES_H
#define RICCI_CUDA_KERNELS_CONTRACT_LINES_H

#include "cuda/kernels/divisor.h"
#include "problem/problem.h"

enum { LINES_MAX_LOOPS = 48, LINES_MAX_RAGGED = 2 };

typedef struct {
  Divisor extent;
  uint32_t weight[LINES_MAX_RAGGED]; /* what a step adds to the position in each of the role's ragged loops */
  int64_t stride[OPERAND_COUNT];
} LineLoop;

/* A ragged loop is one cut by a number that does not divide it, which leaves holes in the index. */
typedef struct {
  uint32_t size, ragged_extent[LINES_MAX_RAGGED];
  int first_loop, end_loop;
} LineGroup;

typedef struct {
  LineGroup group[ROLE_COUNT];
  LineLoop loop[LINES_MAX_LOOPS];
} Lines;

#endif
