/* Back ends that compute nothing. They count what they are asked for, and their clock is a table. */
#ifndef RICCI_TESTS_FAKE_H
#define RICCI_TESTS_FAKE_H

/* A contraction's candidates are the variants 0 to 29, predicted to run in that order. Only the first two
 * need a workspace. By the clock, the nearer to `fastest_variant` the faster. */
enum { FAKE_VARIANTS = 30, LARGE_WORKSPACE = 64 << 20, SMALL_WORKSPACE = 1 << 20 };

typedef struct {
  int fastest_variant;
  bool capturing, out_of_memory;

  int rankings, builds, runs, timings, live_allocations; /* fills are left out of the first three */
  int last_variant;                                      /* that ran */
  const void *last_workspace;
} Fake;

/* GPU 0 is an sm_90 and GPU 1 another card. The models sm_80 and sm_90 are one imagined card. */
extern Fake fake;

#endif
