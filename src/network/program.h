/* A planned network: its schedule, and a plan for each kind of each step. The cache and the caller's plan
 * objects share one by reference count; each object has its own choice of candidates. */
#ifndef RICCI_NETWORK_PROGRAM_H
#define RICCI_NETWORK_PROGRAM_H

#include "network/schedule.h"
#include "plan/chain.h"
#include "plan/tuning.h"

typedef struct {
  atomic_int references;
  PlanRequest request; /* with no operation */
  Network *network;
  Schedule schedule;
  int shapes; /* that a slice can have */
  int plan_count;
  Plan **plan;
  /* For a schedule with a fused step. The last step's own plan then serves only where alpha is 0. */
  Candidate chain;
  void *chain_state;
} Program;

/* The caller holds the one reference. */
Status program_create(const Network *network, const PlanRequest *request, Program **program);
Program *program_retain(Program *program);
void program_release(Program *program);

/* Where a step's plan is. Those of the second form come last. */
static inline int program_slot(const Program *program, int step, unsigned short_cuts, StepForm form) {
  const Schedule *schedule = &program->schedule;
  return ((form != FORM_PLAIN ? schedule->node_count : step) - schedule_first_step(schedule)) *
             program->shapes +
         (int)short_cuts;
}

/* Picks and builds a candidate of each plan. The caller frees the choices. */
Status program_choose(Program *program, Choice **choices);

uint64_t program_workspace(const Program *program, const Choice *choices);
/* Enough for any candidate that may be picked, or for any at all. */
uint64_t program_workspace_estimate(const Program *program, bool for_all);

/* As predicted for the best candidates. */
double program_microseconds(const Program *program);
void program_describe(const Program *program, const Choice *choices, Text *text);

typedef struct {
  const void *alpha, *const *input, *beta, *addend;
  void *output, *workspace;
  uint64_t workspace_bytes;
  void *stream;
} ProgramArguments;

/* Checks every argument before it writes anything. */
Status program_run(const Program *program, const Choice *choices, const ProgramArguments *arguments);

#endif
