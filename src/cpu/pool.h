/* The threads of the CPU back end, and their scratch memory. */
#ifndef RICCI_CPU_POOL_H
#define RICCI_CPU_POOL_H

#include <stddef.h>

#include "base/status.h"

/* OMP_NUM_THREADS, or else the processors that this thread may run on. */
Status pool_default_threads(int *threads);

typedef struct {
  /* Claims tasks until none is left. It runs on the calling thread and on up to threads - 1 others. */
  void (*work)(void *argument, char *own, char *shared);
  void *argument;
  int threads;
  size_t own_bytes, shared_bytes; /* own_bytes is a multiple of 64, and both blocks are aligned to that */
} Job;

/* Fails, if at all, before any work. While another caller has the pool, a job runs on its caller alone. */
Status pool_run(const Job *job);

#endif
