#include "capture.h"

/* One at a time, and it blocks the default stream. */
static _Atomic(CUstream) captured;

CUresult cuStreamBeginCapture_v2(CUstream stream, int) {
  if (!stream || captured) return refuse(CUDA_ERROR_INVALID_VALUE, "that stream cannot be captured");
  captured = stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, void **graph) {
  if (!stream || stream != captured) return refuse(CUDA_ERROR_INVALID_VALUE, "that stream is not captured");
  captured = nullptr;
  *graph = nullptr;
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, int *capture_status) {
  if (captured && !stream)
    return refuse(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "a capture blocks the default stream");
  *capture_status =
      stream && stream == captured ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(int *mode) {
  static thread_local int current;
  int previous = current;
  current = *mode;
  *mode = previous;
  return CUDA_SUCCESS;
}
