/* Splitting a fold's terms between blocks. Each split leaves its own packed copy of the outputs in the
 * workspace, in the arithmetic type, and a second, tiny fold joins them into D. */
#ifndef RICCI_CUDA_STREAM_SPLIT_H
#define RICCI_CUDA_STREAM_SPLIT_H

#include "plan/strategy.h"

typedef struct {
  int count;
  Step join; /* only if there is more than one */
} Split;

/* Offers the most splits, up to those wanted, that the workspace has room for. The variant is their number.
 * `microseconds` is the time of the first pass with the wanted splits. */
void split_offer(const Strategy *strategy, const Problem *problem, int64_t wanted, double microseconds, Ranking *ranking);

/* Turns the problem into that of the first pass. */
Status split_build(Problem *problem, const Device *device, int count, Split *split);

/* Runs the first pass, and the join. */
Status split_run(const Split *split, Status (*run_first)(const void *, const Invocation *), const void *state, const Invocation *call);

void split_describe(const Split *split, Text *text);

#endif
