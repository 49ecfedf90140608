/* The header of a cache's file, for tests that play another writer. */
#ifndef RICCI_TESTS_CONTAINER_H
#define RICCI_TESTS_CONTAINER_H

#include <stdint.h>
#include <string.h>

enum { CHECKSUM_AT = 8, FORMAT_AT = 16, COUNT_AT = 20, ORIGIN_AT = 24 };

/* Makes the checksum match. */
static inline void container_seal(uint8_t *contents, size_t bytes) {
  uint64_t sum = 0xcbf29ce484222325;
  for (size_t i = FORMAT_AT; i < bytes; i++) sum = (sum ^ contents[i]) * 0x100000001b3;
  memcpy(contents + CHECKSUM_AT, &sum, sizeof sum);
}

#endif
