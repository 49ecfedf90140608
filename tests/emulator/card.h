/* The machine that the mock driver pretends to be, as the environment chooses it. */
#ifndef RICCI_TESTS_CARD_H
#define RICCI_TESTS_CARD_H

/* The mock exports the very functions that the library declares. */
#pragma GCC visibility push(default)
#include "cuda/driver_api.h"
#pragma GCC visibility pop

typedef struct {
  const char *name;
  int architecture, multiprocessors, threads_per_multiprocessor;
  int shared_bytes_per_multiprocessor, l2_bytes, clock_khz, memory_khz, bus_bits;
  bool dry_run; /* launches are checked, but not run */
} Card;

/* Both GPUs are of this kind. cuInit sets it. */
extern Card card;
enum { CARD_COUNT = 2 };

int card_shared_bytes_per_block(void);

/* Gives the result, whose text cuGetErrorString then gives as this message. */
CUresult refuse(CUresult result, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The clock that this thread's events read. */
double clock_milliseconds(void);
void clock_advance(double milliseconds);

#endif
