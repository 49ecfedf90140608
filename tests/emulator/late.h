/* With RICCI_EMULATOR_COPIES=late, an asynchronous copy is put off until something waits for it, so that a
 * missing wait gives a wrong result. */
#ifndef RICCI_TESTS_LATE_H
#define RICCI_TESTS_LATE_H

#include "card.h"

/* The work that a stream had been given at some moment. */
typedef struct {
  CUstream stream;
  uint64_t given;
} StreamPoint;

StreamPoint late_point(CUstream stream);
CUresult late_copy(CUstream stream, void *to, const void *from, size_t bytes);
CUresult late_wait(CUstream stream, StreamPoint point);

void late_finish(StreamPoint point);
void late_finish_all(void);

#endif
