/* What the suite's groups share: the options, the device, and assertions. */
#ifndef RICCI_TESTS_SUITE_H
#define RICCI_TESTS_SUITE_H

#include "suite/generate.h"
#include "support/cmocka.h"
#include "support/trial.h"

typedef struct {
  const char *program;
  long seed, first, count, ranks, threads, max_failures;
  Wishes wishes;
  bool verbose;
} Options;

extern Options options;
/* On the device that RICCI_DEVICE names. */
extern cutensorHandle_t handle;
extern ricciDeviceInfo_t device;

static inline bool on_emulator(void) { return strstr(device.name, "Emulated") != NULL; }

/* Each runs one group of tests, and returns how many failed. */
int run_random(void);
int run_far(void);

#endif
