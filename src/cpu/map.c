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

/* Its kernel widens and scales the terms as it reads them. */
static bool combines_plain_halves(const Problem *problem) {
  Dtype type = problem->operand[OPERAND_D].type;
  for (const Operand *input = problem->operand; input < problem->operand + INPUT_COUNT; input++)
    if (input->present && (input->type != type || input->unary != CUTENSOR_OP_IDENTITY)) return false;
  return has_several_inputs(problem) && problem->arithmetic == DTYPE_F32 &&
         (type == DTYPE_F16 || type == DTYPE_BF16);
}

static const char *line_of(const View *view, int64_t line) {
  return view->data + view->offset[AXIS_LINES][line];
}

/* The inputs of a tile, in the order in which they are combined. */
typedef struct {
  int count;
  const Channel *channel[INPUT_COUNT];
  View view[INPUT_COUNT];
  Combiner combiner[INPUT_COUNT - 1];
} Terms;

static void add_term(Terms *terms, const Channel *input, const Tile *tile) {
  /* The kernel of halves takes a lone scalar as it is. */
  bool is_read = input->tensor || !input->port->keeps_type;
  terms->view[terms->count] = is_read ? channel_read(input, tile, 0) : channel_layout(input, tile);
  terms->channel[terms->count++] = input;
}

static void read_terms(Terms *terms, const Worker *worker, const Tile *tile) {
  const Sweep *sweep = worker->sweep;
  const Channel *b = &worker->channel[OPERAND_B], *c = &worker->channel[OPERAND_C];
  bool has_b = b->port->operand.present;
  terms->count = 0;
  terms->combiner[0] = has_b ? sweep->inner : sweep->outer;
  terms->combiner[1] = sweep->outer;
  add_term(terms, &worker->channel[OPERAND_A], tile);
  add_term(terms, has_b ? b : c, tile);
  /* An outer product mostly has nothing to add. */
  bool adds_zero = sweep->outer == COMBINE_ADD && !c->tensor && scalar_is_zero(c->scalar);
  if (has_b && c->port->operand.present && !adds_zero) add_term(terms, c, tile);
}

/* A line of the result. C may be D, so what is not final goes to the spare line. */
typedef struct {
  int64_t index, lanes;
  char *to, *spare;
  bool streams;
} Line;

static void combine_line(Worker *worker, const Terms *terms, Line line) {
  const ArithmeticKernels *kernels = worker->sweep->tiling.kernels;
  LineTask task = {.combiner = terms->combiner[0],
                   .streams = line.streams,
                   .to = line.to,
                   .x = line_of(&terms->view[0], line.index),
                   .y = line_of(&terms->view[1], line.index),
                   .lanes = line.lanes};
  if (terms->count > 2 && terms->combiner[1] == COMBINE_ADD) {
    task.addend = line_of(&terms->view[2], line.index);
  } else if (terms->count > 2) {
    kernels->combine(task.combiner, line.spare, task.x, task.y, line.lanes, &worker->ahead);
    task.combiner = terms->combiner[1];
    task.x = line.spare;
    task.y = line_of(&terms->view[2], line.index);
  }
  kernels->combine_line(&task, &worker->ahead);
}

static void combine_halves(Worker *worker, const Terms *terms, Line line) {
  HalfLineTask task = {.type = worker->sweep->port[OPERAND_D].type,
                       .streams = line.streams,
                       .terms = terms->count,
                       .combiner = {terms->combiner[0], terms->combiner[1]},
                       .to = (uint16_t *)line.to,
                       .lanes = line.lanes};
  for (int i = 0; i < terms->count; i++) {
    task.term[i].scalar = (float)terms->channel[i]->scalar.re;
    if (terms->channel[i]->tensor) task.term[i].line = (const uint16_t *)line_of(&terms->view[i], line.index);
  }
  worker->sweep->tiling.kernels->combine_halves(&task, &worker->ahead);
}

/* Line by line, so that operands in the output's order are used where they lie. */
static void combine_tile(Worker *worker, const Visit *visit) {
  const Tile *tile = &visit->tile;
  const Channel *d = &worker->channel[OPERAND_D];
  Terms terms;
  read_terms(&terms, worker, tile);
  View layout = channel_layout(d, tile);
  int64_t lines = layout.count[AXIS_LINES],
          line_bytes = layout.count[AXIS_LANES] * dtype_bytes(d->port->type);
  bool direct = channel_borrows(d, tile);
  char *buffer = channel_buffer(d, 0), *start = direct ? channel_tile_start(d, tile) : buffer;
  const int64_t *offset = layout.offset[AXIS_LINES];
  Line line = {.lanes = layout.lanes / lines, .streams = direct && d->streams};
  for (int64_t fetched = 0; line.index < lines; line.index++) {
    for (; line.streams && fetched < min_i64(lines, line.index + LINES_AHEAD); fetched++)
      prefetch_ends(start + offset[fetched], line_bytes);
    line.to = start + offset[line.index];
    line.spare = direct ? buffer : line.to;
    if (d->port->keeps_type)
      combine_halves(worker, &terms, line);
    else
      combine_line(worker, &terms, line);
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

/* Whether the output's order takes every tensor from start to end, though it may repeat parts. */
static bool keeps_every_order(const Problem *problem) {
  for (int i = 0; i < OPERAND_COUNT; i++) {
    int64_t walked = 1;
    for (const Loop *loop = problem->loop; loop < problem->loop + problem->loop_count; loop++) {
      if (loop->stride[i] == 0) continue;
      if (loop->stride[i] != walked) return false;
      walked *= loop->extent;
    }
  }
  return true;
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
  map->permutation = nullptr;
}

static Status plan_permutation(Map *map, const Problem *problem, const CpuDevice *cpu) {
  int element = dtype_bytes(problem->operand[OPERAND_D].type);
  MoveLoop loop[MAX_LOOPS];
  for (int i = 0; i < problem->loop_count; i++) {
    const Loop *each = &problem->loop[i];
    loop[i] = (MoveLoop){each->extent, each->stride[OPERAND_D] * element, each->stride[OPERAND_A] * element};
  }
  map->permutation = malloc(sizeof *map->permutation);
  if (!map->permutation) return fail_to_allocate("a plan");
  if (!permutation_plan(map->permutation, cpu->isa, cpu->has_roomy_cache, loop, problem->loop_count, element))
    release(map);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status build(const Problem *problem, const Device *device, const Candidate *, void *state) {
  Map *map = state;
  Sweep *sweep = &map->sweep;
  sweep_start(sweep, problem, device, core_microseconds(problem));
  map->combines = has_several_inputs(problem);
  bool halves = combines_plain_halves(problem);
  int element = dtype_bytes(halves ? problem->operand[OPERAND_D].type : problem->arithmetic);
  double traffic[OPERAND_COUNT];
  for (int i = 0; i < OPERAND_COUNT; i++) {
    traffic[i] = (double)problem_elements(problem, i) * dtype_bytes(problem->operand[i].type);
    /* An input that is only spread along the output's runs must not break them up. */
    if (repeats_along_runs(problem, i)) traffic[i] = 0;
    sweep->port[i] = (Port){.role = {ROLE_M, ROLE_N, ROLE_COUNT},
                            .borrowing = BORROW_LINES,
                            .scaled = !halves,
                            .keeps_type = halves,
                            .buffers = 1};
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
  bool goes_straight = map->combines && run >= tile / 32 && keeps_every_order(problem);
  if (run >= 4 * tile || goes_straight) sweep->prefetches = false;
  if (goes_straight && run < tile / 4) limit[ROLE_M].usual = 2 * tile;
  box_start(&sweep->tiling.box, problem, (LoopRole[]){ROLE_M, ROLE_M, ROLE_M, ROLE_M});
  box_grow(&sweep->tiling.box, element, limit, traffic);
  if (map->combines) box_cut_into_lines(&sweep->tiling.box, LEAST_LINE_BYTES / element);
  sweep_finish_plan(sweep, problem);
  map->keeps_bits = keeps_bits(problem);
  bool gains_from_parcels = map->keeps_bits && sweep->streams && sweep->prefetches;
  return gains_from_parcels ? plan_permutation(map, problem, cpu_device(device)) : CUTENSOR_STATUS_SUCCESS;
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
