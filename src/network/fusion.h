/* Running a schedule's last two products as one of the device's chains. */
#ifndef RICCI_NETWORK_FUSION_H
#define RICCI_NETWORK_FUSION_H

#include "network/schedule.h"
#include "plan/chain.h"
#include "plan/plan.h"

/* Makes that factor of the last step the schedule's fused one, if the types allow it. */
bool fusion_begin(Schedule *schedule, const Device *device, int side);

/* The nodes that are F, G and H. */
void fusion_factors(const Schedule *schedule, int factor[CHAIN_FACTORS]);

/* Returns false if the device has no kernel for the present layouts. `last` is the last step's own plan. */
bool fusion_propose(const Schedule *schedule, const Plan *last, Chain *chain, Candidate *candidate);

#endif
