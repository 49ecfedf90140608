/* What the fuzz targets share. Each is built for libFuzzer, or with replay.c. */
#ifndef RICCI_TESTS_FUZZ_H
#define RICCI_TESTS_FUZZ_H

#include <stdlib.h>

#include "support/element.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct {
  const uint8_t *next, *end;
} Input;

/* Up to 8 bytes, as a number. Past the end there are zeros. */
static inline uint64_t take(Input *input, int bytes) {
  uint64_t number = 0;
  for (int i = 0; i < bytes && input->next < input->end; i++) number |= (uint64_t)*input->next++ << 8 * i;
  return number;
}

static inline void require_at(bool holds, const char *condition) {
  if (holds) return;
  fprintf(stderr, "It is not so that %s. The last error: %s\n", condition, ricciGetLastError());
  abort();
}

#define require(condition) require_at(condition, #condition)

/* A cache's file, into which an input is read as a list of changes. So the corpus outlasts any format. */
typedef struct {
  char path[32];
  int descriptor;
  uint8_t whole[8192];
  size_t bytes;
} Specimen;

void specimen_create(Specimen *specimen, cutensorStatus_t (*write)(const char *path));
/* Leaves the changed file at the specimen's path, most often with a checksum to match. */
void specimen_damage(const Specimen *specimen, Input input);

#endif
