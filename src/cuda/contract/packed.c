/* The packed strategy: compute-bound single-precision products on Hopper. One pass packs both factors,
 * rounded to TF32 or, for full precision, split into two 16-bit parts; kernels/contract/packed.h has the
 * format. Data that a split would not hold accurately is found on the device, and goes to the
 * double-precision tensor cores. */
#include "cuda/kernels/contract/packed.h"

#include "base/arithmetic.h"
#include "cuda/contract/tile.h"
#include "cuda/cost.h"
#include "cuda/strategies.h"

/* Shorter sums are more accurate in plain arithmetic than split. In real steps. */
enum { LEAST_SPLIT_DEPTH = 128 };

typedef struct {
  bool is_split;
  int parts, depth, panel_bytes;
} Format;

/* What follows the split sums in the workspace. */
typedef struct {
  int64_t panels;
  uint64_t b, verdicts, needs_redo, end;
} Offsets;

typedef struct {
  TilePlan plan;
  bool is_split;
  uint64_t start;
  Offsets offsets;
  GpuKernel pack, redo;
  GpuGrid pack_grid, redo_grid;
  int redo_stages;
} State;

static Format format_of(const Problem *problem) {
  const int parts = dtype_is_complex(problem->arithmetic) ? 2 : 1;
  if (problem->precision == PRECISION_FULL)
    return (Format){true, parts, SPLIT_PANEL_DEPTH / parts, SPLIT_PANEL_BYTES};
  return (Format){false, parts, TF32_PANEL_DEPTH / parts, PANEL_PART_BYTES};
}

/* A panel is gathered whole, so the order within it matters only to the stores. */
static LineRuns line_runs(Format format) {
  return (LineRuns){16 / format.parts, 8 / format.parts, 8 / format.parts, 0, false};
}

static Offsets offsets_of(const Lines *lines, Format format, int columns) {
  const int64_t strip = ceil_div(lines->group[ROLE_K].size, format.depth) * lines->group[ROLE_BATCH].size;
  const int64_t in_a = strip * ceil_div(lines->group[ROLE_M].size, PANEL_LINES);
  const int64_t in_b = strip * round_up(lines->group[ROLE_N].size, columns) * format.parts / PANEL_LINES;
  Offsets offsets = {.panels = in_a + in_b, .b = (uint64_t)in_a * (uint64_t)format.panel_bytes};
  offsets.verdicts = (uint64_t)offsets.panels * (uint64_t)format.panel_bytes;
  offsets.needs_redo = offsets.verdicts + (uint64_t)round_up(offsets.panels, WORKSPACE_ALIGNMENT);
  offsets.end = offsets.needs_redo + WORKSPACE_ALIGNMENT;
  return offsets;
}

static void offer_width(const TileProblem *tiles, Format format, int real_columns) {
  const Device *device = tiles->device;
  const Offsets offsets = offsets_of(&tiles->lines, format, real_columns / format.parts);
  if (offsets.panels > INT32_MAX / 2) return;
  const double area = PANEL_LINES * real_columns,
               packed = (double)offsets.end / device->bytes_per_microsecond;
  const double multiply =
      area * format.depth * format.parts *
      (format.is_split ? 3.48 * cycles_per_product(device, device->gpu.half_tensor_rate)
                       : 0.575 * cycles_per_product(device, device->gpu.tf32_tensor_rate));
  const double *memory = tiles->memory_microseconds;
  double reading = 0;
  for (int x = OPERAND_A; x <= OPERAND_B; x++) reading += memory[x] * (0.967 + 0.0805 * tiles->requests[x]);
  TileCost cost = tile_cost(tiles, PANEL_LINES, real_columns / format.parts, format.depth);
  cost.deepest = format.is_split ? 0 : DEEPEST_TRUNCATED_SUM / format.parts;
  cost.stage_cycles = smooth_max(multiply, 2.52 * (PANEL_LINES + real_columns));
  cost.tile_cycles = area * (0.0584 + 0.0115 * tiles->requests[OPERAND_D]) + 552;
  if (tiles->store_bytes) cost.tile_cycles += 0.741 * area / tiles->store_bytes;
  cost.fixed_microseconds = 10.1 + reading + 1.45 * packed;
  cost.memory_microseconds = packed + memory[OPERAND_D];
  cost.workspace_bytes = offsets.end;
  tile_offer(tiles, &cost);
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  const Dtype type = problem->arithmetic;
  if ((type != DTYPE_F32 && type != DTYPE_C32) || !has_warpgroups(device) ||
      !tile_applies(problem, device, type))
    return;
  const Format format = format_of(problem);
  if (format.is_split && problem_extent(problem, ROLE_K) * format.parts < LEAST_SPLIT_DEPTH) return;
  for (int swapped = 0; swapped < 2; swapped++) {
    TileProblem tiles = {.strategy = &gpu_packed_strategy, .device = device, .ranking = ranking};
    tile_problem_init(problem, swapped, line_runs(format), &tiles);
    offer_width(&tiles, format, PANEL_LINES);
    if (!format.is_split) offer_width(&tiles, format, 2 * PANEL_LINES);
  }
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  TilePlan *plan = &state->plan;
  const TileChoice choice = {candidate->variant};
  const Format format = format_of(problem);
  const int b_panels = choice.columns * format.parts / PANEL_LINES;
  TRY(tile_build(problem, device, candidate, line_runs(format), format.depth, plan));
  state->is_split = format.is_split;
  state->offsets = offsets_of(&plan->parameters.lines, format, choice.columns);
  state->start = candidate->workspace_bytes - state->offsets.end;
  if (format.is_split) {
    state->redo_grid = plan->grid;
    TRY(tiled_kernel(device, problem->arithmetic, choice.rows, &plan->parameters, &state->redo,
                     &state->redo_grid));
    state->redo_stages = plan->parameters.stages;
  }
  tile_set_stages(device->gpu.shared_bytes_per_block,
                  (1 + b_panels) * (format.is_split ? SPLIT_PANEL_SHARED_BYTES : PANEL_PART_BYTES),
                  &plan->parameters, &plan->grid);
  state->pack_grid = (GpuGrid){(uint32_t)state->offsets.panels, PACK_THREADS,
                               PACK_TABLE_BYTES + (format.is_split ? 2 : 1) * PANEL_PART_BYTES, true};
  static const char *const packs[2][2] = {{"pack_tf32_f32", "pack_tf32_c32"},
                                          {"pack_split_f32", "pack_split_c32"}};
  TRY(gpu_kernel_load(device, "pack", packs[format.is_split][format.parts - 1], &state->pack));
  return gpu_kernel_load(device, format.parts == 1 ? "packed_f32" : "packed_c32",
                         format.is_split ? "split"
                         : b_panels == 1 ? "tf32_128"
                                         : "tf32_256",
                         &plan->kernel);
}

static Status launch(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  char *start = (char *)call->workspace + state->start;
  TileParameters p = tile_bind(&state->plan, call);
  p.packed[OPERAND_A] = start;
  p.packed[OPERAND_B] = start + state->offsets.b;
  p.verdicts = (uint8_t *)start + state->offsets.verdicts;
  p.needs_redo = (uint32_t *)(start + state->offsets.needs_redo);
  if (p.arguments.a) {
    p.verdict_count = (uint32_t)state->offsets.panels;
    TRY(gpu_launch(&state->pack, state->pack_grid, &p, call->stream));
  }

  TRY(gpu_launch(&state->plan.kernel, state->plan.grid, &p, call->stream));
  p.stages = state->redo_stages;

  if (state->is_split) TRY(gpu_launch(&state->redo, state->redo_grid, &p, call->stream));
  return CUTENSOR_STATUS_SUCCESS;
}

static Status run(const void *state, const Invocation *call) { return product_run(state, launch, call); }

static void describe(const void *state, Text *text) {
  tile_describe(
      state, ((const State *)state)->is_split ? "warpgroup products of f16 parts" : "tf32 warpgroup products",
      text);
}

const Strategy gpu_packed_strategy = {"packed", sizeof(State), propose,        build,
                                      run,      describe,      product_release};
