#include "network/scheduler.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "network/fusion.h"
#include "network/layout.h"
#include "network/placement.h"
#include "network/slicing.h"

typedef struct {
  StepPlanner *planner;
  const Network *network;
  Roofline roofline;
  Schedule *best;
  double best_microseconds;
  uint64_t least_bytes; /* of the schedules that did not fit */
} Contest;

/* Keeps the schedule if it is the fastest so far, and leaves the loser in its place. */
static Status judge(Contest *contest, Schedule *schedule) {
  TRY(layout_choose(contest->planner, schedule));
  double microseconds = 0;
  for (int step = schedule_last_step(schedule); step >= schedule_first_step(schedule); step--) {
    TRY(steps_add_time(contest->planner, schedule, step, &microseconds));
    if (microseconds >= contest->best_microseconds) return CUTENSOR_STATUS_SUCCESS;
  }
  Schedule loser = *contest->best;
  *contest->best = *schedule;
  *schedule = loser;
  contest->best_microseconds = microseconds;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status judge_sliced(Contest *contest, Schedule *schedule, uint64_t target_bytes) {
  TRY(slicing_fit(schedule, contest->roofline, target_bytes));
  if (schedule->bytes > steps_room(contest->planner)) {
    if (schedule->bytes < contest->least_bytes) contest->least_bytes = schedule->bytes;
    return CUTENSOR_STATUS_SUCCESS;
  }
  /* The rough time adds up arithmetic and traffic, which at best overlap. */
  if (schedule_rough_microseconds(schedule, contest->roofline) > 2 * contest->best_microseconds)
    return CUTENSOR_STATUS_SUCCESS;
  return judge(contest, schedule);
}

static Status judge_fused(Contest *contest, Schedule *schedule, int side) {
  if (!fusion_begin(schedule, contest->planner->request.device, side)) return CUTENSOR_STATUS_SUCCESS;
  TRY(placement_assign(schedule));
  return schedule->bytes <= steps_room(contest->planner) ? judge(contest, schedule) : CUTENSOR_STATUS_SUCCESS;
}

static Status try_fused(Contest *contest, const Pair *order, int side) {
  Schedule schedule;
  Status status = schedule_init(&schedule, contest->network, order);
  if (status == CUTENSOR_STATUS_SUCCESS) status = judge_fused(contest, &schedule, side);
  schedule_release(&schedule);
  return status;
}

static Status try_target(Contest *contest, const Pair *order, uint64_t target_bytes) {
  Schedule schedule;
  Status status = schedule_init(&schedule, contest->network, order);
  if (status == CUTENSOR_STATUS_SUCCESS) status = judge_sliced(contest, &schedule, target_bytes);
  schedule_release(&schedule);
  return status;
}

/* Where the workspace is short, smaller slices leave some of it to the steps, which may pay. */
static Status try_order(Contest *contest, const Pair *order) {
  const uint64_t room = steps_room(contest->planner);
  for (int side = 0; side < 2; side++) TRY(try_fused(contest, order, side));
  TRY(try_target(contest, order, room));
  if (!contest->best->node || contest->best->cut_count == 0) return CUTENSOR_STATUS_SUCCESS;
  return try_target(contest, order, room / 2);
}

/* With three inputs, the planner can be asked about every order. */
static Status try_other_orders(Contest *contest, const Pair *done) {
  for (int last = 0; last < 3; last++) {
    if (last != done[0].factor[0] && last != done[0].factor[1]) continue;
    const Pair order[] = {{{last == 0, last == 2 ? 1 : 2}}, {{3, last}}};
    Status status = try_order(contest, order);
    /* An order may be too large where another is not. */
    if (status != CUTENSOR_STATUS_NOT_SUPPORTED) TRY(status);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status hold(Contest *contest, Pair *order) {
  const Network *network = contest->network;
  TRY(order_find(network, network->wishes.goal, contest->planner->request.device, order, nullptr));
  TRY(try_order(contest, order));
  if (network->input_count == 3 && network->wishes.goal == ORDER_FASTEST)
    TRY(try_other_orders(contest, order));
  if (contest->best->node) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE,
              "workspaceSizeLimit is %" PRIu64 ", but even in slices the intermediate results need %" PRIu64,
              contest->planner->request.workspace_limit, contest->least_bytes + WORKSPACE_ALIGNMENT);
}

Status scheduler_choose(StepPlanner *planner, const Network *network, Schedule *best) {
  *best = (Schedule){};
  Contest contest = {planner, network,  roofline_of(network, planner->request.device),
                     best,    INFINITY, UINT64_MAX};
  Pair *order = calloc((size_t)network->input_count, sizeof(Pair));
  Status status = order ? hold(&contest, order) : fail_to_allocate("an order");
  free(order);
  return status;
}

Status network_flops(const Network *network, const Device *device, double *flops) {
  Pair *order = calloc((size_t)network->input_count, sizeof(Pair));
  if (!order) return fail_to_allocate("an order");
  const OrderGoal goal = network->wishes.goal == ORDER_GIVEN ? ORDER_GIVEN : ORDER_FEWEST_FLOPS;
  Schedule schedule = {};
  Status status = order_find(network, goal, device, order, nullptr);
  if (status == CUTENSOR_STATUS_SUCCESS) status = schedule_init(&schedule, network, order);
  if (status == CUTENSOR_STATUS_SUCCESS) *flops = schedule_flops(&schedule);
  schedule_release(&schedule);
  free(order);
  return status;
}
