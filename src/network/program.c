#include "network/program.h"

#include <stdlib.h>
#include <string.h>

#include "network/fusion.h"
#include "network/scheduler.h"

enum { PLANS_TO_REMEMBER = 1024 };

static Status build_chain(Program *program) {
  const Device *device = program->request.device;
  Chain chain;
  fusion_propose(&program->schedule, program->plan[program->plan_count - 1], &chain, &program->chain);
  program->chain_state = calloc(1, device->chains->state_bytes);
  if (!program->chain_state) return fail_to_allocate("a plan");
  return device->chains->build(&chain, device, &program->chain, program->chain_state);
}

static Status plan_steps(Program *program, StepPlanner *planner) {
  const Schedule *schedule = &program->schedule;
  TRY(scheduler_choose(planner, program->network, &program->schedule));
  program->shapes = 1;
  for (int i = 0; i < schedule->cut_count; i++)
    program->shapes <<= schedule_is_ragged(schedule, schedule->cut[i]);
  const int end = schedule->node_count + (schedule_second_form(schedule) != FORM_PLAIN);
  program->plan =
      calloc((size_t)(end - schedule_first_step(schedule)) * (size_t)program->shapes, sizeof(Plan *));
  if (!program->plan) return fail_to_allocate("a plan");
  for (int step = schedule_first_step(schedule); step < end; step++)
    for (int shape = 0; shape < program->shapes; shape++) {
      const StepForm form = step == schedule->node_count ? schedule_second_form(schedule) : FORM_PLAIN;
      TRY(steps_plan(planner, schedule, form != FORM_PLAIN ? schedule->summing : step, (unsigned)shape, form,
                     &program->plan[program->plan_count]));
      program->plan_count++;
    }
  return schedule->fused == NONE ? CUTENSOR_STATUS_SUCCESS : build_chain(program);
}

Status program_create(const Network *network, const PlanRequest *request, Program **program) {
  Program *made = calloc(1, sizeof(Program) + network->bytes);
  if (!made) return fail_to_allocate("a plan");
  atomic_init(&made->references, 1);
  made->request = *request;
  made->request.operation = nullptr;
  made->network = memcpy(made + 1, network, network->bytes);
  StepPlanner planner = {.request = made->request};
  cache_init(&planner.cache, PLANS_TO_REMEMBER);
  Status status = plan_steps(made, &planner);
  cache_destroy(&planner.cache);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *program = made;
  else
    program_release(made);
  return status;
}

Program *program_retain(Program *program) {
  atomic_fetch_add_explicit(&program->references, 1, memory_order_relaxed);
  return program;
}

void program_release(Program *program) {
  if (!program || atomic_fetch_sub_explicit(&program->references, 1, memory_order_acq_rel) > 1) return;
  for (int i = 0; i < program->plan_count; i++) plan_release(program->plan[i]);
  free((void *)program->plan);
  free(program->chain_state);
  schedule_release(&program->schedule);
  free(program);
}

Status program_choose(Program *program, Choice **choices) {
  Choice *made = calloc((size_t)program->plan_count, sizeof(Choice));
  Status status = made ? CUTENSOR_STATUS_SUCCESS : fail_to_allocate("a plan");
  for (int i = 0; made && i < program->plan_count && status == CUTENSOR_STATUS_SUCCESS; i++)
    if (schedule_first_step(&program->schedule) + i != program->schedule.fused)
      status = tuning_choose(program->plan[i], &made[i]);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *choices = made;
  else
    free(made);
  return status;
}

/* The steps' workspace follows the intermediates, and its allowance for alignment serves them too. */
static uint64_t workspace_with(const Program *program, uint64_t step_bytes, uint64_t most_so_far) {
  const uint64_t bytes = program->schedule.bytes;
  const uint64_t total = bytes + (bytes > 0 && step_bytes == 0 ? WORKSPACE_ALIGNMENT : step_bytes);
  return total > most_so_far ? total : most_so_far;
}

static uint64_t chain_workspace(const Program *program) {
  const uint64_t bytes = program->chain.workspace_bytes;
  return workspace_with(program, bytes > 0 ? bytes + WORKSPACE_ALIGNMENT : 0, 0);
}

uint64_t program_workspace(const Program *program, const Choice *choices) {
  uint64_t most = chain_workspace(program);
  for (int i = 0; i < program->plan_count; i++)
    most = workspace_with(program, plan_workspace(program->plan[i], choices[i].rank), most);
  return most;
}

uint64_t program_workspace_estimate(const Program *program, bool for_all) {
  uint64_t most = chain_workspace(program);
  for (int i = 0; i < program->plan_count; i++) {
    const Plan *plan = program->plan[i];
    most = workspace_with(
        program,
        for_all ? plan_workspace_of_first(plan, plan->candidate_count) : plan_workspace_estimate(plan), most);
  }
  return most;
}
