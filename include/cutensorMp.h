/* The cuTENSORMp interface, as Ricci implements it: tensors spread over processes, called ranks.
 *
 * Every object copies what it needs, so objects may be destroyed in any order; destroying NULL succeeds.
 * After a failure, ricciGetLastError() in ricci.h names the cause. One thread at a time may use a handle.
 * Every rank must make the calls that are marked collective, in the same order. */
#ifndef CUTENSOR_MP_H
#define CUTENSOR_MP_H

#include <cutensor.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct ncclComm *ncclComm_t; /* as in nccl.h */

typedef enum { CUTENSORMP_ALGO_DEFAULT = 0 } cutensorMpAlgo_t;

/* Each is a uint64_t, in bytes. */
typedef enum {
  CUTENSORMP_PLAN_REQUIRED_WORKSPACE_DEVICE = 0,
  CUTENSORMP_PLAN_REQUIRED_WORKSPACE_HOST = 1 /* always 0 */
} cutensorMpPlanAttribute_t;

typedef enum {
  CUTENSORMP_TENSOR_DESCRIPTOR_NUM_MODES = 0,    /* uint32_t */
  CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_EXTENT = 1, /* this and the next three: an int64_t for each mode */
  CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_ELEMENT_STRIDE = 2,
  CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_BLOCK_SIZE = 3,
  CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_BLOCK_STRIDE = 4,
  CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_STORAGE_SIZE = 5 /* uint64_t: the bytes that this rank's shard spans */
} cutensorMpTensorDescriptorAttribute_t;

typedef struct cutensorMpHandle *cutensorMpHandle_t;
typedef struct cutensorMpTensorDescriptor *cutensorMpTensorDescriptor_t;
typedef struct cutensorMpOperationDescriptor *cutensorMpOperationDescriptor_t;
typedef struct cutensorMpPlanPreference *cutensorMpPlanPreference_t;
typedef struct cutensorMpPlan *cutensorMpPlan_t;

/* The communicator stays the caller's, and must outlive the handle. */
cutensorStatus_t cutensorMpCreate(cutensorMpHandle_t *handle, ncclComm_t comm, int device,
                                  cudaStream_t stream);
cutensorStatus_t cutensorMpDestroy(cutensorMpHandle_t handle);
/* Forgets the local plans that the handle has cached. Existing plans stay valid. */
cutensorStatus_t cutensorMpClearOperationCache(cutensorMpHandle_t handle);

/* A mode whose block size is 0 or NULL is split evenly, with the remainder on the lower ranks. Otherwise its
 * blocks are dealt in turn. Local index l lies at l / block * blockStride + l % block * elementStride. The
 * strides are this rank's own, and NULL means compact. `ranks` (NULL for 0, 1, ...) lists the grid, first
 * mode fastest; each further multiple of the grid is a replica. */
cutensorStatus_t cutensorMpCreateTensorDescriptor(cutensorMpHandle_t handle,
                                                  cutensorMpTensorDescriptor_t *desc, uint32_t numModes,
                                                  const int64_t extent[], const int64_t elementStride[],
                                                  const int64_t blockSize[], const int64_t blockStride[],
                                                  const int64_t nranksPerMode[], uint32_t nranks,
                                                  const int32_t ranks[], cudaDataType_t type);
cutensorStatus_t cutensorMpTensorDescriptorGetAttribute(cutensorMpHandle_t handle,
                                                        cutensorMpTensorDescriptor_t desc,
                                                        cutensorMpTensorDescriptorAttribute_t attribute,
                                                        void *buf, size_t sizeInBytes);
cutensorStatus_t cutensorMpDestroyTensorDescriptor(cutensorMpTensorDescriptor_t desc);

/* D = alpha opA(A) opB(B) + beta opC(C). */
cutensorStatus_t cutensorMpCreateContraction(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                                             cutensorMpTensorDescriptor_t descA, const int32_t modesA[],
                                             cutensorOperator_t opA, cutensorMpTensorDescriptor_t descB,
                                             const int32_t modesB[], cutensorOperator_t opB,
                                             cutensorMpTensorDescriptor_t descC, const int32_t modesC[],
                                             cutensorOperator_t opC, cutensorMpTensorDescriptor_t descD,
                                             const int32_t modesD[], cutensorComputeDescriptor_t descCompute);
/* A copy to another layout, order of modes or type. */
cutensorStatus_t
cutensorMpCreateRedistribution(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                               cutensorMpTensorDescriptor_t descDst, const int32_t modesDst[],
                               cutensorMpTensorDescriptor_t descSrc, const int32_t modesSrc[]);
/* Copies of a tensor to and from a matrix. Each mode of the matrix flattens a group of the tensor's, first
 * mode fastest. `groupModeIndices` lists their positions in the tensor, group by group. */
cutensorStatus_t cutensorMpCreateUnfolding(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                                           cutensorMpTensorDescriptor_t descSrc, uint32_t numGroups,
                                           const int32_t groupModeIndices[], const int64_t groupSize[],
                                           cutensorMpTensorDescriptor_t descDst);
cutensorStatus_t cutensorMpCreateFolding(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                                         cutensorMpTensorDescriptor_t descSrc,
                                         cutensorMpTensorDescriptor_t descDst, uint32_t numGroups,
                                         const int32_t groupModeIndices[], const int64_t groupSize[]);
cutensorStatus_t cutensorMpDestroyOperationDescriptor(cutensorMpOperationDescriptor_t desc);

cutensorStatus_t cutensorMpCreatePlanPreference(cutensorMpHandle_t handle, cutensorMpPlanPreference_t *pref,
                                                cutensorMpAlgo_t algo, uint64_t deviceLimit,
                                                uint64_t hostLimit);
cutensorStatus_t cutensorMpDestroyPlanPreference(cutensorMpPlanPreference_t pref);

/* Collective: it fails on every rank or on none. A rank that could not make its descriptor should pass NULL,
 * so that the others learn of it. A NULL preference allows 4 GiB of workspace. */
cutensorStatus_t cutensorMpCreatePlan(cutensorMpHandle_t handle, cutensorMpPlan_t *plan,
                                      cutensorMpOperationDescriptor_t desc, cutensorMpPlanPreference_t pref);
cutensorStatus_t cutensorMpPlanGetAttribute(cutensorMpHandle_t handle, cutensorMpPlan_t plan,
                                            cutensorMpPlanAttribute_t attribute, void *buf,
                                            size_t sizeInBytes);
/* The plan runs on this stream from now on, in place of the handle's. */
cutensorStatus_t cutensorMpSetStream(cutensorMpHandle_t handle, cutensorMpPlan_t plan, cudaStream_t stream);
cutensorStatus_t cutensorMpDestroyPlan(cutensorMpPlan_t plan);

/* These four are collective, and outside a graph capture, one rank's bad argument fails them all. The pointer
 * to an empty shard may be NULL, as may an input whose scalar is 0. */
cutensorStatus_t cutensorMpContract(cutensorMpHandle_t handle, cutensorMpPlan_t plan, const void *alpha,
                                    const void *A, const void *B, const void *beta, const void *C, void *D,
                                    void *deviceWorkspace, void *hostWorkspace);
cutensorStatus_t cutensorMpRedistribute(cutensorMpHandle_t handle, cutensorMpPlan_t plan, void *dst,
                                        const void *src, void *deviceWorkspace, void *hostWorkspace);
cutensorStatus_t cutensorMpUnfold(cutensorMpHandle_t handle, cutensorMpPlan_t plan, const void *src,
                                  void *dst, void *deviceWorkspace, void *hostWorkspace);
cutensorStatus_t cutensorMpFold(cutensorMpHandle_t handle, cutensorMpPlan_t plan, const void *src, void *dst,
                                void *deviceWorkspace, void *hostWorkspace);

/* ---- What Ricci adds ---- */

/* Blocking communication between buffers on the host. The functions return 0 for success. ricciMpi.h makes
 * one from an MPI communicator. */
typedef struct {
  void *context;
  int rank, size;
  /* `all` gets every rank's bytes, in order. */
  int (*allGather)(void *context, const void *own, void *all, int bytes);
  /* Sends and receives at the same time. A side with 0 bytes takes no part. */
  int (*exchange)(void *context, const void *out, int outBytes, int to, void *in, int inBytes, int from);
  void (*release)(void *context); /* may be NULL */
} ricciMpTransport_t;

/* Collective. `device` is as for ricciCreate, and ranks may share one. The transport is released with the
 * handle, or if this fails. */
cutensorStatus_t ricciMpCreate(cutensorMpHandle_t *handle, const ricciMpTransport_t *transport,
                               const char *device, cudaStream_t stream);

/* Rank 0 of that many GPUs that need not be there, named as for ricciCreateForModel. Its plans can be
 * described, but not run. They take the other ranks to be like this one. */
cutensorStatus_t ricciMpCreateForModel(cutensorMpHandle_t *handle, const char *model, int nranks);

/* The method, the bytes sent and the peak memory, as lines of text. It writes as ricciDescribePlan does. */
cutensorStatus_t ricciMpDescribePlan(cutensorMpPlan_t plan, char *buffer, size_t capacity, size_t *length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
