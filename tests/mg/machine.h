/* The devices under test, and memory on them. */
#ifndef RICCI_TESTS_MG_MACHINE_H
#define RICCI_TESTS_MG_MACHINE_H

#include <cutensorMg.h>

#include "suite/suite.h"

enum { MOST_DEVICES = 4, MOST_GPUS = 2 };

typedef struct {
  cutensorMgHandle_t handle;
  int count;
  int32_t ordinal[MOST_DEVICES];
  cudaStream_t stream[MOST_DEVICES];
} Machine;

/* Names the GPUs that there are in turn, until it has that many devices. */
Machine machine_open(int count);
void machine_close(Machine *machine);

typedef struct {
  int32_t device; /* an ordinal, or either kind of host memory */
  size_t bytes;
  char *pointer;
} Memory;

Memory memory_allocate(int32_t ordinal, size_t bytes);
void memory_free(Memory *memory);
/* On the host these wait for nothing. */
void memory_write(const Memory *memory, const void *image);
void memory_read(const Memory *memory, void *image);

int run_mg_random(long count, double scale, long first);
int run_mg_objects(void);

#endif
