/* Calls to the CUDA driver that the library has loaded, as a program with CUDA of its own makes them. */
#ifndef RICCI_TESTS_DRIVER_H
#define RICCI_TESTS_DRIVER_H

#include <dlfcn.h>

#include "suite/suite.h"

/* Every driver function used here takes at most three integers or pointers. */
static inline int call_driver(const char *name, intptr_t first, intptr_t second, intptr_t third) {
  void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  int (*function)(intptr_t, intptr_t, intptr_t) = nullptr;
  *(void **)&function = dlsym(library, name);
  dlclose(library);
  if (!function) print_error("The driver lacks %s\n", name);
  return function ? function(first, second, third) : -1;
}

#define DRIVER(name, first, second, third)                                                                   \
  assert_int_equal(call_driver(#name, (intptr_t)(first), (intptr_t)(second), (intptr_t)(third)), 0)

static inline void push_primary_context(int ordinal) {
  void *context = nullptr;
  DRIVER(cuDevicePrimaryCtxRetain, &context, ordinal, 0);
  DRIVER(cuCtxPushCurrent_v2, context, 0, 0);
}

static inline void pop_context(void) {
  void *context = nullptr;
  DRIVER(cuCtxPopCurrent_v2, &context, 0, 0);
}

#endif
