/* The half strategy: compute-bound 16-bit products on Hopper, where both factors can be read in vectors. */
#include "base/arithmetic.h"
#include "cuda/contract/tile.h"
#include "cuda/cost.h"
#include "cuda/strategies.h"

enum { ROWS = 128, STAGE_DEPTH = TILE_LINE_BYTES / 2, VECTOR = 8, VECTOR_BYTES = 16, STORE_COLUMNS = 32 };

/* Where the sum is short, stores take the time: each should then cover whole runs of D. */
static LineRuns line_runs(const Problem *problem) {
  return (LineRuns){.padded_output = problem_extent(problem, ROLE_K) <= STAGE_DEPTH ? STORE_COLUMNS : 0,
                    .keeps_vectors = true};
}

typedef struct {
  TilePlan plan;
  Step unaligned; /* for pointers that allow no vectors */
} State;

static bool is_transposed(const Lines *lines, OperandIndex factor) {
  return lines_form_vectors(lines, factor == OPERAND_A ? ROLE_M : ROLE_N, factor, VECTOR);
}

static bool has_vectors(const Lines *lines, OperandIndex factor) {
  return is_transposed(lines, factor) || lines_form_vectors(lines, ROLE_K, factor, VECTOR);
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  const Dtype type = problem->operand[OPERAND_A].type;
  if (!dtype_is_half(type) || problem->arithmetic != DTYPE_F32 || !has_warpgroups(device) ||
      !tile_applies(problem, device, type))
    return;
  for (int swapped = 0; swapped < 2; swapped++) {
    TileProblem tiles = {.strategy = &gpu_half_strategy, .device = device, .ranking = ranking};
    tile_problem_init(problem, swapped, line_runs(problem), &tiles);
    if (!has_vectors(&tiles.lines, OPERAND_A) || !has_vectors(&tiles.lines, OPERAND_B)) continue;
    /* In cycles for each element. */
    const double store = tiles.store_bytes == 16 ? 0.0382
                         : tiles.store_bytes     ? 0.513 / tiles.store_bytes
                                                 : 0.169;
    for (int columns = 128; columns <= 256; columns += 128) {
      const double used = (double)min_i64(columns, tiles.lines.group[ROLE_N].size);
      const double multiply =
          ROWS * columns * STAGE_DEPTH * cycles_per_product(device, device->gpu.half_tensor_rate);
      TileCost cost = tile_cost(&tiles, ROWS, columns, STAGE_DEPTH);
      cost.deepest = DEEPEST_TRUNCATED_SUM;
      cost.stage_cycles = smooth_max(1.04 * multiply, 1.15 * tile_load_requests(&tiles, ROWS, columns) + 196);
      cost.tile_cycles = ROWS * used * (store + 0.0106 * tiles.requests[OPERAND_D]) + 3200;
      cost.fixed_microseconds = 4.38;
      tile_offer(&tiles, &cost);
    }
  }
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  TilePlan *plan = &state->plan;
  const TileChoice choice = {candidate->variant};
  TRY(tile_build(problem, device, candidate, line_runs(problem), STAGE_DEPTH, plan));
  tile_set_stages(device->gpu.shared_bytes_per_block, (ROWS + choice.columns) * TILE_LINE_BYTES,
                  &plan->parameters, &plan->grid);

  for (int x = OPERAND_A; x <= OPERAND_B; x++) {
    plan->parameters.gathers[x] =
        is_transposed(&plan->parameters.lines, (OperandIndex)x) ? GATHERS_ACROSS : GATHERS_ALONG;
    plan->parameters.factor_end[x] = 2 * problem_reach(problem, (OperandIndex)(x ^ choice.swapped));
  }

  static const Strategy *const general[] = {&gpu_conveyor_strategy, &gpu_box_strategy, nullptr};
  TRY(build_best_of(general, problem, device, candidate->workspace_bytes, &state->unaligned));
  return gpu_kernel_load(device, problem->operand[OPERAND_A].type == DTYPE_F16 ? "half_f16" : "half_bf16",
                         choice.columns == 128 ? "half_128" : "half_256", &plan->kernel);
}

static Status run(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  if (((uintptr_t)call->input[OPERAND_A] | (uintptr_t)call->input[OPERAND_B]) % VECTOR_BYTES)
    return step_run(&state->unaligned, call);
  return product_run(opaque, tile_launch, call);
}

static void describe(const void *state, Text *text) {
  tile_describe(state, "16-bit warpgroup products", text);
}

static void release(void *state) {
  product_release(state);
  step_release(&((State *)state)->unaligned);
}

const Strategy gpu_half_strategy = {"half", sizeof(State), propose, build, run, describe, release};
