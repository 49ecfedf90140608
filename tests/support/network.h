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

/* Runs the plan on poisoned memory, and compares every byte of the output's buffer. Prints what is wrong. */
bool network_runs_right(cutensorHandle_t handle, const NetworkCase *network, cutensorPlan_t plan);

#endif
