/* The cuTENSOR 2 interface, as Ricci implements it. Ricci is independent of NVIDIA.
 *
 * Describe the tensors, describe an operation on them, plan it, and run the plan as often as needed.
 * Every object copies what it needs, so objects may be destroyed in any order; destroying NULL succeeds.
 * After a failure the output is untouched, and ricciGetLastError() in ricci.h names the cause. */
#ifndef CUTENSOR_H
#define CUTENSOR_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cutensor/types.h>

#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#else
typedef struct CUstream_st *cudaStream_t;
#endif

/* The level of the interface. Ricci's own version is in ricci.h. */
#define CUTENSOR_MAJOR 2
#define CUTENSOR_MINOR 8
#define CUTENSOR_PATCH 1
#define CUTENSOR_VERSION (CUTENSOR_MAJOR * 10000 + CUTENSOR_MINOR * 100 + CUTENSOR_PATCH)

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The least accuracy that an operation may have. Wherever one is asked for, NULL means 64F for double data
 * and 32F for any other. */
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_16F;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_16BF;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_TF32;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_3XTF32;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_32F;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_64F;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_9X16BF;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_8XINT8;
extern const cutensorComputeDescriptor_t CUTENSOR_COMPUTE_DESC_4X16F;

/* ---- Handles ---- */

/* Takes the current GPU, or the CPU where there is none; RICCI_DEVICE overrides the choice.
 * A GPU that is there but unusable is an error. Threads may share a handle. */
cutensorStatus_t cutensorCreate(cutensorHandle_t *handle);
cutensorStatus_t cutensorDestroy(cutensorHandle_t handle);

/* Empties the plan cache and sets how many problems it keeps (64 at first). 0 turns it off. */
cutensorStatus_t cutensorHandleResizePlanCache(cutensorHandle_t handle, uint32_t numEntries);

/* Saves the plan cache, with what autotuning has found. The file is replaced whole, or not at all. */
cutensorStatus_t cutensorHandleWritePlanCacheToFile(cutensorHandle_t handle, const char *filename);

/* Replaces the plan cache's entries with the file's; after a failure the handle is as it was. A missing,
 * damaged or foreign file is IO_ERROR. If the cache is too small, the status is INSUFFICIENT_WORKSPACE and
 * *numCachelinesRead (which may be NULL) is the size needed. Another release's or device's entries are tuned
 * anew. */
cutensorStatus_t cutensorHandleReadPlanCacheFromFile(cutensorHandle_t handle, const char *filename,
                                                     uint32_t *numCachelinesRead);

/* Saves the kernels that JIT has compiled in this process, and replaces the file atomically. */
cutensorStatus_t cutensorWriteKernelCacheToFile(cutensorHandle_t handle, const char *filename);

/* Adds the file's kernels to the process's, or fails and adds none. A missing, damaged or foreign file is
 * IO_ERROR. Another release's or architecture's kernels are never run. */
cutensorStatus_t cutensorReadKernelCacheFromFile(cutensorHandle_t handle, const char *filename);

/* ---- Tensors ---- */

/* Up to 64 modes. Strides count elements and may be negative, or 0 in an input; NULL means packed, with the
 * first mode fastest. The alignment, 0 or a power of two, is not relied on: kernels look at the pointers. */
cutensorStatus_t cutensorCreateTensorDescriptor(cutensorHandle_t handle, cutensorTensorDescriptor_t *desc,
                                                uint32_t numModes, const int64_t extent[],
                                                const int64_t stride[], cudaDataType_t dataType,
                                                uint32_t alignment);
cutensorStatus_t cutensorDestroyTensorDescriptor(cutensorTensorDescriptor_t desc);

/* ---- Operations ----
 *
 * Each mode array labels the modes of the descriptor before it. An input that lacks a mode, or has it with
 * extent 1, is broadcast; a label repeated in an input takes the diagonal. */

/* B = alpha opA(A) */
cutensorStatus_t cutensorCreatePermutation(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                           cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                           cutensorOperator_t opA, cutensorTensorDescriptor_t descB,
                                           const int32_t modeB[], cutensorComputeDescriptor_t descCompute);

/* D = opAC(alpha opA(A), gamma opC(C)) */
cutensorStatus_t cutensorCreateElementwiseBinary(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                                 cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                                 cutensorOperator_t opA, cutensorTensorDescriptor_t descC,
                                                 const int32_t modeC[], cutensorOperator_t opC,
                                                 cutensorTensorDescriptor_t descD, const int32_t modeD[],
                                                 cutensorOperator_t opAC,
                                                 cutensorComputeDescriptor_t descCompute);

/* D = opABC(opAB(alpha opA(A), beta opB(B)), gamma opC(C)) */
cutensorStatus_t cutensorCreateElementwiseTrinary(
    cutensorHandle_t handle, cutensorOperationDescriptor_t *desc, cutensorTensorDescriptor_t descA,
    const int32_t modeA[], cutensorOperator_t opA, cutensorTensorDescriptor_t descB, const int32_t modeB[],
    cutensorOperator_t opB, cutensorTensorDescriptor_t descC, const int32_t modeC[], cutensorOperator_t opC,
    cutensorTensorDescriptor_t descD, const int32_t modeD[], cutensorOperator_t opAB,
    cutensorOperator_t opABC, cutensorComputeDescriptor_t descCompute);

/* D = alpha opReduce(opA(A)) + beta opC(C), where opReduce folds the modes that D lacks. */
cutensorStatus_t cutensorCreateReduction(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                         cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                         cutensorOperator_t opA, cutensorTensorDescriptor_t descC,
                                         const int32_t modeC[], cutensorOperator_t opC,
                                         cutensorTensorDescriptor_t descD, const int32_t modeD[],
                                         cutensorOperator_t opReduce,
                                         cutensorComputeDescriptor_t descCompute);

/* D = alpha sum(opA(A) opB(B)) + beta opC(C), summed over the modes that D lacks. */
cutensorStatus_t cutensorCreateContraction(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                           cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                           cutensorOperator_t opA, cutensorTensorDescriptor_t descB,
                                           const int32_t modeB[], cutensorOperator_t opB,
                                           cutensorTensorDescriptor_t descC, const int32_t modeC[],
                                           cutensorOperator_t opC, cutensorTensorDescriptor_t descD,
                                           const int32_t modeD[], cutensorComputeDescriptor_t descCompute);

cutensorStatus_t cutensorDestroyOperationDescriptor(cutensorOperationDescriptor_t desc);

/* Here and in every attribute call, sizeInBytes must be the attribute's exact size. */
cutensorStatus_t cutensorOperationDescriptorSetAttribute(cutensorHandle_t handle,
                                                         cutensorOperationDescriptor_t desc,
                                                         cutensorOperationDescriptorAttribute_t attr,
                                                         const void *buf, size_t sizeInBytes);
cutensorStatus_t cutensorOperationDescriptorGetAttribute(cutensorHandle_t handle,
                                                         cutensorOperationDescriptor_t desc,
                                                         cutensorOperationDescriptorAttribute_t attr,
                                                         void *buf, size_t sizeInBytes);

/* ---- Planning ---- */

/* Wherever a preference is asked for, NULL means the defaults. */
cutensorStatus_t cutensorCreatePlanPreference(cutensorHandle_t handle, cutensorPlanPreference_t *pref,
                                              cutensorAlgo_t algo, cutensorJitMode_t jitMode);
cutensorStatus_t cutensorDestroyPlanPreference(cutensorPlanPreference_t pref);
cutensorStatus_t cutensorPlanPreferenceSetAttribute(cutensorHandle_t handle, cutensorPlanPreference_t pref,
                                                    cutensorPlanPreferenceAttribute_t attr, const void *buf,
                                                    size_t sizeInBytes);
cutensorStatus_t cutensorPlanPreferenceGetAttribute(cutensorHandle_t handle, cutensorPlanPreference_t pref,
                                                    cutensorPlanPreferenceAttribute_t attr, void *buf,
                                                    size_t sizeInBytes);

/* A workspace limit to plan with. WORKSPACE_MIN gives what the fastest plan within 16 MiB needs, DEFAULT
 * what the fastest of all needs, and MAX enough for every candidate. */
cutensorStatus_t cutensorEstimateWorkspaceSize(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                                               cutensorPlanPreference_t pref,
                                               cutensorWorksizePreference_t workspacePref,
                                               uint64_t *workspaceSizeEstimate);

/* Picks the fastest way that fits the limit, which may be 0, and loads its kernels. */
cutensorStatus_t cutensorCreatePlan(cutensorHandle_t handle, cutensorPlan_t *plan,
                                    cutensorOperationDescriptor_t desc, cutensorPlanPreference_t pref,
                                    uint64_t workspaceSizeLimit);

/* The plan's work may still be in flight. */
cutensorStatus_t cutensorDestroyPlan(cutensorPlan_t plan);
cutensorStatus_t cutensorPlanGetAttribute(cutensorHandle_t handle, cutensorPlan_t plan,
                                          cutensorPlanAttribute_t attr, void *buf, size_t sizeInBytes);

/* ---- Execution ----
 *
 * On a GPU these only enqueue on the stream; on the CPU they ignore it and return when the work is done.
 * Scalars are on the host, of the operation's SCALAR_TYPE. A tensor whose scalar is zero is not read.
 * A tensor's pointer addresses its element (0, ..., 0). An input may be the output itself only if it has the
 * same layout and type. The workspace holds at least the plan's REQUIRED_WORKSPACE bytes. */

cutensorStatus_t cutensorPermute(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                 const void *A, void *B, cudaStream_t stream);
cutensorStatus_t cutensorElementwiseBinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan,
                                                  const void *alpha, const void *A, const void *gamma,
                                                  const void *C, void *D, cudaStream_t stream);
cutensorStatus_t cutensorElementwiseTrinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan,
                                                   const void *alpha, const void *A, const void *beta,
                                                   const void *B, const void *gamma, const void *C, void *D,
                                                   cudaStream_t stream);
cutensorStatus_t cutensorReduce(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                const void *A, const void *beta, const void *C, void *D, void *workspace,
                                uint64_t workspaceSize, cudaStream_t stream);
cutensorStatus_t cutensorContract(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                  const void *A, const void *B, const void *beta, const void *C, void *D,
                                  void *workspace, uint64_t workspaceSize, cudaStream_t stream);

/* ---- Three factors ---- */

/* E = alpha sum(opA(A) opB(B) opC(C)) + beta opD(D), over the modes that E lacks. */
cutensorStatus_t cutensorCreateContractionTrinary(
    cutensorHandle_t handle, cutensorOperationDescriptor_t *desc, cutensorTensorDescriptor_t descA,
    const int32_t modeA[], cutensorOperator_t opA, cutensorTensorDescriptor_t descB, const int32_t modeB[],
    cutensorOperator_t opB, cutensorTensorDescriptor_t descC, const int32_t modeC[], cutensorOperator_t opC,
    cutensorTensorDescriptor_t descD, const int32_t modeD[], cutensorOperator_t opD,
    cutensorTensorDescriptor_t descE, const int32_t modeE[], cutensorComputeDescriptor_t descCompute);
cutensorStatus_t cutensorContractTrinary(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                         const void *A, const void *B, const void *C, const void *beta,
                                         const void *D, void *E, void *workspace, uint64_t workspaceSize,
                                         cudaStream_t stream);

/* ---- Block-sparse contraction ---- */

/* Mode i is cut into numSectionsPerMode[i] sections, whose extents are listed mode after mode. Block b lies
 * in section nonZeroCoordinates[b * numModes + i] of mode i. Strides are indexed in the same way; NULL means
 * that each block is packed, the first mode fastest. */
cutensorStatus_t cutensorCreateBlockSparseTensorDescriptor(
    cutensorHandle_t handle, cutensorBlockSparseTensorDescriptor_t *desc, uint32_t numModes,
    uint64_t numNonZeroBlocks, const uint32_t numSectionsPerMode[], const int64_t extent[],
    const int32_t nonZeroCoordinates[], const int64_t stride[], cudaDataType_t dataType);
cutensorStatus_t cutensorDestroyBlockSparseTensorDescriptor(cutensorBlockSparseTensorDescriptor_t desc);

/* As cutensorCreateContraction, for the blocks that D lists. A mode is cut alike in every operand. Any
 * descriptor may be a cutensorTensorDescriptor_t instead, cast to this type. */
cutensorStatus_t cutensorCreateBlockSparseContraction(
    cutensorHandle_t handle, cutensorOperationDescriptor_t *desc, cutensorBlockSparseTensorDescriptor_t descA,
    const int32_t modeA[], cutensorOperator_t opA, cutensorBlockSparseTensorDescriptor_t descB,
    const int32_t modeB[], cutensorOperator_t opB, cutensorBlockSparseTensorDescriptor_t descC,
    const int32_t modeC[], cutensorOperator_t opC, cutensorBlockSparseTensorDescriptor_t descD,
    const int32_t modeD[], cutensorComputeDescriptor_t descCompute);

/* Each operand is a host array of pointers to its blocks, which is not needed once the call returns. For a
 * dense operand, pass its one pointer in place of the array. A captured graph needs the plan kept alive. */
cutensorStatus_t cutensorBlockSparseContract(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                             const void *const A[], const void *const B[], const void *beta,
                                             const void *const C[], void *const D[], void *workspace,
                                             uint64_t workspaceSize, cudaStream_t stream);

/* ---- Versions and errors ---- */

/* The enumerator's name, or "<unknown>". */
const char *cutensorGetErrorString(cutensorStatus_t error);

/* CUTENSOR_VERSION */
size_t cutensorGetVersion(void);

/* 1000 major + 10 minor of the CUDA release that compiled the kernels; 12000 in a build with none. */
size_t cutensorGetCudartVersion(void);

/* ---- The logger: one for the process ----
 *
 * Levels: 0 off, 1 errors, 2 performance trace, 3 performance hints, 4 heuristics trace, 5 API trace.
 * CUTENSOR_LOG_LEVEL, CUTENSOR_LOG_MASK and CUTENSOR_LOG_FILE give the first settings. */

/* Messages go to the callback as well as to the file. NULL removes it. */
cutensorStatus_t cutensorLoggerSetCallback(cutensorLoggerCallback_t callback);

/* Standard output at first. NULL means no file. The caller still owns it. */
cutensorStatus_t cutensorLoggerSetFile(FILE *file);

/* Creates or empties the file, and logs to it. */
cutensorStatus_t cutensorLoggerOpenFile(const char *logFile);

/* Enables that level and those below it. */
cutensorStatus_t cutensorLoggerSetLevel(int32_t level);

/* Bit n - 1 enables level n. */
cutensorStatus_t cutensorLoggerSetMask(int32_t mask);

/* Silences the logger until the process ends. */
cutensorStatus_t cutensorLoggerForceDisable(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
