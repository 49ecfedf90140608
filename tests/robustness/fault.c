#include "robustness/fault.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "cuda/driver.h"

Fault fault;

/* Timing makes the same calls hundreds of times, so each call stack gets only a few turns. */
static bool takes_a_turn(void) {
  enum { TURNS = 4, MOST_FRAMES = 64, STACK_BITS = 18 };
  static unsigned char turns[1 << STACK_BITS];
  void *frames[MOST_FRAMES];
  uint64_t hash = 0;
  for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++)
    hash = (hash + (uintptr_t)frames[i]) * 0x9e3779b97f4a7c15;
  unsigned char *taken = &turns[hash >> (64 - STACK_BITS)];
  if (*taken == TURNS) return false;
  ++*taken;
  return true;
}

static bool strikes(FaultKind kind, const char *function) {
  if (!fault.armed || fault.struck || kind != fault.kind) return false;
  if ((kind == FAULT_DRIVER && !takes_a_turn()) || --fault.countdown != 0) return false;
  fault.struck = function;
  errno = ENOMEM;
  return true;
}

static void *held(void *block) {
  fault.held.host += fault.armed && block;
  return block;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chooses the names. */
#define WRAP(Result, name, parameters)                                                                       \
  Result __real_##name parameters;                                                                           \
  __attribute__((visibility("default"))) Result __wrap_##name parameters

WRAP(void *, malloc, (size_t bytes)) {
  return strikes(FAULT_HOST, "malloc") ? nullptr : held(__real_malloc(bytes));
}

WRAP(void *, calloc, (size_t count, size_t bytes)) {
  return strikes(FAULT_HOST, "calloc") ? nullptr : held(__real_calloc(count, bytes));
}

WRAP(void *, realloc, (void *block, size_t bytes)) {
  if (strikes(FAULT_HOST, "realloc")) return nullptr;
  return block ? __real_realloc(block, bytes) : held(__real_realloc(block, bytes));
}

WRAP(void *, reallocarray, (void *block, size_t count, size_t bytes)) {
  if (strikes(FAULT_HOST, "reallocarray")) return nullptr;
  return block ? __real_reallocarray(block, count, bytes) : held(__real_reallocarray(block, count, bytes));
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t bytes)) {
  return strikes(FAULT_HOST, "aligned_alloc") ? nullptr : held(__real_aligned_alloc(alignment, bytes));
}

WRAP(int, posix_memalign, (void **block, size_t alignment, size_t bytes)) {
  if (strikes(FAULT_HOST, "posix_memalign") || __real_posix_memalign(block, alignment, bytes)) return ENOMEM;
  held(*block);
  return 0;
}

WRAP(void, free, (void *block)) {
  fault.held.host -= fault.armed && block;
  __real_free(block);
}

WRAP(FILE *, fopen, (const char *path, const char *mode)) {
  return strikes(FAULT_HOST, "fopen") ? nullptr : held(__real_fopen(path, mode));
}

WRAP(int, fclose, (FILE * file)) {
  fault.held.host -= fault.armed;
  return __real_fclose(file);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *how, void *(*work)(void *), void *with)) {
  return strikes(FAULT_HOST, "pthread_create") ? EAGAIN : __real_pthread_create(thread, how, work, with);
}

/* Waiting for the disk would take most of the test's time. */
WRAP(int, fsync, (int)) { return 0; }
/* NOLINTEND(bugprone-reserved-identifier) */

/* No driver function takes more than eight integers or pointers. */
#define PARAMETERS void *a, void *b, void *c, void *d, void *e, void *f, void *g, void *h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef CUresult (*DriverFunction)(PARAMETERS);

static int change_in_holdings(const char *name) {
  if (strstr(name, "Alloc") || strstr(name, "Create") || strstr(name, "Push")) return 1;
  return strstr(name, "Free") || strstr(name, "Destroy") || strstr(name, "Pop") ? -1 : 0;
}

/* A release does its work even when it fails, as no caller could do more about it. */
static CUresult call_driver(const char *name, DriverFunction function, PARAMETERS) {
  const int change = change_in_holdings(name);
  /* The driver starts once, so no later call could get over a failure of that. */
  if (strcmp(name, "cuInit") == 0 || strcmp(name, "cuDeviceGetCount") == 0) return function(ARGUMENTS);
  const bool fails = strikes(FAULT_DRIVER, name);
  const CUresult result = fails && change >= 0 ? CUDA_ERROR_LAUNCH_FAILED : function(ARGUMENTS);
  if (result == CUDA_SUCCESS) fault.held.driver += change;
  return fails ? CUDA_ERROR_LAUNCH_FAILED : result;
}

#define STAND_IN(name)                                                                                       \
  static DriverFunction real_##name;                                                                         \
  static CUresult faulty_##name(PARAMETERS) { return call_driver(#name, real_##name, ARGUMENTS); }
DRIVER_FUNCTIONS(STAND_IN)

/* NOLINTBEGIN(bugprone-reserved-identifier): each library finds the driver's functions by name. */
WRAP(void *, dlsym, (void *library, const char *name)) {
  void *found = __real_dlsym(library, name);
#define SWAP(function)                                                                                       \
  if (found && strcmp(name, #function) == 0)                                                                 \
    return *(void **)&real_##function = found, (void *)faulty_##function;
  DRIVER_FUNCTIONS(SWAP)
  return found;
}
/* NOLINTEND(bugprone-reserved-identifier) */
