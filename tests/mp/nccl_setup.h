/* The part of NCCL's interface that makes a communicator. */
#ifndef RICCI_TESTS_MP_NCCL_SETUP_H
#define RICCI_TESTS_MP_NCCL_SETUP_H

#include "../../src/mp/nccl_api.h"

typedef struct {
  char bytes[128];
} NcclId;

NcclResult ncclGetUniqueId(NcclId *id);
NcclResult ncclCommInitRank(ncclComm_t *comm, int size, NcclId id, int rank);
NcclResult ncclCommDestroy(ncclComm_t comm);

#endif
