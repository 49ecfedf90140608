/* The order in which an operand's loops run through memory. */
#ifndef RICCI_CUDA_LOOP_ORDER_H
#define RICCI_CUDA_LOOP_ORDER_H

#include "problem/problem.h"

/* Lists the loops whose roles the operand has, in its memory order, with those that it skips last. */
int loops_in_memory_order(const Problem *problem, OperandIndex operand, uint8_t order[MAX_LOOPS]);

#endif
