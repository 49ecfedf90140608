/* What a device offers for chains. */
#ifndef RICCI_PLAN_CHAIN_H
#define RICCI_PLAN_CHAIN_H

#include "plan/strategy.h"
#include "problem/chain.h"

/* As an Invocation, but only the addend may be NULL. */
typedef struct {
  const void *factor[CHAIN_FACTORS], *addend;
  Scalar alpha, beta;
  void *output, *workspace, *stream;
} ChainInvocation;

struct ChainEngine {
  size_t state_bytes;
  /* Gives its best candidate, which has no strategy, or returns false. */
  bool (*propose)(const Chain *chain, const Device *device, Candidate *candidate);
  /* These are as a Strategy's. The state owns nothing. */
  Status (*build)(const Chain *chain, const Device *device, const Candidate *candidate, void *state);
  Status (*run)(const void *state, const ChainInvocation *call);
  void (*describe)(const void *state, Text *text);
};

#endif
