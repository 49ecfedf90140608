/* The cuTENSORMg interface, as Ricci implements it: tensors spread over the GPUs and host of one process.
 *
 * Every object copies what it needs, so objects may be destroyed in any order; destroying NULL succeeds.
 * After a failure, ricciGetLastError() in ricci.h names the cause. Threads that run plans at the same time
 * need a handle each. */
#ifndef CUTENSOR_MG_H
#define CUTENSOR_MG_H

#include <cutensor.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The least accuracy that a contraction may have. Integers are always exact. */
typedef enum {
  CUTENSOR_COMPUTE_16F = 1,
  CUTENSOR_COMPUTE_32F = 4,
  CUTENSOR_COMPUTE_64F = 16,
  CUTENSOR_COMPUTE_8U = 64,
  CUTENSOR_COMPUTE_32U = 128,
  CUTENSOR_COMPUTE_8I = 256,
  CUTENSOR_COMPUTE_32I = 512,
  CUTENSOR_COMPUTE_16BF = 1024,
  CUTENSOR_COMPUTE_TF32 = 4096,
  CUTENSOR_COMPUTE_3XTF32 = 8192,
} cutensorComputeType_t;

typedef enum { CUTENSOR_MG_DEVICE_HOST = -1, CUTENSOR_MG_DEVICE_HOST_PINNED = -2 } cutensorMgHostDevice_t;
typedef enum { CUTENSORMG_ALGO_DEFAULT = -1 } cutensorMgAlgo_t;
typedef enum { CUTENSORMG_CONTRACTION_FIND_ATTRIBUTE_MAX = 65535 } cutensorMgContractionFindAttribute_t;

typedef struct cutensorMgHandle *cutensorMgHandle_t;
typedef struct cutensorMgTensorDescriptor *cutensorMgTensorDescriptor_t;
typedef struct cutensorMgCopyDescriptor *cutensorMgCopyDescriptor_t;
typedef struct cutensorMgCopyPlan *cutensorMgCopyPlan_t;
typedef struct cutensorMgContractionDescriptor *cutensorMgContractionDescriptor_t;
typedef struct cutensorMgContractionFind *cutensorMgContractionFind_t;
typedef struct cutensorMgContractionPlan *cutensorMgContractionPlan_t;

/* ---- Handles ---- */

/* Up to 64 CUDA ordinals. One that is named twice works as two devices. Where cutensorCreate would take the
 * CPU, every device is the CPU. */
cutensorStatus_t cutensorMgCreate(cutensorMgHandle_t *handle, uint32_t numDevices, const int32_t devices[]);
cutensorStatus_t cutensorMgDestroy(cutensorMgHandle_t handle);

/* ---- Tensors ---- */

/* Mode i is cut into blocks of blockSize[i], which are dealt in turn to deviceCount[i] coordinates of a grid.
 * `devices` lists the grid's shards, first mode fastest; each further multiple of the grid is a replica.
 * In its shard, element e of a mode's b-th block there lies at b blockStride[i] + e elementStride[i].
 * NULL means one block, one coordinate, or dense with the first mode fastest. */
cutensorStatus_t cutensorMgCreateTensorDescriptor(cutensorMgHandle_t handle,
                                                  cutensorMgTensorDescriptor_t *desc, uint32_t numModes,
                                                  const int64_t extent[], const int64_t elementStride[],
                                                  const int64_t blockSize[], const int64_t blockStride[],
                                                  const int32_t deviceCount[], uint32_t numDevices,
                                                  const int32_t devices[], cudaDataType_t type);
cutensorStatus_t cutensorMgDestroyTensorDescriptor(cutensorMgTensorDescriptor_t desc);

/* In the calls below, a tensor is an array of pointers in the order of its descriptor's devices. Workspaces
 * and streams are in the order of the handle's; NULL streams are the default ones. The host's workspace is
 * pinned. Work starts after all that is on the streams, and whatever any of them gets later waits for it. A
 * call with a tensor on the host returns when its work is done; any other only enqueues. */

/* ---- Copies: to another layout, mode order or type ---- */

cutensorStatus_t cutensorMgCreateCopyDescriptor(cutensorMgHandle_t handle, cutensorMgCopyDescriptor_t *desc,
                                                cutensorMgTensorDescriptor_t descDst,
                                                const int32_t modesDst[],
                                                cutensorMgTensorDescriptor_t descSrc,
                                                const int32_t modesSrc[]);
cutensorStatus_t cutensorMgDestroyCopyDescriptor(cutensorMgCopyDescriptor_t desc);

cutensorStatus_t cutensorMgCopyGetWorkspace(cutensorMgHandle_t handle, cutensorMgCopyDescriptor_t desc,
                                            int64_t deviceWorkspaceSize[], int64_t *hostWorkspaceSize);

/* Given less workspace than advised, a plan works in smaller pieces. */
cutensorStatus_t cutensorMgCreateCopyPlan(cutensorMgHandle_t handle, cutensorMgCopyPlan_t *plan,
                                          cutensorMgCopyDescriptor_t desc,
                                          const int64_t deviceWorkspaceSize[], int64_t hostWorkspaceSize);
cutensorStatus_t cutensorMgDestroyCopyPlan(cutensorMgCopyPlan_t plan);

cutensorStatus_t cutensorMgCopy(cutensorMgHandle_t handle, cutensorMgCopyPlan_t plan, void *ptrDst[],
                                const void *ptrSrc[], void *deviceWorkspace[], void *hostWorkspace,
                                cudaStream_t streams[]);

/* ---- Contractions: D = alpha sum(A B) + beta C, where D has no replicas ---- */

cutensorStatus_t cutensorMgCreateContractionDescriptor(
    cutensorMgHandle_t handle, cutensorMgContractionDescriptor_t *desc, cutensorMgTensorDescriptor_t descA,
    const int32_t modesA[], cutensorMgTensorDescriptor_t descB, const int32_t modesB[],
    cutensorMgTensorDescriptor_t descC, const int32_t modesC[], cutensorMgTensorDescriptor_t descD,
    const int32_t modesD[], cutensorComputeType_t compute);
cutensorStatus_t cutensorMgDestroyContractionDescriptor(cutensorMgContractionDescriptor_t desc);

/* Wherever a find is asked for, NULL means the default one. */
cutensorStatus_t cutensorMgCreateContractionFind(cutensorMgHandle_t handle, cutensorMgContractionFind_t *find,
                                                 cutensorMgAlgo_t algo);
cutensorStatus_t cutensorMgDestroyContractionFind(cutensorMgContractionFind_t find);

/* The interface defines no attribute, so every one is INVALID_VALUE. */
cutensorStatus_t cutensorMgContractionFindSetAttribute(cutensorMgHandle_t handle,
                                                       cutensorMgContractionFind_t find,
                                                       cutensorMgContractionFindAttribute_t attr,
                                                       const void *value, int64_t size);

cutensorStatus_t cutensorMgContractionGetWorkspace(cutensorMgHandle_t handle,
                                                   cutensorMgContractionDescriptor_t desc,
                                                   cutensorMgContractionFind_t find,
                                                   cutensorWorksizePreference_t preference,
                                                   int64_t deviceWorkspaceSize[], int64_t *hostWorkspaceSize);

cutensorStatus_t cutensorMgCreateContractionPlan(cutensorMgHandle_t handle, cutensorMgContractionPlan_t *plan,
                                                 cutensorMgContractionDescriptor_t desc,
                                                 cutensorMgContractionFind_t find,
                                                 const int64_t deviceWorkspaceSize[],
                                                 int64_t hostWorkspaceSize);
cutensorStatus_t cutensorMgDestroyContractionPlan(cutensorMgContractionPlan_t plan);

/* Scalars are as in cutensorContract. A tensor whose scalar is zero is not read. */
cutensorStatus_t cutensorMgContraction(cutensorMgHandle_t handle, cutensorMgContractionPlan_t plan,
                                       const void *alpha, const void *ptrA[], const void *ptrB[],
                                       const void *beta, const void *ptrC[], void *ptrD[],
                                       void *deviceWorkspace[], void *hostWorkspace, cudaStream_t streams[]);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
