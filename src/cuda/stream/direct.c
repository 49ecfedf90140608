/* Small maps and folds, straight from global memory. */
#include "cuda/kernels/stream/direct.h"

#include <stdio.h>

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/direct.h"
#include "cuda/split.h"
#include "cuda/strategies.h"
#include "cuda/stream/box.h"
#include "cuda/stream/common.h"

enum { MOST_ITERATIONS = 1 << DIRECT_MAX_LOOPS, WARP_BITS = 5 };

/* The batches that there are kernels for. The general images have only the least. */
enum { LEAST_MAP_BATCH = 1, MOST_MAP_BATCH = 4, LEAST_FOLD_BATCH = 4, MOST_FOLD_BATCH = 16 };

static int64_t iterations_of(const Problem *problem) {
  return problem_elements(problem, OPERAND_D) * problem_extent(problem, ROLE_K);
}

static bool is_small(const Problem *problem) {
  return iterations_of(problem) <= MOST_ITERATIONS && has_short_offsets(problem);
}

/* What one access touches, where that many of a warp's threads differ along the kept loops of the list, and
 * that many along the folded ones. */
static Touched touched_in(const Problem *problem, OperandIndex operand, const LoopList *order, double kept,
                          double folded) {
  Spread spread = {};
  for (int i = 0; i < order->count; i++) {
    const Loop *loop = &problem->loop[order->loop[i]];
    spread_along(&spread, loop->extent, loop->stride[operand],
                 is_kept(problem, order->loop[i]) ? &kept : &folded);
  }
  return touched_by(&spread, problem->operand[operand].type);
}

static DirectLoop direct_loop(const Problem *problem, int loop) {
  DirectLoop direct = {divisor_of((uint32_t)problem->loop[loop].extent), {}};
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    direct.stride[i] = (int32_t)(problem->loop[loop].stride[i] * dtype_bytes(problem->operand[i].type));
  return direct;
}

static DirectInput direct_input(const Operand *operand) {
  return (DirectInput){nullptr, operand->type, operand->unary};
}

typedef union {
  int64_t variant;
  struct {
    uint8_t batch, warps; /* a thread's elements at a time, and a block's warps */
    /* The rest is for folds, as in their arguments. */
    uint8_t low_bits, group_bits;
    bool is_clustered;
    uint16_t splits;
  };
} Choice;

/* Of a block, such that each multiprocessor gets one if it can. A launch takes longer with more. */
static uint8_t warps_to_fill(const Device *device, int64_t threads, int most_threads) {
  return (uint8_t)ceil_div(min_i64(most_threads, ceil_div(threads, device->gpu.multiprocessors)),
                           WARP_THREADS);
}

static bool is_general(const Problem *problem) {
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (problem->operand[i].present && problem->operand[i].type != problem->arithmetic) return true;
  return needs_general_image(problem);
}

static Status load_kernel(const Problem *problem, const Device *device, const char *job, int batch,
                          GpuKernel *kernel) {
  char name[32];
  snprintf(name, sizeof name, "direct_%s_%d", job, batch);
  return load_typed_kernel(device, "direct", is_general(problem), problem->arithmetic, name, kernel);
}

typedef struct {
  DirectMapArguments arguments;
  GpuGrid grid;
  int batch;
  bool may_copy;
  GpuKernel kernel, copy;
} MapState;

/* Adds what follows from a warp's loads, of which the share `used` are of elements that exist. */
static void add_inputs(const Problem *problem, const LoopList *order, int batch, double kept, double used,
                       DirectWork *work) {
  const double accesses = (double)(work->rounds * batch);
  work->set_up += accesses * 8 * problem->loop_count;
  for (OperandIndex x = 0; x < (problem->kind == PROBLEM_MAP ? OPERAND_D : OPERAND_C); x++) {
    if (!problem->operand[x].present) continue;
    work->loads += accesses, work->set_up += 5 * accesses;
    work->registers += batch * (2 + dtype_bytes(problem->arithmetic) / 8);
    add_accesses(&work->read, accesses * used, touched_in(problem, x, order, kept, WARP_THREADS / kept));
  }
}

static DirectWork map_work(const Problem *problem, const LoopList *order, Choice choice) {
  DirectWork work = {
      .blocks = ceil_div(iterations_of(problem), (int64_t)choice.warps * WARP_THREADS * choice.batch),
      .warps_a_block = choice.warps,
      .rounds = 1,
      .registers = 16 + 2 * choice.batch,
      .set_up = 30};
  add_inputs(problem, order, choice.batch, WARP_THREADS, 1, &work);
  add_accesses(&work.written, choice.batch, touched_in(problem, OPERAND_D, order, WARP_THREADS, 1));
  return work;
}

static void propose_map(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_MAP || !is_small(problem)) return;
  const LoopList order = loops_led_by(problem, OPERAND_D);
  const int most_batch = is_general(problem) ? LEAST_MAP_BATCH : MOST_MAP_BATCH;
  for (int batch = LEAST_MAP_BATCH; batch <= most_batch; batch *= MOST_MAP_BATCH) {
    Choice choice = {};
    choice.batch = (uint8_t)batch;
    choice.warps = warps_to_fill(device, ceil_div(iterations_of(problem), batch), DIRECT_MAP_THREADS);
    const DirectWork work = map_work(problem, &order, choice);
    ranking_offer(ranking, (Candidate){&gpu_direct_map_strategy, choice.variant,
                                       direct_microseconds(problem, device, &work), 0});
  }
}

static Status build_map(const Problem *problem, const Device *device, const Candidate *candidate,
                        void *state) {
  const Choice choice = {candidate->variant};
  MapState *map = state;
  DirectMapArguments *arguments = &map->arguments;
  arguments->outputs = (uint32_t)iterations_of(problem);
  arguments->loop_count = problem->loop_count;
  arguments->arithmetic = problem->arithmetic;
  arguments->d_type = problem->operand[OPERAND_D].type;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    arguments->present[i] = problem->operand[i].present;
    arguments->binary[i] = i == OPERAND_B ? problem->inner : problem->outer;
    arguments->input[i] = direct_input(&problem->operand[i]);
  }
  for (int loop = 0; loop < problem->loop_count; loop++) arguments->loop[loop] = direct_loop(problem, loop);
  const uint32_t threads = choice.warps * WARP_THREADS;
  map->batch = choice.batch;
  map->grid =
      (GpuGrid){(uint32_t)ceil_div(arguments->outputs, (int64_t)threads * choice.batch), threads, 0, true};
  map->may_copy = is_plain_copy(problem);
  if (map->may_copy) TRY(load_kernel(problem, device, "copy", choice.batch, &map->copy));
  return load_kernel(problem, device, "map", choice.batch, &map->kernel);
}

static Status run_map(const void *state, const Invocation *call) {
  const MapState *map = state;
  DirectMapArguments arguments = map->arguments;
  arguments.d = call->output;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    arguments.input[i].data = arguments.present[i] ? call->input[i] : nullptr;
    arguments.factor[i] = factor_of(call->scalar[i]);
  }
  return gpu_launch(map->may_copy && call_only_copies(call) ? &map->copy : &map->kernel, map->grid,
                    &arguments, call->stream);
}

static void describe_map(const void *state, Text *text) {
  text_append(text, "outputs for each thread: %d", ((const MapState *)state)->batch);
  grid_describe(((const MapState *)state)->grid, text);
}

const Strategy gpu_direct_map_strategy = {"direct map", sizeof(MapState), propose_map, build_map,
                                          run_map,      describe_map,     nullptr};

typedef struct {
  DirectFoldArguments arguments;
  GpuGrid grid;
  GpuKernel kernel;
  Split split;
  int batch;
  bool has_b;
} FoldState;

/* A span is the threads of a block that share some outputs. This gives a block one span, or one warp. */
static Choice with_span(Choice choice, int span_bits) {
  choice.group_bits = (uint8_t)(span_bits - choice.low_bits);
  /* NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): it takes a logarithm to be negative */
  choice.warps = (uint8_t)ceil_div(1 << span_bits, WARP_THREADS);
  return choice;
}

static int64_t blocks_of(const Problem *problem, Choice choice) {
  const int64_t spans = ceil_div(problem_elements(problem, OPERAND_D), 1 << choice.low_bits);
  return ceil_div(spans << (choice.low_bits + choice.group_bits), (int64_t)choice.warps * WARP_THREADS) *
         choice.splits;
}

static int64_t terms_a_round(Choice choice) {
  return (int64_t)choice.batch * choice.splits << choice.group_bits;
}

static DirectWork fold_work(const Problem *problem, const LoopList *order, Choice choice) {
  const int64_t terms = problem_extent(problem, ROLE_K), at_once = terms_a_round(choice);
  const int shuffles = (int)min_i64(choice.group_bits, WARP_BITS - choice.low_bits);
  const double kept = WARP_THREADS >> shuffles;
  DirectWork work = {.blocks = blocks_of(problem, choice),
                     .warps_a_block = choice.warps,
                     .rounds = ceil_div(terms, at_once),
                     .registers = 32,
                     .set_up = 150,
                     .has_barrier = choice.group_bits > shuffles,
                     .shuffles = shuffles,
                     .is_clustered = choice.is_clustered};
  add_inputs(problem, order, choice.batch, kept, (double)terms / (double)(work.rounds * at_once), &work);
  add_accesses(&work.written, 1.0 / (1 << (choice.group_bits - shuffles)),
               touched_in(problem, OPERAND_D, order, kept, 1));
  return work;
}

static void offer_fold(const Problem *problem, const Device *device, const LoopList *order, Choice choice,
                       Ranking *ranking) {
  const DirectWork work = fold_work(problem, order, choice);
  Candidate candidate = {&gpu_direct_fold_strategy, choice.variant,
                         direct_microseconds(problem, device, &work), 0};
  split_charge(&candidate, problem, device, choice.is_clustered ? 1 : choice.splits);
  ranking_offer(ranking, candidate);
}

/* Each thread gets one batch of terms if it can: in one block, in a cluster, or by way of the workspace. */
static void offer_groupings(const Problem *problem, const Device *device, const LoopList *order,
                            Choice choice, Ranking *ranking) {
  const int64_t groups = ceil_div(problem_extent(problem, ROLE_K), choice.batch);
  const int block_bits = ceil_log2(DIRECT_FOLD_THREADS), wanted_bits = choice.low_bits + ceil_log2(groups);
  Choice whole = with_span(choice, (int)min_i64(wanted_bits, block_bits));
  const uint8_t filling =
      warps_to_fill(device, problem_elements(problem, OPERAND_D) << whole.group_bits, DIRECT_FOLD_THREADS);
  whole.warps = (uint8_t)round_up(filling, whole.warps);
  offer_fold(problem, device, order, whole, ranking);

  const int cluster_bits =
      (int)min_i64(block_bits, max_i64(WARP_BITS + 1, wanted_bits - ceil_log2(DIRECT_PARTIALS)));
  for (int is_clustered = 0; is_clustered <= has_warpgroups(device); is_clustered++) {
    Choice split = with_span(choice, is_clustered ? cluster_bits : block_bits);
    const int64_t room = INT64_C(2) * device->gpu.multiprocessors / blocks_of(problem, split);
    split.splits = (uint16_t)min_i64(ceil_div(groups, 1 << split.group_bits),
                                     is_clustered ? min_i64(room, DIRECT_PARTIALS) : room);
    split.is_clustered = is_clustered;
    if (split.splits > 1) offer_fold(problem, device, order, split, ranking);
  }
}

/* Where A's fastest loop is kept, neighbouring threads take a sector of outputs, or a whole warp's. */
static void propose_fold(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind == PROBLEM_MAP || !is_small(problem)) return;
  const LoopList order = loops_led_by(problem, OPERAND_A);
  const int most_low = is_kept(problem, order.loop[0])
                           ? ceil_log2(min_i64(problem_elements(problem, OPERAND_D), WARP_THREADS))
                           : 0;
  const int least_low =
      (int)min_i64(most_low, ceil_log2(SECTOR_BYTES / dtype_bytes(problem->operand[OPERAND_A].type)));
  const int most_batch = is_general(problem) ? LEAST_FOLD_BATCH : MOST_FOLD_BATCH;
  Ranking shortlist;
  shortlist_begin(&shortlist, ranking);
  for (int batch = LEAST_FOLD_BATCH;
       batch <= most_batch && (batch == LEAST_FOLD_BATCH || batch < 2 * problem_extent(problem, ROLE_K));
       batch *= 2)
    for (int wide = 0; wide <= (most_low > least_low); wide++) {
      Choice choice = {};
      choice.batch = (uint8_t)batch, choice.low_bits = (uint8_t)(wide ? most_low : least_low),
      choice.splits = 1;
      offer_groupings(problem, device, &order, choice, &shortlist);
    }
  shortlist_end(&shortlist, ranking);
}

static Status build_fold(const Problem *whole, const Device *device, const Candidate *candidate,
                         void *state) {
  FoldState *fold = state;
  Problem problem = *whole;
  const Choice choice = {candidate->variant};
  TRY(split_build(&problem, device, choice.is_clustered ? 1 : choice.splits, &fold->split));
  LoopList order = loops_led_by(&problem, OPERAND_A);
  DirectFoldArguments *arguments = &fold->arguments;
  arguments->outputs = (uint32_t)problem_elements(&problem, OPERAND_D);
  arguments->terms = (uint32_t)problem_extent(&problem, ROLE_K);
  arguments->low_bits = choice.low_bits;
  arguments->group_bits = choice.group_bits;
  arguments->rounds = (uint32_t)ceil_div(arguments->terms, terms_a_round(choice));
  arguments->splits = divisor_of(choice.splits);
  arguments->is_clustered = choice.is_clustered;
  arguments->result = fold_result_of(&problem);
  for (OperandIndex i = 0; i < OPERAND_C; i++) arguments->input[i] = direct_input(&problem.operand[i]);
  for (int loop = 0; loop < problem.loop_count; loop++) arguments->kept_loops += is_kept(&problem, loop);
  arguments->loop_count = arguments->kept_loops;
  for (int i = 0, kept = 0; i < order.count; i++)
    arguments->loop[is_kept(&problem, order.loop[i]) ? kept++ : (int)arguments->loop_count++] =
        direct_loop(&problem, order.loop[i]);
  fold->has_b = problem.operand[OPERAND_B].present;
  fold->batch = choice.batch;
  const int span_warps = (1 << (choice.low_bits + choice.group_bits)) / WARP_THREADS;
  const int value_bytes =
      dtype_is_integer(problem.arithmetic) ? (int)sizeof(uint64_t) : dtype_bytes(problem.arithmetic);
  const int spans = choice.is_clustered ? 2 : span_warps > 1 ? choice.warps / span_warps : 0;
  fold->grid = (GpuGrid){
      (uint32_t)blocks_of(&problem, choice), choice.warps * WARP_THREADS,
      (uint32_t)(DIRECT_MAILBOX_BYTES + spans * DIRECT_PARTIALS * WARP_THREADS * value_bytes), true};
  return load_kernel(&problem, device, fold->has_b ? "dot" : "fold", choice.batch, &fold->kernel);
}

static Status launch_fold(const void *state, const Invocation *call) {
  const FoldState *fold = state;
  DirectFoldArguments arguments = fold->arguments;
  arguments.input[0].data = call->input[OPERAND_A];
  arguments.input[1].data = fold->has_b ? call->input[OPERAND_B] : nullptr;
  fold_result_bind(call, &arguments.result);
  if (!call->input[OPERAND_A]) arguments.terms = 0;
  return gpu_enqueue(&(GpuLaunch){&fold->kernel, fold->grid, &arguments, sizeof arguments,
                                  arguments.is_clustered ? arguments.splits.value : 1},
                     call->stream);
}

static Status run_fold(const void *state, const Invocation *call) {
  return split_run(&((const FoldState *)state)->split, launch_fold, state, call);
}

static void describe_fold(const void *state, Text *text) {
  const FoldState *fold = state;
  const DirectFoldArguments *arguments = &fold->arguments;
  text_append(text, "%d threads for each output, %d terms at a time", 1 << arguments->group_bits,
              fold->batch);
  if (arguments->is_clustered)
    text_append(text, ", in each of a cluster's %u blocks", arguments->splits.value);
  grid_describe(fold->grid, text);
  split_describe(&fold->split, text);
}

static void release_fold(void *state) { step_release(&((FoldState *)state)->split.join); }

const Strategy gpu_direct_fold_strategy = {"direct fold", sizeof(FoldState), propose_fold, build_fold,
                                           run_fold,      describe_fold,     release_fold};
