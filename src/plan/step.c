/* The steps that strategy.h declares. */
#include <stdlib.h>

#include "plan/ranking.h"

bool step_best_candidate(const Problem *problem, const Device *device, uint64_t workspace_limit,
                         Candidate *best) {
  Ranking ranking;
  ranking_collect(&ranking, 1, problem, device, workspace_limit);
  if (ranking.count > 0) *best = ranking.candidate[0];
  return ranking.count > 0;
}

Status step_build(const Problem *problem, const Device *device, const Candidate *candidate, Step *step) {
  const Strategy *strategy = candidate->strategy;
  *step = (Step){*candidate, calloc(1, strategy->state_bytes ? strategy->state_bytes : 1)};
  if (!step->state) return fail_to_allocate("a plan");
  Status status = strategy->build(problem, device, &step->candidate, step->state);
  if (status != CUTENSOR_STATUS_SUCCESS) step_release(step);
  return status;
}

Status step_run(const Step *step, const Invocation *call) {
  return step->candidate.strategy->run(step->state, call);
}

void step_describe(const Step *step, Text *text) { step->candidate.strategy->describe(step->state, text); }

void step_release(Step *step) {
  if (!step->state) return;
  if (step->candidate.strategy->release) step->candidate.strategy->release(step->state);
  free(step->state);
  step->state = nullptr;
}
