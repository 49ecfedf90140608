/* Redistribution: each shard of the output is a window onto the source, cut to the size of a message. */
#include "mp/exchange.h"

static bool window_of(const Exchange *exchange, int rank, Window *window) {
  const Planner *planner = exchange->planner;
  const Tiling *tiling = exchange->context;
  Position position = {.shard = planner->shard_of[OPERAND_D][rank]};
  if (position.shard == NO_SHARD) return false;
  /* The first replica takes beta C before a sum, and the others take its result. */
  bool is_first = position.shard < planner->job.operand[OPERAND_D].layout.grid;
  if (exchange->operand == (is_first ? OPERAND_D : OPERAND_C)) return false;
  if (exchange->round >= tiling_steps(tiling, position.shard, 0, tiling->output_count)) return false;
  tiling_seek(tiling, &position, 0, tiling->output_count, exchange->round);
  tiling_window(tiling, &position, OPERAND_D, window);
  for (int m = 0; m < window->rank; m++)
    window->mode[m].spread[NEAR] = planner_spread(planner, OPERAND_D, rank, m);
  return true;
}

static Status cut_for_messages(const Exchange *exchange, int64_t bytes, Tiling *tiling) {
  const Planner *planner = exchange->planner;
  double remote = 0;
  for (int rank = 0; rank < planner->size && remote == 0; rank++)
    TRY(exchange_count_remote(exchange, rank, &remote));
  if (remote == 0) return CUTENSOR_STATUS_SUCCESS;
  if (!bytes) TRY(planner_tile_bytes(planner, 2, &bytes));
  int64_t elements = bytes / dtype_bytes(planner->job.operand[exchange->operand].layout.type);
  tiling_fit(tiling, (bool[OPERAND_COUNT]){[OPERAND_D] = true}, elements * dtype_bytes(exchange->type));
  return CUTENSOR_STATUS_SUCCESS;
}

Status plan_copy(Planner *planner, OperandIndex source, int64_t message_bytes) {
  const JobOperand *output = &planner->job.operand[OPERAND_D];
  int far_mode[MAX_MODES];
  for (int m = 0; m < output->layout.rank; m++)
    far_mode[m] = operand_find_mode(&planner->job.operand[source], output->label[m], 0);
  Tiling tiling;
  tiling_start(&tiling, &planner->job, OPERAND_D);
  Exchange exchange = {planner,
                       source,
                       source,
                       source == OPERAND_D ? REPLICA_FIRST : REPLICA_NEAREST,
                       far_mode,
                       window_of,
                       &tiling,
                       .address = {.slot = SLOT_NONE, .operand = OPERAND_D},
                       .type = output->layout.type,
                       .scales = source == OPERAND_C};
  TRY(cut_for_messages(&exchange, message_bytes, &tiling));
  int64_t rounds = tiling_steps(&tiling, 0, 0, tiling.output_count);
  TRY(planner_add_rounds(planner, rounds));
  for (; exchange.round < rounds; exchange.round++) {
    Window window;
    exchange.address.offset_bytes = 0;
    if (window_of(&exchange, planner->rank, &window))
      for (int m = 0; m < window.rank; m++)
        exchange.address.offset_bytes +=
            spread_offset(&window.mode[m].spread[NEAR], window.mode[m].first) * dtype_bytes(exchange.type);
    TRY(exchange_schedule(&exchange));
  }
  return CUTENSOR_STATUS_SUCCESS;
}
