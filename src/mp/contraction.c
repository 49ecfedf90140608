/* One operand, the anchor, stays where it is, and its shards divide the work. If it is D, each rank fetches
 * the inputs of its own shard. If it is a factor, each fetches the other, and its products are added into D's
 * shards. */
#include "base/arithmetic.h"
#include "mp/exchange.h"

typedef struct {
  Planner *planner;
  Tiling tiling;
  bool tiled[OPERAND_COUNT]; /* some rank cannot use the operand where it lies */
  int64_t tile_bytes, message_bytes;
  double room, traffic; /* bounds on a rank's slots, and on the bytes that it fetches and delivers */
  View view[OPERAND_COUNT], sum;
} Schedule;

/* What a rank does in a round. */
typedef struct {
  Position position;
  bool starts_tile, ends_tile;
} Turn;

static bool sums_across(const Schedule *schedule) { return schedule->tiling.anchor != OPERAND_D; }

static const Layout *layout_of(const Schedule *schedule, OperandIndex operand) {
  return &schedule->planner->job.operand[operand].layout;
}

static bool find_turn(const Schedule *schedule, int rank, int64_t round, Turn *turn) {
  const Tiling *tiling = &schedule->tiling;
  int shard = schedule->planner->shard_of[tiling->anchor][rank],
      grid = layout_of(schedule, tiling->anchor)->grid;
  if (round < 0 || shard == NO_SHARD || (sums_across(schedule) && shard >= grid)) return false;
  int64_t tiles = tiling_steps(tiling, shard, 0, tiling->output_count);
  int64_t chunks = tiling_steps(tiling, shard, tiling->output_count, tiling->count);
  if (round >= tiles * chunks) return false;
  /* Each shard starts somewhere else, so that they do not all ask one rank at once. */
  turn->position.shard = shard;
  tiling_seek(tiling, &turn->position, 0, tiling->output_count, round / chunks + shard % grid * tiles / grid);
  tiling_seek(tiling, &turn->position, tiling->output_count, tiling->count,
              round % chunks + shard % grid * chunks / grid);
  turn->starts_tile = round % chunks == 0;
  turn->ends_tile = round % chunks == chunks - 1;
  return true;
}

/* Whether the turn needs a tile of the operand that the turn before did not leave. */
static bool needs_new_tile(const Schedule *schedule, int rank, int64_t round, const Turn *turn,
                           OperandIndex operand) {
  if (operand >= OPERAND_C) return turn->starts_tile;
  Turn last;
  if (!find_turn(schedule, rank, round - 1, &last)) return true;
  for (int i = 0; i < schedule->tiling.count; i++)
    if (schedule->tiling.cut[i].operands >> operand & 1 && last.position.first[i] != turn->position.first[i])
      return true;
  return false;
}

static Status find_in_place(const Exchange *exchange, int rank, Window *window, bool *found, Patch *patch) {
  const Schedule *schedule = exchange->context;
  int shard = exchange->planner->shard_of[exchange->operand][rank];
  *found = shard != NO_SHARD && !exchange->adds;
  if (!*found) return CUTENSOR_STATUS_SUCCESS;
  exchange_aim(exchange, rank, window);
  TRY(window_find_view(window, found, patch));
  *found = *found && patch->shard == shard % layout_of(schedule, exchange->operand)->grid;
  return CUTENSOR_STATUS_SUCCESS;
}

static bool window_of(const Exchange *exchange, int rank, Window *window) {
  const Schedule *schedule = exchange->context;
  Turn turn;
  if (!find_turn(schedule, rank, exchange->round, &turn)) return false;
  /* What a rank uses in place concerns no other. */
  if (rank == exchange->planner->rank && exchange->address.slot == SLOT_NONE) return false;
  if (exchange->scatters ? !turn.ends_tile
                         : !needs_new_tile(schedule, rank, exchange->round, &turn, exchange->operand))
    return false;
  tiling_window(&schedule->tiling, &turn.position, exchange->operand, window);
  return true;
}

static Exchange exchange_of(const Schedule *schedule, OperandIndex operand, int64_t round) {
  bool adds = operand == OPERAND_D && sums_across(schedule);
  return (Exchange){schedule->planner,
                    operand,
                    adds ? OPERAND_A : operand,
                    adds ? REPLICA_FIRST : REPLICA_NEAREST,
                    nullptr,
                    window_of,
                    schedule,
                    round,
                    schedule->view[operand].address,
                    layout_of(schedule, operand)->type,
                    .scatters = operand == OPERAND_D,
                    .adds = adds};
}

static bool uses(const Schedule *schedule, OperandIndex operand) {
  return operand != OPERAND_C || !sums_across(schedule);
}

/* ---- Choosing the anchor and the tiles ---- */

/* Before any cut: whether the operand needs tiles, and the most bytes of it that one rank lacks. */
static Status survey(Schedule *schedule, OperandIndex operand, double *remote_bytes) {
  Exchange exchange = exchange_of(schedule, operand, 0);
  *remote_bytes = 0;
  for (int rank = 0; uses(schedule, operand) && rank < schedule->planner->size; rank++) {
    Window window;
    Patch patch;
    bool in_place = false;
    double remote = 0;
    if (!window_of(&exchange, rank, &window)) continue;
    TRY(find_in_place(&exchange, rank, &window, &in_place, &patch));
    if (in_place) continue;
    schedule->tiled[operand] = true;
    TRY(exchange_count_remote(&exchange, rank, &remote));
    *remote_bytes = __builtin_fmax(*remote_bytes, remote * dtype_bytes(exchange.type));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

/* A factor is fetched again for each step of a cut that it lacks, once a faster cut has changed its tile. */
static double passes(const Tiling *tiling, OperandIndex factor) {
  double count = 1;
  bool changes = false;
  for (int n = 0; n < tiling->count; n++) {
    int i = (tiling->output_count + n) % tiling->count;
    int64_t steps = tiling_steps(tiling, 0, i, i + 1);
    if (tiling->cut[i].operands >> factor & 1)
      changes |= steps > 1;
    else if (changes)
      count *= (double)steps;
  }
  return count;
}

static bool has_own_sum(const Schedule *schedule) {
  return schedule->tiling.splits_sum && schedule->tiling.sum_type != layout_of(schedule, OPERAND_D)->type;
}

/* Two tiles of each operand that needs them, a sum, and two boxes for messages. */
static void measure_room(Schedule *schedule) {
  const Tiling *tiling = &schedule->tiling;
  double room = 0, message = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    double bytes =
        schedule->tiled[i] ? tiling_tile_elements(tiling, i) * dtype_bytes(layout_of(schedule, i)->type) : 0;
    room += planner_room(2, bytes);
    message = __builtin_fmax(message, bytes);
  }
  if (has_own_sum(schedule))
    room += planner_room(1, tiling_tile_elements(tiling, OPERAND_D) * dtype_bytes(tiling->sum_type));
  schedule->message_bytes = (int64_t)message;
  schedule->room = room + planner_room(2, message);
}

static Status consider(Planner *planner, OperandIndex anchor, Schedule *schedule) {
  *schedule = (Schedule){.planner = planner, .tile_bytes = MAX_TILE};
  tiling_start(&schedule->tiling, &planner->job, anchor);
  double remote_bytes[OPERAND_COUNT];
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) TRY(survey(schedule, i, &remote_bytes[i]));
  for (;; schedule->tile_bytes /= 2) {
    tiling_fit(&schedule->tiling, schedule->tiled, schedule->tile_bytes);
    measure_room(schedule);
    if (schedule->room <= (double)planner->limit || schedule->tile_bytes == LEAST_TILE) break;
  }
  for (OperandIndex i = OPERAND_A; i <= OPERAND_B; i++)
    schedule->traffic += remote_bytes[i] * passes(&schedule->tiling, i);
  schedule->traffic += remote_bytes[OPERAND_D];
  /* The other replicas of D must be sent the sum. */
  const Layout *output = layout_of(schedule, OPERAND_D);
  if (!sums_across(schedule) || output->shard_count == output->grid) return CUTENSOR_STATUS_SUCCESS;
  double shard_bytes = dtype_bytes(output->type);
  for (int m = 0; m < output->rank; m++) shard_bytes *= (double)spread_count(&output->mode[m], 0);
  schedule->traffic += shard_bytes;
  return CUTENSOR_STATUS_SUCCESS;
}

static bool repeats_label(const JobOperand *operand) {
  for (int m = 0; m < operand->layout.rank; m++)
    if (operand->layout.mode[m].extent != 1 && operand_find_mode(operand, operand->label[m], m + 1) >= 0)
      return true;
  return false;
}

/* Partial sums are added in D itself, which must be as wide as the arithmetic, and start from a plain copy of
 * C. */
static bool can_anchor(const Schedule *on_output, OperandIndex factor) {
  const JobOperand *operand = on_output->planner->job.operand, *c = &operand[OPERAND_C];
  Dtype type = operand[OPERAND_D].layout.type;
  return type == on_output->tiling.sum_type && type == on_output->planner->job.scalar_type &&
         c->layout.type == type && c->unary == CUTENSOR_OP_IDENTITY && !repeats_label(c) &&
         !repeats_label(&operand[factor]) && !layout_shard_is_empty(&operand[OPERAND_A].layout, 0) &&
         !layout_shard_is_empty(&operand[OPERAND_B].layout, 0);
}

static Status choose(Planner *planner, Schedule *best) {
  TRY(consider(planner, OPERAND_D, best));
  for (OperandIndex factor = OPERAND_A; factor <= OPERAND_B && best->traffic > 0; factor++) {
    if (!can_anchor(best, factor)) continue;
    Schedule other;
    TRY(consider(planner, factor, &other));
    if (other.room <= (double)planner->limit && other.traffic < best->traffic) *best = other;
  }
  return best->room <= (double)planner->limit ? CUTENSOR_STATUS_SUCCESS
                                              : planner_fail_for_room(planner, best->room);
}

/* ---- The rounds ---- */

static void put_in_slot(const Schedule *schedule, Slot slot, View *view) {
  view->address = script_take_slot(schedule->planner->script, 0, slot, (int64_t)tensor_bytes(&view->tensor));
}

/* Finds this rank's tile where it lies, or gives it a slot. */
static Status place_tile(Schedule *schedule, const Turn *turn, OperandIndex operand) {
  const JobOperand *source = &schedule->planner->job.operand[operand];
  Exchange exchange = exchange_of(schedule, operand, 0);
  Window window;
  Patch patch;
  bool in_place = false;
  tiling_window(&schedule->tiling, &turn->position, operand, &window);
  TRY(find_in_place(&exchange, schedule->planner->rank, &window, &in_place, &patch));
  View *view = &schedule->view[operand];
  *view = (View){.tensor = {exchange.type, .rank = window.rank}, source->label, source->unary};
  for (int m = 0; m < window.rank; m++)
    view->tensor.axis[m] = (Axis){window.mode[m].count, window.mode[m].spread[NEAR].element_stride};
  if (operand == OPERAND_D && has_own_sum(schedule)) {
    schedule->sum = *view;
    schedule->sum.tensor.type = schedule->tiling.sum_type;
    put_in_slot(schedule, SLOT_SUM, &schedule->sum);
  }
  if (in_place) {
    view->address = (Address){0, SLOT_NONE, operand, 0, patch.offset[FAR] * dtype_bytes(exchange.type)};
    for (int m = 0; m < window.rank; m++) view->tensor.axis[m].stride = patch.loop[m].stride[FAR];
  } else {
    put_in_slot(schedule, SLOT_TILE + 2 * operand, view);
  }
  if (operand == OPERAND_D && !has_own_sum(schedule)) schedule->sum = *view;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status multiply(const Schedule *schedule, const Turn *turn) {
  View view[OPERAND_COUNT] = {schedule->view[OPERAND_A], schedule->view[OPERAND_B],
                              turn->starts_tile && !sums_across(schedule) ? schedule->view[OPERAND_C]
                                                                          : schedule->sum,
                              turn->ends_tile ? schedule->view[OPERAND_D] : schedule->sum};
  Action action = {ACTION_CONTRACT, 0, LANE_COMPUTE, sums_across(schedule) ? OPERAND_A : OPERAND_D,
                   .accumulates = !turn->starts_tile};
  TRY(script_prepare(schedule->planner->script, &action, view, schedule->planner->job.compute));
  return script_append(schedule->planner->script, &action);
}

/* A finished tile goes home a round late, so that the next fetch does not wait behind it for the product. */
static Status schedule_round(Schedule *schedule, int64_t round) {
  int me = schedule->planner->rank;
  Exchange delivery = exchange_of(schedule, OPERAND_D, round - 1);
  Turn turn;
  bool works = find_turn(schedule, me, round, &turn);
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    if (!uses(schedule, i)) continue;
    if (works && needs_new_tile(schedule, me, round, &turn, i)) TRY(place_tile(schedule, &turn, i));
    Exchange fetch = exchange_of(schedule, i, round);
    if (i != OPERAND_D) TRY(exchange_schedule(&fetch));
  }
  if (works) TRY(multiply(schedule, &turn));
  return exchange_schedule(&delivery);
}

Status plan_contraction(Planner *planner) {
  Schedule schedule;
  TRY(choose(planner, &schedule));
  planner->summary->anchor = schedule.tiling.anchor;
  int64_t spare = planner->own_limit - (int64_t)schedule.room - SLOT_ALIGNMENT;
  planner->script->workspace->scratch_limit = max_i64(spare, 0) / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
  int64_t rounds = tiling_steps(&schedule.tiling, 0, 0, schedule.tiling.count);
  TRY(planner_add_rounds(planner, rounds));
  if (sums_across(&schedule)) TRY(plan_copy(planner, OPERAND_C, schedule.message_bytes));
  for (int64_t round = 0; round <= rounds; round++) TRY(schedule_round(&schedule, round));
  const Layout *output = layout_of(&schedule, OPERAND_D);
  return sums_across(&schedule) && output->shard_count > output->grid
             ? plan_copy(planner, OPERAND_D, schedule.message_bytes)
             : CUTENSOR_STATUS_SUCCESS;
}
