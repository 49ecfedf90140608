#include "plan/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/scalar.h"

static Status fail_for_lack_of_kernel(const Problem *problem, const Device *device) {
  return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
              "%s has no kernel for this problem of %" PRId64 " outputs, each of %" PRId64 " terms",
              device->name, problem_elements(problem, OPERAND_D), problem_extent(problem, ROLE_K));
}

Status step_build_best(const Problem *problem, const Device *device, Step *step) {
  Candidate best;
  if (!step_best_candidate(problem, device, 0, &best)) return fail_for_lack_of_kernel(problem, device);
  return step_build(problem, device, &best, step);
}

static Status build_border(Plan *plan, const Operation *operation) {
  int most = SIDE_COUNT * operation->output_rank;
  for (int i = 0; i < most; i++) {
    Task slab;
    if (!task_lower_border(operation, i / SIDE_COUNT, i % SIDE_COUNT, &slab)) continue;
    if (!plan->border) plan->border = calloc((size_t)most, sizeof(BorderFill));
    if (!plan->border) return fail_to_allocate("a plan");
    BorderFill *fill = &plan->border[plan->border_count++];
    fill->offset_bytes = slab.offset_bytes[OPERAND_D];
    TRY(step_build_best(&slab.problem, plan->device, &fill->step));
  }
  plan->padding_value = scalar_read(operation->expression.operand[OPERAND_D].type, operation->padding_value);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status rank_candidates(Plan *plan, Selection wanted, uint64_t limit) {
  if (plan->task.form == TASK_EMPTY_OUTPUT) return CUTENSOR_STATUS_SUCCESS;
  Ranking ranking;
  ranking_collect(&ranking, RANKING_CAPACITY, &plan->task.problem, plan->device,
                  limit > WORKSPACE_ALIGNMENT ? limit - WORKSPACE_ALIGNMENT : 0);
  if (ranking.count == 0) return fail_for_lack_of_kernel(&plan->task.problem, plan->device);
  plan->candidate_count = ranking.count;
  for (int i = 0; i < ranking.count; i++) {
    plan->step[i] = (Step){ranking.candidate[i], nullptr};
    plan->measured[i] = (Measurement){};
    plan->specialised[i] = (Specialisation){};
  }
  int first = (int)min_i64(wanted.first, ranking.count - 1);
  int count = (int)min_i64(wanted.count, ranking.count - first);
  plan->selection = (Selection){first, count, count > 1 ? wanted.tuning : TUNING_NONE, wanted.jit};
  return CUTENSOR_STATUS_SUCCESS;
}

static Status fill_plan(Plan *plan, const PlanRequest *request) {
  TRY(task_lower(request->operation, &plan->task));
  TRY(rank_candidates(plan, request->selection, request->workspace_limit));
  return build_border(plan, request->operation);
}

Status plan_create(const PlanRequest *request, Plan **plan) {
  /* Most of it is room for loops and candidates, which is left as it comes. */
  Plan *made = malloc(sizeof(Plan));
  if (!made) return fail_to_allocate("a plan");
  atomic_init(&made->references, 1);
  pthread_mutex_init(&made->lock, nullptr);
  made->device = request->device;
  made->selection = (Selection){};
  made->border = nullptr;
  made->border_count = made->trials_begun = made->candidate_count = 0;
  Status status = fill_plan(made, request);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *plan = made;
  else
    plan_release(made);
  return status;
}

Plan *plan_retain(Plan *plan) {
  atomic_fetch_add_explicit(&plan->references, 1, memory_order_relaxed);
  return plan;
}

void plan_release(Plan *plan) {
  if (!plan || atomic_fetch_sub_explicit(&plan->references, 1, memory_order_acq_rel) > 1) return;
  for (int i = 0; i < plan->candidate_count; i++) {
    step_release(&plan->specialised[i].step);
    step_release(&plan->step[i]);
  }
  for (int i = 0; i < plan->border_count; i++) step_release(&plan->border[i].step);
  pthread_mutex_destroy(&plan->lock);
  free(plan->border);
  free(plan);
}

Status plan_build(Plan *plan, int rank) {
  if (plan->candidate_count == 0 || plan->step[rank].state) return CUTENSOR_STATUS_SUCCESS;
  /* Other threads read the candidate without the lock, so only the state is written. */
  Step built;
  TRY(step_build(&plan->task.problem, plan->device, &plan->step[rank].candidate, &built));
  plan->step[rank].state = built.state;
  return CUTENSOR_STATUS_SUCCESS;
}

uint64_t plan_workspace(const Plan *plan, int rank) {
  uint64_t bytes = rank < plan->candidate_count ? plan->step[rank].candidate.workspace_bytes : 0;
  return bytes ? bytes + WORKSPACE_ALIGNMENT : 0;
}

uint64_t plan_workspace_of_first(const Plan *plan, int count) {
  uint64_t most = 0;
  for (int i = 0; i < count; i++)
    if (plan_workspace(plan, i) > most) most = plan_workspace(plan, i);
  return most;
}

static void describe_ranking(Plan *plan, int chosen, Text *text) {
  text_append(text, "candidates on %s:\n  %4s  %-20s %18s %12s %14s\n", plan->device->name, "rank",
              "strategy", "variant", "workspace", "predicted us");
  pthread_mutex_lock(&plan->lock);
  for (int i = 0; i < plan->candidate_count; i++) {
    const Candidate *candidate = &plan->step[i].candidate;
    text_append(text, "%c %4d  %-20s %#18" PRIx64 " %12" PRIu64 " %14.2f", i == chosen ? '*' : ' ', i,
                candidate->strategy->name, (uint64_t)candidate->variant, plan_workspace(plan, i),
                candidate->microseconds);
    if (plan->measured[i].runs > 0) text_append(text, "  measured %.2f", plan->measured[i].microseconds);
    text_append(text, "\n");
  }
  pthread_mutex_unlock(&plan->lock);
}

void plan_describe(Plan *plan, int rank, Text *text) {
  if (plan->border_count > 0) text_append(text, "padding: %d fills\n", plan->border_count);
  if (plan->task.form == TASK_EMPTY_OUTPUT) {
    text_append(text, "the output is empty: nothing to compute\n");
    return;
  }
  if (plan->task.form == TASK_EMPTY_SUM) text_append(text, "the sum is empty: A stands for a constant\n");
  if (plan->task.swapped) text_append(text, "A and B have changed places\n");
  problem_describe(&plan->task.problem, text);
  describe_ranking(plan, rank, text);
  text_append(text, "chosen: %s: ", plan->step[rank].candidate.strategy->name);
  step_describe(plan_step(plan, rank), text);
  text_append(text, "\n");
}
