/* Scalars on the host. */
#ifndef RICCI_BASE_SCALAR_H
#define RICCI_BASE_SCALAR_H

#include "base/dtype.h"

/* Reads one element, at any alignment. */
Scalar scalar_read(Dtype type, const void *element);

static inline Scalar scalar_one(Dtype type) {
  return dtype_is_integer(type) ? (Scalar){.integer = 1} : (Scalar){.re = 1};
}

#endif
