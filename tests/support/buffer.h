/* A tensor's memory on the device, with its image on the host. All but its elements is poison. */
#ifndef RICCI_TESTS_BUFFER_H
#define RICCI_TESTS_BUFFER_H

#include "support/case.h"

typedef struct {
  cutensorHandle_t handle;
  char *host, *device;
  int64_t bytes, origin; /* in the image: its size, and the place of element (0, ..., 0) */
  /* A tensor with a far gap lies on the device in slabs, one for each step of its last axis. */
  int64_t slabs, first_slab, slab_bytes, gap_bytes;
} Buffer;

/* Without guard bands, a sanitizer sees the first byte read past the end. With them, such bytes are NaN. */
cutensorStatus_t buffer_create(cutensorHandle_t handle, const Tensor *tensor, bool guarded, Buffer *buffer);
/* Accepts a zeroed buffer. */
void buffer_destroy(Buffer *buffer);

cutensorStatus_t buffer_upload(const Buffer *buffer, const char *image);
cutensorStatus_t buffer_download(const Buffer *buffer, char *image);

#endif
