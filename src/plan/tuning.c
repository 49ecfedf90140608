#include "plan/tuning.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "plan/scratch.h"

enum { RUNS_TO_TIME = 3, MOST_CALLS_AT_ONCE = 16 };

/* Shorter calls are timed several at once; and patience ends after this long. */
constexpr double SHORTEST_TIMING_MICROSECONDS = 100;
constexpr double PATIENCE_MICROSECONDS = 1e6;

/* A specialised step takes turns with the general one, for so many rounds or so long, and must beat it by
 * more than the clock's noise. */
enum { JIT_ROUNDS = 6 };
constexpr double JIT_MICROSECONDS = 2e5;
constexpr double JIT_MARGIN = 0.99;

typedef struct {
  const Device *device;
  const Step *step;
  const Invocation *call;
  int calls;
  double microseconds; /* of one call, once it has been timed */
} Trial;

static Status run_trial(void *argument) {
  const Trial *trial = argument;
  for (int i = 0; i < trial->calls; i++) TRY(step_run(trial->step, trial->call));
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_trial(void *argument) {
  Trial *trial = argument;
  const Device *device = trial->device;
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

/* Timing some of a plan's steps on scratch tensors. */
typedef struct Contest {
  Status (*hold)(struct Contest *contest);
  Plan *plan;
  int rank; /* of the candidate that has been specialised, if that is what is timed */
  Scratch scratch;
  double spent_microseconds;
  bool specialised_won;
} Contest;

static Status time_step(Contest *contest, const Step *step, Measurement *measurement) {
  double calls =
      fmin(fmax(SHORTEST_TIMING_MICROSECONDS / step->candidate.microseconds, 1), MOST_CALLS_AT_ONCE);
  Trial trial = {contest->plan->device, step, &contest->scratch.call, (int)calls, 0};
  TRY(time_trial(&trial));
  record(measurement, trial.microseconds);
  contest->spent_microseconds += trial.microseconds * trial.calls;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_candidates(Contest *contest) {
  Plan *plan = contest->plan;
  for (int i = 0; i < plan->selection.count && (i < 2 || contest->spent_microseconds < PATIENCE_MICROSECONDS);
       i++) {
    int rank = plan->selection.first + i;
    TRY(plan_build(plan, rank));
    for (int run = 0; run < RUNS_TO_TIME; run++)
      TRY(time_step(contest, &plan->step[rank], &plan->measured[rank]));
  }
  plan->trials_begun = plan->selection.count;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_specialisation(Contest *contest) {
  const Plan *plan = contest->plan;
  Measurement general = {}, specialised = {};
  for (int round = 0; round < JIT_ROUNDS && contest->spent_microseconds < JIT_MICROSECONDS; round++) {
    TRY(time_step(contest, &plan->specialised[contest->rank].step, &specialised));
    TRY(time_step(contest, &plan->step[contest->rank], &general));
  }
  LOG(LOG_HEURISTICS, "a call takes %.2f us with JIT, and %.2f without", specialised.microseconds,
      general.microseconds);
  contest->specialised_won = specialised.microseconds < JIT_MARGIN * general.microseconds;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status hold_on_scratch(void *argument) {
  Contest *contest = argument;
  const Plan *plan = contest->plan;
  Status status =
      scratch_create(&plan->task.problem, plan->device, plan_workspace_estimate(plan), &contest->scratch);
  if (status == CUTENSOR_STATUS_SUCCESS) {
    status = contest->hold(contest);
  } else if (status == CUTENSOR_STATUS_ALLOC_FAILED) {
    LOG(LOG_HINT, "there is no memory to time the candidates in, so the cost model chooses");
    status = CUTENSOR_STATUS_SUCCESS;
  }
  scratch_release(&contest->scratch);
  return status;
}

/* One at a time, or each would time the others' work too. */
static Status hold_contest(Contest *contest) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  bool held = false;
  pthread_mutex_lock(&lock);
  Status status = unless_capturing(contest->plan->device, nullptr, hold_on_scratch, contest, &held);
  pthread_mutex_unlock(&lock);
  TRY(status);
  if (!held) LOG(LOG_HINT, "a graph is being captured, so the cost model chooses");
  return CUTENSOR_STATUS_SUCCESS;
}

/* It is tried once, before anything can run the candidate. */
static Status specialise(Plan *plan, int rank) {
  Specialisation *result = &plan->specialised[rank];
  if (result->tried || plan->step[rank].candidate.microseconds > JIT_MICROSECONDS)
    return CUTENSOR_STATUS_SUCCESS;
  result->tried = true;
  TRY(plan->device->specialise(&plan->task.problem, &plan->step[rank], &result->step));
  if (!result->step.state) return CUTENSOR_STATUS_SUCCESS;
  Contest contest = {.hold = time_specialisation, .plan = plan, .rank = rank};
  Status status = hold_contest(&contest);
  if (!contest.specialised_won) step_release(&result->step);
  return status;
}

static Status choose(Plan *plan, Choice *choice) {
  bool unfinished = plan->trials_begun < plan->selection.count && !device_is_absent(plan->device);
  if (unfinished && plan->selection.tuning == TUNING_PATIENT)
    TRY(hold_contest(&(Contest){.hold = time_candidates, .plan = plan}));
  choice->on_trial = unfinished && plan->selection.tuning == TUNING_INCREMENTAL;
  choice->rank = choice->on_trial ? plan->selection.first + plan->trials_begun : fastest_rank(plan);
  TRY(plan_build(plan, choice->rank));
  if (plan->selection.jit && plan->device->specialise) TRY(specialise(plan, choice->rank));
  /* Last, so that a failure costs no candidate its trial. */
  plan->trials_begun += choice->on_trial;
  return CUTENSOR_STATUS_SUCCESS;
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
  Trial trial = {plan->device, plan_step(plan, rank), call, 1, 0};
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
  Winner winner = {};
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
