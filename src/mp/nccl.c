/* NCCL, loaded at run time. The caller made the communicator, so the library is in the process already. */
#include <pthread.h>

#include "base/arithmetic.h"
#include "cuda/context.h"
#include "cuda/driver.h"
#include "mp/nccl_api.h"
#include "mp/objects.h"

#define NCCL_FUNCTIONS(X)                                                                                    \
  X(ncclGetErrorString)                                                                                      \
  X(ncclCommCount)                                                                                           \
  X(ncclCommUserRank)                                                                                        \
  X(ncclCommCuDevice)                                                                                        \
  X(ncclCommGetAsyncError)                                                                                   \
  X(ncclAllGather)                                                                                           \
  X(ncclSend)                                                                                                \
  X(ncclRecv)                                                                                                \
  X(ncclGroupStart)                                                                                          \
  X(ncclGroupEnd)

static struct {
  NCCL_FUNCTIONS(LIBRARY_MEMBER)
} nccl;
static bool is_loaded;
static const char *missing;

static void load(void) {
  void *library = library_open((const char *const[]){"libnccl.so.2", nullptr});
#define NCCL_ADDRESS(name) {#name, (void **)&nccl.name},
  const LibraryFunction functions[] = {NCCL_FUNCTIONS(NCCL_ADDRESS)};
  is_loaded = library != nullptr;
  if (library) missing = library_find(library, functions, COUNT_OF(functions));
}

/* A non-blocking communicator may return before it has enqueued the work. */
static Status nccl_status(ncclComm_t comm, NcclResult result, const char *function) {
  while (result == NCCL_IN_PROGRESS) {
    NcclResult asked = nccl.ncclCommGetAsyncError(comm, &result);
    if (asked != NCCL_SUCCESS) result = asked;
  }
  if (result == NCCL_SUCCESS) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_EXECUTION_FAILED, "%s failed: %s", function, nccl.ncclGetErrorString(result));
}

#define NCCL_CALL(comm, name, ...) nccl_status(comm, nccl.name(__VA_ARGS__), #name)

Status nccl_identify(ncclComm_t comm, Member *member, int *device) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load);
  if (!is_loaded)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                "libnccl.so.2 cannot be loaded; NCCL must be a shared library");
  if (missing) return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "libnccl.so.2 is too old: it lacks %s", missing);
  TRY(NCCL_CALL(comm, ncclCommCount, comm, &member->size));
  TRY(NCCL_CALL(comm, ncclCommUserRank, comm, &member->rank));
  return NCCL_CALL(comm, ncclCommCuDevice, comm, device);
}

static Status gather_on_device(cutensorMpHandle_t handle, const void *own, void *all, size_t bytes) {
  char *staging = handle->device_staging, *own_part = staging + (size_t)handle->member.rank * bytes;
  CUstream stream = handle->lanes.queue[LANE_IN].stream;
  TRY(DRIVER_CALL(cuMemcpyAsync, own_part, own, bytes, stream));
  TRY(NCCL_CALL(handle->comm, ncclAllGather, own_part, staging, bytes, NCCL_UINT8, handle->comm, stream));
  TRY(DRIVER_CALL(cuMemcpyAsync, all, staging, (size_t)handle->member.size * bytes, stream));
  return DRIVER_CALL(cuStreamSynchronize, stream);
}

static Status all_gather(cutensorMpHandle_t handle, const void *own, void *all, size_t bytes) {
  bool borrowed = false;
  TRY(lanes_enter(&handle->lanes, &borrowed));
  Status status = gather_on_device(handle, own, all, bytes);
  context_leave(borrowed);
  return status;
}

static Status exchange(cutensorMpHandle_t handle, const Action *action, const char *out, char *in,
                       CUstream stream) {
  ncclComm_t comm = handle->comm;
  TRY(nccl_status(comm, nccl.ncclGroupStart(), "ncclGroupStart"));
  Status status = CUTENSOR_STATUS_SUCCESS;
  if (action->out.bytes)
    status =
        NCCL_CALL(comm, ncclSend, out, (size_t)action->out.bytes, NCCL_UINT8, action->out.peer, comm, stream);
  if (action->in.bytes && !status)
    status =
        NCCL_CALL(comm, ncclRecv, in, (size_t)action->in.bytes, NCCL_UINT8, action->in.peer, comm, stream);
  NcclResult ending = nccl.ncclGroupEnd();
  return status ? status : nccl_status(comm, ending, "ncclGroupEnd");
}

const Link nccl_link = {all_gather, exchange};
