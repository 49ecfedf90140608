#include "base/container.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"

typedef struct ContainerHeader {
  char magic[8];
  uint64_t checksum; /* of all that follows it */
  uint32_t format, count;
  Origin origin;
} Header;

/* FNV-1a. */
static uint64_t checksum_of(const Header *header, size_t file_bytes) {
  uint64_t sum = 0xcbf29ce484222325;
  for (size_t i = offsetof(Header, format); i < file_bytes; i++)
    sum = (sum ^ ((const unsigned char *)header)[i]) * 0x100000001b3;
  return sum;
}

Status container_create(const ContainerKind *kind, Origin origin, size_t room, Container *container) {
  Header *header = malloc(sizeof(Header) + room);
  if (!header) return fail_to_allocate("a cache's file");
  *header = (Header){.format = kind->format, .origin = origin};
  memcpy(header->magic, kind->magic, sizeof header->magic);
  *container = (Container){header, 0, (char *)(header + 1), (char *)(header + 1) + room};
  return CUTENSOR_STATUS_SUCCESS;
}

void container_add(Container *container, const void *head, size_t head_bytes, const void *body,
                   size_t body_bytes) {
  container->place = mempcpy(mempcpy(container->place, head, head_bytes), body, body_bytes);
  container->count++;
}

Status container_write(Container *container, const char *path) {
  Header *header = container->header;
  const size_t bytes = (size_t)(container->place - (char *)header);
  header->count = container->count;
  header->checksum = checksum_of(header, bytes);
  return file_write_atomically(path, header, bytes);
}

Status container_fail_as_damaged(const ContainerKind *kind, const char *path) {
  return fail(CUTENSOR_STATUS_IO_ERROR, "the %s '%s' is truncated or corrupt", kind->name, path);
}

static Status check_header(const ContainerKind *kind, const Header *header, size_t bytes, const char *path) {
  if (bytes < sizeof kind->magic || memcmp(header->magic, kind->magic, sizeof kind->magic) != 0)
    return fail(CUTENSOR_STATUS_IO_ERROR, "'%s' is not one of Ricci's %ss", path, kind->name);
  return bytes < sizeof(Header) ? container_fail_as_damaged(kind, path) : CUTENSOR_STATUS_SUCCESS;
}

static Status check_whole(const ContainerKind *kind, const Header *header, size_t bytes, const char *path) {
  TRY(check_header(kind, header, bytes, path));
  if (header->checksum != checksum_of(header, bytes)) return container_fail_as_damaged(kind, path);
  if (header->format == kind->format) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "the %s '%s' has format %u; this release reads %u", kind->name,
              path, header->format, kind->format);
}

Status container_read(const ContainerKind *kind, const char *path, Container *container) {
  /* The header comes first, as a foreign file may be huge. */
  void *contents = nullptr;
  size_t bytes = 0;
  TRY(file_read(path, sizeof(Header), &contents, &bytes));
  Status status = check_header(kind, contents, bytes, path);
  free(contents);
  TRY(status);

  TRY(file_read(path, SIZE_MAX, &contents, &bytes));
  Header *header = contents;
  status = check_whole(kind, header, bytes, path);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *container = (Container){header, header->count, (char *)(header + 1), (char *)header + bytes};
  else
    free(contents);
  return status;
}

bool container_is_from(const Container *container, Origin origin) {
  return memcmp(&container->header->origin, &origin, sizeof origin) == 0;
}

const void *container_take(Container *container, uint64_t bytes) {
  if (bytes > (uint64_t)(container->end - container->place)) return nullptr;
  container->place += bytes;
  return container->place - bytes;
}

void container_release(Container *container) { free(container->header); }
