/* What an operation computes at each point: its operators, and the types that follow from its operands. */
#ifndef RICCI_PROBLEM_EXPRESSION_H
#define RICCI_PROBLEM_EXPRESSION_H

#include "base/status.h"
#include "problem/problem.h"

typedef enum {
  OPERATION_PERMUTATION,
  OPERATION_BINARY,
  OPERATION_TRINARY,
  OPERATION_REDUCTION,
  OPERATION_CONTRACTION
} OperationKind;

static inline bool operation_folds(OperationKind kind) { return kind >= OPERATION_REDUCTION; }

const char *operation_name(OperationKind kind);

/* What a compute descriptor asks for. */
typedef struct {
  Dtype type; /* F16, BF16, F32 or F64 */
  Precision precision;
} Compute;

typedef struct {
  OperationKind kind;
  cutensorOperator_t inner, outer; /* as in Problem; a contraction's are MUL and ADD */
  Operand operand[OPERAND_COUNT];
  Dtype arithmetic, scalar_type;
  Precision precision;
} Expression;

/* Checks an input's type and operator against the output's type, and simplifies the operator. */
Status operand_check(Operand *input, Dtype output, const char *name, const char *operator_name);

/* Checks the kind's operators and operands, and fills in the rest. NULL is the default compute descriptor. */
Status expression_complete(Expression *expression, const Compute *compute);

/* The letter that the interface gives the operand: a permutation's output is B. */
static inline char operand_public_letter(OperationKind kind, OperandIndex operand) {
  return operand_letter(kind == OPERATION_PERMUTATION && operand == OPERAND_D ? OPERAND_B : operand);
}

#endif
