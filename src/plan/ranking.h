/* The candidates for a problem, fastest first. Every choice of a kernel reads one of these. */
#ifndef RICCI_PLAN_RANKING_H
#define RICCI_PLAN_RANKING_H

#include "plan/strategy.h"

enum { RANKING_CAPACITY = 24 };

struct Ranking {
  uint64_t workspace_limit;
  int capacity, count;
  Candidate candidate[RANKING_CAPACITY];
};

/* Keeps up to `capacity` of what the device's strategies offer. Of equals, the earlier offer ranks higher. */
void ranking_collect(Ranking *ranking, int capacity, const Problem *problem, const Device *device,
                     uint64_t workspace_limit);

#endif
