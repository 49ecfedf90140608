/* The tiled strategy: compute-bound products of one type on the double-precision tensor cores. */
#include "cuda/kernels/contract/tiled.h"


#include "base/arithmetic.h"
#include "cuda/contract/lines.h"
#include "cuda/contract/product.h"
#include "cuda/contract/cost.h"
#include "cuda/contract/tune.h"
#include "cuda/launch.h"
#include "cuda/strategies.h"

enum { LEAST_FLOPS = 1 << 24, LEAST_SPLIT_DEPTH = 64, BAND = 14 };

/* Copies pass through the L1 cache, which gets what the stages leave. */
enum { MOST_SHARED_BYTES = 195 * 1024 };

typedef union {
  int64_t variant;
  struct {
    bool swapped;
    uint8_t layers, columns;
    int32_t splits;
  };
} Choice;

typedef struct {
  Product product;
  GpuKernel kernel;
  GpuGrid grid;
  int rows;
  TiledParameters parameters;
} State;

typedef struct {
  const Device *device;
  int64_t size[ROLE_COUNT];
  int element_bytes;
  double cycles_per_product, memory_microseconds;
} Shape;

static int stage_bytes(Choice choice) {
  return (64 * choice.layers + (int)round_up(choice.columns, 16)) * TILED_LINE_BYTES;
}

static int stage_count(const Device *device, Choice choice) {
  int64_t room = min_i64(device->gpu.shared_bytes_per_block, (int)KNOB(60, MOST_SHARED_BYTES)) - TILED_HEADER_BYTES;
  return (int)min_i64(room / stage_bytes(choice), TILED_MAX_STAGES);
}

static int64_t depth_per_split(int64_t depth, int element_bytes, int64_t splits) {
  return round_up(ceil_div(depth, splits), TILED_LINE_BYTES / element_bytes);
}

static void offer(const Shape *shape, Choice choice, int64_t tiles, Ranking *ranking) {
  const Device *device = shape->device;
  const int64_t depth = shape->size[ROLE_K], per_split = depth_per_split(depth, shape->element_bytes, choice.splits);
  if (choice.splits > 1 && (per_split < LEAST_SPLIT_DEPTH || ceil_div(depth, per_split) < choice.splits)) return;
  const double rows = 64.0 * choice.layers, columns = choice.columns;
  const double stage_depth = (double)TILED_LINE_BYTES / shape->element_bytes;
  const double multiply = rows * columns * stage_depth * shape->cycles_per_product;
  const double gather = (rows + columns) * (TUNE(0, 3.0) + TUNE(1, 0.1) * stage_depth) + TUNE(2, 100);
  const double stage = TUNE(3, 0.95) * smooth_max(multiply + TUNE(4, 60), gather);
  const double tile = (double)min_i64(per_split, depth) / stage_depth * stage +
                      rows * columns * TUNE(5, 0.2) + TUNE(6, 500);
  const double waves = (double)ceil_div(tiles * choice.splits, device->gpu.multiprocessors);
  Candidate candidate = {&gpu_tiled_strategy, choice.variant, 0, 0};
  candidate.microseconds =
      TUNE(7, 5) + smooth_max(waves * tile / CYCLES_PER_MICROSECOND, TUNE(8, 1.15) * shape->memory_microseconds);
  double outputs = (double)shape->size[ROLE_M] * (double)shape->size[ROLE_N] * (double)shape->size[ROLE_BATCH];
  product_charge_splits(&candidate, device, outputs * shape->element_bytes, choice.splits);
  ranking_offer(ranking, candidate);
}

static void offer_splits(const Shape *shape, Choice choice, int64_t tiles, Ranking *ranking) {
  const int64_t multiprocessors = shape->device->gpu.multiprocessors;
  choice.splits = 1;
  offer(shape, choice, tiles, ranking);
  if (tiles > 6 * multiprocessors) return;
  for (int64_t waves = 1, tried = 0; tried < 4; waves++) {
    if (waves * multiprocessors / tiles <= choice.splits) continue;
    choice.splits = (int32_t)(waves * multiprocessors / tiles);
    offer(shape, choice, tiles, ranking);
    tried++;
  }
}

static void offer_widths(const Shape *shape, Choice choice, int widest, Ranking *ranking) {
  const int64_t m = shape->size[choice.swapped ? ROLE_N : ROLE_M], n = shape->size[choice.swapped ? ROLE_M : ROLE_N];
  const int64_t strips = ceil_div(m, 64 * (int64_t)choice.layers) * shape->size[ROLE_BATCH];
  int64_t previous_tiles = 0;
  for (int columns = widest; columns >= 8; columns -= 8) {
    const int64_t tiles = strips * ceil_div(n, columns);
    if (tiles > INT32_MAX / 4) return;
    if (2 * columns <= widest && previous_tiles >= shape->device->gpu.multiprocessors) return;
    if (columns > 8 && ceil_div(n, columns - 8) == ceil_div(n, columns)) continue;
    choice.columns = (uint8_t)columns;
    if (stage_count(shape->device, choice) >= 2) offer_splits(shape, choice, tiles, ranking);
    previous_tiles = tiles;
  }
}

static bool applies(const Problem *problem, const Device *device) {
  const Dtype type = problem->arithmetic;
  if (problem->kind != PROBLEM_CONTRACT || dtype_is_integer(type) || !has_fast_doubles(device)) return false;
  return factor_is_plain(&problem->operand[OPERAND_A], type) &&
         factor_is_plain(&problem->operand[OPERAND_B], type) && problem->operand[OPERAND_D].type == type &&
         addend_is_plain(problem) && problem_flops(problem) * 132 >= (double)LEAST_FLOPS * device->gpu.multiprocessors && lines_fit(problem);
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (!applies(problem, device)) return;
  const bool is_complex = dtype_is_complex(problem->arithmetic);
  Shape shape = {.device = device,
                 .element_bytes = dtype_bytes(problem->arithmetic),
                 .cycles_per_product = (is_complex ? 4 : 1) * cycles_per_product(device, device->gpu.f64_tensor_rate),
                 .memory_microseconds = problem_bytes(problem) / device->bytes_per_microsecond};
  for (int role = 0; role < ROLE_COUNT; role++) shape.size[role] = problem_extent(problem, (LoopRole)role);
  /* A tile holds one batch index, so a batch loop inside a cache line leaves the rest of the line unused. */
  for (int i = 0; i < problem->loop_count; i++) {
    const Loop *loop = &problem->loop[i];
    for (int x = 0; x < OPERAND_COUNT && loop_role(loop) == ROLE_BATCH; x++)
      if (x != OPERAND_C && abs_i64(loop->stride[x]) * shape.element_bytes < 32)
        shape.memory_microseconds *= TUNE(9, 1.8), shape.cycles_per_product *= TUNE(10, 1.3);
  }
  for (int swapped = 0; swapped < 2; swapped++)
    for (int layers = 1; layers <= (problem->arithmetic == DTYPE_F64 ? 3 : 2); layers++) {
      Choice choice = {0};
      choice.swapped = swapped, choice.layers = (uint8_t)layers;
      offer_widths(&shape, choice, TILED_MAX_COLUMNS(layers, is_complex), ranking);
    }
}

static Status build(const Problem *whole, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  TiledParameters *p = &state->parameters;
  const Choice choice = {candidate->variant};
  const int bytes = dtype_bytes(whole->arithmetic);
  Problem problem;
  TRY(product_build(whole, device, choice.swapped, choice.splits, &state->product, &problem));
  /* The longer the sum, the more the loads matter beside the stores. */
  const int line_run_bytes = (int)KNOB(61, problem_extent(&problem, ROLE_K) >= 1024 ? 64 : 32);
  lines_arrange(&problem, line_run_bytes / bytes, 32 / bytes, &p->lines);
  state->rows = 64 * choice.layers;
  p->columns = choice.columns;
  p->stages = stage_count(device, choice);
  p->order = lines_tile_order(&p->lines, state->rows, p->columns, BAND, choice.splits);
  p->depth_per_split = (uint32_t)depth_per_split(p->lines.group[ROLE_K].size, bytes, choice.splits);
  p->split_stride = problem_elements(&problem, OPERAND_D);
  for (int x = OPERAND_A; x <= OPERAND_B; x++)
    p->depth_lanes_log2[x] = lines_depth_run_log2(&p->lines, (OperandIndex)x, TILED_LINE_BYTES / bytes);
  state->grid = (GpuGrid){(uint32_t)min_i64(p->order.count, device->gpu.multiprocessors), TILED_THREADS,
                          (uint32_t)(TILED_HEADER_BYTES + p->stages * stage_bytes(choice)), true};
  static const char *const images[] = {[DTYPE_F32] = "tiled_f32", "tiled_f64", "tiled_c32", "tiled_c64"};
  static const char *const names[] = {"tiled_64", "tiled_128", "tiled_192"};
  return gpu_kernel_load(device, images[whole->arithmetic], names[choice.layers - 1], &state->kernel);
}

static Status run(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  TiledParameters parameters = state->parameters;
  parameters.arguments = product_arguments(&state->product, call);
  TRY(gpu_launch(&state->kernel, state->grid, &parameters, call->stream));
  return product_finish(&state->product, call);
}

static void describe(const void *opaque, Text *text) {
  const State *state = opaque;
  const TiledParameters *p = &state->parameters;
  text_append(text, "%u tiles of %d x %d on f64 tensor cores, %d stages, %u shared bytes", p->order.count,
              state->rows, p->columns, p->stages, state->grid.shared_bytes);
  product_describe(&state->product, text);
}

static void release(void *opaque) { step_release(&((State *)opaque)->product.sum); }

const Strategy gpu_tiled_strategy = {"tiled", sizeof(State), propose, build, run, describe, release};
