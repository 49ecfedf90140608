/* Choosing among a plan's candidates, by the cost model or by the clock. */
#ifndef RICCI_PLAN_TUNING_H
#define RICCI_PLAN_TUNING_H

#include "plan/plan.h"

typedef struct {
  int rank;
  bool on_trial; /* its first runs are timed */
} Choice;

/* Picks a candidate as the plan's selection says, and builds it. */
Status tuning_choose(Plan *plan, Choice *choice);

/* Runs a candidate that is on trial. It waits for the runs that it times; it times none that is captured. */
Status tuning_run_trial(Plan *plan, int rank, const Invocation *call);

/* The outcome of tuning, in a form that outlives the process. It has no name if there is none yet. */
typedef struct {
  char strategy[32];
  int64_t variant;
  double microseconds;
} Winner;

Winner tuning_winner(Plan *plan);

/* Ends a new plan's tuning, if the winner is among the candidates that it would try. */
void tuning_adopt(Plan *plan, const Winner *winner);

#endif
