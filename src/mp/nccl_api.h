/* The part of NCCL's interface that we use, so that the library builds without it. */
#ifndef RICCI_MP_NCCL_API_H
#define RICCI_MP_NCCL_API_H

#include <cutensorMp.h>

typedef enum { NCCL_SUCCESS = 0, NCCL_INVALID_USAGE = 5, NCCL_IN_PROGRESS = 7 } NcclResult;
enum { NCCL_UINT8 = 1 };

const char *ncclGetErrorString(NcclResult result);
NcclResult ncclCommCount(ncclComm_t comm, int *count);
NcclResult ncclCommUserRank(ncclComm_t comm, int *rank);
NcclResult ncclCommCuDevice(ncclComm_t comm, int *device);
NcclResult ncclCommGetAsyncError(ncclComm_t comm, NcclResult *result);
NcclResult ncclAllGather(const void *own, void *all, size_t count, int type, ncclComm_t comm, void *stream);
NcclResult ncclSend(const void *data, size_t count, int type, int peer, ncclComm_t comm, void *stream);
NcclResult ncclRecv(void *data, size_t count, int type, int peer, ncclComm_t comm, void *stream);
NcclResult ncclGroupStart(void);
NcclResult ncclGroupEnd(void);

#endif
