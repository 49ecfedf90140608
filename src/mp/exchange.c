/* In step s, each rank sends to the one s above it and receives from the one s below, so no two wait for each
 * other. Both ends of a message find the same patches, and lay them end to end. */
#include "mp/exchange.h"

#include "base/arithmetic.h"

/* The elements that one rank's window and another's shard have in common. */
typedef struct {
  const Exchange *exchange;
  Window window;
  int shard;
  Side from, to;
  Dtype type; /* of the source, and so of a message */
  int64_t elements, patch_count;
  Patch last;
  /* While actions are made: the message that stands for either side, if one does. */
  Address *message[SIDE_COUNT];
} Parcel;

static const Layout *layout_of(const Exchange *exchange) {
  return &exchange->planner->job.operand[exchange->operand].layout;
}

void exchange_aim(const Exchange *exchange, int holder, Window *window) {
  for (int i = 0; i < window->rank; i++) {
    WindowMode *mode = &window->mode[i];
    int far = exchange->far_mode ? exchange->far_mode[i] : i;
    mode->spread[FAR] = far < 0 ? spread_whole(mode->spread[NEAR].extent, 0)
                                : planner_spread(exchange->planner, exchange->operand, holder, far);
    mode->shard_step = layout_shard_step(layout_of(exchange), far);
  }
}

static bool takes_part(const Exchange *exchange, int worker, int holder) {
  const Layout *layout = layout_of(exchange);
  const int16_t *shard_of = exchange->planner->shard_of[exchange->operand];
  int shard = shard_of[holder];
  if (shard == NO_SHARD) return false;
  if (exchange->replicas != REPLICA_NEAREST) return exchange->replicas == REPLICA_ALL || shard < layout->grid;
  if (shard_of[worker] % layout->grid == shard % layout->grid && shard_of[worker] != NO_SHARD)
    return worker == holder;
  return layout_nearest_replica(layout, shard % layout->grid, worker) == shard;
}

static int64_t patch_elements(const Patch *patch) {
  int64_t elements = 1;
  for (int i = 0; i < patch->loop_count; i++) elements *= patch->loop[i].extent;
  return elements;
}

static Status weigh_patch(void *visitor, const Patch *patch) {
  Parcel *parcel = visitor;
  parcel->elements += patch_elements(patch);
  parcel->patch_count++;
  parcel->last = *patch;
  return CUTENSOR_STATUS_SUCCESS;
}

static Dtype type_at(const Exchange *exchange, Side side) {
  return side == NEAR ? exchange->type : layout_of(exchange)->type;
}

static Status find_parcel(const Exchange *exchange, int worker, int holder, Parcel *parcel) {
  parcel->exchange = exchange;
  parcel->from = exchange->scatters ? NEAR : FAR;
  parcel->to = exchange->scatters ? FAR : NEAR;
  parcel->type = type_at(exchange, parcel->from);
  parcel->elements = parcel->patch_count = 0;
  parcel->message[NEAR] = parcel->message[FAR] = nullptr;
  if (!takes_part(exchange, worker, holder) || !exchange->window_of(exchange, worker, &parcel->window))
    return CUTENSOR_STATUS_SUCCESS;
  exchange_aim(exchange, holder, &parcel->window);
  parcel->shard = exchange->planner->shard_of[exchange->operand][holder];
  return window_for_each_patch_in(&parcel->window, parcel->shard, weigh_patch, parcel);
}

Status exchange_count_remote(const Exchange *exchange, int rank, double *elements) {
  Parcel own;
  *elements = 0;
  if (!exchange->window_of(exchange, rank, &own.window)) return CUTENSOR_STATUS_SUCCESS;
  int64_t all = 1;
  for (int m = 0; m < own.window.rank; m++) all *= own.window.mode[m].count;
  TRY(find_parcel(exchange, rank, rank, &own));
  *elements = (double)(all - own.elements);
  return CUTENSOR_STATUS_SUCCESS;
}

static Address address_of(const Exchange *exchange, const Patch *patch, Side side) {
  Address address =
      side == NEAR ? exchange->address : (Address){.slot = SLOT_NONE, .operand = exchange->operand};
  address.offset_bytes += patch->offset[side] * dtype_bytes(type_at(exchange, side));
  return address;
}

static void view_side(Parcel *parcel, const Patch *patch, Side side, View *view) {
  Address *message = parcel->message[side];
  view->address = message ? *message : address_of(parcel->exchange, patch, side);
  view->tensor = (Tensor){message ? parcel->type : type_at(parcel->exchange, side), message != nullptr,
                          .rank = patch->loop_count};
  for (int i = 0; i < patch->loop_count; i++)
    view->tensor.axis[i] = (Axis){patch->loop[i].extent, patch->loop[i].stride[side]};
  if (message) message->offset_bytes += patch_elements(patch) * dtype_bytes(parcel->type);
}

static Status copy_patch(void *visitor, const Patch *patch) {
  Parcel *parcel = visitor;
  const Exchange *exchange = parcel->exchange;
  Patch sorted = *patch;
  patch_sort_loops(&sorted, parcel->from);
  int32_t labels[MAX_MODES];
  for (int i = 0; i < sorted.loop_count; i++) labels[i] = i;
  View view[OPERAND_COUNT] = {[OPERAND_A].labels = labels, [OPERAND_D].labels = labels};
  view_side(parcel, &sorted, parcel->from, &view[OPERAND_A]);
  view_side(parcel, &sorted, parcel->to, &view[OPERAND_D]);
  bool arrives = !parcel->message[parcel->to];
  Action action = {arrives && exchange->adds ? ACTION_ADD : ACTION_PERMUTE, 0, LANE_IN, exchange->serves,
                   .scales = arrives && exchange->scales};
  /* With a beta of zero, nothing travels, but the output is still cleared. */
  if (action.scales) action.serves = OPERAND_D;
  TRY(script_prepare(exchange->planner->script, &action, view, nullptr));
  return script_append(exchange->planner->script, &action);
}

static Status copy_parcel(Parcel *parcel) {
  return parcel->elements ? window_for_each_patch_in(&parcel->window, parcel->shard, copy_patch, parcel)
                          : CUTENSOR_STATUS_SUCCESS;
}

/* Whether that side has the parcel just as its message does. */
static bool is_message(Parcel *parcel, Side side) {
  const Exchange *exchange = parcel->exchange;
  if (parcel->patch_count != 1 || type_at(exchange, side) != parcel->type) return false;
  if (side == parcel->to && (exchange->adds || exchange->scales)) return false;
  Patch *patch = &parcel->last;
  patch_sort_loops(patch, parcel->from);
  int64_t dense = 1;
  for (int i = 0; i < patch->loop_count; dense *= patch->loop[i++].extent)
    if (patch->loop[i].stride[side] != dense) return false;
  return true;
}

/* Where this rank, which has that side, sends or receives the parcel. If that is the box, `cursor` is to
 * follow the patches through it. */
static Address place_message(Parcel *parcel, Side side, Slot box, Address *cursor) {
  if (!parcel->elements) return (Address){.slot = box};
  if (is_message(parcel, side)) return address_of(parcel->exchange, &parcel->last, side);
  int64_t *room = &parcel->exchange->planner->script->workspace->slot_bytes[box];
  *room = max_i64(*room, parcel->elements * dtype_bytes(parcel->type));
  parcel->message[side == NEAR ? FAR : NEAR] = cursor;
  return *cursor = (Address){.slot = box};
}

static Status trade(const Exchange *exchange, int to, int from) {
  Planner *planner = exchange->planner;
  int me = planner->rank;
  Parcel out, in;
  TRY(exchange->scatters ? find_parcel(exchange, me, to, &out) : find_parcel(exchange, to, me, &out));
  TRY(exchange->scatters ? find_parcel(exchange, from, me, &in) : find_parcel(exchange, me, from, &in));
  if (!out.elements && !in.elements) return CUTENSOR_STATUS_SUCCESS;
  Address packing, unpacking;
  Action action = {ACTION_SEND,
                   0,
                   LANE_IN,
                   exchange->serves,
                   .address = {[OPERAND_A] = place_message(&out, out.from, SLOT_OUTBOX, &packing),
                               [OPERAND_D] = place_message(&in, in.to, SLOT_INBOX, &unpacking)},
                   .out = {to, out.elements * dtype_bytes(out.type)},
                   .in = {from, in.elements * dtype_bytes(in.type)}};
  planner->summary->sent_bytes += action.out.bytes;
  planner->summary->messages += action.out.bytes > 0;
  if (out.message[out.to]) TRY(copy_parcel(&out));
  TRY(script_append(planner->script, &action));
  return in.message[in.from] ? copy_parcel(&in) : CUTENSOR_STATUS_SUCCESS;
}

Status exchange_schedule(const Exchange *exchange) {
  int me = exchange->planner->rank, size = exchange->planner->size;
  Parcel own;
  TRY(find_parcel(exchange, me, me, &own));
  TRY(copy_parcel(&own));
  for (int step = 1; step < size; step++) TRY(trade(exchange, (me + step) % size, (me + size - step) % size));
  return CUTENSOR_STATUS_SUCCESS;
}
