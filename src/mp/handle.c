/* Handles, and how their ranks come to agree. */
#include <stdlib.h>
#include <string.h>

#include "mp/objects.h"

/* Edge tiles and messages come in many shapes. */
enum { CACHE_ENTRIES = 1024 };

void *mp_object_create(const Member *like, ObjectTag tag, size_t bytes) {
  Member *member = object_create(tag, bytes);
  if (!member) return nullptr;
  memset(member, 0, bytes);
  *member = (Member){tag, like->rank, like->size};
  return member;
}

Status mp_check_object(cutensorMpHandle_t handle, const void *object, ObjectTag tag, const char *argument) {
  TRY(check_object(handle, OBJECT_MP_HANDLE, "handle"));
  TRY(check_object(object, tag, argument));
  const Member *member = object;
  if (member->rank == handle->member.rank && member->size == handle->member.size)
    return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s was made for rank %d of %d, but the handle is rank %d of %d",
              argument, member->rank, member->size, handle->member.rank, handle->member.size);
}

Status mp_agree(cutensorMpHandle_t handle, Vote vote, const char *subject) {
  if (vote.status) (void)snprintf(vote.message, sizeof vote.message, "%s", ricciGetLastError());
  const Vote *votes = handle->votes;
  TRY(handle->link->all_gather(handle, &vote, handle->votes, sizeof vote));
  if (vote.status) return vote.status;
  for (int rank = 0; rank < handle->member.size; rank++)
    if (votes[rank].status) return fail(votes[rank].status, "on rank %d, %s", rank, votes[rank].message);
  for (int rank = 1; rank < handle->member.size; rank++)
    if (votes[rank].fingerprint != votes[0].fingerprint)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "ranks 0 and %d disagree on %s", rank, subject);
  return CUTENSOR_STATUS_SUCCESS;
}

static void release_handle(void *object) {
  cutensorMpHandle_t handle = object;
  lanes_close(&handle->lanes);
  if (handle->device_staging) ricciFree(handle->core, handle->device_staging);
  cutensorDestroy(handle->core);
  if (handle->transport.release) handle->transport.release(handle->transport.context);
  free(handle->host_staging);
  free(handle->strides);
  free(handle->votes);
}

Status cutensorMpDestroy(cutensorMpHandle_t handle) {
  return object_destroy(handle, OBJECT_MP_HANDLE, "handle", release_handle);
}

static Status check_member(Member member) {
  if (member.size < 1 || member.size > MAX_SHARDS)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "there are %d ranks; there must be from 1 to %d", member.size,
                MAX_SHARDS);
  if (member.rank < 0 || member.rank >= member.size)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "the rank is %d, but there are %d", member.rank, member.size);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status create(Member member, const Link *link, cudaStream_t stream, cutensorMpHandle_t *made) {
  TRY(check_member(member));
  cutensorMpHandle_t handle = *made = mp_object_create(&member, OBJECT_MP_HANDLE, sizeof *handle);
  if (!handle) return CUTENSOR_STATUS_ALLOC_FAILED;
  handle->link = link;
  handle->stream = stream;
  handle->votes = calloc((size_t)member.size, sizeof *handle->votes);
  handle->strides = calloc((size_t)member.size, sizeof *handle->strides);
  return handle->votes && handle->strides ? CUTENSOR_STATUS_SUCCESS : fail_to_allocate("an Mp handle");
}

static Status open_device(cutensorMpHandle_t handle, const char *name) {
  TRY(handle->link == &model_link ? ricciCreateForModel(&handle->core, name)
                                  : ricciCreate(&handle->core, name));
  TRY(cutensorHandleResizePlanCache(handle->core, CACHE_ENTRIES));
  ricciDeviceInfo_t info;
  TRY(ricciGetDeviceInfo(handle->core, &info));
  handle->kind = info.kind;
  if (info.kind != RICCI_DEVICE_GPU) return CUTENSOR_STATUS_SUCCESS;
  TRY(lanes_open(&handle->lanes, info.ordinal));
  if (handle->link == &nccl_link)
    return ricciAllocate(handle->core, (size_t)handle->member.size * sizeof(RankStrides),
                         (void **)&handle->device_staging);
  handle->host_staging = malloc(2 * STAGING_BYTES);
  return handle->host_staging ? CUTENSOR_STATUS_SUCCESS : fail_to_allocate("an Mp handle");
}

static Status hand_over(Status status, cutensorMpHandle_t made, cutensorMpHandle_t *handle) {
  if (!status) status = check_not_null(handle, "handle");
  if (status)
    cutensorMpDestroy(made);
  else
    *handle = made;
  return status;
}

Status cutensorMpCreate(cutensorMpHandle_t *handle, ncclComm_t comm, int device, cudaStream_t stream) {
  TRY(check_not_null(comm, "comm"));
  Member member;
  int own_device = 0;
  TRY(nccl_identify(comm, &member, &own_device));
  if (device != own_device)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "device is %d, but the communicator is on GPU %d", device,
                own_device);
  char name[32];
  (void)snprintf(name, sizeof name, "gpu:%d", device);
  cutensorMpHandle_t made = nullptr;
  Status status = create(member, &nccl_link, stream, &made);
  if (!status) {
    made->comm = comm;
    status = open_device(made, name);
  }
  return hand_over(status, made, handle);
}

Status ricciMpCreate(cutensorMpHandle_t *handle, const ricciMpTransport_t *transport, const char *device,
                     cudaStream_t stream) {
  TRY(check_not_null(transport, "transport"));
  cutensorMpHandle_t made = nullptr;
  Status status =
      create((Member){.rank = transport->rank, .size = transport->size}, &transport_link, stream, &made);
  if (made)
    made->transport = *transport;
  else if (transport->release)
    transport->release(transport->context);
  if (status) return hand_over(status, made, handle);
  if (!transport->allGather || !transport->exchange)
    return hand_over(fail(CUTENSOR_STATUS_INVALID_VALUE, "the transport's allGather or exchange is NULL"),
                     made, handle);
  status = handle ? open_device(made, device) : check_not_null(handle, "handle");
  return hand_over(mp_agree(made, (Vote){.status = status}, "which call this is"), made, handle);
}

Status ricciMpCreateForModel(cutensorMpHandle_t *handle, const char *model, int nranks) {
  cutensorMpHandle_t made = nullptr;
  Status status = create((Member){.size = nranks}, &model_link, nullptr, &made);
  return hand_over(status ? status : open_device(made, model), made, handle);
}

Status cutensorMpClearOperationCache(cutensorMpHandle_t handle) {
  TRY(check_object(handle, OBJECT_MP_HANDLE, "handle"));
  TRY(cutensorHandleResizePlanCache(handle->core, 0));
  return cutensorHandleResizePlanCache(handle->core, CACHE_ENTRIES);
}
