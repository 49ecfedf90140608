#include "cpu/sweep.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "cpu/pool.h"

enum {
  MICROSECONDS_PER_THREAD = 60, /* waking one takes a good part of this */
  MAX_PARTS = 64,               /* output tiles times splits */
  MAX_PARTS_BYTES = 8 << 20,
  CACHED_BYTES = 512 << 10,
  STREAMED_BYTES = 8 << 20 /* of output: its next reader is unlikely to find it in a cache */
};

struct Execution {
  const Sweep *sweep;
  const Invocation *call;
  Visitor *visit;
  int64_t k_tiles, splits;
  Tasks tasks;
  atomic_bool half_done[MAX_PARTS]; /* of the pair of sums whose second half starts with that part */
};

int cpu_threads_for(const Device *device, double core_microseconds) {
  double useful = core_microseconds / MICROSECONDS_PER_THREAD;
  int threads = cpu_device(device)->threads;
  return useful >= threads ? threads : useful < 1 ? 1 : (int)useful;
}

/* The time grows with the work for any number of threads, so that number never changes the ranking. */
void sweep_offer(const Strategy *strategy, int64_t variant, const Device *device, double core_microseconds,
                 Ranking *ranking) {
  double alone = fmin(core_microseconds, MICROSECONDS_PER_THREAD);
  double microseconds = 1 + alone + (core_microseconds - alone) / cpu_device(device)->threads;
  ranking_offer(ranking, (Candidate){.strategy = strategy, .variant = variant, .microseconds = microseconds});
}

static Combiner combiner_for(cutensorOperator_t op, Dtype arithmetic) {
  switch (op) {
  case CUTENSOR_OP_MUL: return dtype_is_complex(arithmetic) ? COMBINE_COMPLEX_MUL : COMBINE_MUL;
  case CUTENSOR_OP_MAX: return COMBINE_MAX;
  case CUTENSOR_OP_MIN: return COMBINE_MIN;
  default: return COMBINE_ADD;
  }
}

void sweep_start(Sweep *sweep, const Problem *problem, const Device *device, double core_microseconds) {
  sweep->tiling.isa = cpu_device(device)->isa;
  sweep->tiling.kernels = isa_arithmetic(sweep->tiling.isa, problem->arithmetic);
  sweep->tiling.arithmetic = problem->arithmetic;
  sweep->inner = combiner_for(problem->inner, problem->arithmetic);
  sweep->outer = combiner_for(problem->outer, problem->arithmetic);
  sweep->threads = cpu_threads_for(device, core_microseconds);
  sweep->shares = shares_for(sweep->threads);
  sweep->prefetches = problem_bytes(problem) > CACHED_BYTES;
  int64_t least_streamed = STREAMED_BYTES / dtype_bytes(problem->operand[OPERAND_D].type);
  sweep->streams = sweep->tiling.isa->move->drain && problem_elements(problem, OPERAND_D) >= least_streamed;
  sweep->block_m = sweep->block_n = sweep->splits = 1;
}

static int64_t output_tiles(const Box *box) {
  return box->tiles[ROLE_M] * box->tiles[ROLE_N] * box->tiles[ROLE_BATCH];
}

void sweep_split(Sweep *sweep, double core_microseconds, int64_t least_tiles) {
  const Box *box = &sweep->tiling.box;
  int64_t tile_bytes = round_up(box->size[ROLE_M] * dtype_bytes(sweep->tiling.arithmetic), LINE_BYTES) *
                       box->size[ROLE_N] * box->size[ROLE_BATCH];
  int64_t parts = min_i64(MAX_PARTS, MAX_PARTS_BYTES / tile_bytes);
  if (core_microseconds < (double)parts * MICROSECONDS_PER_THREAD)
    parts = (int64_t)(core_microseconds / MICROSECONDS_PER_THREAD);
  sweep->splits = max_i64(1, min_i64(parts / output_tiles(box), box->tiles[ROLE_K] / least_tiles));
}

int64_t sweep_tasks(const Sweep *sweep) { return output_tiles(&sweep->tiling.box) * sweep->splits; }

void sweep_finish_plan(Sweep *sweep, const Problem *problem) {
  for (int i = 0; i < OPERAND_COUNT; i++) {
    port_plan(&sweep->port[i], &sweep->tiling, i, problem->operand[i]);
    sweep->scratch_bytes += sweep->port[i].scratch_bytes;
  }
  sweep->threads = (int)min_i64(sweep->threads, sweep_tasks(sweep));
}

/* Where a task lies. A plane is all the tiles of one batch and one part of the sum. */
typedef struct {
  int64_t plane, row, column; /* the last is within the panel */
  int64_t panel_start, panel_width;
} Place;

static Place place_of(const Sweep *sweep, int64_t task) {
  const int64_t *tiles = sweep->tiling.box.tiles;
  int64_t plane_tiles = tiles[ROLE_M] * tiles[ROLE_N], in_plane = task % plane_tiles;
  int64_t start = in_plane / (tiles[ROLE_M] * sweep->block_n) * sweep->block_n;
  int64_t width = min_i64(sweep->block_n, tiles[ROLE_N] - start), in_panel = in_plane - start * tiles[ROLE_M];
  return (Place){task / plane_tiles, in_panel / width, in_panel % width, start, width};
}

/* Ranges are whole rows of a panel, until the last ones become shorter than a row. */
static int64_t range_boundary(const Execution *execution, int64_t task) {
  const Sweep *sweep = execution->sweep;
  if (sweep->block_n == 1 || execution->tasks.count - task < sweep->shares * sweep->block_n) return task;
  return task - place_of(sweep, task).column;
}

/* A place in the walk. A strip is a stack of blocks, or a part of one row. */
typedef struct {
  int64_t next_task, end_task; /* after the strip, and after the range */
  int64_t split, block_rows, end_row;
  /* For each role: the block's tiles, the current one, and where that lies. */
  int64_t first[ROLE_COUNT], end[ROLE_COUNT], index[ROLE_COUNT];
  Tile part[ROLE_COUNT];
} Cursor;

static void seek(Cursor *cursor, const Box *box, LoopRole role, int64_t index) {
  if (cursor->index[role] != index) cursor->part[role] = box_locate(box, role, index);
  cursor->index[role] = index;
}

static void enter_strip(Cursor *cursor, const Execution *execution) {
  const Sweep *sweep = execution->sweep;
  const Box *box = &sweep->tiling.box;
  Place place = place_of(sweep, cursor->next_task);
  int64_t left = cursor->end_task - cursor->next_task;
  int64_t columns = min_i64(left, place.panel_width - place.column);
  int64_t rows = columns < place.panel_width ? 1 : min_i64(left / columns, box->tiles[ROLE_M] - place.row);
  cursor->next_task += rows * columns;
  cursor->split = place.plane / box->tiles[ROLE_BATCH];
  cursor->block_rows = even_part(rows, sweep->block_m);
  cursor->end_row = place.row + rows;
  cursor->first[ROLE_M] = place.row;
  cursor->end[ROLE_M] = place.row + cursor->block_rows;
  cursor->first[ROLE_N] = place.panel_start + place.column;
  cursor->end[ROLE_N] = cursor->first[ROLE_N] + columns;
  cursor->first[ROLE_K] = cursor->split * execution->k_tiles / execution->splits;
  cursor->end[ROLE_K] = (cursor->split + 1) * execution->k_tiles / execution->splits;
  cursor->first[ROLE_BATCH] = place.plane % box->tiles[ROLE_BATCH];
  for (int role = 0; role < ROLE_COUNT; role++) seek(cursor, box, role, cursor->first[role]);
}

static bool advance(Cursor *cursor, const Execution *execution) {
  static const LoopRole order[] = {ROLE_N, ROLE_M, ROLE_K};
  const Box *box = &execution->sweep->tiling.box;
  for (int i = 0; i < COUNT_OF(order); i++) {
    LoopRole role = order[i];
    bool more = cursor->index[role] + 1 < cursor->end[role];
    seek(cursor, box, role, more ? cursor->index[role] + 1 : cursor->first[role]);
    if (more) return true;
  }
  if (cursor->end[ROLE_M] == cursor->end_row) {
    if (cursor->next_task == cursor->end_task) return false;
    enter_strip(cursor, execution);
    return true;
  }
  cursor->first[ROLE_M] = cursor->end[ROLE_M];
  cursor->end[ROLE_M] = min_i64(cursor->first[ROLE_M] + cursor->block_rows, cursor->end_row);
  seek(cursor, box, ROLE_M, cursor->first[ROLE_M]);
  return true;
}

static Visit visit_at(const Cursor *cursor, const Box *box) {
  const int64_t *index = cursor->index;
  Visit visit = {.m = index[ROLE_M] - cursor->first[ROLE_M],
                 .n = index[ROLE_N] - cursor->first[ROLE_N],
                 .k = index[ROLE_K] - cursor->first[ROLE_K],
                 .last = index[ROLE_K] + 1 == cursor->end[ROLE_K],
                 .split = cursor->split,
                 .output_tile = index[ROLE_M] + box->tiles[ROLE_M] *
                                                    (index[ROLE_N] + box->tiles[ROLE_N] * index[ROLE_BATCH])};
  for (const Tile *part = cursor->part; part < cursor->part + ROLE_COUNT; part++) {
    for (int i = 0; i < OPERAND_COUNT; i++) visit.tile.offset[i] += part->offset[i];
    visit.tile.short_loops |= part->short_loops;
  }
  return visit;
}

/* The list that is queued last is fetched first. */
static void prefetch(Worker *worker, const Visit *visit) {
  const Channel *channel = worker->channel;
  if (visit->last && worker->execution->splits == 1) {
    channel_prefetch(&channel[OPERAND_D], &visit->tile, 0);
    if (channel[OPERAND_C].tensor != channel[OPERAND_D].tensor)
      channel_prefetch(&channel[OPERAND_C], &visit->tile, 0);
  }
  channel_prefetch(&channel[OPERAND_B], &visit->tile, sweep_buffer_of_b(worker->sweep, visit));
  channel_prefetch(&channel[OPERAND_A], &visit->tile, 0);
}

static void sweep_range(Worker *worker, int64_t first, int64_t end) {
  const Execution *execution = worker->execution;
  const Box *box = &worker->sweep->tiling.box;
  Cursor cursor = {.next_task = range_boundary(execution, first), .end_task = range_boundary(execution, end)};
  if (cursor.next_task == cursor.end_task) return;
  enter_strip(&cursor, execution);
  Visit next = visit_at(&cursor, box);
  for (bool more = true; more;) {
    Visit visit = next;
    more = advance(&cursor, execution);
    if (more) next = visit_at(&cursor, box);
    if (more && worker->sweep->prefetches) prefetch(worker, &next);
    lookahead_start(&worker->ahead);
    execution->visit(worker, &visit);
    lookahead_finish(&worker->ahead);
  }
}

static void work(void *argument, char *own, char *shared) {
  Execution *execution = argument;
  const Sweep *sweep = execution->sweep;
  const Invocation *call = execution->call;
  Worker worker = {.sweep = sweep, .call = call, .execution = execution, .shared = shared};
  for (int i = 0; i < OPERAND_COUNT; i++) {
    const void *tensor = i == OPERAND_D                   ? call->output
                         : sweep->port[i].operand.present ? call->input[i]
                                                          : nullptr;
    Scalar scalar = i == OPERAND_D ? (Scalar){} : call->scalar[i];
    channel_open(&worker.channel[i], &sweep->tiling, &sweep->port[i], tensor, scalar, own, &worker.ahead);
    own += sweep->port[i].scratch_bytes;
  }
  /* An output that is also an input is in the cache by the time that it is written. */
  bool streams = sweep->streams;
  for (int i = 0; i < INPUT_COUNT; i++) streams &= worker.channel[i].tensor != call->output;
  worker.channel[OPERAND_D].streams = streams;
  for (int64_t first, end; tasks_claim(&execution->tasks, &first, &end);) sweep_range(&worker, first, end);
  if (streams) sweep->tiling.isa->move->fence();
}

static Status execute(Execution *execution) {
  const Sweep *sweep = execution->sweep;
  execution->tasks.count = output_tiles(&sweep->tiling.box) * execution->splits;
  execution->tasks.shares = sweep->shares;
  int64_t parts = execution->splits > 1 ? execution->tasks.count : 0;
  return pool_run(&(Job){.work = work,
                         .argument = execution,
                         .threads = sweep->threads,
                         .own_bytes = sweep->scratch_bytes,
                         .shared_bytes = parts * sweep->port[OPERAND_D].buffer_bytes});
}

Status sweep_run(const Sweep *sweep, const Invocation *call, Visitor *visit) {
  return execute(&(Execution){.sweep = sweep,
                              .call = call,
                              .visit = visit,
                              .k_tiles = sweep->tiling.box.tiles[ROLE_K],
                              .splits = sweep->splits});
}

static void visit_without_terms(Worker *worker, const Visit *visit) {
  const Channel *c = &worker->channel[OPERAND_C], *d = &worker->channel[OPERAND_D];
  char *zeros = channel_buffer(d, 0);
  if (!c->tensor)
    worker->sweep->tiling.kernels->fill(zeros, (Scalar){}, false, channel_layout(d, &visit->tile).lanes);
  channel_write(d, &visit->tile, c->tensor ? channel_read(c, &visit->tile, 0).data : zeros);
}

Status sweep_run_sum(const Sweep *sweep, const Invocation *call, Visitor *visit) {
  if (call->input[OPERAND_A]) return sweep_run(sweep, call, visit);
  return execute(
      &(Execution){.sweep = sweep, .call = call, .visit = visit_without_terms, .k_tiles = 1, .splits = 1});
}

/* A tile's parts are added pairwise, each pair by whoever brings its second half. Returns the total, or NULL
 * if another will have it. */
static char *gather_parts(Worker *worker, const Visit *visit, const char *sums, int64_t lanes) {
  const Sweep *sweep = worker->sweep;
  size_t pitch = sweep->port[OPERAND_D].buffer_bytes;
  char *parts = worker->shared + visit->output_tile * sweep->splits * pitch;
  memcpy(parts + visit->split * pitch, sums, lanes * dtype_bytes(lane_type(sweep->tiling.arithmetic)));
  atomic_bool *half_done = &worker->execution->half_done[visit->output_tile * sweep->splits];
  for (int64_t gap = 1; gap < sweep->splits; gap *= 2) {
    int64_t low = visit->split & -2 * gap, high = low + gap;
    if (high >= sweep->splits) continue;
    if (!atomic_exchange(&half_done[high], true)) return nullptr;
    sweep->tiling.kernels->combine(sweep->outer, parts + low * pitch, parts + low * pitch,
                                   parts + high * pitch, lanes, &worker->ahead);
  }
  return parts;
}

void sweep_deliver(Worker *worker, const Visit *visit, char *sums) {
  const ArithmeticKernels *kernels = worker->sweep->tiling.kernels;
  const Channel *c = &worker->channel[OPERAND_C], *d = &worker->channel[OPERAND_D];
  int64_t lanes = channel_layout(d, &visit->tile).lanes;
  if (worker->sweep->splits > 1) sums = gather_parts(worker, visit, sums, lanes);
  if (!sums) return;
  Scalar alpha = worker->call->scalar[OPERAND_A];
  if (!scalar_is_one(alpha)) kernels->scale(sums, sums, alpha, lanes, &worker->ahead);
  if (c->tensor)
    kernels->combine(COMBINE_ADD, sums, sums, channel_read(c, &visit->tile, 0).data, lanes, &worker->ahead);
  channel_write(d, &visit->tile, sums);
}

void sweep_describe(const Sweep *sweep, Text *text) {
  static const char *const role_names[ROLE_COUNT] = {"m", "n", "k", "batch"};
  const Box *box = &sweep->tiling.box;
  text_append(text, "%s, tile", sweep->tiling.isa->name);
  for (int role = 0; role < ROLE_COUNT; role++) {
    if (box->size[role] == 1 && role != ROLE_M) continue;
    text_append(text, " %s=", role_names[role]);
    int listed = 0;
    for (const BoxLoop *loop = box->loop; loop < box->loop + box->count; loop++)
      if (loop->role == (LoopRole)role && loop->tile > 1)
        text_append(text, "%s%lld", listed++ ? "x" : "", (long long)loop->tile);
    if (listed == 0) text_append(text, "1");
  }
  if (sweep->splits > 1) text_append(text, ", sum in %lld parts", (long long)sweep->splits);
  text_append(text, ", %d thread%s with %zu KiB", sweep->threads, sweep->threads == 1 ? "" : "s",
              (sweep->scratch_bytes + 1023) / 1024);
}
