/* The links that need no NCCL: the caller's transport between hosts, and a model's, which has no peers. */
#include <string.h>

#include "base/arithmetic.h"
#include "cuda/driver.h"
#include "mp/objects.h"

static Status transport_status(int code, const char *function) {
  return code ? fail(CUTENSOR_STATUS_EXECUTION_FAILED, "the transport's %s failed with code %d", function,
                     code)
              : CUTENSOR_STATUS_SUCCESS;
}

static Status all_gather(cutensorMpHandle_t handle, const void *own, void *all, size_t bytes) {
  return transport_status(handle->transport.allGather(handle->transport.context, own, all, (int)bytes),
                          "allGather");
}

static int piece_bytes(Transfer transfer, int64_t done) {
  return (int)min_i64(max_i64(transfer.bytes - done, 0), STAGING_BYTES);
}

/* Ranks on GPUs and on CPUs cut a message alike, so they can be mixed. */
static Status exchange(cutensorMpHandle_t handle, const Action *action, const char *out, char *in,
                       CUstream stream) {
  const ricciMpTransport_t *transport = &handle->transport;
  char *staging = handle->host_staging;
  for (int64_t done = 0; done < max_i64(action->out.bytes, action->in.bytes); done += STAGING_BYTES) {
    int out_bytes = piece_bytes(action->out, done), in_bytes = piece_bytes(action->in, done);
    const char *from = out_bytes ? out + done : nullptr;
    char *to = in_bytes ? in + done : nullptr;
    if (staging && from) TRY(DRIVER_CALL(cuMemcpyAsync, staging, from, (size_t)out_bytes, stream));
    if (staging) TRY(DRIVER_CALL(cuStreamSynchronize, stream));
    TRY(transport_status(transport->exchange(transport->context, staging ? staging : from, out_bytes,
                                             action->out.peer, staging ? staging + STAGING_BYTES : to,
                                             in_bytes, action->in.peer),
                         "exchange"));
    if (staging && to) TRY(DRIVER_CALL(cuMemcpyAsync, to, staging + STAGING_BYTES, (size_t)in_bytes, stream));
  }
  return staging ? DRIVER_CALL(cuStreamSynchronize, stream) : CUTENSOR_STATUS_SUCCESS;
}

const Link transport_link = {all_gather, exchange};

static Status repeat_own(cutensorMpHandle_t handle, const void *own, void *all, size_t bytes) {
  for (int rank = 0; rank < handle->member.size; rank++)
    memcpy((char *)all + (size_t)rank * bytes, own, bytes);
  return CUTENSOR_STATUS_SUCCESS;
}

const Link model_link = {repeat_own, nullptr};
