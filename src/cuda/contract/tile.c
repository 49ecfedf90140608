#include "cuda/contract/tile.h"

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/strategies.h"

enum { LEAST_FLOPS_A_MULTIPROCESSOR = 1 << 17, LEAST_SPLIT_STAGES = 4, BAND = 14, MOST_PIECES = 4 };

bool tile_applies(const Problem *problem, const Device *device, Dtype type) {
  return problem->kind == PROBLEM_CONTRACT && product_is_plain(problem, type) && lines_fit(problem) &&
         problem_flops(problem) >= (double)LEAST_FLOPS_A_MULTIPROCESSOR * device->gpu.multiprocessors;
}

/* What one instruction of a warp, or a few in a row, reach of a factor. */
static Patch patch_of(const Lines *lines, OperandIndex operand, int bytes) {
  const int depth = TILE_LINE_BYTES / bytes, across = (int)max_i64(depth, 16);

  return lines_patch(
      lines, operand,
      (int[ROLE_COUNT]){operand == OPERAND_A ? across : 1, operand == OPERAND_B ? across : 1, depth});
}

static double requests_per_line(Patch patch, int bytes) {
  const int64_t run = min_i64(patch.run * bytes, CACHE_LINE_BYTES);
  return requests_per_run(run, min_i64(patch.alignment * bytes, run)) * CACHE_LINE_BYTES / (double)run;
}

/* What one store of a warp covers. */
typedef struct {
  int bytes, rows, columns;
} Stores;

static Stores column_stores(const Lines *lines, int element_bytes) {
  const int across = TILE_LINE_BYTES / element_bytes;
  if (!lines_form_vectors(lines, ROLE_N, OPERAND_D, 16 / element_bytes)) {
    const bool in_pairs = element_bytes == 2 && lines_form_vectors(lines, ROLE_N, OPERAND_D, 2);
    const int columns = in_pairs ? across : (int)min_i64(across, 32);
    return (Stores){element_bytes << in_pairs, (int)max_i64(1, 32 / columns), columns};
  }
  return element_bytes == 2 ? (Stores){16, 8, 32} : (Stores){16, 4, across};
}

static double store_requests(const Lines *lines, Stores stores, int element_bytes) {
  const Patch patch = lines_patch(lines, OPERAND_D, (int[ROLE_COUNT]){stores.rows, stores.columns});
  return requests_per_line(patch, element_bytes) *
         (1 + (stores.bytes ? 0.462 : 0.719) * (patch.alignment * element_bytes < SECTOR_BYTES));
}

/* Warpgroups can store along the columns, which takes more instructions and may take fewer requests. */
static Stores choose_stores(const Strategy *strategy, const Lines *lines, int element_bytes) {
  const Stores straight = {0, 8, 4};
  if (strategy == &gpu_tiled_strategy) return straight;
  const Stores along = column_stores(lines, element_bytes);
  return store_requests(lines, along, element_bytes) < store_requests(lines, straight, element_bytes)
             ? along
             : straight;
}

/* Short runs waste memory's bursts, and more so where they end inside sectors. */
static double memory_growth(OperandIndex operand, Patch patch, int bytes) {
  const double partial = patch.alignment * bytes < SECTOR_BYTES;
  const double charge = operand == OPERAND_D ? 34.3 + 147 * partial : 41.6 + 4.44 * partial;
  return 1 + charge / fmin((double)(patch.run * bytes), 1024);
}

void tile_problem_init(const Problem *problem, bool swapped, LineRuns runs, TileProblem *tiles) {
  Problem oriented;
  product_orient(problem, swapped, &oriented);
  const Lines *lines = &tiles->lines;
  tiles->interleaves = lines_arrange(&oriented, &oriented, runs, &tiles->lines);
  const int bytes = dtype_bytes(problem->operand[OPERAND_D].type);
  tiles->swapped = swapped;
  tiles->problem = problem;

  const Stores stores = choose_stores(tiles->strategy, lines, bytes);
  tiles->store_bytes = stores.bytes;
  tiles->requests[OPERAND_D] = store_requests(lines, stores, bytes);
  for (OperandIndex x = OPERAND_A; x < OPERAND_COUNT; x++) {
    if (x == OPERAND_C) continue;
    if (x != OPERAND_D) {
      const Patch gathered = patch_of(lines, x, bytes);
      tiles->requests[x] = requests_per_line(gathered, bytes) *
                           (1 + (bytes == 2 ? 0.689 : 0.0493) * (gathered.alignment * bytes < SECTOR_BYTES));
    }
    const int most[ROLE_COUNT] = {x == OPERAND_B ? 1 : 128, x == OPERAND_A ? 1 : 64,
                                  x == OPERAND_D ? 1 : 4 * TILE_LINE_BYTES / bytes};
    tiles->operand_bytes[x] = (double)problem_elements(&oriented, x) * bytes;
    tiles->memory_microseconds[x] = tiles->operand_bytes[x] *
                                    memory_growth(x, lines_patch(lines, x, most), bytes) /
                                    tiles->device->bytes_per_microsecond;
  }
}

TileCost tile_cost(const TileProblem *tiles, int rows, int columns, int stage_depth) {
  const double *memory = tiles->memory_microseconds;
  return (TileCost){.rows = rows,
                    .columns = columns,
                    .stage_depth = stage_depth,
                    .memory_microseconds = memory[OPERAND_A] + memory[OPERAND_B] + memory[OPERAND_D]};
}

double tile_load_requests(const TileProblem *tiles, int rows, int columns) {
  double requests = 0;
  for (int x = OPERAND_A; x <= OPERAND_B; x++) {
    const int64_t size = tiles->lines.group[x == OPERAND_A ? ROLE_M : ROLE_N].size,
                  tile = x == OPERAND_A ? rows : columns;
    /* A request that misses the cache holds its place for longer. */
    const double from_memory = tiles->operand_bytes[x] > (double)tiles->device->gpu.l2_bytes / 4;
    requests += (double)min_i64(tile, size) * tiles->requests[x] * (1 + 0.046 * from_memory);
  }
  return requests;
}

int64_t tile_count(const Lines *lines, int rows, int columns) {
  return ceil_div(lines->group[ROLE_M].size, rows) * ceil_div(lines->group[ROLE_N].size, columns) *
         lines->group[ROLE_BATCH].size;
}

static int64_t depth_per_split(const Lines *lines, int stage_depth, int64_t splits) {
  return round_up(ceil_div(lines->group[ROLE_K].size, splits), stage_depth);
}

static int64_t piece_columns(const Device *device, int64_t count, int columns) {
  const int64_t multiprocessors = device->gpu.multiprocessors, last_wave = count % multiprocessors;
  if (count < multiprocessors || !last_wave) return columns;
  return min_i64(columns, round_up(ceil_div(columns, min_i64(multiprocessors / last_wave, MOST_PIECES)), 8));
}

static void offer_split(const TileProblem *tiles, const TileCost *cost, int64_t count, int64_t splits) {
  const int64_t depth = tiles->lines.group[ROLE_K].size,
                each = depth_per_split(&tiles->lines, cost->stage_depth, splits);
  if (splits > 1 && each < (int64_t)LEAST_SPLIT_STAGES * cost->stage_depth) return;
  splits = ceil_div(depth, each);
  if (count * splits > INT32_MAX / 2) return;
  TileChoice choice = {};
  choice.swapped = tiles->swapped, choice.long_runs = tiles->long_runs, choice.splits = (int32_t)splits;
  choice.rows = (uint8_t)cost->rows, choice.columns = (uint16_t)cost->columns;
  const double stages = (double)ceil_div(2 * min_i64(each, depth), cost->stage_depth) / 2;
  double waves = (double)ceil_div(count * splits, tiles->device->gpu.multiprocessors);
  if (cost->cuts_last_wave)
    waves -=
        0.555 * (1 - (double)piece_columns(tiles->device, count * splits, cost->columns) / cost->columns);
  const double computing = waves * (stages * cost->stage_cycles + cost->tile_cycles) / CYCLES_PER_MICROSECOND;
  Candidate candidate = {tiles->strategy, choice.variant,
                         cost->fixed_microseconds + smooth_max(computing, 0.929 * cost->memory_microseconds),
                         cost->workspace_bytes};
  split_charge(&candidate, tiles->problem, tiles->device, splits);
  ranking_offer(tiles->ranking, candidate);
}

void tile_offer(const TileProblem *tiles, const TileCost *cost) {
  const int64_t multiprocessors = tiles->device->gpu.multiprocessors;
  const int64_t count = tile_count(&tiles->lines, cost->rows, cost->columns);
  int64_t splits = cost->deepest ? ceil_div(tiles->lines.group[ROLE_K].size, cost->deepest) : 1;
  offer_split(tiles, cost, count, splits);
  if (count * splits > 6 * multiprocessors) return;
  for (int64_t waves = 1, tried = 0; tried < 4; waves++) {
    if (waves * multiprocessors / count <= splits) continue;
    splits = waves * multiprocessors / count;
    offer_split(tiles, cost, count, splits);
    tried++;
  }
}

static void set_order(const Device *device, int rows, int columns, TileParameters *p, GpuGrid *grid) {
  TileOrder *order = &p->order;
  p->columns = columns;
  order->row_tiles = (uint32_t)ceil_div(p->lines.group[ROLE_M].size, rows);
  order->column_tiles = (uint32_t)ceil_div(p->lines.group[ROLE_N].size, columns);
  order->band = (uint32_t)ceil_div(order->column_tiles, ceil_div(order->column_tiles, BAND));
  order->whole_tiles = order->count = (uint32_t)tile_count(&p->lines, rows, columns) * order->splits;
  *grid = (GpuGrid){(uint32_t)min_i64(order->count, device->gpu.multiprocessors), TILE_THREADS, 0, true};
}

void tile_cut_last_wave(const Device *device, TileParameters *p) {
  TileOrder *order = &p->order;
  const uint32_t last_wave = order->count % (uint32_t)device->gpu.multiprocessors;
  order->piece_columns = (uint32_t)piece_columns(device, order->count, p->columns);
  order->pieces = (uint32_t)ceil_div(p->columns, order->piece_columns);
  order->whole_tiles = order->count - last_wave;
  order->count = order->whole_tiles + last_wave * order->pieces;
}

void tile_set_stages(int shared_bytes, int stage_bytes, TileParameters *p, GpuGrid *grid) {
  const int fixed_bytes =
      TILE_HEADER_BYTES + (p->store_bytes ? TILE_MULTIPLYING_WARPS * TILE_PATCH_BYTES : 0);
  p->stage_bytes = stage_bytes;
  p->stages = (int)min_i64((shared_bytes - fixed_bytes) / stage_bytes, TILE_MAX_STAGES);
  grid->shared_bytes = (uint32_t)(fixed_bytes + p->stages * stage_bytes);
}

TileParameters tile_bind(const TilePlan *plan, const Invocation *call) {
  TileParameters p = plan->parameters;
  p.arguments = product_arguments(&plan->product, call);
  if ((uintptr_t)p.arguments.a % 16) p.gathers[OPERAND_A] = GATHERS_ELEMENTS;
  if ((uintptr_t)p.arguments.b % 16) p.gathers[OPERAND_B] = GATHERS_ELEMENTS;
  if (p.store_bytes)
    p.store_bytes = 1 << __builtin_ctzll((uintptr_t)p.arguments.d | (uintptr_t)p.store_bytes);
  return p;
}

Status tile_build(const Problem *problem, const Device *device, const Candidate *candidate, LineRuns runs,
                  int stage_depth, TilePlan *plan) {
  TileParameters *p = &plan->parameters;
  const TileChoice choice = {candidate->variant};
  Problem oriented, kernel_problem;
  product_orient(problem, choice.swapped, &oriented);
  TRY(product_build(problem, device, choice.swapped, choice.splits, &plan->product, &kernel_problem));
  lines_arrange(&oriented, &kernel_problem, runs, &p->lines);
  plan->rows = choice.rows;
  p->order.splits = (uint32_t)choice.splits;
  set_order(device, choice.rows, choice.columns, p, &plan->grid);
  p->depth_per_split = (uint32_t)depth_per_split(&p->lines, stage_depth, choice.splits);
  p->split_stride = problem_elements(problem, OPERAND_D);
  for (OperandIndex x = OPERAND_A; x <= OPERAND_B; x++) {
    const Patch patch = patch_of(&p->lines, x, dtype_bytes(problem->operand[x].type));
    p->depth_lanes_log2[x] = ceil_log2(patch.depth);
  }
  p->store_bytes =
      choose_stores(candidate->strategy, &p->lines, dtype_bytes(kernel_problem.operand[OPERAND_D].type))
          .bytes;
  return CUTENSOR_STATUS_SUCCESS;
}

void tile_describe(const TilePlan *plan, const char *unit, Text *text) {
  const TileParameters *p = &plan->parameters;
  text_append(text, "%u tiles of %d x %d on %s, %d stages, %u shared bytes", p->order.count, plan->rows,
              p->columns, unit, p->stages, plan->grid.shared_bytes);
  if (p->store_bytes) text_append(text, ", %d-byte stores", p->store_bytes);
  product_describe(&plan->product, text);
}

Status tile_launch(const void *state, const Invocation *call) {
  const TilePlan *plan = state;
  const TileParameters parameters = tile_bind(plan, call);
  return gpu_launch(&plan->kernel, plan->grid, &parameters, call->stream);
}
