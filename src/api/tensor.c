/* Tensor descriptors. */
#include <stdlib.h>

#include "api/objects.h"

Status cutensorCreateTensorDescriptor(cutensorHandle_t handle, cutensorTensorDescriptor_t *desc,
                                      uint32_t numModes, const int64_t extent[], const int64_t stride[],
                                      cudaDataType_t dataType, uint32_t alignment) {
  LOG_CALL("handle=%p numModes=%u dataType=%d alignment=%u", (void *)handle, numModes, (int)dataType,
           alignment);
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  if (alignment & (alignment - 1))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "alignment is %u; it must be 0 or a power of two", alignment);
  Dtype type;
  TRY(dtype_from_public(dataType, &type));
  cutensorTensorDescriptor_t made = object_create(OBJECT_TENSOR, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  Status status = tensor_init(&made->tensor, type, numModes, extent, stride);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *desc = made;
  else
    free(made);
  return status;
}

Status cutensorDestroyTensorDescriptor(cutensorTensorDescriptor_t desc) {
  LOG_CALL("desc=%p", (void *)desc);
  return object_destroy(desc, OBJECT_TENSOR, "desc", nullptr);
}
