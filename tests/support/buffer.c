#include "support/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 2048 };

cutensorStatus_t buffer_create(cutensorHandle_t handle, const Tensor *tensor, bool guarded, Buffer *buffer) {
  int64_t element = type_facts[tensor->type].bytes, guard = guarded ? GUARD_BYTES : 0, below = 0, above = 0;
  for (int i = 0; i < tensor->rank && tensor_elements(tensor) > 0; i++)
    *(tensor->stride[i] < 0 ? &below : &above) += llabs(tensor->stride[i]) * (tensor->extent[i] - 1);
  int64_t lowest = guard + tensor->offset * element;
  *buffer = (Buffer){handle,
                     .bytes = lowest + (below + above + 1) * element + guard,
                     .origin = lowest + below * element,
                     .slabs = 1,
                     .first_slab = lowest,
                     .gap_bytes = tensor->far_gap * element};
  if (tensor->far_gap) {
    buffer->slabs = tensor->extent[tensor->rank - 1];
    buffer->slab_bytes = tensor->stride[tensor->rank - 1] * element;
  }
  buffer->host = memset(allocate(buffer->bytes, 1), POISON, (size_t)buffer->bytes);
  return ricciAllocate(handle, (size_t)(buffer->bytes + (buffer->slabs - 1) * buffer->gap_bytes),
                       (void **)&buffer->device);
}

void buffer_destroy(Buffer *buffer) {
  if (buffer->device) ricciFree(buffer->handle, buffer->device);
  free(buffer->host);
  *buffer = (Buffer){};
}

/* The first and last slabs take in the guard bands. */
static int64_t slab_start(const Buffer *buffer, int64_t slab) {
  if (slab == buffer->slabs) return buffer->bytes;
  return slab == 0 ? 0 : buffer->first_slab + slab * buffer->slab_bytes;
}

static cutensorStatus_t copy_slabs(const Buffer *buffer, char *to, int64_t to_gap, const char *from,
                                   int64_t from_gap) {
  cutensorStatus_t status = CUTENSOR_STATUS_SUCCESS;
  for (int64_t slab = 0; slab < buffer->slabs && !status; slab++) {
    int64_t start = slab_start(buffer, slab);
    status = ricciCopy(buffer->handle, to + start + slab * to_gap, from + start + slab * from_gap,
                       (size_t)(slab_start(buffer, slab + 1) - start));
  }
  return status;
}

cutensorStatus_t buffer_upload(const Buffer *buffer, const char *image) {
  return copy_slabs(buffer, buffer->device, buffer->gap_bytes, image, 0);
}

cutensorStatus_t buffer_download(const Buffer *buffer, char *image) {
  return copy_slabs(buffer, image, 0, buffer->device, buffer->gap_bytes);
}
