#include "cuda/context.h"

#include <stdatomic.h>

#include "cuda/driver.h"

Status context_current_gpu(int *ordinal) {
  /* Asking for the device with no context would count as an error in compute-sanitizer. */
  CUcontext current = nullptr;
  TRY(DRIVER_CALL(cuCtxGetCurrent, &current));
  *ordinal = CONTEXT_NONE;
  return current ? DRIVER_CALL(cuCtxGetDevice, ordinal) : CUTENSOR_STATUS_SUCCESS;
}

/* Never released, as memory and work in flight live in it. So it does no harm if two threads retain it. */
static Status primary_context(int ordinal, CUcontext *context) {
  static _Atomic(CUcontext) retained[MAX_GPUS];
  *context = atomic_load(&retained[ordinal]);
  if (*context) return CUTENSOR_STATUS_SUCCESS;
  TRY(DRIVER_CALL(cuDevicePrimaryCtxRetain, context, ordinal));
  atomic_store(&retained[ordinal], *context);
  return CUTENSOR_STATUS_SUCCESS;
}

Status context_enter(const Device *device, bool *borrowed) {
  *borrowed = false;
  int current = CONTEXT_NONE;
  TRY(context_current_gpu(&current));
  if (current == device->ordinal) return CUTENSOR_STATUS_SUCCESS;
  CUcontext primary = nullptr;
  TRY(primary_context(device->ordinal, &primary));
  TRY(DRIVER_CALL(cuCtxPushCurrent_v2, primary));
  *borrowed = true;
  return CUTENSOR_STATUS_SUCCESS;
}

Status context_enter_to_execute(const Device *device, bool *borrowed) {
  *borrowed = false;
  int current = CONTEXT_NONE;
  TRY(context_current_gpu(&current));
  if (current == device->ordinal) return CUTENSOR_STATUS_SUCCESS;
  if (current == CONTEXT_NONE) return context_enter(device, borrowed);
  return fail(CUTENSOR_STATUS_ARCH_MISMATCH, "the plan is for GPU %d, but GPU %d is current", device->ordinal,
              current);
}

void context_leave(bool borrowed) {
  CUcontext popped = nullptr;
  if (borrowed) driver.cuCtxPopCurrent_v2(&popped);
}

Status context_call_beside_captures(Status (*work)(void *), void *argument) {
  int mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  TRY(DRIVER_CALL(cuThreadExchangeStreamCaptureMode, &mode));
  Status status = work(argument);
  driver.cuThreadExchangeStreamCaptureMode(&mode);
  return status;
}

static Status call_outside_capture(void *stream, Status (*work)(void *), void *argument, bool *called) {
  int capture = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult result = driver.cuStreamIsCapturing(stream, &capture);
  /* The default stream cannot be used while a stream that it synchronises with is captured. */
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return CUTENSOR_STATUS_SUCCESS;
  TRY(driver_status(result, "cuStreamIsCapturing"));
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) return CUTENSOR_STATUS_SUCCESS;
  *called = true;
  return context_call_beside_captures(work, argument);
}

Status context_call_unless_capturing(const Device *device, void *stream, Status (*work)(void *),
                                     void *argument, bool *called) {
  bool borrowed = false;
  *called = false;
  TRY(context_enter(device, &borrowed));
  Status status = call_outside_capture(stream, work, argument, called);
  context_leave(borrowed);
  return status;
}
