/* Whole files. Failures are IO_ERROR. */
#ifndef RICCI_BASE_FILE_H
#define RICCI_BASE_FILE_H

#include <stddef.h>

#include "base/status.h"

/* Reads a regular file, up to `limit` bytes of it. The caller frees the contents. */
Status file_read(const char *path, size_t limit, void **contents, size_t *bytes);

/* Whether it is a regular file of no bytes. */
bool file_is_empty(const char *path);

/* Readers see the old contents or the new, never a part. A symbolic link is followed. */
Status file_write_atomically(const char *path, const void *contents, size_t bytes);

#endif
