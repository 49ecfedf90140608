/* A network as a caller states it, its data, and a plain loop over all its labels. The data are small whole
 * numbers, so that every order gives the same result. */
#ifndef RICCI_TESTS_NETWORK_H
#define RICCI_TESTS_NETWORK_H

#include "support/buffer.h"

enum { MOST_FACTORS = 20 };

typedef struct {
  int input_count;
  /* The inputs, the addend and the output. Unless the case is trinary, the addend is in place. */
  Tensor tensor[MOST_FACTORS + 2];
  bool is_trinary;
  bool is_long_chain; /* of three inputs: the reference multiplies the first two on their own */
  double alpha, beta;
  const char *expression; /* if set, the library is given this in place of the labels */
  ricciNetworkOptions_t options;
  uint64_t seed;
} NetworkCase;

/* From "ij,jk,kl->il" and "i=2 j=3 k=4 l=5", with packed tensors, alpha 1 and beta 0. */
NetworkCase network_of(Type type, const char *modes, const char *extents);

static inline Tensor *network_addend(NetworkCase *network) { return &network->tensor[network->input_count]; }
static inline Tensor *network_output(NetworkCase *network) {
  return &network->tensor[network->input_count + 1];
}

void network_print(const NetworkCase *network);

cutensorStatus_t network_describe(cutensorHandle_t handle, const NetworkCase *network,
                                  cutensorOperationDescriptor_t *desc);

/* The pointers are in the order of the case's tensors. */
cutensorStatus_t network_execute(cutensorHandle_t handle, const NetworkCase *network, cutensorPlan_t plan,
                                 void *const *tensors, void *workspace, uint64_t workspace_bytes,
                                 cudaStream_t stream);

/* A case's data, on the host and the device. */
typedef struct {
  Buffer buffer[MOST_FACTORS + 2];
  void *pointer[MOST_FACTORS + 2];
} NetworkData;

/* It must be destroyed even after a failure. */
cutensorStatus_t network_data_create(cutensorHandle_t handle, const NetworkCase *network, NetworkData *data);
void network_data_destroy(NetworkData *data);
/* Puts the output back as it was before any run. */
cutensorStatus_t network_data_reset(const NetworkCase *network, const NetworkData *data);
/* Compares every byte of the output's buffer. Prints what is wrong. */
bool network_data_verify(const NetworkCase *network, const NetworkData *data);

/* All of that, with a poisoned workspace whose surroundings must not change. */
bool network_runs_right(cutensorHandle_t handle, const NetworkCase *network, cutensorPlan_t plan);

#endif
