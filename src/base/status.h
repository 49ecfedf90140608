/* Failing with a message. */
#ifndef RICCI_BASE_STATUS_H
#define RICCI_BASE_STATUS_H

#include <cutensor/types.h>

typedef cutensorStatus_t Status;

/* Keeps the message as this thread's last error, logs it, and returns the status. */
Status fail(Status status, const char *format, ...) __attribute__((format(printf, 2, 3), cold));

const char *last_error_message(void);

/* Fails with ALLOC_FAILED, naming what could not be made. */
static inline Status fail_to_allocate(const char *what) {
  fail(CUTENSOR_STATUS_ALLOC_FAILED, "out of host memory for %s", what);
  return CUTENSOR_STATUS_ALLOC_FAILED;
}

#define TRY(call)                                                                                            \
  do {                                                                                                       \
    Status tried = (call);                                                                                   \
    if (tried != CUTENSOR_STATUS_SUCCESS) return tried;                                                      \
  } while (0)

#endif
