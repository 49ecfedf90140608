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
  Tasks blocks;
  atomic_int parts_done[MAX_PARTS];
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

int64_t sweep_blocks(const Sweep *sweep) {
  const Box *box = &sweep->tiling.box;
  return ceil_div(box->tiles[ROLE_M], sweep->block_m) * ceil_div(box->tiles[ROLE_N], sweep->block_n) *
         box->tiles[ROLE_BATCH] * sweep->splits;
}

void sweep_finish_plan(Sweep *sweep, const Problem *problem) {
  for (int i = 0; i < OPERAND_COUNT; i++) {
    port_plan(&sweep->port[i], &sweep->tiling, i, problem->operand[i]);
    sweep->scratch_bytes += sweep->port[i].scratch_bytes;
  }
  sweep->threads = (int)min_i64(sweep->threads, sweep_blocks(sweep));
}

/* A place in the walk. For each role: the block's tiles, the current one, and where that lies. */
typedef struct {
  int64_t block, split;
  int64_t first[ROLE_COUNT], end[ROLE_COUNT], index[ROLE_COUNT];
  Tile part[ROLE_COUNT];
} Cursor;

static void seek(Cursor *cursor, const Box *box, LoopRole role, int64_t index) {
  if (cursor->index[role] != index) cursor->part[role] = box_locate(box, role, index);
  cursor->index[role] = index;
}

static void enter_block(Cursor *cursor, const Execution *execution, int64_t block) {
  static const LoopRole order[] = {ROLE_M, ROLE_N, ROLE_BATCH};
  const Sweep *sweep = execution->sweep;
  const Box *box = &sweep->tiling.box;
  int64_t length[ROLE_COUNT] = {[ROLE_M] = sweep->block_m, [ROLE_N] = sweep->block_n, [ROLE_BATCH] = 1};
  cursor->block = block;
  for (int i = 0; i < COUNT_OF(order); i++) {
    LoopRole role = order[i];
    int64_t blocks = ceil_div(box->tiles[role], length[role]);
    cursor->first[role] = block % blocks * length[role];
    cursor->end[role] = min_i64(cursor->first[role] + length[role], box->tiles[role]);
    block /= blocks;
  }
  cursor->split = block;
  cursor->first[ROLE_K] = block * execution->k_tiles / execution->splits;
  cursor->end[ROLE_K] = (block + 1) * execution->k_tiles / execution->splits;
  for (int role = 0; role < ROLE_COUNT; role++) seek(cursor, box, role, cursor->first[role]);
}

static bool advance(Cursor *cursor, const Execution *execution, int64_t end_block) {
  static const LoopRole order[] = {ROLE_N, ROLE_M, ROLE_K};
  const Box *box = &execution->sweep->tiling.box;
  for (int i = 0; i < COUNT_OF(order); i++) {
    LoopRole role = order[i];
    bool more = cursor->index[role] + 1 < cursor->end[role];
    seek(cursor, box, role, more ? cursor->index[role] + 1 : cursor->first[role]);
    if (more) return true;
  }
  if (cursor->block + 1 == end_block) return false;
  if (cursor->end[ROLE_M] == box->tiles[ROLE_M]) {
    enter_block(cursor, execution, cursor->block + 1);
    return true;
  }
  /* The usual step, which is every tile's in a map. */
  cursor->block++;
  cursor->first[ROLE_M] = cursor->end[ROLE_M];
  cursor->end[ROLE_M] = min_i64(cursor->first[ROLE_M] + execution->sweep->block_m, box->tiles[ROLE_M]);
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

static void sweep_task(Worker *worker, int64_t first_block, int64_t end_block) {
  const Execution *execution = worker->execution;
  const Box *box = &worker->sweep->tiling.box;
  Cursor cursor = {0};
  enter_block(&cursor, execution, first_block);
  Visit next = visit_at(&cursor, box);
  for (bool more = true; more;) {
    Visit visit = next;
    more = advance(&cursor, execution, end_block);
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
                                                          : NULL;
    Scalar scalar = i == OPERAND_D ? (Scalar){0} : call->scalar[i];
    channel_open(&worker.channel[i], &sweep->tiling, &sweep->port[i], tensor, scalar, own, &worker.ahead);
    own += sweep->port[i].scratch_bytes;
  }
  /* An output that is also an input is in the cache by the time that it is written. */
  bool streams = sweep->streams;
  for (int i = 0; i < INPUT_COUNT; i++) streams &= worker.channel[i].tensor != call->output;
  worker.channel[OPERAND_D].streams = streams;
  for (int64_t first, end; tasks_claim(&execution->blocks, &first, &end);) sweep_task(&worker, first, end);
  if (streams) sweep->tiling.isa->move->fence();
}

static Status execute(Execution *execution) {
  const Sweep *sweep = execution->sweep;
  execution->blocks.count = sweep_blocks(sweep) / sweep->splits * execution->splits;
  execution->blocks.threads = sweep->threads;
  int64_t parts = execution->splits > 1 ? execution->splits * output_tiles(&sweep->tiling.box) : 0;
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
    worker->sweep->tiling.kernels->fill(zeros, (Scalar){0}, false, channel_layout(d, &visit->tile).lanes);
  channel_write(d, &visit->tile, c->tensor ? channel_read(c, &visit->tile, 0).data : zeros);
}

Status sweep_run_sum(const Sweep *sweep, const Invocation *call, Visitor *visit) {
  if (call->input[OPERAND_A]) return sweep_run(sweep, call, visit);
  return execute(
      &(Execution){.sweep = sweep, .call = call, .visit = visit_without_terms, .k_tiles = 1, .splits = 1});
}

/* Whoever brings a tile's last part adds them all, pairwise and in a fixed order. The others get NULL. */
static char *gather_parts(Worker *worker, const Visit *visit, const char *sums, int64_t lanes) {
  const Sweep *sweep = worker->sweep;
  size_t pitch = sweep->port[OPERAND_D].buffer_bytes;
  char *parts = worker->shared + visit->output_tile * sweep->splits * pitch;
  memcpy(parts + visit->split * pitch, sums, lanes * dtype_bytes(lane_type(sweep->tiling.arithmetic)));
  if (atomic_fetch_add(&worker->execution->parts_done[visit->output_tile], 1) + 1 < sweep->splits)
    return NULL;
  for (int64_t gap = 1; gap < sweep->splits; gap *= 2)
    for (int64_t i = 0; i + gap < sweep->splits; i += 2 * gap)
      sweep->tiling.kernels->combine(sweep->outer, parts + i * pitch, parts + i * pitch,
                                     parts + (i + gap) * pitch, lanes, &worker->ahead);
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
