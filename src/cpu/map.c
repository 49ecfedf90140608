/* Maps. Each input's tile is brought into the output's order, and the operators run over contiguous lanes. */
#include <stdlib.h>

#include "cpu/permute.h"
#include "cpu/sweep.h"

enum { TILE_BYTES = 16 << 10, STRETCH = 4, MANY_REPEATS = 16, LEAST_LINE_BYTES = 512, LINES_AHEAD = 16 };

typedef struct {
  Sweep sweep;
  bool combines;
  bool keeps_bits;          /* if its scalar is 1 */
  Permutation *permutation; /* or NULL */
} Map;

static double core_microseconds(const Problem *problem) {
  return problem_bytes(problem) / CORE_BYTES_PER_MICROSECOND;
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind == PROBLEM_MAP)
    sweep_offer(&cpu_map_strategy, 0, device, core_microseconds(problem), ranking);
}

static bool has_several_inputs(const Problem *problem) {
  return problem->operand[OPERAND_B].present || problem->operand[OPERAND_C].present;
}

static bool keeps_bits(const Problem *problem) {
  const Operand *operand = problem->operand;
  return !has_several_inputs(problem) && operand[OPERAND_A].type == operand[OPERAND_D].type &&
         operand[OPERAND_A].unary == CUTENSOR_OP_IDENTITY;
}

static const char *line_of(View view, int64_t line) { return view.data + view.offset[AXIS_LINES][line]; }

/* Line by line, so that operands in the output's order are used where they lie. C may be D, which is
 * therefore written last. */
static void combine_tile(Worker *worker, const Visit *visit) {
  const Tile *tile = &visit->tile;
  const Sweep *sweep = worker->sweep;
  const ArithmeticKernels *kernels = sweep->tiling.kernels;
  const Channel *c = &worker->channel[OPERAND_C], *d = &worker->channel[OPERAND_D];
  bool has_b = sweep->port[OPERAND_B].operand.present, adds = sweep->outer == COMBINE_ADD;
  /* An outer product mostly has nothing to add. */
  bool has_three = has_b && c->port->operand.present && (c->tensor || !scalar_is_zero(c->scalar) || !adds);
  View first = channel_read(&worker->channel[OPERAND_A], tile, 0);
  View second = channel_read(has_b ? &worker->channel[OPERAND_B] : c, tile, 0);
  View third = has_three ? channel_read(c, tile, 0) : second, layout = channel_layout(d, tile);
  int64_t lines = layout.count[AXIS_LINES], lanes = layout.lanes / lines;
  int64_t line_bytes = layout.count[AXIS_LANES] * dtype_bytes(sweep->tiling.arithmetic);
  bool direct = channel_borrows(d, tile), streams = direct && d->streams;
  char *buffer = channel_buffer(d, 0), *start = direct ? channel_tile_start(d, tile) : buffer;
  const int64_t *line = layout.offset[AXIS_LINES];
  for (int64_t i = 0, fetched = 0; i < lines; i++) {
    for (; streams && fetched < min_i64(lines, i + LINES_AHEAD); fetched++)
      prefetch_ends(start + line[fetched], line_bytes);
    LineTask task = {.combiner = has_b ? sweep->inner : sweep->outer,
                     .streams = streams,
                     .to = start + line[i],
                     .x = line_of(first, i),
                     .y = line_of(second, i),
                     .addend = has_three && adds ? line_of(third, i) : NULL,
                     .lanes = lanes};
    if (has_three && !adds) {
      char *inner = direct ? buffer : task.to;
      kernels->combine(sweep->inner, inner, task.x, task.y, lanes, &worker->ahead);
      task.combiner = sweep->outer;
      task.x = inner;
      task.y = line_of(third, i);
    }
    kernels->combine_line(&task, &worker->ahead);
  }
  if (!direct) channel_write(d, tile, buffer);
}

static void convert_tile(Worker *worker, const Visit *visit) {
  View a = channel_read(&worker->channel[OPERAND_A], &visit->tile, 0);
  channel_write(&worker->channel[OPERAND_D], &visit->tile, a.data);
}

static void copy_tile(Worker *worker, const Visit *visit) {
  channel_copy(&worker->channel[OPERAND_D], &visit->tile, &worker->channel[OPERAND_A]);
}

/* How far every tensor can be walked straight through, in elements. */
static int64_t common_run(const Problem *problem) {
  if (problem->loop_count == 0) return 1;
  for (int i = 0; i < OPERAND_COUNT; i++)
    if (abs_i64(problem->loop[0].stride[i]) > 1) return 1;
  return problem->loop[0].extent;
}

static bool repeats_along_runs(const Problem *problem, OperandIndex operand) {
  return problem->loop_count > 0 && problem->loop[0].stride[operand] == 0 &&
         problem->loop[0].extent >= MANY_REPEATS;
}

/* Several inputs share the first-level cache. But a small one that varies along the output's runs is packed
 * only once if a tile can hold it all. */
static int64_t usual_tile(const Problem *problem) {
  int64_t tile = TILE_BYTES / dtype_bytes(problem->operand[OPERAND_D].type);
  if (!has_several_inputs(problem)) return tile;
  for (int i = 0; i < INPUT_COUNT && problem->loop_count > 0; i++) {
    int64_t elements = problem_elements(problem, i);
    if (problem->loop[0].stride[i] && elements > tile / 2 && elements <= tile + tile / 4) return tile;
  }
  return tile / 2;
}

static void release(void *state) {
  Map *map = state;
  free(map->permutation);
  map->permutation = NULL;
}

static Status plan_permutation(Map *map, const Problem *problem) {
  int element = dtype_bytes(problem->operand[OPERAND_D].type);
  MoveLoop loop[MAX_LOOPS];
  for (int i = 0; i < problem->loop_count; i++) {
    const Loop *each = &problem->loop[i];
    loop[i] = (MoveLoop){each->extent, each->stride[OPERAND_D] * element, each->stride[OPERAND_A] * element};
  }
  map->permutation = malloc(sizeof *map->permutation);
  if (!map->permutation) return fail_to_allocate("a plan");
  if (!permutation_plan(map->permutation, map->sweep.tiling.isa, loop, problem->loop_count, element))
    release(map);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *state) {
  (void)candidate;
  Map *map = state;
  Sweep *sweep = &map->sweep;
  sweep_start(sweep, problem, device, core_microseconds(problem));
  map->combines = has_several_inputs(problem);
  double traffic[OPERAND_COUNT];
  for (int i = 0; i < OPERAND_COUNT; i++) {
    traffic[i] = (double)problem_elements(problem, i) * dtype_bytes(problem->operand[i].type);
    /* An input that is only spread along the output's runs must not break them up. */
    if (repeats_along_runs(problem, i)) traffic[i] = 0;
    sweep->port[i] =
        (Port){.role = {ROLE_M, ROLE_N, ROLE_COUNT}, .borrowing = BORROW_LINES, .scaled = true, .buffers = 1};
  }
  traffic[OPERAND_D] *= 2; /* a line is read before it is written, or else streamed, which needs long runs */
  int64_t tile = TILE_BYTES / dtype_bytes(problem->operand[OPERAND_D].type);
  TileLimit limit[ROLE_COUNT] = {[ROLE_M] = {usual_tile(problem), STRETCH * tile}};
  int64_t run = common_run(problem);
  /* A tile that keeps to a common run is used where it lies. Streaming is quickest from a small buffer. */
  if (run >= tile / 4)
    limit[ROLE_M].usual = limit[ROLE_M].stretched =
        min_i64(sweep->streams && !map->combines ? tile / 4 : tile, run);
  /* The processor follows a long one best by itself. */
  if (run >= 4 * tile) sweep->prefetches = false;
  box_start(&sweep->tiling.box, problem, (LoopRole[]){ROLE_M, ROLE_M, ROLE_M, ROLE_M});
  box_grow(&sweep->tiling.box, dtype_bytes(problem->arithmetic), limit, traffic);
  if (map->combines)
    box_cut_into_lines(&sweep->tiling.box, LEAST_LINE_BYTES / dtype_bytes(problem->arithmetic));
  sweep_finish_plan(sweep, problem);
  map->keeps_bits = keeps_bits(problem);
  return map->keeps_bits && sweep->streams && sweep->prefetches ? plan_permutation(map, problem)
                                                                : CUTENSOR_STATUS_SUCCESS;
}

static Status run(const void *state, const Invocation *call) {
  const Map *map = state;
  if (map->combines) return sweep_run(&map->sweep, call, combine_tile);
  if (!map->keeps_bits || !call->input[OPERAND_A] || !scalar_is_one(call->scalar[OPERAND_A]))
    return sweep_run(&map->sweep, call, convert_tile);
  if (map->permutation && call->input[OPERAND_A] != call->output)
    return permutation_run(map->permutation, map->sweep.threads, call->output, call->input[OPERAND_A]);
  return sweep_run(&map->sweep, call, copy_tile);
}

static void describe(const void *state, Text *text) {
  const Map *map = state;
  sweep_describe(&map->sweep, text);
  if (map->permutation) permutation_describe(map->permutation, text);
}

const Strategy cpu_map_strategy = {.name = "cpu-map",
                                   .state_bytes = sizeof(Map),
                                   .propose = propose,
                                   .build = build,
                                   .run = run,
                                   .describe = describe,
                                   .release = release};
