/* The threads of the CPU back end, and their scratch memory. */
#ifndef RICCI_CPU_POOL_H
#define RICCI_CPU_POOL_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* OMP_NUM_THREADS, or else the processors that this thread may run on. */
Status pool_default_threads(int *threads);

/* OMP_WAIT_POLICY. Call it before the first job. */
Status pool_read_wait_policy(void);

typedef struct {
  /* Claims tasks until none is left. It runs on the calling thread and on up to threads - 1 others. */
  void (*work)(void *argument, char *own, char *shared);
  void *argument;
  int threads;
  size_t own_bytes, shared_bytes; /* own_bytes is a multiple of 64, and both blocks are aligned to that */
} Job;

/* Numbered tasks of about equal cost. */
typedef struct {
  int64_t count;
  int64_t shares; /* a claim takes one of this many shares of what is left */
  _Atomic int64_t next;
} Tasks;

/* Enough that a slow core holds up nobody, where a claim costs little. */
static inline int64_t shares_for(int threads) { return threads == 1 ? 1 : 3 * (int64_t)threads; }

/* Takes a range, or returns false if none is left. Ranges start long, as prefetching starts afresh in each,
 * and end short, so that the threads finish together. */
bool tasks_claim(Tasks *tasks, int64_t *first, int64_t *end);

/* Fails, if at all, before any work. While another caller has the pool, a job runs on its caller alone. */
Status pool_run(const Job *job);

#endif
