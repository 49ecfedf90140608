/* Whole sessions of libcutensorMg and libcutensorMp, which check their results. Their memory is the host's,
 * so the GPU must be the emulator. */
#ifndef RICCI_TESTS_SPREAD_H
#define RICCI_TESTS_SPREAD_H

#include <cutensorMp.h>

/* The first takes the device that RICCI_DEVICE names. */
void spread_over_devices(const char *device);
void spread_over_ranks(const char *device);

/* Rank 0 of 1. */
extern const ricciMpTransport_t lone_rank;

/* The program says what becomes of a call that fails: it ends there, or the call is made again. */
void attempt_begin(void);
bool attempt_has_failed(const char *call, cutensorStatus_t status);
void insist_on(bool holds, const char *what);

#define INSIST(call)                                                                                         \
  for (attempt_begin(); attempt_has_failed(#call, call); attempt_begin()) continue

#endif
