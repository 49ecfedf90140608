/* Within a place, a patch moves by one permutation. Between two, it is packed, sent and unpacked in messages,
 * and an end that has it contiguous needs no packing. */
#include "distributed/move.h"

#include "base/arithmetic.h"

/* A copy engine is slow on shorter rows, and takes no longer pitch. */
enum { LEAST_ROW_BYTES = 256, MAX_PITCH_BYTES = INT32_MAX };

typedef struct {
  Script *script;
  const Layout *layout;
  OperandIndex operand;
  Side from, to;
  Holder end[SIDE_COUNT];
  /* The host unpacks one message late, so that the next travels meanwhile. */
  bool has_postponed;
  Action postponed;
} Move;

static Address address_in(const Move *move, const Patch *patch, Side side) {
  Address address = move->end[side].address;
  address.offset_bytes += patch->offset[side] * dtype_bytes(move->end[side].type);
  return address;
}

static void view_patch(const Move *move, const Patch *patch, Side side, View *view) {
  view->address = address_in(move, patch, side);
  view->tensor = (Tensor){.type = move->end[side].type, .rank = patch->loop_count};
  for (int i = 0; i < patch->loop_count; i++)
    view->tensor.axis[i] = (Axis){patch->loop[i].extent, patch->loop[i].stride[side]};
}

/* A message, where given, takes the place of that end of the patch. */
static Status prepare_permutation(const Move *move, const Patch *patch, const Address *from_message,
                                  const Address *to_message, Action *action) {
  int32_t labels[MAX_MODES];
  for (int i = 0; i < patch->loop_count; i++) labels[i] = i;
  View view[OPERAND_COUNT] = {[OPERAND_A].labels = labels, [OPERAND_D].labels = labels};
  view_patch(move, patch, move->from, &view[OPERAND_A]);
  view_patch(move, patch, move->to, &view[OPERAND_D]);
  if (from_message || to_message) {
    View *message = &view[from_message ? OPERAND_A : OPERAND_D];
    message->address = *(from_message ? from_message : to_message);
    message->tensor.packed = true;
    message->tensor.type = move->end[move->from].type;
  }
  bool outbound = to_message || (!from_message && move->to == FAR);
  *action = (Action){ACTION_PERMUTE, view[OPERAND_D].address.place, outbound ? LANE_OUT : LANE_IN,
                     .serves = move->operand};
  return script_prepare(move->script, action, view, nullptr);
}

static Status permute(Move *move, const Patch *patch, const Address *from_message,
                      const Address *to_message) {
  Action action;
  TRY(prepare_permutation(move, patch, from_message, to_message, &action));
  return script_append(move->script, &action);
}

static Status append_postponed(Move *move) {
  if (!move->has_postponed) return CUTENSOR_STATUS_SUCCESS;
  move->has_postponed = false;
  return script_append(move->script, &move->postponed);
}

/* Whether that end needs no packing: it has the patch just as a message would, or, on the host, as evenly
 * spaced rows, which are then noted. */
static bool is_message(const Move *move, const Patch *patch, Side side, Rows *rows) {
  const Holder *end = &move->end[side];
  if (end->pageable || end->type != move->end[move->from].type) return false;
  const PatchLoop *loop = patch->loop, *last = loop + patch->loop_count;
  int64_t row = 1, bytes = dtype_bytes(end->type);
  for (; loop < last && loop->stride[side] == row; loop++) row *= loop->extent;
  if (loop == last) return true;
  const Places *places = &move->script->places;
  int64_t pitch = loop->stride[side];
  if (!places->sends_rows || end->address.place != host_place(places) || row * bytes < LEAST_ROW_BYTES ||
      pitch < row || pitch * bytes > MAX_PITCH_BYTES)
    return false;
  for (loop++; loop < last; loop++)
    if (loop->stride[side] != loop[-1].stride[side] * loop[-1].extent) return false;
  *rows = (Rows){row * bytes, pitch * bytes};
  return true;
}

static Status send(Move *move, const Patch *patch, int64_t bytes) {
  Script *script = move->script;
  Address from = address_in(move, patch, move->from), to = address_in(move, patch, move->to);
  Rows rows = {};
  bool unpacks = !is_message(move, patch, move->to, &rows), to_host = to.place == host_place(&script->places);
  if (!is_message(move, patch, move->from, &rows)) {
    from = script_take_slot(script, from.place, SLOT_OUTBOX, bytes);
    TRY(permute(move, patch, nullptr, &from));
  }
  if (unpacks) to = script_take_slot(script, to.place, SLOT_INBOX, bytes);
  Action action = {ACTION_SEND,
                   to_host ? from.place : to.place,
                   to_host ? LANE_OUT : LANE_IN,
                   .serves = move->operand,
                   .address = {[OPERAND_A] = from, [OPERAND_D] = to},
                   .bytes = bytes,
                   .rows = rows};
  TRY(script_append(script, &action));
  TRY(append_postponed(move));
  if (!unpacks) return CUTENSOR_STATUS_SUCCESS;
  if (!to_host) return permute(move, patch, &to, nullptr);
  TRY(prepare_permutation(move, patch, &to, nullptr, &move->postponed));
  move->has_postponed = true;
  return CUTENSOR_STATUS_SUCCESS;
}

/* Cuts the outermost loops until each piece fits a message. */
static Status send_in_pieces(Move *move, const Patch *patch) {
  int64_t limit = move->script->grain.message_bytes, inner_bytes = dtype_bytes(move->end[move->from].type);
  if (patch->loop_count == 0) return send(move, patch, inner_bytes);
  const PatchLoop *outer = &patch->loop[patch->loop_count - 1];
  for (const PatchLoop *loop = patch->loop; loop < outer; loop++) inner_bytes *= loop->extent;
  int64_t step = max_i64(limit / inner_bytes, 1);
  Patch piece = *patch;
  for (int64_t first = 0; first < outer->extent; first += step) {
    int64_t count = min_i64(step, outer->extent - first);
    piece.loop[patch->loop_count - 1].extent = count;
    piece.loop_count = patch->loop_count - (count == 1);
    for (Side side = 0; side < SIDE_COUNT; side++)
      piece.offset[side] = patch->offset[side] + first * outer->stride[side];
    TRY(inner_bytes > limit ? send_in_pieces(move, &piece) : send(move, &piece, count * inner_bytes));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status move_patch(void *visitor, const Patch *patch) {
  Move *move = visitor;
  int shard = layout_nearest_replica(move->layout, patch->shard, move->end[NEAR].address.place);
  move->end[FAR].address = shard_address(move->layout, move->operand, shard, 0);
  int from = move->end[move->from].address.place, to = move->end[move->to].address.place;
  if (from == to) return permute(move, patch, nullptr, nullptr);
  /* A message has the order of an end. The host's comes first, as workers transpose faster. */
  int host = host_place(&move->script->places);
  Patch sorted = *patch;
  patch_sort_loops(&sorted, move->from);
  if (to == host || (from != host && !is_message(move, &sorted, move->from, &(Rows){})))
    patch_sort_loops(&sorted, move->to);
  return send_in_pieces(move, &sorted);
}

Status move_window(Script *script, const Window *window, Holder holder, const Layout *layout,
                   OperandIndex operand) {
  bool scatters = operand == OPERAND_D;
  Move move = {script,
               layout,
               operand,
               scatters ? NEAR : FAR,
               scatters ? FAR : NEAR,
               .end = {holder, {.type = layout->type, .pageable = layout->pageable}}};
  Status status = window_for_each_patch(window, move_patch, &move);
  if (!status) return append_postponed(&move);
  if (move.has_postponed) cutensorDestroyPlan(move.postponed.plan);
  return status;
}
