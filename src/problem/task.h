/* An operation lowered to its canonical problem, and how the caller's arguments map onto that. */
#ifndef RICCI_PROBLEM_TASK_H
#define RICCI_PROBLEM_TASK_H

#include "problem/operation.h"

typedef enum {
  TASK_GENERAL,
  TASK_EMPTY_SUM,   /* a map whose A term is a constant */
  TASK_EMPTY_OUTPUT /* there is no problem */
} TaskForm;

typedef struct {
  TaskForm form;
  OperationKind kind;
  Dtype scalar_type;
  Scalar empty_sum;
  /* These two go by the caller's operands. */
  int64_t offset_bytes[OPERAND_COUNT]; /* from its pointer to where every loop is 0 */
  bool may_be_output[INPUT_COUNT];
  bool swapped; /* the problem's A is the caller's B */
  Problem problem;
} Task;

/* Fails only for padding that the output's strides have no room for. */
Status task_lower(const Operation *operation, Task *task);

/* The border of a padded output is cut into slabs, two for each mode: maps whose A term is a constant.
 * Returns false if this one is empty. The operation has been through task_lower. */
bool task_lower_border(const Operation *operation, int mode, Side side, Task *task);

/* A map of that many adjacent elements, whose A term is a constant. */
void problem_init_fill(Problem *problem, Dtype type, Dtype arithmetic, int64_t elements);

#endif
