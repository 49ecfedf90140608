#include "mp/planner.h"

#include <inttypes.h>

enum { MAX_ROUNDS = 1 << 20 };

Spread planner_spread(const Planner *planner, OperandIndex operand, int rank, int mode) {
  const Strides *strides = &planner->strides[rank].operand[operand];
  const Layout *layout = &planner->job.operand[operand].layout;
  Spread spread = layout->mode[mode];
  int shard = planner->shard_of[operand][rank];
  spread.element_stride = strides->element[mode];
  spread.block_stride = strides->block[mode];
  /* Strides that are never taken are made even, so that more of the shard is one strided piece. */
  if (shard == NO_SHARD || spread_count(&spread, layout_coordinate(layout, shard, mode)) <= spread.block)
    spread.block_stride = spread.block * spread.element_stride;
  if (spread.block == 1) spread.element_stride = spread.block_stride;
  return spread.ways == 1 && spread_is_even(&spread) ? spread_whole(spread.extent, spread.element_stride)
                                                     : spread;
}

double planner_room(int slot_count, double bytes) {
  return bytes > 0 ? slot_count * (bytes + 2 * SLOT_ALIGNMENT) : 0;
}

Status planner_fail_for_room(const Planner *planner, double needed) {
  return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE,
              "a rank's device workspace limit of %" PRId64 " bytes is too small; %.0f would do",
              planner->limit, needed);
}

Status planner_tile_bytes(const Planner *planner, int slot_count, int64_t *bytes) {
  for (*bytes = MAX_TILE; *bytes >= LEAST_TILE; *bytes /= 2)
    if (planner_room(slot_count, (double)*bytes) <= (double)planner->limit) return CUTENSOR_STATUS_SUCCESS;
  return planner_fail_for_room(planner, planner_room(slot_count, LEAST_TILE));
}

Status planner_add_rounds(Planner *planner, int64_t rounds) {
  if (rounds > MAX_ROUNDS)
    return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE,
                "within %" PRId64 " bytes of workspace, the work takes over %d rounds", planner->limit,
                MAX_ROUNDS);
  planner->summary->rounds += rounds;
  return CUTENSOR_STATUS_SUCCESS;
}

static void survey(Planner *planner, OperandIndex operand) {
  Layout *layout = &planner->job.operand[operand].layout;
  for (int rank = 0; rank < planner->size; rank++) planner->shard_of[operand][rank] = NO_SHARD;
  for (int shard = 0; shard < layout->shard_count; shard++)
    if (!layout_shard_is_empty(layout, shard))
      planner->shard_of[operand][layout->place[shard]] = (int16_t)shard;
  /* Every rank orders a tile's modes as the first shard does. */
  for (int m = 0; m < layout->rank; m++)
    layout->mode[m].element_stride = planner->strides[layout->place[0]].operand[operand].element[m];
}

Status planner_run(Planner *planner, WorkKind kind) {
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) survey(planner, i);
  planner->summary->anchor = OPERAND_D;
  if (layout_shard_is_empty(&planner->job.operand[OPERAND_D].layout, 0)) return CUTENSOR_STATUS_SUCCESS;
  switch (kind) {
  case WORK_CONTRACTION: return plan_contraction(planner);
  case WORK_REDISTRIBUTION: return plan_copy(planner, OPERAND_A, 0);
  case WORK_UNFOLDING: return plan_folding(planner, OPERAND_A, OPERAND_D);
  default: return plan_folding(planner, OPERAND_D, OPERAND_A);
  }
}
