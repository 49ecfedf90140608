/* A map in one pass. Each block stages one tile of every input in shared memory, in that input's order, and
 * writes the output's tile in the output's order. */
#include "cuda/kernels/stream/map.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "cuda/launch.h"
#include "cuda/strategies.h"
#include "cuda/stream/knob.h"
#include "cuda/stream/stage.h"

enum { TILE_BYTES = 32 << 10, LEAST_TILE_BYTES = 2 << 10, USUAL_THREADS = 128, WIDE_STORE_ELEMENTS = 4 };

static const double launch_microseconds = 2;

/* A launch, but for its pointers and scalars. */
typedef struct {
  MapArguments arguments;
  GpuGrid grid;
  bool wide;
  Alignment needs;
} Layout;

typedef struct {
  Problem problem;
  const Device *device;
  Box box;
  Layout layout; /* for aligned pointers */
  bool can_copy;
  GpuKernel compute[2], copy[2]; /* narrow and wide */
} MapState;

static int widest_store(const Problem *problem) {
  int bytes = dtype_bytes(problem->operand[OPERAND_D].type);
  if (bytes == 8 && !dtype_is_integer(problem->arithmetic) && problem->arithmetic != DTYPE_C64) return 2;
  return bytes <= 4 && problem->arithmetic != DTYPE_F64 ? WIDE_STORE_ELEMENTS : 1;
}

static Access store_access(const Box *box, Alignment alignment) {
  int width = knob("WIDE", 1) ? widest_store(box->problem) : 1;
  if (alignment.bytes[OPERAND_D] < width * dtype_bytes(box->problem->operand[OPERAND_D].type))
    return single_access;
  Access access = access_widest(box, OPERAND_D, width);
  return access.width == width ? access : single_access;
}

/* Whether the input's tile starts with the loops that a store runs through. */
static bool leads_like_output(const Box *box, OperandIndex input, Access store) {
  const LoopList *order = &box->order[input];
  for (int i = 0; i < order->count && order->loop[i] == box->all.loop[i]; i++)
    if (store.width == 1 || order->loop[i] == store.last_loop) return true;
  return false;
}

/* The present operands, with D last. */
typedef struct {
  int count;
  OperandIndex operand[OPERAND_COUNT];
  Access access[OPERAND_COUNT];
  Partition partition[OPERAND_COUNT];
} Passes;

/* Returns the threads that take part, or 0 if that many cannot cover the box. */
static int partition_passes(const Box *box, int threads, Passes *passes) {
  int busy = 1;
  for (int i = 0; i < passes->count; i++) {
    Access access = passes->access[i];
    if (!partition_loops(box, &box->order[passes->operand[i]], threads * access.width, access,
                         &passes->partition[i]))
      return 0;
    busy = (int)max_i64(busy, passes->partition[i].lanes.positions / access.width);
  }
  return (int)round_up(busy, WARP_THREADS);
}

static bool lay_out_box(const Box *box, const Device *device, Alignment alignment, Layout *layout) {
  const Problem *problem = box->problem;
  Access store = store_access(box, alignment);
  Passes passes;
  passes.count = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    layout->needs.bytes[i] = 1;
    if (!problem->operand[i].present) continue;
    Access access =
        i == OPERAND_D ? store : stage_access(box, i, alignment, !leads_like_output(box, i, store));
    layout->needs.bytes[i] =
        (int)min_i64(MAX_CHUNK_BYTES, access.width * dtype_bytes(problem->operand[i].type));
    passes.operand[passes.count] = i;
    passes.access[passes.count++] = access;
  }
  int threads = 0;
  for (int most = knob("THREADS", USUAL_THREADS); !threads && most <= MAP_MAX_THREADS; most *= 2)
    threads = partition_passes(box, most, &passes);
  MapArguments *arguments = &layout->arguments;
  Tiling tiling;
  if (!threads || !grid_fill(box, passes.partition, passes.count, &tiling, &arguments->grid)) return false;

  arguments->arithmetic = problem->arithmetic;
  arguments->input_count = passes.count - 1;
  const Partition *writing = &passes.partition[passes.count - 1];
  MapOutput *output = &arguments->output;
  Strides strides = strides_of_operand(box, OPERAND_D);
  output->type = problem->operand[OPERAND_D].type;
  sweep_fill(writing, &tiling.edge, &output->sweep);
  track_fill(writing, &strides, &output->global);
  grid_strides_fill(box, &tiling, OPERAND_D, dtype_bytes(output->type), output->grid_stride);

  int shared_bytes = 0;
  for (int i = 0; i < arguments->input_count; i++) {
    MapInput *input = &arguments->input[i];
    OperandIndex operand = passes.operand[i];
    input->binary = operand == OPERAND_B ? problem->inner : problem->outer;
    input->in_vectors = leads_like_output(box, operand, store);
    input->stage.shared_start = shared_bytes;
    shared_bytes +=
        stage_fill(box, &tiling, operand, passes.access[i], &passes.partition[i],
                   (Reader){writing, store.width, input->in_vectors}, &input->stage, &input->read);
  }
  layout->wide = store.width > 1;
  layout->grid = (GpuGrid){(uint32_t)tiling.tiles, threads, shared_bytes + knob("EXTRA", 0), true};
  return shared_bytes <= device->gpu.shared_bytes_per_block;
}

/* A small problem takes small tiles, to reach every multiprocessor. */
static Status lay_out(const Problem *problem, const Device *device, Alignment alignment, Box *box,
                      Layout *layout) {
  double share = problem_bytes(problem) / device->gpu.multiprocessors;
  int tile = knob("TILE", TILE_BYTES), least = knob("LEAST", LEAST_TILE_BYTES);
  int bytes = share > tile ? tile : (int)max_i64((int64_t)share, least);
  for (; bytes > 0; bytes /= 2) {
    box_choose(problem, (BoxLimits){bytes, bytes * knob("MOST", 200) / 100, INT32_MAX, INT32_MAX, 1}, box);
    if (lay_out_box(box, device, alignment, layout)) return CUTENSOR_STATUS_SUCCESS;
  }
  return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "an output of %" PRId64 " elements is too large for a GPU",
              problem_elements(problem, OPERAND_D));
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_MAP) return;
  double microseconds = launch_microseconds + problem_bytes(problem) / device->bytes_per_microsecond;
  ranking_offer(ranking, (Candidate){&gpu_map_strategy, 0, microseconds, 0});
}

static bool is_plain_copy(const Problem *problem) {
  const Operand *operand = problem->operand;
  return !operand[OPERAND_B].present && !operand[OPERAND_C].present &&
         operand[OPERAND_A].unary == CUTENSOR_OP_IDENTITY &&
         operand[OPERAND_A].type == operand[OPERAND_D].type;
}

static Status load_kernels(MapState *map, bool wide) {
  static const char *const images[DTYPE_COUNT] = {
      [DTYPE_F32] = "map_f32",     [DTYPE_F64] = "map_f64",     [DTYPE_C32] = "map_c32",
      [DTYPE_C64] = "map_c64",     [DTYPE_I32] = "map_integer", [DTYPE_U32] = "map_integer",
      [DTYPE_I64] = "map_integer", [DTYPE_U64] = "map_integer"};
  static const char *const copies[][2] = {{"copy_1_narrow", "copy_1_wide"},
                                          {"copy_2_narrow", "copy_2_wide"},
                                          {"copy_4_narrow", "copy_4_wide"},
                                          {"copy_8_narrow", "copy_8_wide"},
                                          {"copy_16_narrow"}};
  const Problem *problem = &map->problem;
  TRY(gpu_kernel_load(map->device, images[problem->arithmetic], wide ? "map_wide" : "map_narrow",
                      &map->compute[wide]));
  if (!map->can_copy) return CUTENSOR_STATUS_SUCCESS;
  int size_class = __builtin_ctz(dtype_bytes(problem->operand[OPERAND_D].type));
  return gpu_kernel_load(map->device, "copy", copies[size_class][wide], &map->copy[wide]);
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *state) {
  (void)candidate;
  MapState *map = state;
  map->problem = *problem;
  map->device = device;
  map->can_copy = is_plain_copy(problem) && !knob("NOCOPY", 0);
  TRY(lay_out(&map->problem, device, full_alignment, &map->box, &map->layout));
  TRY(load_kernels(map, false));
  return widest_store(problem) > 1 ? load_kernels(map, true) : CUTENSOR_STATUS_SUCCESS;
}

static Status run(const void *state, const Invocation *call) {
  const MapState *map = state;
  Layout layout = map->layout;
  Alignment alignment;
  if (!call_is_aligned(call, layout.needs, &alignment)) {
    Box box;
    TRY(lay_out(&map->problem, map->device, alignment, &box, &layout));
  }
  MapArguments *arguments = &layout.arguments;
  MapInput *input = arguments->input;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    if (!map->problem.operand[i].present) continue;
    input->stage.data = call->input[i];
    input->factor = factor_of(call->scalar[i]);
    input++;
  }
  arguments->output.data = call->output;
  bool copies = map->can_copy && call->input[OPERAND_A] && scalar_is_one(call->scalar[OPERAND_A]);
  return gpu_launch(&(copies ? map->copy : map->compute)[layout.wide], layout.grid, arguments, call->stream);
}

static void describe(const void *state, Text *text) {
  const MapState *map = state;
  const Layout *layout = &map->layout;
  box_describe(&map->box, text);
  text_append(text, ", %u blocks of %u threads, %u bytes shared, accesses of", layout->grid.blocks,
              layout->grid.threads, layout->grid.shared_bytes);
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (map->problem.operand[i].present)
      text_append(text, " %d%s", layout->needs.bytes[i], i == OPERAND_D ? " bytes" : ",");
}

const Strategy gpu_map_strategy = {"map", sizeof(MapState), propose, build, run, describe, NULL};
