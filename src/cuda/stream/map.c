/* A map in one pass. Each block stages one tile of every input in shared memory, in that input's order, and
 * writes the output's tile in the output's order. A fold of a few terms runs the same way. */
#include "base/arithmetic.h"
#include "cuda/strategies.h"
#include "cuda/stream/map_layout.h"

/* Above this for each output, a thread's outputs make too large a tile. */
enum { SHORT_FOLD_BYTES = 32 };

typedef struct {
  Problem problem;
  const Device *device;
  Box box;
  MapLayout layout; /* for aligned pointers, and for a copy if there can be one */
  bool can_copy;
  GpuKernel compute[STORES_COUNT], copy[STORES_COUNT];
} Map;

/* An outer product's beta is mostly 0, and a tile with no room for C is then much faster. */
typedef struct {
  Map whole, without_c;
} MapState;

static void offer(const Strategy *strategy, const Problem *problem, const Device *device, Ranking *ranking) {
  double start = (is_plain_copy(problem) ? 1.19 : 2.09) + 0.0277 * problem->loop_count +
                 0.323 * (map_slot_count(problem) - 1);
  double microseconds = start + problem_bytes(problem) / device->bytes_per_microsecond;
  ranking_offer(ranking, (Candidate){strategy, 0, microseconds, 0});
}

static void propose_map(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind == PROBLEM_MAP) offer(&gpu_map_strategy, problem, device, ranking);
}

static void propose_short_fold(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_FOLD) return;
  int64_t terms = problem_extent(problem, ROLE_K);
  if (terms <= MAX_STEPS && terms * dtype_bytes(problem->operand[OPERAND_A].type) <= SHORT_FOLD_BYTES)
    offer(&gpu_short_fold_strategy, problem, device, ranking);
}

/* Misaligned pointers change the layout, so every kernel that one could need is loaded. */
static Status load_kernels(Map *map) {
  static const char *const families[] = {nullptr, "map1", "map2", "map3"};
  static const char *const names[STORES_COUNT] = {"map_single", "map_vector", "map_spread"};
  static const char *const copies[][STORES_COUNT] = {{nullptr, "copy_1_vector", "copy_1_spread"},
                                                     {nullptr, "copy_2_vector", "copy_2_spread"},
                                                     {"copy_4_single", "copy_4_vector"},
                                                     {"copy_8_single"},
                                                     {"copy_16_single"}};
  const Problem *problem = &map->problem;
  int size_class = ceil_log2(dtype_bytes(problem->operand[OPERAND_D].type));
  for (Stores stores = 0; stores < STORES_COUNT; stores++) {
    if (map_may_use(problem, false, stores))
      TRY(load_typed_kernel(map->device, families[map_slot_count(problem)], needs_general_image(problem),
                            problem->arithmetic, problem->kind == PROBLEM_FOLD ? "fold_short" : names[stores],
                            &map->compute[stores]));
    if (map->can_copy && map_may_use(problem, true, stores))
      TRY(gpu_kernel_load(map->device, "copy", copies[size_class][stores], &map->copy[stores]));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status build_map(const Problem *problem, const Device *device, Map *map) {
  map->problem = *problem;
  map->device = device;
  map->can_copy = is_plain_copy(problem);
  TRY(map_lay_out(&map->problem, device, map->can_copy, full_alignment, &map->box, &map->layout));
  return load_kernels(map);
}

static Status build(const Problem *problem, const Device *device, const Candidate *, void *opaque) {
  MapState *state = opaque;
  TRY(build_map(problem, device, &state->whole));
  const Operand *operand = problem->operand;
  if (problem->kind != PROBLEM_MAP || !operand[OPERAND_B].present || !operand[OPERAND_C].present ||
      problem->inner != CUTENSOR_OP_MUL || problem->outer != CUTENSOR_OP_ADD)
    return CUTENSOR_STATUS_SUCCESS;
  Problem product = *problem;
  product.operand[OPERAND_C].present = false;
  for (int i = 0; i < product.loop_count; i++) product.loop[i].stride[OPERAND_C] = 0;
  problem_simplify(&product);
  return build_map(&product, device, &state->without_c);
}

static Status run(const void *opaque, const Invocation *call) {
  const MapState *state = opaque;
  const Map *map =
      state->without_c.device && scalar_is_zero(call->scalar[OPERAND_C]) ? &state->without_c : &state->whole;
  const Problem *problem = &map->problem;
  bool copies = map->can_copy && call_only_copies(call);
  MapLayout layout = map->layout;
  Alignment alignment;
  if (!call_is_aligned(call, layout.needs, &alignment) || !map_may_use(problem, copies, layout.stores)) {
    Box box;
    TRY(map_lay_out(problem, map->device, copies, alignment, &box, &layout));
  }
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    if (!problem->operand[i].present) continue;
    MapInput *input = &layout.arguments.input[map_slot_of(problem, i)];
    input->stage.data = call->input[i];
    input->factor = factor_of(call->scalar[i]);
  }
  layout.arguments.output.data = call->output;
  return gpu_launch(&(copies ? map->copy : map->compute)[layout.stores], layout.grid, &layout.arguments,
                    call->stream);
}

static void describe(const void *state, Text *text) {
  const Map *map = &((const MapState *)state)->whole;
  const MapLayout *layout = &map->layout;
  box_describe(&map->box, text);
  grid_describe(layout->grid, text);
  for (int i = 0; i < MAX_INPUTS; i++)
    if (layout->arguments.input[i].present) stage_describe(&layout->arguments.input[i].stage, text);
  text_append(text, ", %d-byte %sstores", layout->needs.bytes[OPERAND_D],
              layout->stores == STORES_SPREAD ? "spread " : "");
}

const Strategy gpu_map_strategy = {"map", sizeof(MapState), propose_map, build, run, describe, nullptr};
const Strategy gpu_short_fold_strategy = {"short fold", sizeof(MapState), propose_short_fold, build, run,
                                          describe,     nullptr};
