/* Choosing the order of each intermediate result's modes, by the predicted times of the step that writes it
 * and the step that reads it. */
#ifndef RICCI_NETWORK_LAYOUT_H
#define RICCI_NETWORK_LAYOUT_H

#include "network/steps.h"

/* The schedule fits the planner's workspace limit, before and after. */
Status layout_choose(StepPlanner *planner, Schedule *schedule);

#endif
