/* The operators, from their definitions. */
#ifndef RICCI_TESTS_OPERATORS_H
#define RICCI_TESTS_OPERATORS_H

#include "support/element.h"

typedef struct {
  const char *name;
  cutensorOperator_t op;
  bool takes_complex;
  bool exact;         /* on real numbers; such operators take integers too */
  double least, most; /* real arguments for which it is tame */
} Unary;

enum { UNARY_COUNT = 28 };
extern const Unary unaries[UNARY_COUNT];

const Unary *unary_facts(cutensorOperator_t op);
const char *operator_name(cutensorOperator_t op);

static inline bool operator_compares(cutensorOperator_t op) {
  return op == CUTENSOR_OP_MAX || op == CUTENSOR_OP_MIN;
}

/* Computed in long double. */
Value unary_apply(cutensorOperator_t op, Type type, Value x);
/* The error allowed in that, relative to the result's modulus, in units of roundoff. */
double unary_tolerance(cutensorOperator_t op, Type type);

#endif
