/* The tiled strategy: compute-bound products of one type on the double-precision tensor cores. */
#include "base/arithmetic.h"
#include "cuda/contract/tile.h"
#include "cuda/cost.h"
#include "cuda/strategies.h"

/* Copies pass through the L1 cache, which gets what the stages leave. */
enum { MOST_SHARED_BYTES = 195 * 1024, VECTOR_BYTES = 16, LEAST_RUN_VECTORS = 4 };

static int stage_depth(Dtype type) { return TILE_LINE_BYTES / dtype_bytes(type); }

static LineRuns line_runs(const Problem *problem, bool long_runs) {
  const int sector = SECTOR_BYTES / dtype_bytes(problem->arithmetic);
  return (LineRuns){.factor = sector << long_runs, .output = sector << long_runs, .depth = sector};
}

/* Vectors pay only in runs of half a cache line. */
static int way_to_gather(const Lines *lines, OperandIndex factor, Dtype type) {
  const int length = VECTOR_BYTES / dtype_bytes(type);
  for (int way = GATHERS_ALONG; length > 1 && way <= (length == 2 ? GATHERS_ACROSS : GATHERS_ALONG); way++) {
    const LoopRole role = way == GATHERS_ALONG ? ROLE_K : factor == OPERAND_A ? ROLE_M : ROLE_N;
    if ((int)lines->loop[lines->group[role].first_loop].extent.value >= LEAST_RUN_VECTORS * length &&
        lines_form_vectors(lines, role, factor, length))
      return way;
  }
  return GATHERS_ELEMENTS;
}

static void offer_tile(const TileProblem *tiles, Dtype type, const bool in_vectors[2], int rows,
                       int columns) {
  const Device *device = tiles->device;
  const double depth = stage_depth(type), area = rows * columns;
  const double multiply = area * depth * (dtype_is_complex(type) ? 3.94 : 1) *
                          cycles_per_product(device, device->gpu.f64_tensor_rate);
  const double convert = (type == DTYPE_F32 ? 0.863 : type == DTYPE_C32 ? 1.19 : 0) * (rows + 2 * columns);
  const double requests = tile_load_requests(tiles, rows, columns);
  const double copies =
      rows * (in_vectors[OPERAND_A] ? 4.93 : depth) + columns * (in_vectors[OPERAND_B] ? 10.8 : depth);
  const double gather = requests * 1.02 + copies * 0.199 + 404;
  TileCost cost = tile_cost(tiles, rows, columns, stage_depth(type));
  cost.stage_cycles = smooth_max(0.848 * multiply + convert + 0.475 * (rows + 2 * columns) + 87.4, gather) +
                      0.227 * requests + 0.0208 * copies;
  cost.tile_cycles = area * (0.0486 + 1.95 * tiles->requests[OPERAND_D] / depth) + 438;
  /* Some of the memory's time never hides behind the products. */
  cost.fixed_microseconds = 3.52 + 0.0418 * cost.memory_microseconds;
  cost.cuts_last_wave = true;
  tile_offer(tiles, &cost);
}

/* Each number of tiles across is tried at its narrowest width. */
static void offer_widths(const TileProblem *tiles, Dtype type, int rows) {
  const int widest = TILED_MAX_COLUMNS(rows / 64, dtype_is_complex(type));
  const int64_t n = tiles->lines.group[ROLE_N].size;
  const bool in_vectors[] = {way_to_gather(&tiles->lines, OPERAND_A, type),
                             way_to_gather(&tiles->lines, OPERAND_B, type)};
  bool fills_card = false;
  for (int columns = widest; columns >= 8 && !(fills_card && 2 * columns <= widest); columns -= 8) {
    if (columns > 8 && ceil_div(n, columns - 8) == ceil_div(n, columns)) continue;
    offer_tile(tiles, type, in_vectors, rows, columns);
    fills_card = tile_count(&tiles->lines, rows, columns) >= tiles->device->gpu.multiprocessors;
  }
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  const Dtype type = problem->arithmetic;
  if (dtype_is_integer(type) || !has_fast_doubles(device) || !tile_applies(problem, device, type)) return;
  for (int swapped = 0; swapped < 2; swapped++)
    for (int long_runs = 0; long_runs < 2; long_runs++) {
      TileProblem tiles = {
          .strategy = &gpu_tiled_strategy, .device = device, .ranking = ranking, .long_runs = long_runs};
      tile_problem_init(problem, swapped, line_runs(problem, long_runs), &tiles);
      for (int rows = 64; rows <= (type == DTYPE_F64 ? 192 : 128); rows += 64)
        offer_widths(&tiles, type, rows);
      if (!tiles.interleaves) break;
    }
}

Status tiled_kernel(const Device *device, Dtype type, int rows, TileParameters *parameters, GpuKernel *kernel,
                    GpuGrid *grid) {
  static const char *const images[DTYPE_COUNT] = {
      [DTYPE_F32] = "tiled_f32", "tiled_f64", "tiled_c32", "tiled_c64"};

  tile_set_stages((int)min_i64(device->gpu.shared_bytes_per_block, MOST_SHARED_BYTES),
                  (rows + (int)round_up(parameters->columns, 16)) * TILE_LINE_BYTES, parameters, grid);
  return gpu_kernel_load(device, images[type],
                         rows == 64    ? "tiled_64"
                         : rows == 128 ? "tiled_128"
                                       : "tiled_192",
                         kernel);
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *state) {
  TilePlan *plan = state;
  const TileChoice choice = {candidate->variant};
  TRY(tile_build(problem, device, candidate, line_runs(problem, choice.long_runs),
                 stage_depth(problem->arithmetic), plan));
  for (OperandIndex x = OPERAND_A; x <= OPERAND_B; x++)
    plan->parameters.gathers[x] = way_to_gather(&plan->parameters.lines, x, problem->arithmetic);
  tile_cut_last_wave(device, &plan->parameters);
  return tiled_kernel(device, problem->arithmetic, choice.rows, &plan->parameters, &plan->kernel,
                      &plan->grid);
}

static Status run(const void *state, const Invocation *call) { return product_run(state, tile_launch, call); }

static void describe(const void *state, Text *text) { tile_describe(state, "f64 tensor cores", text); }

const Strategy gpu_tiled_strategy = {"tiled", sizeof(TilePlan), propose,        build,
                                     run,     describe,         product_release};
