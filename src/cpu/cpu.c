#include "cpu/cpu.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cpu/device.h"
#include "cpu/pool.h"

enum { ALLOCATION_ALIGNMENT = 256, ROOMY_CACHE_BYTES = 48 << 10 };

static Status allocate(const Device *, size_t bytes, void **memory) {
  if (posix_memalign(memory, ALLOCATION_ALIGNMENT, bytes) != 0)
    return fail(CUTENSOR_STATUS_ALLOC_FAILED, "no memory for %zu bytes", bytes);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status release(const Device *, void *memory) {
  free(memory);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status copy(const Device *, void *to, const void *from, size_t bytes) {
  if (bytes > 0) memmove(to, from, bytes);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_work(const Device *, void *, Status (*work)(void *), void *argument,
                        double *microseconds) {
  struct timespec start, stop;
  clock_gettime(CLOCK_MONOTONIC, &start);
  TRY(work(argument));
  clock_gettime(CLOCK_MONOTONIC, &stop);
  *microseconds = (double)(stop.tv_sec - start.tv_sec) * 1e6 + (double)(stop.tv_nsec - start.tv_nsec) / 1e3;
  return CUTENSOR_STATUS_SUCCESS;
}

static const DeviceServices services = {
    .allocate = allocate, .release = release, .copy = copy, .time = time_work};
static const Strategy *const strategies[] = {&cpu_map_strategy, &cpu_fold_strategy, &cpu_contract_strategy,
                                             nullptr};

static Status describe_cpu(CpuDevice *cpu) {
  TRY(isa_choose(&cpu->isa));
  TRY(pool_default_threads(&cpu->threads));
  TRY(pool_read_wait_policy());
  cpu->has_roomy_cache = sysconf(_SC_LEVEL1_DCACHE_SIZE) >= ROOMY_CACHE_BYTES;
  Text name = {cpu->device.name, sizeof cpu->device.name, 0};
  text_append(&name, "CPU (%s, %d thread%s)", cpu->isa->name, cpu->threads, cpu->threads == 1 ? "" : "s");
  cpu->device.bytes_per_microsecond = (double)CORE_BYTES_PER_MICROSECOND * cpu->threads;
  cpu->device.strategies = strategies;
  cpu->device.services = &services;
  cpu->device.sparse = &cpu_sparse_engine;
  return CUTENSOR_STATUS_SUCCESS;
}

/* The environment is read until it has once been found valid. */
Status cpu_open(const Device **device) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static CpuDevice cpu;
  static _Atomic bool opened;
  Status status = CUTENSOR_STATUS_SUCCESS;
  if (!opened) {
    pthread_mutex_lock(&mutex);
    if (!opened) status = describe_cpu(&cpu);
    opened = status == CUTENSOR_STATUS_SUCCESS;
    pthread_mutex_unlock(&mutex);
  }
  if (status == CUTENSOR_STATUS_SUCCESS) *device = &cpu.device;
  return status;
}
