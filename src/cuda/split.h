/* Splitting the terms of a fold or a contraction between blocks. Each split leaves its own packed copy of the
 * outputs in the workspace, in the arithmetic type, and a fold joins them into D. */
#ifndef RICCI_CUDA_SPLIT_H
#define RICCI_CUDA_SPLIT_H

#include "plan/strategy.h"

typedef struct {
  int count;
  Step join; /* only if there is more than one */
} Split;

/* Adds the time and the workspace of the join. */
void split_charge(Candidate *candidate, const Problem *problem, const Device *device, int64_t count);

/* Offers the most splits, up to those wanted, that the workspace has room for. The variant is their number.
 * `microseconds` is the time of the first pass with the wanted splits. */
void split_offer(const Strategy *strategy, const Problem *problem, const Device *device, int64_t wanted,
                 double microseconds, Ranking *ranking);

/* Turns the problem into that of the first pass. */
Status split_build(Problem *problem, const Device *device, int count, Split *split);

/* Runs the first pass, and the join. */
Status split_run(const Split *split, Status (*run_first)(const void *, const Invocation *), const void *state,
                 const Invocation *call);

void split_describe(const Split *split, Text *text);

#endif
