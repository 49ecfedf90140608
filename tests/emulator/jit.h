/* What tests can see and set of kernels that NVRTC compiled, through the mock driver's symbol `mock_jit`.
 * The mock runs the general kernel in the place of one, and changes the clock. */
#ifndef RICCI_TESTS_JIT_H
#define RICCI_TESTS_JIT_H

#include <stdatomic.h>

typedef struct {
  atomic_int launches;
  bool is_slow; /* each takes a second more; otherwise it takes no time */
} MockJit;

#endif
