/* Small maps and folds, straight from global memory. */
#include "cuda/kernels/stream/direct.h"

#include "base/arithmetic.h"
#include "cuda/strategies.h"
#include "cuda/stream/box.h"
#include "cuda/stream/common.h"
#include "cuda/stream/knob.h"
#include "cuda/stream/split.h"

enum { MOST_ITERATIONS = 1 << DIRECT_MAX_LOOPS };

static const double launch_microseconds = 1, loop_microseconds = 0.05, batch_microseconds = 0.4;
/* Iterations a microsecond of one multiprocessor, where neighbouring threads read neighbours and where not. */
static const double coalesced_rate = 3000, scattered_rate = 700;

static int64_t iterations_of(const Problem *problem) { return problem_elements(problem, OPERAND_D) * problem_extent(problem, ROLE_K); }

/* Neighbouring threads differ along the given loop. */
static double one_batch_microseconds(const Problem *problem, const Device *device, int first_loop) {
  if (knob("DIRECT", -1) == 1) return -100;
  if (knob("DIRECT", -1) == 0) return 1e6;
  double rate = coalesced_rate;
  for (OperandIndex i = 0; problem->loop_count > 0 && i < (problem->kind == PROBLEM_MAP ? OPERAND_D : OPERAND_C); i++)
    if (abs_i64(problem->loop[first_loop].stride[i]) * dtype_bytes(problem->operand[i].type) > SECTOR_BYTES) rate = scattered_rate;
  return launch_microseconds + loop_microseconds * problem->loop_count + (double)iterations_of(problem) / (rate * device->gpu.multiprocessors);
}

static DirectLoop direct_loop(const Problem *problem, int loop) {
  DirectLoop direct = {divisor_of((uint32_t)problem->loop[loop].extent), {0}};
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) direct.stride[i] = problem->loop[loop].stride[i] * dtype_bytes(problem->operand[i].type);
  return direct;
}

static DirectInput direct_input(const Operand *operand) { return (DirectInput){NULL, operand->type, operand->unary}; }

typedef struct {
  DirectMapArguments arguments;
  GpuGrid grid;
  GpuKernel kernel;
} MapState;

static void propose_map(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_MAP || iterations_of(problem) > MOST_ITERATIONS) return;
  ranking_offer(ranking, (Candidate){&gpu_direct_map_strategy, 0, one_batch_microseconds(problem, device, 0), 0});
}

static Status build_map(const Problem *problem, const Device *device, const Candidate *candidate, void *state) {
  (void)candidate;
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
  arguments->copy_bytes = is_plain_copy(problem) ? dtype_bytes(arguments->d_type) : 0;
  map->grid = (GpuGrid){(uint32_t)ceil_div(arguments->outputs, DIRECT_THREADS), DIRECT_THREADS, 0, true};
  return load_typed_kernel(device, "direct", true, problem->arithmetic, "direct_map", &map->kernel);
}

static Status run_map(const void *state, const Invocation *call) {
  const MapState *map = state;
  DirectMapArguments arguments = map->arguments;
  arguments.d = call->output;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    arguments.input[i].data = arguments.present[i] ? call->input[i] : NULL;
    arguments.factor[i] = factor_of(call->scalar[i]);
  }
  if (!call_only_copies(call)) arguments.copy_bytes = 0;
  return gpu_launch(&map->kernel, map->grid, &arguments, call->stream);
}

static void describe_map(const void *state, Text *text) {
  text_append(text, "an output for each thread");
  grid_describe(((const MapState *)state)->grid, text);
}

const Strategy gpu_direct_map_strategy = {"direct map", sizeof(MapState), propose_map, build_map, run_map, describe_map, NULL};

typedef struct {
  DirectFoldArguments arguments;
  GpuGrid grid;
  GpuKernel kernel;
  Split split;
  bool has_b;
} FoldState;

typedef struct {
  int low_bits, group_bits;
  int64_t blocks, batches; /* with no split */
} Grouping;

/* Gives each thread one batch of terms if it can, and neighbouring threads neighbouring elements of A. */
static Grouping group_threads(const Problem *problem, const LoopList *order) {
  int64_t outputs = problem_elements(problem, OPERAND_D), batches = ceil_div(problem_extent(problem, ROLE_K), DIRECT_BATCH);
  int block_bits = ceil_log2(DIRECT_THREADS);
  int most_low = is_kept(problem, order->loop[0]) ? ceil_log2(min_i64(outputs, WARP_THREADS)) : 0;
  int least_low = (int)min_i64(most_low, ceil_log2(SECTOR_BYTES / dtype_bytes(problem->operand[OPERAND_A].type)));
  int group_bits = (int)min_i64(block_bits - least_low, ceil_log2(batches));
  return (Grouping){(int)min_i64(most_low, block_bits - group_bits), group_bits, ceil_div(outputs << group_bits, DIRECT_THREADS), ceil_div(batches, 1 << group_bits)};
}

static void propose_fold(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind == PROBLEM_MAP || iterations_of(problem) > MOST_ITERATIONS) return;
  LoopList order = loops_led_by(problem, OPERAND_A);
  Grouping grouping = group_threads(problem, &order);
  double fixed = one_batch_microseconds(problem, device, order.loop[0]) - batch_microseconds;
  ranking_offer(ranking, (Candidate){&gpu_direct_fold_strategy, 1, fixed + batch_microseconds * (double)grouping.batches + (knob("SPLIT", -1) == 1) * 10, 0});
  int64_t splits = min_i64(grouping.batches, 2LL * device->gpu.multiprocessors / grouping.blocks);
  if (splits > 1 && knob("SPLIT", -1))
    split_offer(&gpu_direct_fold_strategy, problem, splits, fixed + batch_microseconds * (double)ceil_div(grouping.batches, splits), ranking);
}

static Status build_fold(const Problem *whole, const Device *device, const Candidate *candidate, void *state) {
  FoldState *fold = state;
  Problem problem = *whole;
  TRY(split_build(&problem, device, (int)candidate->variant, &fold->split));
  LoopList order = loops_led_by(&problem, OPERAND_A);
  Grouping grouping = group_threads(&problem, &order);
  DirectFoldArguments *arguments = &fold->arguments;
  arguments->outputs = (uint32_t)problem_elements(&problem, OPERAND_D);
  arguments->terms = (uint32_t)problem_extent(&problem, ROLE_K);
  arguments->low_bits = grouping.low_bits;
  arguments->group_bits = grouping.group_bits;
  arguments->splits = divisor_of(fold->split.count);
  arguments->result = fold_result_of(&problem);
  for (OperandIndex i = 0; i < OPERAND_C; i++) arguments->input[i] = direct_input(&problem.operand[i]);
  for (int loop = 0; loop < problem.loop_count; loop++) arguments->kept_loops += is_kept(&problem, loop);
  arguments->loop_count = arguments->kept_loops;
  for (int i = 0, kept = 0; i < order.count; i++)
    arguments->loop[is_kept(&problem, order.loop[i]) ? kept++ : (int)arguments->loop_count++] = direct_loop(&problem, order.loop[i]);
  fold->has_b = problem.operand[OPERAND_B].present;
  fold->grid = (GpuGrid){(uint32_t)(grouping.blocks * fold->split.count), DIRECT_THREADS, DIRECT_THREADS * dtype_bytes(DTYPE_C64), true};
  return load_typed_kernel(device, "direct", true, problem.arithmetic, "direct_fold", &fold->kernel);
}

static Status launch_fold(const void *state, const Invocation *call) {
  const FoldState *fold = state;
  DirectFoldArguments arguments = fold->arguments;
  arguments.input[0].data = call->input[OPERAND_A];
  arguments.input[1].data = fold->has_b ? call->input[OPERAND_B] : NULL;
  fold_result_bind(call, &arguments.result);
  return gpu_launch(&fold->kernel, fold->grid, &arguments, call->stream);
}

static Status run_fold(const void *state, const Invocation *call) {
  return split_run(&((const FoldState *)state)->split, launch_fold, state, call);
}

static void describe_fold(const void *state, Text *text) {
  const FoldState *fold = state;
  text_append(text, "%d threads for each output", 1 << fold->arguments.group_bits);
  grid_describe(fold->grid, text);
  split_describe(&fold->split, text);
}

static void release_fold(void *state) { step_release(&((FoldState *)state)->split.join); }

const Strategy gpu_direct_fold_strategy = {"direct fold", sizeof(FoldState), propose_fold, build_fold, run_fold, describe_fold, release_fold};
