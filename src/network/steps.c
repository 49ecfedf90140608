#include "network/steps.h"

#include <math.h>
#include <stdlib.h>

#include "network/fusion.h"

Status steps_plan(StepPlanner *planner, const Schedule *schedule, int step, unsigned short_cuts,
                  StepForm form, Plan **plan) {
  Operation *operation = nullptr;
  TRY(schedule_operation(schedule, step, short_cuts, form, &operation));
  PlanRequest request = planner->request;
  request.operation = operation;
  request.workspace_limit -= schedule->bytes;
  /* Such a plan never multiplies, so it needs neither workspace nor tuning. */
  if (schedule_fuses(schedule, step)) request = (PlanRequest){request.device, operation, {.count = 1}, 0};
  Status status = cache_obtain(&planner->cache, &request, plan);
  free(operation);
  return status;
}

double steps_microseconds(const Schedule *schedule, int step, const Plan *plan) {
  if (plan->candidate_count == 0) return 0;
  const double runs = schedule->node[step].per_slice ? schedule_slices(schedule) : 1;
  return runs * plan->step[0].candidate.microseconds;
}

static double fused_microseconds(const StepPlanner *planner, const Schedule *schedule, const Plan *last) {
  Chain chain;
  Candidate candidate;
  const bool fits = fusion_propose(schedule, last, &chain, &candidate) &&
                    schedule->bytes + candidate.workspace_bytes <= steps_room(planner);
  return fits ? candidate.microseconds : INFINITY;
}

Status steps_add_time(StepPlanner *planner, const Schedule *schedule, int step, double *sum) {
  const bool is_fused = schedule_fuses(schedule, step);
  Plan *plan = nullptr;
  TRY(steps_plan(planner, schedule, is_fused ? schedule_last_step(schedule) : step, 0, FORM_PLAIN, &plan));
  *sum +=
      is_fused ? fused_microseconds(planner, schedule, plan) / 2 : steps_microseconds(schedule, step, plan);
  plan_release(plan);
  return CUTENSOR_STATUS_SUCCESS;
}
