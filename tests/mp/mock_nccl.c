/* A mock NCCL for the emulator, on MPI. As in the real one, a send ends only once it is received, so an order
 * that could deadlock does. It answers as a non-blocking communicator may. */
#include <mpi.h>
#include <stdlib.h>

#include "cuda/driver_api.h"
#include "nccl_setup.h"

enum { MOST_REQUESTS = 8 };

struct ncclComm {
  MPI_Comm mpi;
  int device;
};

static MPI_Request requests[MOST_REQUESTS];
static int request_count, group_depth;

static struct Arrival {
  void *data, *to, *stream;
  size_t bytes;
} arrival;

static NcclResult result_of(int code) { return code ? NCCL_INVALID_USAGE : NCCL_SUCCESS; }

const char *ncclGetErrorString(NcclResult result) { return result ? "invalid usage" : "no error"; }

NcclResult ncclGetUniqueId(NcclId *id) {
  *id = (NcclId){{}};
  return NCCL_SUCCESS;
}

NcclResult ncclCommInitRank(ncclComm_t *comm, int size, NcclId, int rank) {
  *comm = size > rank ? malloc(sizeof **comm) : nullptr;
  return result_of(!*comm || cuCtxGetDevice(&(*comm)->device) ||
                   MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*comm)->mpi));
}

NcclResult ncclCommDestroy(ncclComm_t comm) {
  int code = MPI_Comm_free(&comm->mpi);
  free(comm);
  return result_of(code);
}

NcclResult ncclCommCount(ncclComm_t comm, int *count) { return result_of(MPI_Comm_size(comm->mpi, count)); }
NcclResult ncclCommUserRank(ncclComm_t comm, int *rank) { return result_of(MPI_Comm_rank(comm->mpi, rank)); }

NcclResult ncclCommCuDevice(ncclComm_t comm, int *device) {
  *device = comm->device;
  return NCCL_SUCCESS;
}

/* What is received reaches its place by an asynchronous copy, which the emulator can put off. */
static NcclResult finish_requests(void) {
  int count = request_count;
  size_t bytes = arrival.bytes;
  request_count = 0;
  arrival.bytes = 0;
  /* NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): other functions start them */
  return result_of(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE) ||
                   (bytes && cuMemcpyAsync(arrival.to, arrival.data, bytes, arrival.stream)));
}

NcclResult ncclCommGetAsyncError(ncclComm_t, NcclResult *result) {
  *result = finish_requests();
  return NCCL_SUCCESS;
}

/* Checks the call, and lets the stream's earlier work finish. */
static bool can_start(const void *data, size_t count, int type, void *stream) {
  return data && count <= INT32_MAX && type == NCCL_UINT8 && request_count < MOST_REQUESTS &&
         cuStreamSynchronize(stream) == CUDA_SUCCESS;
}

NcclResult ncclAllGather(const void *own, void *all, size_t count, int type, ncclComm_t comm, void *stream) {
  int rank = 0;
  MPI_Comm_rank(comm->mpi, &rank);
  if (own == (char *)all + (size_t)rank * count) own = MPI_IN_PLACE;
  return result_of(!can_start(all, count, type, stream) ||
                   MPI_Allgather(own, (int)count, MPI_BYTE, all, (int)count, MPI_BYTE, comm->mpi));
}

NcclResult ncclSend(const void *data, size_t count, int type, int peer, ncclComm_t comm, void *stream) {
  if (!can_start(data, count, type, stream) ||
      MPI_Issend(data, (int)count, MPI_BYTE, peer, 0, comm->mpi, &requests[request_count++]))
    return NCCL_INVALID_USAGE;
  return group_depth ? NCCL_SUCCESS : finish_requests();
}

NcclResult ncclRecv(void *data, size_t count, int type, int peer, ncclComm_t comm, void *stream) {
  if (arrival.bytes || !can_start(data, count, type, stream)) return NCCL_INVALID_USAGE;
  if (arrival.data && arrival.stream != stream) cuCtxSynchronize();
  free(arrival.data);
  arrival = (struct Arrival){malloc(count), data, stream, count};
  if (!arrival.data ||
      MPI_Irecv(arrival.data, (int)count, MPI_BYTE, peer, 0, comm->mpi, &requests[request_count++]))
    return NCCL_INVALID_USAGE;
  return group_depth ? NCCL_SUCCESS : finish_requests();
}

NcclResult ncclGroupStart(void) {
  group_depth++;
  return NCCL_SUCCESS;
}

NcclResult ncclGroupEnd(void) { return --group_depth ? NCCL_SUCCESS : NCCL_IN_PROGRESS; }
