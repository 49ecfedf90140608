/* Choosing among a network's orders and slicings, by predicted time. */
#ifndef RICCI_NETWORK_SCHEDULER_H
#define RICCI_NETWORK_SCHEDULER_H

#include "network/steps.h"

/* The schedule is to be released after a failure too. */
Status scheduler_choose(StepPlanner *planner, const Network *network, Schedule *best);

/* As the interface counts them, in the order that has the fewest, or in the given one. */
Status network_flops(const Network *network, const Device *device, double *flops);

#endif
