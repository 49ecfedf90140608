/* A plan: an operation's task, its ranked candidates, and those of them that have been built.
 * The cache and the caller's plan objects share one by reference count; each object names its own rank. */
#ifndef RICCI_PLAN_PLAN_H
#define RICCI_PLAN_PLAN_H

#include <pthread.h>
#include <stdatomic.h>

#include "plan/ranking.h"
#include "problem/task.h"

#define WORKSPACE_UNLIMITED ((uint64_t)SIZE_LIMIT)

typedef enum { TUNING_NONE, TUNING_INCREMENTAL, TUNING_PATIENT } TuningMode;

/* Which candidates are in the running, and how one of them is picked. */
typedef struct {
  int32_t first, count;
  TuningMode tuning;
  int32_t jit; /* 1 to compile the one that is picked */
} Selection;

typedef struct {
  const Device *device;
  const Operation *operation;
  Selection selection;
  uint64_t workspace_limit;
} PlanRequest;

/* One slab of a padded output's border. */
typedef struct {
  Step step;
  int64_t offset_bytes;
} BorderFill;

/* The least time of a candidate's timed runs. */
typedef struct {
  int runs;
  double microseconds;
} Measurement;

/* What JIT made of a candidate. */
typedef struct {
  bool tried;
  Step step; /* with no state unless it proved faster */
} Specialisation;

typedef struct {
  atomic_int references;
  const Device *device;
  Selection selection; /* cut to fit the ranking */
  int border_count;
  BorderFill *border;
  Scalar padding_value;
  Task task;

  pthread_mutex_t lock; /* for building steps, and for tuning */
  int trials_begun;
  int candidate_count;         /* 0 for an empty output */
  Step step[RANKING_CAPACITY]; /* with no state until built */
  Measurement measured[RANKING_CAPACITY];
  Specialisation specialised[RANKING_CAPACITY];
} Plan;

/* What runs for a candidate that has been chosen. */
static inline const Step *plan_step(const Plan *plan, int rank) {
  return plan->specialised[rank].step.state ? &plan->specialised[rank].step : &plan->step[rank];
}

/* Lowers and ranks. The caller holds the one reference. */
Status plan_create(const PlanRequest *request, Plan **plan);
Plan *plan_retain(Plan *plan);
void plan_release(Plan *plan);

/* Builds the candidate, unless that has been done. The caller holds the lock. */
Status plan_build(Plan *plan, int rank);

/* The bytes that the caller must bring for one candidate, or for any of the first few. */
uint64_t plan_workspace(const Plan *plan, int rank);
uint64_t plan_workspace_of_first(const Plan *plan, int count);

/* The least limit under which the selection stays the same. */
static inline uint64_t plan_workspace_estimate(const Plan *plan) {
  return plan_workspace_of_first(plan, plan->selection.first + plan->selection.count);
}

void plan_describe(Plan *plan, int rank, Text *text);

#endif
