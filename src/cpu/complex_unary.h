/* The unary operators on complex numbers. */
#ifndef RICCI_CPU_COMPLEX_UNARY_H
#define RICCI_CPU_COMPLEX_UNARY_H

#include <cutensor/types.h>

#include "base/dtype.h"

void complex_unary(cutensorOperator_t op, Dtype type, void *to, const void *from, int64_t count);

#endif
