#include "network/steps.h"

#include <stdlib.h>

Status steps_plan(StepPlanner *planner, const Schedule *schedule, int step, unsigned short_cuts,
                  StepForm form, Plan **plan) {
  Operation *operation = NULL;
  TRY(schedule_operation(schedule, step, short_cuts, form, &operation));
  PlanRequest request = planner->request;
  request.operation = operation;
  request.workspace_limit -= schedule->bytes;
  Status status = cache_obtain(&planner->cache, &request, plan);
  free(operation);
  return status;
}

double steps_microseconds(const Schedule *schedule, int step, const Plan *plan) {
  if (plan->candidate_count == 0) return 0;
  const double runs = schedule->node[step].per_slice ? schedule_slices(schedule) : 1;
  return runs * plan->step[0].candidate.microseconds;
}

Status steps_add_time(StepPlanner *planner, const Schedule *schedule, int step, double *sum) {
  Plan *plan = NULL;
  TRY(steps_plan(planner, schedule, step, 0, FORM_PLAIN, &plan));
  *sum += steps_microseconds(schedule, step, plan);
  plan_release(plan);
  return CUTENSOR_STATUS_SUCCESS;
}
