/* Small maps and folds, straight from global memory. */
#include "cuda/kernels/stream/direct.h"

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/split.h"
#include "cuda/strategies.h"
#include "cuda/stream/box.h"
#include "cuda/stream/common.h"

enum { MOST_ITERATIONS = 1 << DIRECT_MAX_LOOPS };

static int64_t iterations_of(const Problem *problem) {
  return problem_elements(problem, OPERAND_D) * problem_extent(problem, ROLE_K);
}

static double launch_microseconds(const Problem *problem) { return 0.814 + 0.0743 * problem->loop_count; }

/* The cache lines of an operand that a warp reads at once, where its threads differ along the listed loops.
 */
static double lines_of_warp(const Problem *problem, OperandIndex operand, const LoopList *lanes,
                            int kept_lanes) {
  const double bytes = dtype_bytes(problem->operand[operand].type);
  double left[2] = {(double)WARP_THREADS / kept_lanes, kept_lanes}, lines = 1;
  for (int i = 0; i < lanes->count; i++) {
    const Loop *loop = &problem->loop[lanes->loop[i]];
    double *room = &left[is_kept(problem, lanes->loop[i])];
    const double taken = fmin((double)loop->extent, *room);
    lines *= 1 + (taken - 1) * fmin(1, (double)abs_i64(loop->stride[operand]) * bytes / CACHE_LINE_BYTES);
    *room /= taken;
  }
  return lines;
}

static double work_microseconds(const Problem *problem, const Device *device, const LoopList *lanes,
                                int kept_lanes) {
  double cycles = 4.71 + 2.49 * problem->loop_count + 0.179 * dtype_bytes(problem->arithmetic);
  for (OperandIndex i = 0; i < (problem->kind == PROBLEM_MAP ? OPERAND_D : OPERAND_C); i++)
    if (problem->operand[i].present) cycles += 0.938 * lines_of_warp(problem, i, lanes, kept_lanes);
  return (double)iterations_of(problem) / WARP_THREADS * cycles / device->gpu.multiprocessors /
             CYCLES_PER_MICROSECOND +
         0.579 * problem_bytes(problem) / device->bytes_per_microsecond;
}

static DirectLoop direct_loop(const Problem *problem, int loop) {
  DirectLoop direct = {divisor_of((uint32_t)problem->loop[loop].extent), {}};
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    direct.stride[i] = problem->loop[loop].stride[i] * dtype_bytes(problem->operand[i].type);
  return direct;
}

static DirectInput direct_input(const Operand *operand) {
  return (DirectInput){nullptr, operand->type, operand->unary};
}

typedef struct {
  DirectMapArguments arguments;
  GpuGrid grid;
  GpuKernel kernel;
} MapState;

static void propose_map(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_MAP || iterations_of(problem) > MOST_ITERATIONS) return;
  const LoopList lanes = loops_led_by(problem, OPERAND_D);
  const double microseconds =
      0.855 + 0.0138 * problem->loop_count + 0.997 * work_microseconds(problem, device, &lanes, WARP_THREADS);
  ranking_offer(ranking, (Candidate){&gpu_direct_map_strategy, 0, microseconds, 0});
}

static Status build_map(const Problem *problem, const Device *device, const Candidate *, void *state) {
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
    arguments.input[i].data = arguments.present[i] ? call->input[i] : nullptr;
    arguments.factor[i] = factor_of(call->scalar[i]);
  }
  if (!call_only_copies(call)) arguments.copy_bytes = 0;
  return gpu_launch(&map->kernel, map->grid, &arguments, call->stream);
}

static void describe_map(const void *state, Text *text) {
  text_append(text, "an output for each thread");
  grid_describe(((const MapState *)state)->grid, text);
}

const Strategy gpu_direct_map_strategy = {"direct map", sizeof(MapState), propose_map, build_map,
                                          run_map,      describe_map,     nullptr};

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
  int64_t outputs = problem_elements(problem, OPERAND_D),
          batches = ceil_div(problem_extent(problem, ROLE_K), DIRECT_BATCH);
  int block_bits = ceil_log2(DIRECT_THREADS);
  int most_low = is_kept(problem, order->loop[0]) ? ceil_log2(min_i64(outputs, WARP_THREADS)) : 0;
  int least_low =
      (int)min_i64(most_low, ceil_log2(SECTOR_BYTES / dtype_bytes(problem->operand[OPERAND_A].type)));
  int group_bits = (int)min_i64(block_bits - least_low, ceil_log2(batches));
  /* NOLINTBEGIN(clang-analyzer-core.BitwiseShift): it takes a logarithm to be negative */
  return (Grouping){(int)min_i64(most_low, block_bits - group_bits), group_bits,
                    ceil_div(outputs << group_bits, DIRECT_THREADS), ceil_div(batches, 1 << group_bits)};
  /* NOLINTEND(clang-analyzer-core.BitwiseShift) */
}

static void propose_fold(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind == PROBLEM_MAP || iterations_of(problem) > MOST_ITERATIONS) return;
  LoopList order = loops_led_by(problem, OPERAND_A);
  Grouping grouping = group_threads(problem, &order);
  const int kept_lanes = (int)max_i64(WARP_THREADS >> grouping.group_bits, 1 << grouping.low_bits);
  const double fixed = launch_microseconds(problem) + work_microseconds(problem, device, &order, kept_lanes) +
                       0.141 * (double)grouping.blocks / device->gpu.multiprocessors;
  const double batch = 0.425 + 0.0546 * problem->loop_count;
  ranking_offer(ranking,
                (Candidate){&gpu_direct_fold_strategy, 1, fixed + batch * (double)grouping.batches, 0});
  const int64_t splits = min_i64(grouping.batches, 2LL * device->gpu.multiprocessors / grouping.blocks);
  if (splits > 1)
    split_offer(&gpu_direct_fold_strategy, problem, device, splits,
                fixed + batch * (double)ceil_div(grouping.batches, splits), ranking);
}

static Status build_fold(const Problem *whole, const Device *device, const Candidate *candidate,
                         void *state) {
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
    arguments->loop[is_kept(&problem, order.loop[i]) ? kept++ : (int)arguments->loop_count++] =
        direct_loop(&problem, order.loop[i]);
  fold->has_b = problem.operand[OPERAND_B].present;
  fold->grid = (GpuGrid){(uint32_t)(grouping.blocks * fold->split.count), DIRECT_THREADS,
                         DIRECT_THREADS * dtype_bytes(DTYPE_C64), true};
  return load_typed_kernel(device, "direct", true, problem.arithmetic, "direct_fold", &fold->kernel);
}

static Status launch_fold(const void *state, const Invocation *call) {
  const FoldState *fold = state;
  DirectFoldArguments arguments = fold->arguments;
  arguments.input[0].data = call->input[OPERAND_A];
  arguments.input[1].data = fold->has_b ? call->input[OPERAND_B] : nullptr;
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

const Strategy gpu_direct_fold_strategy = {"direct fold", sizeof(FoldState), propose_fold, build_fold,
                                           run_fold,      describe_fold,     release_fold};
