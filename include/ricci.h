/* What Ricci adds to the cuTENSOR interface. */
#ifndef RICCI_H
#define RICCI_H

#include <cutensor.h>

#define RICCI_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* RICCI_VERSION of the library that is loaded. */
const char *ricciGetVersion(void);

/* Why this thread's latest failed call failed; empty if none has. Valid until its next failure. */
const char *ricciGetLastError(void);

/* For libraries built on Ricci: makes the message this thread's last error, logs it, and returns `status`. */
cutensorStatus_t ricciFail(cutensorStatus_t status, const char *message);

/* ---- Devices ---- */

/* As cutensorCreate, on "cpu", "gpu" (the current one), "gpu:N" or "auto", in any letter case.
 * NULL means what RICCI_DEVICE says, or else "auto". */
cutensorStatus_t ricciCreate(cutensorHandle_t *handle, const char *device);

/* A handle for a GPU that need not be there, by model ("h100") or architecture ("sm_86").
 * Its plans can be described, but not run. */
cutensorStatus_t ricciCreateForModel(cutensorHandle_t *handle, const char *model);

typedef enum { RICCI_DEVICE_CPU, RICCI_DEVICE_GPU, RICCI_DEVICE_GPU_MODEL } ricciDeviceKind_t;

typedef struct {
  ricciDeviceKind_t kind;
  const char *name;      /* lasts as long as the process */
  double bytesPerSecond; /* the memory bandwidth that the planner assumes */
  /* The rest describe a GPU. */
  int32_t ordinal;      /* CUDA's number for it; -1 for a model or the CPU */
  int32_t architecture; /* 80, 86, 90... */
  int32_t multiprocessors;
  int32_t sharedBytesPerBlock;
  int64_t l2Bytes;
} ricciDeviceInfo_t;

cutensorStatus_t ricciGetDeviceInfo(cutensorHandle_t handle, ricciDeviceInfo_t *info);

/* ---- Plans ---- */

/* Lines of text for people: the canonical problem, the ranked candidates with their predicted times, and the
 * chosen one's tile. As with snprintf, the text is cut to fit, and *length (unless NULL) gets its full
 * length. */
cutensorStatus_t ricciDescribePlan(cutensorPlan_t plan, char *buffer, size_t capacity, size_t *length);

/* ---- Networks: output = alpha sum(the product of the inputs) + beta output ----
 *
 * Their descriptors are planned like any other, with cutensorEstimateWorkspaceSize and cutensorCreatePlan. */

#define RICCI_MAX_MODES 64
#define RICCI_MAX_INPUTS 10000

typedef enum {
  RICCI_ORDER_FASTEST,     /* by the device's speeds of arithmetic and memory */
  RICCI_ORDER_FEWEST_FLOPS /* as NumPy and opt_einsum count them */
} ricciOrderGoal_t;

/* All zeros, or a NULL pointer to it, gives the defaults. */
typedef struct {
  cutensorComputeDescriptor_t compute;
  const cutensorOperator_t *ops; /* a unary operator for each input */
  /* The caller's own order, in NumPy's form: numInputs - 1 pairs of places in the list of inputs. Each step
   * takes its two factors from the list, and adds their product to the end. */
  const int32_t *path;
  ricciOrderGoal_t goal;
  uint32_t trials; /* greedy orders to try; 0 sets it by the goal and the network's cost */
  uint64_t seed;
} ricciNetworkOptions_t;

/* Modes that the output lacks are summed. */
cutensorStatus_t ricciCreateNetwork(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                    uint32_t numInputs, const cutensorTensorDescriptor_t descInputs[],
                                    const int32_t *const modeInputs[], cutensorTensorDescriptor_t descOutput,
                                    const int32_t modeOutput[], const ricciNetworkOptions_t *options);

/* The same, from an expression of NumPy's such as "...ij,jk,kl->...il". Subscript n names a tensor's mode n.
 */
cutensorStatus_t ricciCreateEinsum(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                   const char *expression, uint32_t numInputs,
                                   const cutensorTensorDescriptor_t descInputs[],
                                   cutensorTensorDescriptor_t descOutput,
                                   const ricciNetworkOptions_t *options);

/* The shape that the expression's output must have. */
cutensorStatus_t ricciGetEinsumExtents(const char *expression, uint32_t numInputs,
                                       const cutensorTensorDescriptor_t descInputs[], uint32_t *numModes,
                                       int64_t extent[RICCI_MAX_MODES]);

/* The expression's labels for inputs of these ranks: each input's, then the output's, *total in all. A label
 * is a code point, or counts down from -1 along an ellipsis from its right. `modes` needs room for the ranks'
 * sum plus RICCI_MAX_MODES. */
cutensorStatus_t ricciGetEinsumModes(const char *expression, uint32_t numInputs, const uint32_t numModes[],
                                     int32_t modes[], uint32_t *total);

/* Searches for the descriptor's order, without planning it. `path` gets numInputs - 1 pairs, and `flops` the
 * order's cost as opt_einsum counts it; either may be NULL. */
cutensorStatus_t ricciFindPath(cutensorHandle_t handle, cutensorOperationDescriptor_t desc, int32_t path[],
                               double *flops);

cutensorStatus_t ricciContractNetwork(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                      const void *const inputs[], const void *beta, void *output,
                                      void *workspace, uint64_t workspaceSize, cudaStream_t stream);

/* ---- Functions that NVIDIA does not document, as the baracuda binding declares them ----
 *
 * The attributes are Ricci's own. A change does not reach operations that have been described already. */

typedef enum {
  RICCI_COMPUTE_TYPE = 0, /* cudaDataType_t: CUDA_R_16F, 16BF, 32F or 64F. Setting it clears ALLOW_TF32 */
  RICCI_COMPUTE_ALLOW_TF32 = 1, /* int32_t, 0 or 1: a 32F contraction may round its factors to TF32 */
} ricciComputeAttribute_t;

/* It starts out like CUTENSOR_COMPUTE_DESC_32F. The built-in ones can be read, but not changed or destroyed.
 */
cutensorStatus_t cutensorCreateComputeDescriptor(cutensorHandle_t handle, cutensorComputeDescriptor_t *desc);
cutensorStatus_t cutensorDestroyComputeDescriptor(cutensorComputeDescriptor_t desc);
cutensorStatus_t cutensorComputeDescriptorSetAttribute(cutensorHandle_t handle,
                                                       cutensorComputeDescriptor_t desc, int32_t attr,
                                                       const void *buf, size_t sizeInBytes);
cutensorStatus_t cutensorComputeDescriptorGetAttribute(cutensorHandle_t handle,
                                                       cutensorComputeDescriptor_t desc, int32_t attr,
                                                       void *buf, size_t sizeInBytes);

typedef enum {
  RICCI_TENSOR_NUM_MODES = 0, /* uint32_t, read-only */
  RICCI_TENSOR_DATA_TYPE = 1, /* cudaDataType_t */
  RICCI_TENSOR_EXTENTS = 2,   /* int64_t for each mode. A tensor that was given no strides stays packed */
  RICCI_TENSOR_STRIDES = 3,   /* int64_t for each mode */
} ricciTensorAttribute_t;

cutensorStatus_t cutensorTensorDescriptorSetAttribute(cutensorHandle_t handle,
                                                      cutensorTensorDescriptor_t desc, int32_t attr,
                                                      const void *buf, size_t sizeInBytes);
cutensorStatus_t cutensorTensorDescriptorGetAttribute(cutensorHandle_t handle,
                                                      cutensorTensorDescriptor_t desc, int32_t attr,
                                                      void *buf, size_t sizeInBytes);

/* The planner's prediction, with unlimited workspace. `algo` takes the place of the preference's. */
cutensorStatus_t cutensorOperationEstimateRuntime(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                                                  cutensorPlanPreference_t pref, int32_t algo,
                                                  float *milliseconds);

/* How many candidates are ranked on the device that the operation was described for. Each has an `algo`, from
 * 0. */
cutensorStatus_t cutensorOperationNumAlgos(cutensorOperationDescriptor_t desc, int32_t *count);

/* ---- Memory and time on the handle's device, for programs that have no CUDA of their own ---- */

/* The memory is aligned to 256 bytes. */
cutensorStatus_t ricciAllocate(cutensorHandle_t handle, size_t bytes, void **memory);
cutensorStatus_t ricciFree(cutensorHandle_t handle, void *memory);

/* Either side may be on the host. Returns once all earlier work and the copy are done. */
cutensorStatus_t ricciCopy(cutensorHandle_t handle, void *to, const void *from, size_t bytes);

/* Calls `work`, which enqueues on the stream, waits for it, and gives the time that it took there. */
cutensorStatus_t ricciTime(cutensorHandle_t handle, cudaStream_t stream, cutensorStatus_t (*work)(void *),
                           void *argument, double *microseconds);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
