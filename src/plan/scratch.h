/* Stand-ins for a problem's tensors, on which candidates can be timed before the caller has passed any. */
#ifndef RICCI_PLAN_SCRATCH_H
#define RICCI_PLAN_SCRATCH_H

#include "plan/strategy.h"

typedef struct {
  Invocation call; /* on the default stream, with inputs of ones; a product's C is left out */
  const Device *device;
  void *tensor[OPERAND_COUNT];
} Scratch;

/* It is to be released after a failure too. */
Status scratch_create(const Problem *problem, const Device *device, uint64_t workspace_bytes,
                      Scratch *scratch);
void scratch_release(Scratch *scratch);

#endif
