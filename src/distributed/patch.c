/* Each mode is cut into runs on its own. A patch is one run of every mode. */
#include "distributed/patch.h"

#include <stdckdint.h>
#include <stdlib.h>

#include "base/arithmetic.h"

/* The elements of a stretch; like stretches within a period; and the periods. */
enum { WITHIN_STRETCH, STRETCHES, PERIODS, RUN_LOOPS };

enum { MAX_RUNS = 1 << 20, ANY_SHARD = -1 };

typedef struct {
  int coordinate; /* on the far side */
  int64_t offset[SIDE_COUNT];
  PatchLoop loop[RUN_LOOPS];
} Run;

typedef struct {
  Run *run;
  int count, capacity;
  bool is_choosy; /* it keeps only the runs of one far coordinate */
  int coordinate;
} Runs;

static Status append_run(Runs *runs, const Run *run) {
  if (runs->count == MAX_RUNS)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "two block sizes cut a mode into over %d unlike pieces",
                MAX_RUNS);
  if (runs->count == runs->capacity) {
    int capacity = 2 * runs->capacity + 4;
    Run *grown = realloc(runs->run, (size_t)capacity * sizeof *grown);
    if (!grown) return fail_to_allocate("the pieces of a mode");
    runs->run = grown;
    runs->capacity = capacity;
  }
  runs->run[runs->count++] = *run;
  return CUTENSOR_STATUS_SUCCESS;
}

/* Makes the stretch part of the run, if it is like the run's others and as far from the last. */
static bool extend_run(Run *run, const Run *stretch) {
  PatchLoop *stretches = &run->loop[STRETCHES];
  if (run->loop[WITHIN_STRETCH].extent != stretch->loop[WITHIN_STRETCH].extent) return false;
  for (Side side = 0; side < SIDE_COUNT; side++) {
    int64_t distance = stretch->offset[side] - run->offset[side];
    if (stretches->extent == 1)
      stretches->stride[side] = distance;
    else if (distance != stretches->extent * stretches->stride[side])
      return false;
  }
  stretches->extent++;
  return true;
}

static int64_t global_index(const Spread *spread, int coordinate, int64_t local) {
  int64_t block = local / spread->block * spread->ways + coordinate;
  int64_t short_blocks = spread->full_blocks ? max_i64(block - spread->full_blocks, 0) : 0;
  return block * spread->block - short_blocks + local % spread->block;
}

typedef struct {
  int64_t number, before, left; /* the block, and its elements before and from the index */
} InBlock;

static InBlock find_block(const Spread *spread, int64_t global) {
  int64_t size = spread->block, skipped = 0;
  if (spread->full_blocks && global >= spread->full_blocks * size) {
    skipped = spread->full_blocks;
    global -= skipped * size--;
  }
  return (InBlock){skipped + global / size, global % size, size - global % size};
}

/* A stretch ends where a block does, on either side. */
static Run stretch_at(const WindowMode *mode, int64_t local, int64_t end) {
  const Spread *near = &mode->spread[NEAR], *far = &mode->spread[FAR];
  InBlock in = find_block(far, global_index(near, mode->coordinate, local));
  int64_t far_block = in.number, far_local = far_block / far->ways * far->block + in.before;
  int64_t length = min_i64(near->block - local % near->block, in.left);
  bool alike = near->block == far->block && near->ways == far->ways && near->full_blocks == far->full_blocks;
  if (alike && spread_is_even(near) && spread_is_even(far)) length = end - local;
  return (Run){(int)(far_block % far->ways),
               {spread_offset(near, local) - spread_offset(near, mode->first), spread_offset(far, far_local)},
               {{min_i64(length, end - local), {near->element_stride, far->element_stride}},
                {.extent = 1},
                {.extent = 1}}};
}

static Status add_runs(const WindowMode *mode, int64_t local, int64_t end, PatchLoop periods, Runs *runs) {
  int first_run = runs->count;
  while (local < end) {
    Run stretch = stretch_at(mode, local, end);
    stretch.loop[PERIODS] = periods;
    local += stretch.loop[WITHIN_STRETCH].extent;
    if (runs->is_choosy && stretch.coordinate != runs->coordinate) continue;
    int last = runs->count - 1;
    while (last >= first_run && runs->run[last].coordinate != stretch.coordinate) last--;
    if (last < first_run || !extend_run(&runs->run[last], &stretch)) TRY(append_run(runs, &stretch));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

/* The local indices after which both sides' patterns repeat, or 0 if the window has no two such periods. */
static int64_t local_period(const WindowMode *mode) {
  int64_t cycle[SIDE_COUNT], period = 0;
  for (Side side = 0; side < SIDE_COUNT; side++) {
    const Spread *spread = &mode->spread[side];
    cycle[side] = 1;
    if (spread->block < spread->extent && ckd_mul(&cycle[side], spread->block, spread->ways)) return 0;
  }
  if (ckd_mul(&period, cycle[NEAR] / greatest_common_divisor(cycle[NEAR], cycle[FAR]), cycle[FAR])) return 0;
  if (cycle[NEAR] > 1) period /= mode->spread[NEAR].ways;
  return period <= mode->count / 2 ? period : 0;
}

static Status find_runs(const WindowMode *mode, Runs *runs) {
  int64_t local = mode->first, end = local + mode->count;
  if (mode->count == 0) return CUTENSOR_STATUS_SUCCESS;
  Run start = stretch_at(mode, local, end);
  int64_t period = start.loop[WITHIN_STRETCH].extent < mode->count ? local_period(mode) : 0;
  if (period) {
    Run next = stretch_at(mode, local + period, end);
    PatchLoop periods = {mode->count / period, {next.offset[NEAR], next.offset[FAR] - start.offset[FAR]}};
    TRY(add_runs(mode, local, local + period, periods, runs));
    local += periods.extent * period;
  }
  return add_runs(mode, local, end, (PatchLoop){.extent = 1}, runs);
}

static bool continues(const PatchLoop *inner, const PatchLoop *outer) {
  return outer->stride[NEAR] == inner->extent * inner->stride[NEAR] &&
         outer->stride[FAR] == inner->extent * inner->stride[FAR];
}

/* A tensor has under 2^62 elements, so its loops longer than 1 always fit. */
static void add_to_patch(Patch *patch, const WindowMode *mode, const Run *run) {
  patch->shard += run->coordinate * mode->shard_step;
  for (Side side = 0; side < SIDE_COUNT; side++) patch->offset[side] += run->offset[side];
  int first_loop = patch->loop_count;
  for (const PatchLoop *loop = run->loop; loop < run->loop + RUN_LOOPS; loop++) {
    if (loop->extent == 1) continue;
    if (patch->loop_count > first_loop && continues(&patch->loop[patch->loop_count - 1], loop))
      patch->loop[patch->loop_count - 1].extent *= loop->extent;
    else
      patch->loop[patch->loop_count++] = *loop;
  }
}

static Status visit_all(const Window *window, const Runs *runs, Status (*visit)(void *, const Patch *),
                        void *visitor) {
  int chosen[MAX_MODES] = {}, i = 0;
  do {
    Patch patch = {};
    for (i = 0; i < window->rank; i++) add_to_patch(&patch, &window->mode[i], &runs[i].run[chosen[i]]);
    TRY(visit(visitor, &patch));
    for (i = 0; i < window->rank && ++chosen[i] == runs[i].count; i++) chosen[i] = 0;
  } while (i < window->rank);
  return CUTENSOR_STATUS_SUCCESS;
}

Status window_for_each_patch_in(const Window *window, int shard, Status (*visit)(void *, const Patch *),
                                void *visitor) {
  Runs runs[MAX_MODES] = {};
  Status status = CUTENSOR_STATUS_SUCCESS;
  bool empty = false;
  for (int i = 0; i < window->rank && !status && !empty; i++) {
    const WindowMode *mode = &window->mode[i];
    runs[i].is_choosy = shard != ANY_SHARD;
    runs[i].coordinate = shard / mode->shard_step % mode->spread[FAR].ways;
    status = find_runs(mode, &runs[i]);
    empty |= runs[i].count == 0;
  }
  if (!status && !empty) status = visit_all(window, runs, visit, visitor);
  for (int i = 0; i < window->rank; i++) free(runs[i].run);
  return status;
}

Status window_for_each_patch(const Window *window, Status (*visit)(void *, const Patch *), void *visitor) {
  return window_for_each_patch_in(window, ANY_SHARD, visit, visitor);
}

void patch_sort_loops(Patch *patch, Side side) {
  for (int i = 1; i < patch->loop_count; i++) {
    PatchLoop loop = patch->loop[i];
    int j = i;
    for (; j > 0 && abs_i64(patch->loop[j - 1].stride[side]) > abs_i64(loop.stride[side]); j--)
      patch->loop[j] = patch->loop[j - 1];
    patch->loop[j] = loop;
  }
}

Status window_find_view(const Window *window, bool *found, Patch *view) {
  *view = (Patch){};
  *found = true;
  for (int i = 0; i < window->rank && *found; i++) {
    Runs runs = {};
    Status status = find_runs(&window->mode[i], &runs);
    Patch one = {.loop = {{.extent = 1}}};
    if (runs.count == 1) add_to_patch(&one, &window->mode[i], runs.run);
    free(runs.run);
    TRY(status);
    *found = runs.count == 1 && one.loop_count <= 1;
    view->shard += one.shard;
    view->offset[FAR] += one.offset[FAR];
    view->loop[view->loop_count++] = one.loop[0];
  }
  return CUTENSOR_STATUS_SUCCESS;
}
