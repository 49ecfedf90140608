/* The objects behind cuTENSORMp's opaque pointers. */
#ifndef RICCI_MP_OBJECTS_H
#define RICCI_MP_OBJECTS_H

#include <cutensorMp.h>

#include "api/objects.h"
#include "mg/lanes.h"
#include "mp/planner.h"

/* How each object starts. It serves any handle with the same rank and size. */
typedef struct {
  ObjectTag tag;
  int rank, size;
} Member;

/* What a rank tells the others in a collective call. */
typedef struct {
  Status status;
  uint64_t fingerprint; /* of what all must have been given alike */
  int64_t limit, sent_bytes, peak_bytes;
  char message[256];
} Vote;

/* How ranks reach each other. */
typedef struct {
  /* Between buffers on the host, of at most sizeof(RankStrides) for each rank. It waits. */
  Status (*all_gather)(cutensorMpHandle_t handle, const void *own, void *all, size_t bytes);
  /* Between buffers on the device, in the stream's order. */
  Status (*exchange)(cutensorMpHandle_t handle, const Action *action, const char *out, char *in,
                     CUstream stream);
} Link;

struct cutensorMpHandle {
  Member member;
  const Link *link;
  ncclComm_t comm;
  ricciMpTransport_t transport;
  cutensorHandle_t core;
  ricciDeviceKind_t kind;
  cudaStream_t stream;
  Lanes lanes;
  /* All that collective calls need is allocated here, so that no rank drops out of one. */
  Vote *votes;
  RankStrides *strides;
  char *device_staging, *host_staging;
};

struct cutensorMpTensorDescriptor {
  Member member;
  Layout layout; /* with no strides */
  Shard shard;
};

struct cutensorMpOperationDescriptor {
  Member member;
  Work work;
  Shard shard[OPERAND_COUNT];
};

struct cutensorMpPlanPreference {
  Member member;
  int64_t limit;
};

struct cutensorMpPlan {
  Member member;
  WorkKind kind;
  uint64_t fingerprint; /* the same on every rank */
  Dtype scalar_type, type[OPERAND_COUNT];
  int64_t shard_bytes[OPERAND_COUNT];
  bool c_lies_as_d, has_stream;
  cudaStream_t stream;
  Script script;
  Summary summary;
  int64_t peak_bytes, most_sent_bytes, most_peak_bytes;
  double all_sent_bytes;
};

/* Zeroed after its header. NULL, with the error recorded, if there is no memory. */
void *mp_object_create(const Member *like, ObjectTag tag, size_t bytes);

/* Checks the handle too, and that the object was made for its rank. */
Status mp_check_object(cutensorMpHandle_t handle, const void *object, ObjectTag tag, const char *argument);

/* Collective. Fails everywhere if any rank has, or if the fingerprints differ, which `subject` explains.
 * Leaves every vote in the handle. */
Status mp_agree(cutensorMpHandle_t handle, Vote vote, const char *subject);

extern const Link nccl_link, transport_link, model_link;

/* Loads NCCL, and asks it about the communicator. */
Status nccl_identify(ncclComm_t comm, Member *member, int *device);

/* A GPU's messages pass through the host in pieces of this size, one each way. */
enum { STAGING_BYTES = 4 << 20 };

#endif
