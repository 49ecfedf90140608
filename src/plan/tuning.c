#include "plan/tuning.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "plan/scratch.h"

enum { RUNS_TO_TIME = 3, MOST_CALLS_AT_ONCE = 16 };

/* Shorter calls are timed several at once; and patience ends after this long. */
static const double SHORTEST_TIMING_MICROSECONDS = 100, PATIENCE_MICROSECONDS = 1e6;

typedef struct {
  const Plan *plan;
  int rank;
  const Invocation *call;
  int calls;
  double microseconds; /* of one call, once it has been timed */
} Trial;

static Status run_trial(void *argument) {
  const Trial *trial = argument;
  for (int i = 0; i < trial->calls; i++) TRY(step_run(&trial->plan->step[trial->rank], trial->call));
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_trial(void *argument) {
  Trial *trial = argument;
  const Device *device = trial->plan->device;
  TRY(device->services->time(device, trial->call->stream, run_trial, trial, &trial->microseconds));
  trial->microseconds /= trial->calls;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status unless_capturing(const Device *device, void *stream, Status (*work)(void *), void *argument,
                               bool *called) {
  if (device->services->unless_capturing)
    return device->services->unless_capturing(device, stream, work, argument, called);
  *called = true;
  return work(argument);
}

static void record(Measurement *measurement, double microseconds) {
  if (measurement->runs++ == 0 || microseconds < measurement->microseconds)
    measurement->microseconds = microseconds;
}

/* The first of the selection, until some candidate has been timed. */
static int fastest_rank(const Plan *plan) {
  const Measurement *measured = plan->measured;
  int best = plan->selection.first;
  for (int i = best + 1; i < plan->selection.first + plan->selection.count; i++)
    if (measured[i].runs > 0 &&
        (measured[best].runs == 0 || measured[i].microseconds < measured[best].microseconds))
      best = i;
  return best;
}

static Status time_candidates(Plan *plan, const Invocation *call) {
  double spent = 0;
  for (int i = 0; i < plan->selection.count && (i < 2 || spent < PATIENCE_MICROSECONDS); i++) {
    int rank = plan->selection.first + i;
    double calls = SHORTEST_TIMING_MICROSECONDS / plan->step[rank].candidate.microseconds;
    Trial trial = {plan, rank, call, (int)fmin(fmax(calls, 1), MOST_CALLS_AT_ONCE), 0};
    TRY(plan_build(plan, rank));
    for (int run = 0; run < RUNS_TO_TIME; run++) {
      TRY(time_trial(&trial));
      record(&plan->measured[rank], trial.microseconds);
      spent += trial.microseconds * trial.calls;
    }
  }
  plan->trials_begun = plan->selection.count;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_on_scratch(void *argument) {
  Plan *plan = argument;
  Scratch scratch;
  Status status = scratch_create(&plan->task.problem, plan->device, plan_workspace_estimate(plan), &scratch);
  if (status == CUTENSOR_STATUS_SUCCESS) {
    status = time_candidates(plan, &scratch.call);
  } else if (status == CUTENSOR_STATUS_ALLOC_FAILED) {
    LOG(LOG_HINT, "there is no memory to time the candidates in, so the cost model chooses");
    status = CUTENSOR_STATUS_SUCCESS;
  }
  scratch_release(&scratch);
  return status;
}

static Status choose(Plan *plan, Choice *choice) {
  bool unfinished = plan->trials_begun < plan->selection.count && !device_is_absent(plan->device);
  if (unfinished && plan->selection.tuning == TUNING_PATIENT) {
    bool timed = false;
    TRY(unless_capturing(plan->device, NULL, time_on_scratch, plan, &timed));
    if (!timed) LOG(LOG_HINT, "a graph is being captured, so the cost model chooses");
  }
  choice->on_trial = unfinished && plan->selection.tuning == TUNING_INCREMENTAL;
  choice->rank = choice->on_trial ? plan->selection.first + plan->trials_begun++ : fastest_rank(plan);
  return plan_build(plan, choice->rank);
}

Status tuning_choose(Plan *plan, Choice *choice) {
  pthread_mutex_lock(&plan->lock);
  Status status = choose(plan, choice);
  pthread_mutex_unlock(&plan->lock);
  return status;
}

Status tuning_run_trial(Plan *plan, int rank, const Invocation *call) {
  pthread_mutex_lock(&plan->lock);
  bool wanted = plan->measured[rank].runs < RUNS_TO_TIME;
  pthread_mutex_unlock(&plan->lock);

  /* With alpha = 0 there is no product to time. */
  Trial trial = {plan, rank, call, 1, 0};
  bool timed = false;
  if (wanted && call->input[OPERAND_A])
    TRY(unless_capturing(plan->device, call->stream, time_trial, &trial, &timed));
  if (!timed) return run_trial(&trial);

  pthread_mutex_lock(&plan->lock);
  record(&plan->measured[rank], trial.microseconds);
  pthread_mutex_unlock(&plan->lock);
  return CUTENSOR_STATUS_SUCCESS;
}

Winner tuning_winner(Plan *plan) {
  Winner winner = {0};
  pthread_mutex_lock(&plan->lock);
  int rank = fastest_rank(plan);
  if (plan->selection.tuning != TUNING_NONE && plan->trials_begun == plan->selection.count &&
      plan->measured[rank].runs > 0) {
    const Candidate *candidate = &plan->step[rank].candidate;
    text_append(&(Text){winner.strategy, sizeof winner.strategy, 0}, "%s", candidate->strategy->name);
    winner.variant = candidate->variant;
    winner.microseconds = plan->measured[rank].microseconds;
  }
  pthread_mutex_unlock(&plan->lock);
  return winner;
}

void tuning_adopt(Plan *plan, const Winner *winner) {
  for (int i = plan->selection.first; i < plan->selection.first + plan->selection.count; i++) {
    const Candidate *candidate = &plan->step[i].candidate;
    if (candidate->variant != winner->variant ||
        strncmp(candidate->strategy->name, winner->strategy, sizeof winner->strategy - 1) != 0)
      continue;
    record(&plan->measured[i], winner->microseconds);
    plan->trials_begun = plan->selection.count;
    return;
  }
}
