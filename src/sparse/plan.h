/* A block-sparse contraction, planned for a device. */
#ifndef RICCI_SPARSE_PLAN_H
#define RICCI_SPARSE_PLAN_H

#include "plan/execute.h"
#include "sparse/engine.h"

typedef struct {
  SparseProduct *product;
  const Device *device;
  uint64_t workspace_bytes, workspace_limit;
  void *state; /* NULL if the output is empty */
} SparsePlan;

/* Only works out the workspace, which depends on the product alone. Building does the rest. */
Status sparse_plan_create(SparseProduct *product, const Device *device, uint64_t workspace_limit,
                          SparsePlan **plan);
Status sparse_plan_build(SparsePlan *plan);
void sparse_plan_release(SparsePlan *plan);

/* Checks every argument before it writes anything. */
Status sparse_plan_execute(const SparsePlan *plan, const Arguments *arguments);

void sparse_plan_describe(const SparsePlan *plan, Text *text);

#endif
