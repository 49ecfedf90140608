/* Folds. Vectors run along the terms or along the outputs, whichever is contiguous in A, and the results of
 * successive tiles are combined pairwise, so that the error grows with the logarithm of the count. */
#include "cpu/sweep.h"

enum {
  TILE_BYTES = 16 << 10, /* of A */
  LONG_RUN_BYTES = 256,  /* enough to be read where it lies */
  FEW_LINES = 16,
  PAGE_BYTES = 4096,
  TILES_PER_SPLIT = 8
};

static double core_microseconds(const Problem *problem) {
  return problem_bytes(problem) / CORE_BYTES_PER_MICROSECOND;
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind == PROBLEM_FOLD)
    sweep_offer(&cpu_fold_strategy, 0, device, core_microseconds(problem), ranking);
}

static Lines lines_of(View view) { return (Lines){view.data, view.offset[AXIS_LINES]}; }

/* The buffers of D are a stack, which holds a result for each bit that is set in the count of tiles. */
static void visit_tile(Worker *worker, const Visit *visit) {
  const Sweep *sweep = worker->sweep;
  const ArithmeticKernels *kernels = sweep->tiling.kernels;
  const Channel *b = &worker->channel[OPERAND_B], *d = &worker->channel[OPERAND_D];
  bool is_complex = dtype_is_complex(sweep->tiling.arithmetic);
  int top = __builtin_popcountll(visit->k);
  View a = channel_read(&worker->channel[OPERAND_A], &visit->tile, 0);
  FoldTask task = {.combiner = sweep->outer,
                   .is_complex = is_complex,
                   .a_type = sweep->port[OPERAND_A].type,
                   .lanes = a.count[AXIS_LANES] << is_complex,
                   .lines = a.count[AXIS_LINES],
                   .a = lines_of(a),
                   .result = channel_buffer(d, top)};
  if (b->tensor) task.b = lines_of(channel_read(b, &visit->tile, 0));
  bool along_terms = sweep->port[OPERAND_A].role[AXIS_LANES] == ROLE_K;
  (along_terms ? kernels->fold_lanes : kernels->fold_lines)(&task, &worker->ahead);

  int64_t lanes = along_terms ? task.lines << is_complex : task.lanes;
  for (int merges = visit->last ? top : __builtin_ctzll(~visit->k); merges > 0; merges--, top--) {
    char *below = channel_buffer(d, top - 1);
    kernels->combine(sweep->outer, below, below, channel_buffer(d, top), lanes, &worker->ahead);
  }
  if (visit->last) sweep_deliver(worker, visit, channel_buffer(d, 0));
}

/* Folding a vector into one number is worth it only after many terms. */
static LoopRole choose_lanes(const Box *box, const Problem *problem, int64_t outputs, int64_t terms) {
  int64_t long_run = LONG_RUN_BYTES / dtype_bytes(problem->arithmetic);
  if (2 * box_run(box, ROLE_K, OPERAND_A) >= long_run) return ROLE_K;
  if (2 * outputs < long_run && terms > outputs) return ROLE_K;
  return 8 * box_run(box, ROLE_M, OPERAND_A) < long_run && terms >= 4 * long_run ? ROLE_K : ROLE_M;
}

static LoopRole choose_tile(Sweep *sweep, const Problem *problem, const Device *device) {
  Box *box = &sweep->tiling.box;
  int bytes = dtype_bytes(problem->operand[OPERAND_A].type);
  int element = dtype_bytes(problem->arithmetic);
  int64_t extent[ROLE_COUNT] = {[ROLE_M] = problem_elements(problem, OPERAND_D),
                                [ROLE_K] = problem_extent(problem, ROLE_K)};
  box_start(box, problem, (LoopRole[]){ROLE_M, ROLE_M, ROLE_K, ROLE_M});
  box_order(box, ROLE_M, OPERAND_A);
  LoopRole lanes = choose_lanes(box, problem, extent[ROLE_M], extent[ROLE_K]);
  LoopRole lines = lanes == ROLE_K ? ROLE_M : ROLE_K;

  int64_t tile = TILE_BYTES / bytes;
  /* The output takes its share of the first-level cache. A product has more to do for each tile. */
  if (extent[ROLE_K] <= FEW_LINES && !problem->operand[OPERAND_B].present) tile /= 2;
  int64_t run = box_run(box, lanes, OPERAND_A);
  bool borrows = run * element >= (lanes == ROLE_K ? LONG_RUN_BYTES / 2 : LONG_RUN_BYTES);
  int64_t least_lines = min_i64(extent[lines], borrows && lanes == ROLE_K ? 1 : FEW_LINES);
  /* The processor follows a few long lines best by itself. */
  if (lanes == ROLE_M && bytes == element && run * bytes >= PAGE_BYTES &&
      (extent[ROLE_K] > FEW_LINES || !cpu_device(device)->has_roomy_cache)) {
    tile = FEW_LINES * min_i64(run, TILE_BYTES / element);
    sweep->prefetches = false;
  }
  int64_t length = min_i64(tile / least_lines, borrows ? run : extent[lanes]);
  int64_t count = min_i64(tile / length, lines == ROLE_K ? LONGEST_CHAIN : INT64_MAX);
  TileLimit limit[ROLE_COUNT] = {};
  limit[lanes] = (TileLimit){length, length};
  limit[lines] = (TileLimit){count, count};
  double traffic[OPERAND_COUNT] = {[OPERAND_A] = (double)extent[ROLE_K],
                                   [OPERAND_B] =
                                       (double)problem_elements(problem, OPERAND_B) / (double)extent[ROLE_M],
                                   [OPERAND_D] = 1};
  /* An output that has that many terms must not draw the walk away from the order of A. */
  if (lanes == ROLE_K && run * bytes >= PAGE_BYTES / 4) traffic[OPERAND_D] = 0;
  box_grow(box, element, limit, traffic);
  return lanes;
}

/* Its kernel widens halves as it reads them. */
static bool is_plain_sum(const Problem *problem) {
  return problem->arithmetic == DTYPE_F32 && problem->outer == CUTENSOR_OP_ADD &&
         !problem->operand[OPERAND_B].present && problem->operand[OPERAND_A].unary == CUTENSOR_OP_IDENTITY;
}

static Status build(const Problem *problem, const Device *device, const Candidate *, void *state) {
  Sweep *sweep = state;
  double microseconds = core_microseconds(problem);
  sweep_start(sweep, problem, device, microseconds);
  LoopRole lanes = choose_tile(sweep, problem, device);
  sweep_split(sweep, microseconds, TILES_PER_SPLIT);

  sweep->port[OPERAND_A] = sweep->port[OPERAND_B] =
      (Port){.role = {lanes, lanes == ROLE_K ? ROLE_M : ROLE_K, ROLE_COUNT},
             .borrowing = BORROW_LINES,
             .buffers = 1};
  sweep->port[OPERAND_A].keeps_type = is_plain_sum(problem);
  Port output = {.role = {ROLE_M, ROLE_COUNT, ROLE_COUNT}, .scaled = true, .buffers = 1};
  sweep->port[OPERAND_C] = output;
  output.buffers = 64 - __builtin_clzll(sweep->tiling.box.tiles[ROLE_K]);
  sweep->port[OPERAND_D] = output;
  sweep_finish_plan(sweep, problem);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status run(const void *state, const Invocation *call) {
  return sweep_run_sum(state, call, visit_tile);
}

static void describe(const void *state, Text *text) { sweep_describe(state, text); }

const Strategy cpu_fold_strategy = {.name = "cpu-fold",
                                    .state_bytes = sizeof(Sweep),
                                    .propose = propose,
                                    .build = build,
                                    .run = run,
                                    .describe = describe};
