/* No vector library has these, so they come from the C library, in double precision. */
#include "cpu/complex_unary.h"

#include <complex.h>
#include <math.h>

/* ln(1 + e^z), without losing a small e^z to the 1. */
static double complex soft_plus(double complex z) {
  double complex power = cexp(z);
  if (cabs(power) > 0.5) return clog(1 + power);
  return 2 * catanh(power / (2 + power));
}

static double complex applied(cutensorOperator_t op, double complex z) {
  switch (op) {
  case CUTENSOR_OP_ABS: return cabs(z);
  case CUTENSOR_OP_SQRT: return csqrt(z);
  case CUTENSOR_OP_RCP: return 1 / z;
  case CUTENSOR_OP_EXP: return cexp(z);
  case CUTENSOR_OP_LOG: return clog(z);
  case CUTENSOR_OP_SIN: return csin(z);
  case CUTENSOR_OP_COS: return ccos(z);
  case CUTENSOR_OP_TAN: return ctan(z);
  case CUTENSOR_OP_SINH: return csinh(z);
  case CUTENSOR_OP_COSH: return ccosh(z);
  case CUTENSOR_OP_TANH: return ctanh(z);
  case CUTENSOR_OP_ASIN: return casin(z);
  case CUTENSOR_OP_ACOS: return cacos(z);
  case CUTENSOR_OP_ATAN: return catan(z);
  case CUTENSOR_OP_ASINH: return casinh(z);
  case CUTENSOR_OP_ACOSH: return cacosh(z);
  case CUTENSOR_OP_ATANH: return catanh(z);
  case CUTENSOR_OP_SIGMOID: return 1 / (1 + cexp(-z));
  case CUTENSOR_OP_SWISH: return z / (1 + cexp(-z));
  case CUTENSOR_OP_SOFT_SIGN: return z / (1 + cabs(z));
  case CUTENSOR_OP_SOFT_PLUS: return soft_plus(z);
  case CUTENSOR_OP_MISH: return z * ctanh(soft_plus(z));
  default: return z;
  }
}

void complex_unary(cutensorOperator_t op, Dtype type, void *to, const void *from, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    if (type == DTYPE_C32)
      ((float complex *)to)[i] = (float complex)applied(op, ((const float complex *)from)[i]);
    else
      ((double complex *)to)[i] = applied(op, ((const double complex *)from)[i]);
  }
}
