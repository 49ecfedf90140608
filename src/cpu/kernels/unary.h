/* The unary operators on real numbers and integers. */
#ifndef RICCI_CPU_KERNELS_UNARY_H
#define RICCI_CPU_KERNELS_UNARY_H

#include <math.h>

#include "cpu/kernels/vector.h"

/* Even in unsigned arithmetic, an integer that meets ABS or RELU is a signed one. */
INLINE Mask is_negative(Vector x) { return LANE_IS_FLOAT ? (Mask)(x < splat(0)) : (Mask)((Mask)x < 0); }

INLINE Vector magnitude(Vector x) {
  return LANE_IS_FLOAT ? (Vector)((Mask)x & ~(Mask)-splat(0)) : choose(is_negative(x), -x, x);
}

#if LANE_IS_FLOAT

#if LANE_BYTES == 4
#define LIBM(name) name##f
#else
#define LIBM(name) name
#endif

/* glibc has vector forms of these, which its header declares only under -ffast-math. */
#if defined(HAVE_LIBMVEC) && __has_attribute(simd)
__attribute__((simd("notinbranch"))) Lane LIBM(exp)(Lane), LIBM(log)(Lane), LIBM(log1p)(Lane),
    LIBM(sin)(Lane), LIBM(cos)(Lane), LIBM(tan)(Lane), LIBM(sinh)(Lane), LIBM(cosh)(Lane), LIBM(tanh)(Lane),
    LIBM(asin)(Lane), LIBM(acos)(Lane), LIBM(atan)(Lane), LIBM(asinh)(Lane), LIBM(acosh)(Lane),
    LIBM(atanh)(Lane);
#endif

INLINE Vector each(Lane (*function)(Lane), Vector x) {
  Lane lanes[LANES];
  store(lanes, x);
  VECTORISED
  for (int i = 0; i < LANES; i++) lanes[i] = function(lanes[i]);
  return load(lanes);
}

static Vector soft_plus(Vector x) {
  return choose(x > 0, x, splat(0)) + each(LIBM(log1p), each(LIBM(exp), -magnitude(x)));
}

static Vector elementary(cutensorOperator_t op, Vector x) {
  switch (op) {
  case CUTENSOR_OP_SQRT: return each(LIBM(sqrt), x);
  case CUTENSOR_OP_CEIL: return each(LIBM(ceil), x);
  case CUTENSOR_OP_FLOOR: return each(LIBM(floor), x);
  case CUTENSOR_OP_EXP: return each(LIBM(exp), x);
  case CUTENSOR_OP_LOG: return each(LIBM(log), x);
  case CUTENSOR_OP_SIN: return each(LIBM(sin), x);
  case CUTENSOR_OP_COS: return each(LIBM(cos), x);
  case CUTENSOR_OP_TAN: return each(LIBM(tan), x);
  case CUTENSOR_OP_SINH: return each(LIBM(sinh), x);
  case CUTENSOR_OP_COSH: return each(LIBM(cosh), x);
  case CUTENSOR_OP_TANH: return each(LIBM(tanh), x);
  case CUTENSOR_OP_ASIN: return each(LIBM(asin), x);
  case CUTENSOR_OP_ACOS: return each(LIBM(acos), x);
  case CUTENSOR_OP_ATAN: return each(LIBM(atan), x);
  case CUTENSOR_OP_ASINH: return each(LIBM(asinh), x);
  case CUTENSOR_OP_ACOSH: return each(LIBM(acosh), x);
  case CUTENSOR_OP_ATANH: return each(LIBM(atanh), x);
  case CUTENSOR_OP_RCP: return 1 / x;
  case CUTENSOR_OP_SIGMOID: return 1 / (1 + each(LIBM(exp), -x));
  case CUTENSOR_OP_SWISH: return x / (1 + each(LIBM(exp), -x));
  case CUTENSOR_OP_SOFT_SIGN: return x / (1 + magnitude(x));
  case CUTENSOR_OP_SOFT_PLUS: return soft_plus(x);
  case CUTENSOR_OP_MISH: return x * each(LIBM(tanh), soft_plus(x));
  default: return x;
  }
}

#else

/* Of the other operators, integers have only those that leave them alone. */
INLINE Vector elementary(cutensorOperator_t, Vector x) { return x; }

#endif

INLINE Vector applied(cutensorOperator_t op, Vector x) {
  switch (op) {
  case CUTENSOR_OP_CONJ: return from_parts(x, -x);
  case CUTENSOR_OP_NEG: return -x;
  case CUTENSOR_OP_ABS: return magnitude(x);
  case CUTENSOR_OP_RELU: return choose(is_negative(x), splat(0), x);
  default: return elementary(op, x);
  }
}

static void unary(cutensorOperator_t op, void *to, const void *from, int64_t count) {
  for (int64_t i = 0; i < count; i += LANES)
    store_some((Lane *)to + i, applied(op, load_some((const Lane *)from + i, count - i)), count - i);
}

#endif
