/* A case, put to the library. */
#ifndef RICCI_TESTS_CALL_H
#define RICCI_TESTS_CALL_H

#include "support/case.h"

#define TRY(call)                                                                                            \
  do {                                                                                                       \
    cutensorStatus_t tried = (call);                                                                         \
    if (tried) return tried;                                                                                 \
  } while (0)

cutensorComputeDescriptor_t compute_descriptor(Compute compute);

/* The tensor descriptors are gone by the time it returns. */
cutensorStatus_t call_describe(cutensorHandle_t handle, const Case *problem,
                               cutensorOperationDescriptor_t *operation);

/* So are the operation's descriptor and the preference. */
cutensorStatus_t call_plan(cutensorHandle_t handle, const Case *problem, int32_t kernel_rank,
                           cutensorPlan_t *plan);

typedef struct {
  void *tensor[TENSOR_COUNT];
  void *workspace;
  uint64_t workspace_bytes;
  cudaStream_t stream;
} Pointers;

cutensorStatus_t call_execute(cutensorHandle_t handle, const Case *problem, cutensorPlan_t plan,
                              const Pointers *pointers);

uint64_t plan_workspace(cutensorHandle_t handle, cutensorPlan_t plan);
/* The caller frees it. */
char *plan_description(cutensorPlan_t plan);

enum { MAX_CANDIDATES = 64 };

typedef struct {
  int count;
  struct {
    int rank;
    char strategy[32];
  } candidate[MAX_CANDIDATES];
} Candidates;

/* The best candidate, and at random up to that many others of each strategy. Just the first if there is no
 * ranking. */
Candidates call_sample_candidates(cutensorHandle_t handle, const Case *problem, int of_each_strategy);

cutensorStatus_t describe_tensor(cutensorHandle_t handle, const Tensor *tensor,
                                 cutensorTensorDescriptor_t *descriptor);

#endif
