#include "problem/expression.h"

#include "problem/operators.h"

const char *operation_name(OperationKind kind) {
  static const char *const names[] = {"permutation", "binary element-wise operation",
                                      "trinary element-wise operation", "reduction", "contraction"};
  return names[kind];
}

/* A set of types. */
typedef unsigned Dtypes;
enum {
  DOUBLES = 1U << DTYPE_F64 | 1U << DTYPE_C64,
  SIGNED_INTEGERS = 1U << DTYPE_I8 | 1U << DTYPE_I32 | 1U << DTYPE_I64,
  LONG_INTEGERS = 1U << DTYPE_I64 | 1U << DTYPE_U64,
};

static Dtype integer_type(bool is_long, bool is_signed) {
  if (is_long) return is_signed ? DTYPE_I64 : DTYPE_U64;
  return is_signed ? DTYPE_I32 : DTYPE_U32;
}

static Dtype float_type(bool is_double, bool is_complex) {
  if (is_double) return is_complex ? DTYPE_C64 : DTYPE_F64;
  return is_complex ? DTYPE_C32 : DTYPE_F32;
}

/* The arithmetic holds every operand, so that MAX and MIN compare true values. Where no type can, because an
 * input is u64, it is unsigned, as in C. */
static void choose_integer_types(Expression *expression, Dtypes inputs, Dtype output) {
  Dtypes all = inputs | 1U << output;
  bool is_signed = all & SIGNED_INTEGERS && !(inputs & 1U << DTYPE_U64);
  expression->arithmetic =
      integer_type(all & LONG_INTEGERS || (is_signed && all & 1U << DTYPE_U32), is_signed);
  expression->scalar_type = integer_type(dtype_bytes(output) == 8, !dtype_is_unsigned(output));
  expression->precision = PRECISION_FULL;
}

static void choose_float_types(Expression *expression, Dtypes inputs, Dtype output, const Compute *compute) {
  bool double_data = (inputs | 1U << output) & DOUBLES, is_complex = dtype_is_complex(output);
  Compute asked = compute ? *compute : (Compute){float_type(double_data, false), PRECISION_FULL};
  bool is_double = double_data || asked.type == DTYPE_F64;
  expression->arithmetic = float_type(is_double, is_complex);
  expression->precision =
      is_double || expression->kind != OPERATION_CONTRACTION ? PRECISION_FULL : asked.precision;
  if (operation_folds(expression->kind))
    expression->scalar_type = float_type(1U << output & DOUBLES, is_complex);
  else
    expression->scalar_type = is_complex ? float_type(asked.type == DTYPE_F64, true) : asked.type;
}

static Status check_operator(const char *argument, cutensorOperator_t op, int arity, Dtype type) {
  const OperatorFacts *facts = operator_facts(op);
  if (!facts) return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is %d, which is no operator", argument, (int)op);
  if (facts->arity != arity)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is %s, which is not a %s operator", argument, facts->name,
                arity == 1 ? "unary" : "binary");
  if ((dtype_is_complex(type) && !facts->takes_complex) || (dtype_is_integer(type) && !facts->takes_integers))
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "%s is %s, which has no meaning for %s", argument, facts->name,
                dtype_name(type));
  return CUTENSOR_STATUS_SUCCESS;
}

Status operand_check(Operand *input, Dtype output, const char *name, const char *operator_name) {
  const char *clash = nullptr;
  if (dtype_is_complex(input->type) && !dtype_is_complex(output))
    clash = "a complex input needs a complex output";
  if (dtype_is_integer(input->type) != dtype_is_integer(output)) clash = "integers and floats do not mix";
  if (clash)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "%s is %s and the output is %s: %s", name,
                dtype_name(input->type), dtype_name(output), clash);
  TRY(check_operator(operator_name, input->unary, 1, input->type));
  input->unary = operator_simplified(input->unary, input->type);
  return CUTENSOR_STATUS_SUCCESS;
}

Status expression_complete(Expression *expression, const Compute *compute) {
  Dtype output = expression->operand[OPERAND_D].type;
  Dtypes inputs = 0;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    if (!expression->operand[i].present) continue;
    const char operator_name[] = {'o', 'p', operand_letter(i), '\0'};
    TRY(operand_check(&expression->operand[i], output, operator_name + 2, operator_name));
    inputs |= 1U << expression->operand[i].type;
  }
  const char *outer = expression->kind == OPERATION_BINARY    ? "opAC"
                      : expression->kind == OPERATION_TRINARY ? "opABC"
                                                              : "opReduce";
  TRY(check_operator("opAB", expression->inner, 2, output));
  TRY(check_operator(outer, expression->outer, 2, output));
  if (dtype_is_integer(output))
    choose_integer_types(expression, inputs, output);
  else
    choose_float_types(expression, inputs, output, compute);
  return CUTENSOR_STATUS_SUCCESS;
}
