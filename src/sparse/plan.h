/* A block-sparse contraction, planned for a device. */
#ifndef RICCI_SPARSE_PLAN_H
#define RICCI_SPARSE_PLAN_H

#include "plan/execute.h"
#include "sparse/engine.h"

/* It never changes, and is shared by reference count. */
typedef struct {
  atomic_int references;
  SparseProduct *product;
  const Device *device;
  uint64_t workspace_bytes, workspace_limit;
  void *state; /* NULL if the output is empty */
} SparsePlan;

/* The caller holds the one reference. */
Status sparse_plan_create(const SparseRequest *request, SparsePlan **plan);
SparsePlan *sparse_plan_retain(SparsePlan *plan);
void sparse_plan_release(SparsePlan *plan);

/* Refuses a plan that needs more. */
Status sparse_plan_check_limit(const SparsePlan *plan, uint64_t workspace_limit);

/* Checks every argument before it writes anything. */
Status sparse_plan_execute(const SparsePlan *plan, const Arguments *arguments);

void sparse_plan_describe(const SparsePlan *plan, Text *text);

#endif
