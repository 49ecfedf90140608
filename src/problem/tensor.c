#include "problem/tensor.h"

#include <inttypes.h>
#include <stdckdint.h>

#include "base/arithmetic.h"

static bool is_empty(const Tensor *tensor) {
  for (int i = 0; i < tensor->rank; i++)
    if (tensor->axis[i].extent == 0) return true;
  return false;
}

double tensor_elements(const Tensor *tensor) {
  if (is_empty(tensor)) return 0;
  double elements = 1;
  for (int i = 0; i < tensor->rank; i++) elements *= (double)tensor->axis[i].extent;
  return elements;
}

Status tensor_complete(Tensor *tensor) {
  bool empty = is_empty(tensor);
  int64_t span = 1, most = SIZE_LIMIT / dtype_bytes(tensor->type);
  for (int i = 0; i < tensor->rank; i++) {
    Axis *axis = &tensor->axis[i];
    if (tensor->packed) axis->stride = span;
    if (empty) continue;
    int64_t reach = 0;
    if (ckd_mul(&reach, axis->extent - 1, axis->stride) || reach < span - most || reach > most - span)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                  "with extent[%d] = %" PRId64 " and stride[%d] = %" PRId64
                  ", the tensor spans over 2^62 bytes",
                  i, axis->extent, i, axis->stride);
    span += abs_i64(reach);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status tensor_init(Tensor *tensor, Dtype type, uint32_t rank, const int64_t *extent, const int64_t *stride) {
  if (rank > MAX_MODES)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "numModes is %" PRIu32 "; the limit is %d", rank, MAX_MODES);
  if (rank > 0 && !extent) return fail(CUTENSOR_STATUS_INVALID_VALUE, "extent is NULL");
  tensor->type = type;
  tensor->packed = !stride;
  tensor->rank = (int)rank;
  for (int i = 0; i < tensor->rank; i++) {
    if (extent[i] < 0)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "extent[%d] is %" PRId64 "; it cannot be negative", i,
                  extent[i]);
    tensor->axis[i] = (Axis){extent[i], stride ? stride[i] : 0};
  }
  return tensor_complete(tensor);
}

/* Whether some steps along one axis cover the same distance as some along the other. */
static bool axes_meet(Axis x, Axis y) {
  int64_t x_step = abs_i64(x.stride), y_step = abs_i64(y.stride);
  if (x_step * (x.extent - 1) < y_step || y_step * (y.extent - 1) < x_step) return false;
  int64_t divisor = greatest_common_divisor(x_step, y_step);
  return y_step / divisor < x.extent && x_step / divisor < y.extent;
}

/* The exact question is a subset-sum problem. This finds any clash of two modes, and any lack of room. */
Status tensor_check_writable(const Tensor *tensor) {
  if (tensor->packed || is_empty(tensor)) return CUTENSOR_STATUS_SUCCESS;
  const Axis *axis = tensor->axis;
  int64_t span = 1, elements = 1;
  bool countless = false;
  for (int i = 0; i < tensor->rank; i++) {
    if (axis[i].extent == 1) continue;
    if (axis[i].stride == 0)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "the output's stride[%d] is 0 on a mode of extent %" PRId64,
                  i, axis[i].extent);
    for (int j = 0; j < i; j++)
      if (axis[j].extent > 1 && axes_meet(axis[i], axis[j]))
        return fail(CUTENSOR_STATUS_INVALID_VALUE,
                    "the output overlaps itself: stride[%d] is %" PRId64 " with extent %" PRId64
                    ", and stride[%d] is %" PRId64 " with extent %" PRId64,
                    j, axis[j].stride, axis[j].extent, i, axis[i].stride, axis[i].extent);
    span += abs_i64(axis[i].stride) * (axis[i].extent - 1);
    countless |= ckd_mul(&elements, elements, axis[i].extent);
  }
  if (countless || elements > span)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "the output overlaps itself: its strides leave %" PRId64 " places for %.0f elements", span,
                tensor_elements(tensor));
  return CUTENSOR_STATUS_SUCCESS;
}
