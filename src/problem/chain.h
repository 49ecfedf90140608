/* A product of three factors, for a device to compute in one kernel: alpha (F G) H + beta C. */
#ifndef RICCI_PROBLEM_CHAIN_H
#define RICCI_PROBLEM_CHAIN_H

#include "problem/problem.h"

typedef enum { CHAIN_F, CHAIN_G, CHAIN_H, CHAIN_ADDEND, CHAIN_OUTPUT, CHAIN_OPERANDS } ChainOperand;
enum { CHAIN_FACTORS = CHAIN_ADDEND };

/* Strides are in elements, and 0 for an operand that does not vary with the loop. */
typedef struct {
  int64_t extent;
  int64_t stride[CHAIN_OPERANDS];
} ChainLoop;

/* Every operand is of the one type, with no operator. */
typedef struct {
  Dtype type, arithmetic;
  Precision precision;
  bool has_last; /* else there is no H */
  int loop_count;
  ChainLoop loop[MAX_LOOPS];
} Chain;

#endif
