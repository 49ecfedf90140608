/* Working in the caller's CUDA context, and leaving the thread as it was found. */
#ifndef RICCI_CUDA_CONTEXT_H
#define RICCI_CUDA_CONTEXT_H

#include "plan/device.h"

enum { CONTEXT_NONE = -1 };

/* The GPU of this thread's current context, or CONTEXT_NONE. */
Status context_current_gpu(int *ordinal);

/* Keeps the current context if it is on that device, which must be there; otherwise borrows its primary one.
 */
Status context_enter(const Device *device, bool *borrowed);
/* The same, but it fails if another GPU is current. */
Status context_enter_to_execute(const Device *device, bool *borrowed);
void context_leave(bool borrowed);

/* Calls `work`, whose allocating or waiting would otherwise invalidate any graph capture in progress. */
Status context_call_beside_captures(Status (*work)(void *), void *argument);
/* The same on that device, unless the stream is itself being captured. */
Status context_call_unless_capturing(const Device *device, void *stream, Status (*work)(void *),
                                     void *argument, bool *called);

#endif
