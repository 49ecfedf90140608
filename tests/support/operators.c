#include "support/operators.h"

#include <complex.h>
#include <math.h>

#define NAMED(name) #name, CUTENSOR_OP_##name

const Unary unaries[UNARY_COUNT] = {
    {NAMED(IDENTITY), true, true, -1, 1},     {NAMED(CONJ), true, true, -1, 1},
    {NAMED(NEG), true, true, -1, 1},          {NAMED(ABS), true, true, -1, 1},
    {NAMED(RELU), false, true, -1, 1},        {NAMED(CEIL), false, true, -4, 4},
    {NAMED(FLOOR), false, true, -4, 4},       {NAMED(SQRT), true, false, 0.01, 4},
    {NAMED(RCP), true, false, 0.25, 4},       {NAMED(EXP), true, false, -2, 2},
    {NAMED(LOG), true, false, 0.05, 4},       {NAMED(SIN), true, false, -4, 4},
    {NAMED(COS), true, false, -4, 4},         {NAMED(TAN), true, false, -1.2, 1.2},
    {NAMED(SINH), true, false, -2, 2},        {NAMED(COSH), true, false, -2, 2},
    {NAMED(TANH), true, false, -2, 2},        {NAMED(ASIN), true, false, -0.95, 0.95},
    {NAMED(ACOS), true, false, -0.95, 0.95},  {NAMED(ATAN), true, false, -4, 4},
    {NAMED(ASINH), true, false, -4, 4},       {NAMED(ACOSH), true, false, 1.05, 4},
    {NAMED(ATANH), true, false, -0.95, 0.95}, {NAMED(SIGMOID), true, false, -4, 4},
    {NAMED(MISH), true, false, -4, 4},        {NAMED(SWISH), true, false, -4, 4},
    {NAMED(SOFT_PLUS), true, false, -4, 4},   {NAMED(SOFT_SIGN), true, false, -4, 4},
};

const Unary *unary_facts(cutensorOperator_t op) {
  for (int i = 0; i < UNARY_COUNT; i++)
    if (unaries[i].op == op) return &unaries[i];
  return nullptr;
}

const char *operator_name(cutensorOperator_t op) {
  switch (op) {
  case CUTENSOR_OP_ADD: return "ADD";
  case CUTENSOR_OP_MUL: return "MUL";
  case CUTENSOR_OP_MAX: return "MAX";
  case CUTENSOR_OP_MIN: return "MIN";
  default: return unary_facts(op) ? unary_facts(op)->name : "?";
  }
}

typedef long double Real;
typedef long double complex Complex;

/* The operators that the C library has. */
static const struct {
  Real (*of_real)(Real);
  Complex (*of_complex)(Complex);
} functions[CUTENSOR_OP_SOFT_SIGN + 1] = {
    [CUTENSOR_OP_SQRT] = {sqrtl, csqrtl},    [CUTENSOR_OP_EXP] = {expl, cexpl},
    [CUTENSOR_OP_LOG] = {logl, clogl},       [CUTENSOR_OP_SIN] = {sinl, csinl},
    [CUTENSOR_OP_COS] = {cosl, ccosl},       [CUTENSOR_OP_TAN] = {tanl, ctanl},
    [CUTENSOR_OP_SINH] = {sinhl, csinhl},    [CUTENSOR_OP_COSH] = {coshl, ccoshl},
    [CUTENSOR_OP_TANH] = {tanhl, ctanhl},    [CUTENSOR_OP_ASIN] = {asinl, casinl},
    [CUTENSOR_OP_ACOS] = {acosl, cacosl},    [CUTENSOR_OP_ATAN] = {atanl, catanl},
    [CUTENSOR_OP_ASINH] = {asinhl, casinhl}, [CUTENSOR_OP_ACOSH] = {acoshl, cacoshl},
    [CUTENSOR_OP_ATANH] = {atanhl, catanhl}, [CUTENSOR_OP_CEIL] = {ceill, nullptr},
    [CUTENSOR_OP_FLOOR] = {floorl, nullptr}, [CUTENSOR_OP_CONJ] = {nullptr, conjl},
    [CUTENSOR_OP_ABS] = {fabsl, nullptr},
};

/* Past 50, the 1 is lost in rounding, and the power could overflow. */
static Real soft_plus(Real x) { return x > 50 ? x : log1pl(expl(x)); }

static Real of_real(cutensorOperator_t op, Real x) {
  switch (op) {
  case CUTENSOR_OP_NEG: return -x;
  case CUTENSOR_OP_RELU: return x < 0 ? 0 : x;
  case CUTENSOR_OP_RCP: return 1 / x;
  case CUTENSOR_OP_SIGMOID: return 1 / (1 + expl(-x));
  case CUTENSOR_OP_SWISH: return x / (1 + expl(-x));
  case CUTENSOR_OP_SOFT_PLUS: return soft_plus(x);
  case CUTENSOR_OP_SOFT_SIGN: return x / (1 + fabsl(x));
  case CUTENSOR_OP_MISH: return x * tanhl(soft_plus(x));
  default: return functions[op].of_real ? functions[op].of_real(x) : x;
  }
}

static Complex of_complex(cutensorOperator_t op, Complex z) {
  switch (op) {
  case CUTENSOR_OP_NEG: return -z;
  case CUTENSOR_OP_ABS: return cabsl(z);
  case CUTENSOR_OP_RCP: return 1 / z;
  case CUTENSOR_OP_SIGMOID: return 1 / (1 + cexpl(-z));
  case CUTENSOR_OP_SWISH: return z / (1 + cexpl(-z));
  case CUTENSOR_OP_SOFT_PLUS: return clogl(1 + cexpl(z));
  case CUTENSOR_OP_SOFT_SIGN: return z / (1 + cabsl(z));
  case CUTENSOR_OP_MISH: return z * ctanhl(clogl(1 + cexpl(z)));
  default: return functions[op].of_complex ? functions[op].of_complex(z) : z;
  }
}

static __int128 of_integer(cutensorOperator_t op, __int128 x) {
  if (op == CUTENSOR_OP_NEG || (op == CUTENSOR_OP_ABS && x < 0)) return -x;
  return op == CUTENSOR_OP_RELU && x < 0 ? 0 : x;
}

Value unary_apply(cutensorOperator_t op, Type type, Value x) {
  if (op == CUTENSOR_OP_IDENTITY) return x;
  if (is_integer(type)) return (Value){.integer = of_integer(op, x.integer)};
  if (!is_complex(type)) return (Value){.re = (double)of_real(op, x.re)};
  Complex z = of_complex(op, __builtin_complex((Real)x.re, (Real)x.im));
  return (Value){.re = (double)creall(z), .im = (double)cimagl(z)};
}

double unary_tolerance(cutensorOperator_t op, Type type) {
  if (is_complex(type) && op == CUTENSOR_OP_ABS) return 8;
  return unary_facts(op)->exact ? 0 : is_complex(type) ? 32 : 16;
}
