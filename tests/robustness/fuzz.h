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

enum { RARELY = 240 };

/* Most are small, and the rest lie round a power of two. */
static inline int64_t take_size(Input *input) {
  enum { SMALL = 128, EXPONENTS = 64 };
  const uint64_t first = take(input, 1);
  if (first < SMALL) return (int64_t)first;
  const uint64_t size = (1ULL << first % EXPONENTS) + (uint64_t)(int8_t)take(input, 1);
  return (int64_t)(first < SMALL + EXPONENTS ? size : -size);
}

/* A zero, and so the input's end, gives what is usual. */
static inline int take_rarely(Input *input, int usual, int count) {
  return take(input, 1) < RARELY ? usual : (int)take(input, 1) % count;
}

static inline void require_at(bool holds, const char *condition) {
  if (holds) return;
  fprintf(stderr, "It is not so that %s. The last error: %s\n", condition, ricciGetLastError());
  abort();
}

#define require(condition) require_at(condition, #condition)

/* For the CPU, or a model of a GPU. */
static inline cutensorHandle_t take_handle(Input *input) {
  static const char *const models[] = {nullptr, "h100", "a100", "rtx3090"};
  const char *model = models[take(input, 1) % COUNT_OF(models)];
  cutensorHandle_t handle = nullptr;
  require(!(model ? ricciCreateForModel(&handle, model) : ricciCreate(&handle, "cpu")));
  return handle;
}

static inline bool is_success_or_refusal(cutensorStatus_t status) {
  return !status || status == CUTENSOR_STATUS_INVALID_VALUE || status == CUTENSOR_STATUS_NOT_SUPPORTED ||
         status == CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE;
}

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
