/* A tensor's layout, as the caller gave it. */
#ifndef RICCI_PROBLEM_TENSOR_H
#define RICCI_PROBLEM_TENSOR_H

#include "base/dtype.h"
#include "base/status.h"

enum { MAX_MODES = 64 };

/* The most bytes that a tensor may span, and the most iterations that a problem may have. */
#define SIZE_LIMIT (INT64_C(1) << 62)

typedef struct {
  int64_t extent, stride;
} Axis;

typedef struct {
  Dtype type;
  bool packed; /* no strides were given */
  int rank;
  Axis axis[MAX_MODES];
} Tensor;

/* NULL strides mean packed, the first mode fastest. */
Status tensor_init(Tensor *tensor, Dtype type, uint32_t rank, const int64_t *extent, const int64_t *stride);

/* For a tensor whose type, rank and axes are set: works out its strides if it is packed, and checks its size.
 */
Status tensor_complete(Tensor *tensor);

double tensor_elements(const Tensor *tensor);

static inline double tensor_bytes(const Tensor *tensor) {
  return tensor_elements(tensor) * dtype_bytes(tensor->type);
}

/* Refuses a layout in which two elements can be seen to share an address. */
Status tensor_check_writable(const Tensor *tensor);

#endif
