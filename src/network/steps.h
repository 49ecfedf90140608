/* Plans for a schedule's steps. Steps that are alike share one. */
#ifndef RICCI_NETWORK_STEPS_H
#define RICCI_NETWORK_STEPS_H

#include "network/schedule.h"
#include "plan/cache.h"

typedef struct {
  PlanRequest request; /* with the whole network's workspace limit, and no operation */
  PlanCache cache;
} StepPlanner;

/* The most that intermediate results may take. */
static inline uint64_t steps_room(const StepPlanner *planner) {
  const uint64_t limit = planner->request.workspace_limit;
  return limit > WORKSPACE_ALIGNMENT ? limit - WORKSPACE_ALIGNMENT : 0;
}

/* The step may use the workspace that the intermediates leave. The caller gets a reference. */
Status steps_plan(StepPlanner *planner, const Schedule *schedule, int step, unsigned short_cuts,
                  StepForm form, Plan **plan);

/* The predicted time of a step's plan, over all slices. */
double steps_microseconds(const Schedule *schedule, int step, const Plan *plan);

/* Adds that time to the sum. Two fused steps have half of their chain's each, which is infinite if the device
 * has no kernel for it. */
Status steps_add_time(StepPlanner *planner, const Schedule *schedule, int step, double *sum);

#endif
