/* What the examples of networks share: tensors of doubles, or of complex doubles, on the host and the device.
 */
#ifndef RICCI_EXAMPLES_NETWORK_H
#define RICCI_EXAMPLES_NETWORK_H

#include "check.h"

/* Packed, with the first mode contiguous. */
typedef struct {
  cutensorTensorDescriptor_t desc;
  size_t elements, bytes;
  void *host, *device;
} Tensor;

static inline Tensor zeros(cutensorHandle_t handle, cudaDataType_t type, uint32_t rank,
                           const int64_t *extent) {
  Tensor tensor = {.elements = 1};
  check(cutensorCreateTensorDescriptor(handle, &tensor.desc, rank, extent, nullptr, type, 256));
  for (uint32_t i = 0; i < rank; i++) tensor.elements *= (size_t)extent[i];
  tensor.bytes = tensor.elements * sizeof(double) * (type == CUDA_C_64F ? 2 : 1);
  tensor.host = calloc(1, tensor.bytes);
  if (!tensor.host) abort();
  tensor.device = upload(handle, tensor.host, tensor.bytes);
  return tensor;
}

static inline void to_device(cutensorHandle_t handle, const Tensor *tensor) {
  check(ricciCopy(handle, tensor->device, tensor->host, tensor->bytes));
}

static inline void to_host(cutensorHandle_t handle, const Tensor *tensor) {
  check(ricciCopy(handle, tensor->host, tensor->device, tensor->bytes));
}

static inline void release(cutensorHandle_t handle, const Tensor *tensor) {
  check(cutensorDestroyTensorDescriptor(tensor->desc));
  check(ricciFree(handle, tensor->device));
  free(tensor->host);
}

static inline Tensor random_tensor(cutensorHandle_t handle, uint32_t rank, const int64_t *extent) {
  Tensor tensor = zeros(handle, CUDA_R_64F, rank, extent);
  for (size_t i = 0; i < tensor.elements; i++) ((double *)tensor.host)[i] = drand48() - 0.5;
  to_device(handle, &tensor);
  return tensor;
}

typedef struct {
  cutensorHandle_t handle;
  cutensorPlan_t plan;
  void *workspace;
  uint64_t workspace_bytes;
} Network;

/* Takes over the descriptor. */
static inline Network plan_network(cutensorHandle_t handle, cutensorOperationDescriptor_t desc) {
  Network network = {.handle = handle};
  check(cutensorEstimateWorkspaceSize(handle, desc, nullptr, CUTENSOR_WORKSPACE_DEFAULT,
                                      &network.workspace_bytes));
  check(cutensorCreatePlan(handle, &network.plan, desc, nullptr, network.workspace_bytes));
  check(cutensorDestroyOperationDescriptor(desc));
  check(ricciAllocate(handle, network.workspace_bytes, &network.workspace));
  return network;
}

/* output = the network's value + beta output. */
static inline void contract(const Network *network, const void *const inputs[], double beta, void *output) {
  const double complex_alpha[] = {1, 0}, complex_beta[] = {beta, 0};
  check(ricciContractNetwork(network->handle, network->plan, complex_alpha, inputs, complex_beta, output,
                             network->workspace, network->workspace_bytes, nullptr));
}

static inline void release_network(const Network *network) {
  check(cutensorDestroyPlan(network->plan));
  check(ricciFree(network->handle, network->workspace));
}

#endif
