#include "problem/operators.h"

#include <math.h>
#include <stddef.h>

#include "base/arithmetic.h"
#include "base/scalar.h"

static const OperatorFacts facts[] = {
    [CUTENSOR_OP_ADD] = {"ADD", 2, true, true},
    [CUTENSOR_OP_MUL] = {"MUL", 2, true, true},
    [CUTENSOR_OP_MAX] = {"MAX", 2, false, true},
    [CUTENSOR_OP_MIN] = {"MIN", 2, false, true},
    [CUTENSOR_OP_IDENTITY] = {"IDENTITY", 1, true, true},
    [CUTENSOR_OP_CONJ] = {"CONJ", 1, true, true},
    [CUTENSOR_OP_NEG] = {"NEG", 1, true, true},
    [CUTENSOR_OP_ABS] = {"ABS", 1, true, true},
    [CUTENSOR_OP_RELU] = {"RELU", 1, false, true},
    [CUTENSOR_OP_CEIL] = {"CEIL", 1, false, true},
    [CUTENSOR_OP_FLOOR] = {"FLOOR", 1, false, true},
    [CUTENSOR_OP_SQRT] = {"SQRT", 1, true, false},
    [CUTENSOR_OP_RCP] = {"RCP", 1, true, false},
    [CUTENSOR_OP_EXP] = {"EXP", 1, true, false},
    [CUTENSOR_OP_LOG] = {"LOG", 1, true, false},
    [CUTENSOR_OP_SIN] = {"SIN", 1, true, false},
    [CUTENSOR_OP_COS] = {"COS", 1, true, false},
    [CUTENSOR_OP_TAN] = {"TAN", 1, true, false},
    [CUTENSOR_OP_SINH] = {"SINH", 1, true, false},
    [CUTENSOR_OP_COSH] = {"COSH", 1, true, false},
    [CUTENSOR_OP_TANH] = {"TANH", 1, true, false},
    [CUTENSOR_OP_ASIN] = {"ASIN", 1, true, false},
    [CUTENSOR_OP_ACOS] = {"ACOS", 1, true, false},
    [CUTENSOR_OP_ATAN] = {"ATAN", 1, true, false},
    [CUTENSOR_OP_ASINH] = {"ASINH", 1, true, false},
    [CUTENSOR_OP_ACOSH] = {"ACOSH", 1, true, false},
    [CUTENSOR_OP_ATANH] = {"ATANH", 1, true, false},
    [CUTENSOR_OP_SIGMOID] = {"SIGMOID", 1, true, false},
    [CUTENSOR_OP_MISH] = {"MISH", 1, true, false},
    [CUTENSOR_OP_SWISH] = {"SWISH", 1, true, false},
    [CUTENSOR_OP_SOFT_PLUS] = {"SOFT_PLUS", 1, true, false},
    [CUTENSOR_OP_SOFT_SIGN] = {"SOFT_SIGN", 1, true, false},
};

const OperatorFacts *operator_facts(cutensorOperator_t op) {
  return (unsigned)op < COUNT_OF(facts) && facts[op].name ? &facts[op] : nullptr;
}

cutensorOperator_t operator_simplified(cutensorOperator_t unary, Dtype type) {
  switch (unary) {
  case CUTENSOR_OP_CONJ: return dtype_is_complex(type) ? unary : CUTENSOR_OP_IDENTITY;
  case CUTENSOR_OP_CEIL:
  case CUTENSOR_OP_FLOOR: return dtype_is_integer(type) ? CUTENSOR_OP_IDENTITY : unary;
  case CUTENSOR_OP_ABS:
  case CUTENSOR_OP_RELU: return dtype_is_unsigned(type) ? CUTENSOR_OP_IDENTITY : unary;
  default: return unary;
  }
}

Scalar operator_identity(cutensorOperator_t binary, Dtype type) {
  if (binary == CUTENSOR_OP_ADD) return (Scalar){};
  if (binary == CUTENSOR_OP_MUL) return scalar_one(type);
  bool lowest = binary == CUTENSOR_OP_MAX;
  if (!dtype_is_integer(type)) return (Scalar){.re = lowest ? -INFINITY : INFINITY};
  uint64_t ones = UINT64_MAX >> (64 - 8 * dtype_bytes(type));
  if (dtype_is_unsigned(type)) return (Scalar){.integer = lowest ? 0 : (int64_t)ones};
  return (Scalar){.integer = (int64_t)(lowest ? ~(ones / 2) : ones / 2)};
}
