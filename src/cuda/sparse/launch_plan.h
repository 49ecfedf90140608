/* What a block-sparse kernel's planner gives to the engine. */
#ifndef RICCI_CUDA_SPARSE_LAUNCH_PLAN_H
#define RICCI_CUDA_SPARSE_LAUNCH_PLAN_H

#include <stdlib.h>

#include "cuda/kernels/sparse/parameters.h"
#include "cuda/launch.h"
#include "sparse/product.h"

typedef struct {
  const SparseProduct *product;
  const Device *device;
  Dtype element;
  /* The rest is the planner's to fill in. */
  bool swapped;
  List tables; /* of Quads */
  const char *kernel;
  GpuGrid grid;
  uint32_t adding_blocks; /* of the kernel that follows if sums are shared; else 0 */
  SparseParameters parameters;
  char description[160];
} LaunchPlan;

/* What the kernels keep in shared memory: the one type of all the operands, or else the widest. */
Dtype kernel_element(const SparseProduct *product);
bool kernel_converts(const SparseProduct *product);

/* The caller's operand that the kernel knows by that index, and the other way round. */
static inline OperandIndex oriented(const LaunchPlan *plan, OperandIndex operand) {
  return plan->swapped && operand < OPERAND_C ? OPERAND_B - operand : operand;
}

static inline LoopRole oriented_role(const LaunchPlan *plan, LoopRole role) {
  return plan->swapped && role <= ROLE_N ? ROLE_N - role : role;
}

/* As sparse_loops, with the kernel's A and B. */
void oriented_loops(const LaunchPlan *plan, const OutputBlock *output, const BlockPair *pair, Loop *loop);

/* Appends that many bytes, padded to whole quads, and gives the first quad. NULL stands for zeros. */
Status append_table(LaunchPlan *plan, const void *data, size_t bytes, uint32_t *first);

/* The thin kernel declines most products, and then leaves the tables empty. The tile kernel takes any. */
Status plan_thin(LaunchPlan *plan, bool *applies);
Status plan_tiles(LaunchPlan *plan);

#endif
