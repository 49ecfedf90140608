/* The owner of each shard of the output computes it, tile by tile; a host's tiles are dealt to the workers.
 * In a round, every worker fetches a chunk's inputs and multiplies them. It sends a finished tile home a
 * round later, so that nobody waits for it before the next is under way. */
#include <stdlib.h>

#include "distributed/move.h"
#include "distributed/tiling.h"

typedef struct {
  Window window;
  View view;
} Tile;

typedef struct {
  int place;
  bool done;
  Position position;
  int tiles_to_pass; /* of a host's output, before its next turn */
  bool starts_tile;
  Tile tile[OPERAND_COUNT]; /* the latest of each operand */
  bool fetched[OPERAND_COUNT];
  View sum;
  bool has_finished_tile;
  Tile finished;
} Worker;

typedef struct {
  Script *script;
  Tiling tiling;
} Schedule;

static const Layout *layout_of(const Schedule *schedule, OperandIndex operand) {
  return &schedule->tiling.job->operand[operand].layout;
}

/* Moves on to the worker's next tile, which may be the one at its position. */
static void seek_tile(const Schedule *schedule, Worker *worker) {
  const Layout *output = layout_of(schedule, OPERAND_D);
  const Places *places = &schedule->script->places;
  Position *position = &worker->position;
  worker->starts_tile = true;
  for (; position->shard < output->grid; position->shard++) {
    int owner = output->place[position->shard];
    if (layout_shard_is_empty(output, position->shard)) continue;
    if (owner == worker->place) return;
    if (owner != host_place(places)) continue;
    do {
      if (worker->tiles_to_pass-- > 0) continue;
      worker->tiles_to_pass = places->worker_count - 1;
      return;
    } while (tiling_advance(&schedule->tiling, position, 0, schedule->tiling.output_count));
  }
  worker->done = true;
}

static View view_in_slot(const Schedule *schedule, const Worker *worker, OperandIndex operand, Dtype type,
                         Slot slot) {
  const Window *window = &worker->tile[operand].window;
  View view = {.tensor = {type, .rank = window->rank},
               .labels = schedule->tiling.job->operand[operand].label};
  for (int m = 0; m < window->rank; m++)
    view.tensor.axis[m] = (Axis){window->mode[m].count, window->mode[m].spread[NEAR].element_stride};
  int64_t bytes = (int64_t)tensor_elements(&view.tensor) * dtype_bytes(type);
  view.address = script_take_slot(schedule->script, worker->place, slot, bytes);
  return view;
}

static Status move_tile(const Schedule *schedule, const Tile *tile, OperandIndex operand) {
  if (tile->view.address.slot == SLOT_NONE) return CUTENSOR_STATUS_SUCCESS;
  Holder holder = {tile->view.address, tile->view.tensor.type, false};
  return move_window(schedule->script, &tile->window, holder, layout_of(schedule, operand), operand);
}

static bool same_elements(const Window *x, const Window *y) {
  for (int m = 0; m < x->rank; m++)
    if (x->mode[m].coordinate != y->mode[m].coordinate || x->mode[m].first != y->mode[m].first) return false;
  return true;
}

/* Finds the operand's tile where it lies, or gives it a slot. An input's is filled, unless it is the last
 * again.
 */
static Status obtain_tile(const Schedule *schedule, Worker *worker, OperandIndex operand) {
  Tile *tile = &worker->tile[operand];
  Window window;
  tiling_window(&schedule->tiling, &worker->position, operand, &window);
  if (worker->fetched[operand] && same_elements(&window, &tile->window)) return CUTENSOR_STATUS_SUCCESS;
  worker->fetched[operand] = true;
  tile->window = window;
  bool in_place = false;
  TRY(tiling_find_view(&schedule->tiling, &window, operand, worker->place, &in_place, &tile->view));
  if (in_place) return CUTENSOR_STATUS_SUCCESS;
  tile->view =
      view_in_slot(schedule, worker, operand, layout_of(schedule, operand)->type, SLOT_TILE + 2 * operand);
  return operand == OPERAND_D ? CUTENSOR_STATUS_SUCCESS : move_tile(schedule, tile, operand);
}

static Status fetch(const Schedule *schedule, Worker *worker) {
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) TRY(obtain_tile(schedule, worker, i));
  const Tiling *tiling = &schedule->tiling;
  worker->sum = worker->tile[OPERAND_D].view;
  if (tiling->splits_sum && tiling->sum_type != worker->sum.tensor.type)
    worker->sum = view_in_slot(schedule, worker, OPERAND_D, tiling->sum_type, SLOT_SUM);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status send_finished_tile(const Schedule *schedule, Worker *worker) {
  if (!worker->has_finished_tile) return CUTENSOR_STATUS_SUCCESS;
  worker->has_finished_tile = false;
  return move_tile(schedule, &worker->finished, OPERAND_D);
}

static Status multiply(const Schedule *schedule, Worker *worker) {
  const Tiling *tiling = &schedule->tiling;
  Position *position = &worker->position;
  bool ends_tile = !tiling_advance(tiling, position, tiling->output_count, tiling->count);
  View view[OPERAND_COUNT] = {worker->tile[OPERAND_A].view, worker->tile[OPERAND_B].view,
                              worker->starts_tile ? worker->tile[OPERAND_C].view : worker->sum,
                              ends_tile ? worker->tile[OPERAND_D].view : worker->sum};
  Action action = {ACTION_CONTRACT, worker->place, LANE_COMPUTE, OPERAND_D,
                   .accumulates = !worker->starts_tile};
  TRY(script_prepare(schedule->script, &action, view, tiling->job->compute));
  TRY(script_append(schedule->script, &action));
  worker->starts_tile = false;
  TRY(send_finished_tile(schedule, worker));
  if (!ends_tile) return CUTENSOR_STATUS_SUCCESS;
  worker->has_finished_tile = true;
  worker->finished = worker->tile[OPERAND_D];
  if (!tiling_advance(tiling, position, 0, tiling->output_count)) position->shard++;
  seek_tile(schedule, worker);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status schedule_rounds(const Schedule *schedule, Worker *workers) {
  const Worker *end = workers + schedule->script->places.worker_count;
  for (Worker *worker = workers; worker < end; worker++) {
    worker->tiles_to_pass = worker->place = (int)(worker - workers);
    seek_tile(schedule, worker);
  }
  for (bool busy = true; busy;) {
    busy = false;
    for (Worker *worker = workers; worker < end; worker++) {
      busy |= !worker->done;
      if (!worker->done) TRY(fetch(schedule, worker));
      TRY(worker->done ? send_finished_tile(schedule, worker) : multiply(schedule, worker));
    }
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status contraction_schedule(const Job *job, Script *script) {
  if (layout_shard_is_empty(&job->operand[OPERAND_D].layout, 0)) return CUTENSOR_STATUS_SUCCESS;
  Schedule schedule = {.script = script};
  TRY(tiling_init(&schedule.tiling, job, &script->places, script->grain.tile_bytes));
  Worker *workers = calloc((size_t)script->places.worker_count, sizeof *workers);
  if (!workers) return fail_to_allocate("a distributed plan");
  Status status = schedule_rounds(&schedule, workers);
  free(workers);
  return status;
}
