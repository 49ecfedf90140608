/* Settings that are still being tuned. */
#ifndef RICCI_CUDA_STREAM_KNOB_H
#define RICCI_CUDA_STREAM_KNOB_H

#include <stdlib.h>

static inline int knob(const char *name, int fallback) {
#ifdef STREAM_KNOBS
  if (getenv(name)) return atoi(getenv(name));
#endif
  (void)name;
  return fallback;
}

#endif
