/* What is known of each operator. */
#ifndef RICCI_PROBLEM_OPERATORS_H
#define RICCI_PROBLEM_OPERATORS_H

#include <cutensor/types.h>

#include "base/dtype.h"

typedef struct {
  const char *name;
  int arity;
  bool takes_complex, takes_integers;
} OperatorFacts;

/* NULL if the value is no operator. */
const OperatorFacts *operator_facts(cutensorOperator_t op);

/* IDENTITY where the operator changes no value of the type; else the operator. */
cutensorOperator_t operator_simplified(cutensorOperator_t unary, Dtype type);

/* The result of folding nothing. For integers, the type's own bounds stand in for the infinities. */
Scalar operator_identity(cutensorOperator_t binary, Dtype type);

#endif
