/* The frame of a cache's file: its kind, format, origin and checksum, around the cache's own entries. */
#ifndef RICCI_BASE_CONTAINER_H
#define RICCI_BASE_CONTAINER_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

typedef struct {
  char magic[8];
  const char *name;
  uint32_t format; /* raised with any change to the entries */
} ContainerKind;

/* What the entries hold good for. It is padded with zeros. */
typedef struct {
  char text[160];
} Origin;

/* The entries start at a multiple of 8 bytes. */
typedef struct {
  struct ContainerHeader *header;
  uint32_t count;
  char *place, *end; /* where to add or take next; the end of the room, or of the file */
} Container;

Status container_create(const ContainerKind *kind, Origin origin, size_t room, Container *container);
void container_add(Container *container, const void *head, size_t head_bytes, const void *body,
                   size_t body_bytes);
/* Replaces the file atomically. */
Status container_write(Container *container, const char *path);

/* A missing, foreign or damaged file is IO_ERROR, and another format INVALID_VALUE. */
Status container_read(const ContainerKind *kind, const char *path, Container *container);
bool container_is_from(const Container *container, Origin origin);
/* The next bytes, or NULL if there are not that many. */
const void *container_take(Container *container, uint64_t bytes);
Status container_fail_as_damaged(const ContainerKind *kind, const char *path);

/* For one that was created or read with success. */
void container_release(Container *container);

#endif
