/* Plans the tile kernel. The outputs are cut into tiles, and the costliest are dealt first, each to the block
 * of threads with the least work so far. An output's tiles go out together, and so share its factors in the
 * cache. */
#include "cuda/kernels/sparse/tiles.h"

#include <math.h>
#include <stddef.h>

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/kernels/contract/tile.h"
#include "cuda/sparse/long_sums.h"

enum {
  ROW_UNIT = 32,
  COLUMN_UNIT = 8,
  LINE_PATCH = 32, /* that a copier takes at once */
  BAND_TILES = 12,
  SCOUTS = 1, /* more where the stages are too few for the other copiers */
  LAG_STAGES = 2,
  MOST_STEPS = 1 << 26,
  /* With more tiles than this for each block of threads, the largest tiles balance well enough. */
  PLENTY_OF_TILES = 12,
  /* Copies pass through the L1 cache, which gets what the stages leave. */
  MOST_SHARED_BYTES = 196 * 1024,
  RESERVED_SHARED_BYTES = 1024
};

/* What the multipliers lose on each slice, step and tile; what the copiers take for a stage and for each of
 * its lines; and what the scouts take for a step. */
static const double SLICE_CYCLES = 60, STEP_CYCLES = 200, TILE_CYCLES = 1200, COPY_CYCLES = 200,
                    LINE_CYCLES = 4, SCOUT_CYCLES = 2000;

/* One side of an output, cut as evenly as its units allow. */
typedef struct {
  int64_t size, units, tiles;
  int unit;
} Cut;

typedef struct {
  uint32_t output, steps;
  int64_t rows, columns, batch;
  double slices, stages, cycles_per_product;
  bool stores_across; /* D is contiguous along the columns */
  Cut row_cut, column_cut;
  double tile_cycles;
} Job;

typedef struct {
  uint32_t output, worker, first_row, first_column, batch;
  uint8_t rows, columns;
} Tile;

typedef struct {
  double cycles;
  uint32_t index;
} Load;

typedef struct {
  LaunchPlan *plan;
  int widest, depth; /* the last is a stage's */
  uint32_t workers;
  Shapes shapes;
  Job *job;
  Load *order, *heap;
  List tiles;
} Dealer;

/* Counts a complex product as one. */
static double rate_of(const LaunchPlan *plan) {
  const GpuModel *gpu = &plan->device->gpu;
  const double real = !dtype_has_doubles(plan->element) && !has_fast_doubles(plan->device)
                          ? gpu->f32_rate / 2
                          : gpu->f64_tensor_rate;
  return dtype_is_complex(plan->element) ? real / 4 : real;
}

static Cut cut_side(int64_t size, int unit, int most) {
  const int64_t units = ceil_div(size, unit);
  return (Cut){size, units, ceil_div(units, most / unit), unit};
}

static int64_t cut_start(const Cut *cut, int64_t tile) {
  return min_i64(cut->size, ceil_div(tile * cut->units, cut->tiles) * cut->unit);
}

static double tile_cycles(const Dealer *dealer, const Job *job, int64_t rows, int64_t columns) {
  const double area = (double)(round_up(rows, ROW_UNIT) * round_up(columns, COLUMN_UNIT));
  const int slice_depth = dtype_is_complex(dealer->plan->element) ? 4 : 8;
  const double multiply = job->slices * (area * slice_depth * job->cycles_per_product + SLICE_CYCLES);
  const double gather =
      fmax(job->stages * (COPY_CYCLES +
                          LINE_CYCLES * (double)(round_up(rows, LINE_PATCH) + round_up(columns, LINE_PATCH))),
           job->steps * SCOUT_CYCLES);
  const double store =
      (double)(rows * columns) * dtype_bytes(dealer->plan->element) * (job->stores_across ? 0.06 : 0.03);
  return smooth_max(multiply + store + TILE_CYCLES + STEP_CYCLES * job->steps, gather);
}

/* Takes the largest tile that costs no more than the target. */
static void cut_job(const Dealer *dealer, Job *job, double target) {
  int rows = SPARSE_ROWS, columns = dealer->widest;
  for (;;) {
    job->row_cut = cut_side(job->rows, ROW_UNIT, rows);
    job->column_cut = cut_side(job->columns, COLUMN_UNIT, columns);
    rows = (int)cut_start(&job->row_cut, 1), columns = (int)cut_start(&job->column_cut, 1);
    job->tile_cycles = tile_cycles(dealer, job, rows, columns);
    rows = (int)round_up(rows, ROW_UNIT), columns = (int)round_up(columns, COLUMN_UNIT);
    if (job->tile_cycles <= target || (rows == ROW_UNIT && columns <= 2 * COLUMN_UNIT)) return;
    if (rows > ROW_UNIT && (rows > 3 * columns / 2 || columns <= 2 * COLUMN_UNIT))
      rows -= ROW_UNIT;
    else
      columns -= COLUMN_UNIT;
  }
}

static double tiles_of(const Job *job) {
  return (double)job->row_cut.tiles * (double)job->column_cut.tiles * (double)job->batch;
}

/* Adds to the least load, which is the heap's first. */
static void add_load(Load *heap, uint32_t count, double cycles) {
  const Load grown = {heap[0].cycles + cycles, heap[0].index};
  size_t at = 0;
  for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
    child += child + 1 < count && heap[child + 1].cycles < heap[child].cycles;
    if (heap[child].cycles > grown.cycles) break;
    heap[at] = heap[child];
  }
  heap[at] = grown;
}

static Status deal_band(Dealer *dealer, const Job *job, int64_t batch, int64_t first, int64_t end) {
  for (int64_t i = 0; i < job->row_cut.tiles; i++)
    for (int64_t j = first; j < end; j++) {
      const int64_t row = cut_start(&job->row_cut, i), column = cut_start(&job->column_cut, j);
      const Tile tile = {job->output,
                         dealer->heap[0].index,
                         (uint32_t)row,
                         (uint32_t)column,
                         (uint32_t)batch,
                         (uint8_t)(cut_start(&job->row_cut, i + 1) - row),
                         (uint8_t)(cut_start(&job->column_cut, j + 1) - column)};
      add_load(dealer->heap, dealer->workers, tile_cycles(dealer, job, tile.rows, tile.columns));
      TRY(list_append(&dealer->tiles, &tile, 1, sizeof tile));
    }
  return CUTENSOR_STATUS_SUCCESS;
}

static int costliest_first(const void *first, const void *second) {
  const Load *x = first, *y = second;
  if (x->cycles != y->cycles) return x->cycles > y->cycles ? -1 : 1;
  return (x->index > y->index) - (x->index < y->index);
}

/* Gives the cycles that the busiest block of threads takes. */
static Status deal(Dealer *dealer, double target, double *cycles) {
  const uint32_t count = dealer->plan->product->output_count;
  for (uint32_t i = 0; i < count; i++) {
    if (isfinite(target)) cut_job(dealer, &dealer->job[i], target);
    dealer->order[i] = (Load){dealer->job[i].tile_cycles, i};
  }
  qsort(dealer->order, count, sizeof(Load), costliest_first);
  for (uint32_t i = 0; i < dealer->workers; i++) dealer->heap[i] = (Load){i * 1e-3, i};
  dealer->tiles.count = 0;
  for (uint32_t i = 0; i < count; i++) {
    const Job *job = &dealer->job[dealer->order[i].index];
    const int64_t across = job->column_cut.tiles, band = ceil_div(across, ceil_div(across, BAND_TILES));
    for (int64_t batch = 0; batch < job->batch; batch++)
      for (int64_t first = 0; first < across; first += band)
        TRY(deal_band(dealer, job, batch, first, min_i64(first + band, across)));
  }
  *cycles = 0;
  for (uint32_t i = 0; i < dealer->workers; i++) *cycles = fmax(*cycles, dealer->heap[i].cycles);
  return CUTENSOR_STATUS_SUCCESS;
}

/* Where the tiles are few, smaller ones may balance better. */
static Status deal_best(Dealer *dealer, double *least) {
  static const double shares[] = {2, 1.6, 1.35, 1.15, 1, 0.8, 0.6, 0.4};
  double total = 0, tiles = 0, steps = 0, costliest = 0;
  for (const Job *job = dealer->job; job < dealer->job + dealer->plan->product->output_count; job++) {
    tiles += tiles_of(job);
    steps += tiles_of(job) * job->steps;
    total += tiles_of(job) * job->tile_cycles;
    costliest = fmax(costliest, job->tile_cycles);
  }
  if (steps > MOST_STEPS)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the pairs of blocks make %.0f tiles; the limit is %d", steps,
                MOST_STEPS);
  const double even = total / dealer->workers;
  if (costliest * PLENTY_OF_TILES < even) return deal(dealer, INFINITY, least);
  int best = 0;
  *least = INFINITY;
  for (int i = 0; i < COUNT_OF(shares) && tiles < 4 * PLENTY_OF_TILES * dealer->workers; i++) {
    if (i > 0 && even * shares[i] > costliest) continue;
    double cycles = 0;
    TRY(deal(dealer, even * shares[i], &cycles));
    if (cycles < 0.99 * *least) *least = cycles, best = i;
  }
  return deal(dealer, even * shares[best], least);
}

/* With the sizes that the shapes give, or before there are any, the plain ones. */
static Job make_job(const Dealer *dealer, uint32_t index) {
  const LaunchPlan *plan = dealer->plan;
  const SparseProduct *product = plan->product;
  const OutputBlock *output = &product->output[index];
  Job job = {.output = index,
             .steps = steps_of(output),
             .rows = output->extent[oriented_role(plan, ROLE_M)],
             .columns = output->extent[oriented_role(plan, ROLE_N)],
             .batch = output->extent[ROLE_BATCH],
             .cycles_per_product = cycles_per_product(plan->device, rate_of(plan)),
             .stores_across = oriented_role(plan, sparse_fastest_role(product, output)) == ROLE_N};
  for (uint32_t i = 0; i < output->pair_count; i++) {
    const int64_t depth = product->pair[output->first_pair + i].depth;
    job.slices += (double)ceil_div(depth, dtype_is_complex(plan->element) ? 4 : 8);
    job.stages += (double)ceil_div(depth, dealer->depth);
  }
  if (dealer->shapes.number) {
    const Shape *shape = shape_of(&dealer->shapes, product, output, 0);
    job.rows = shape->size[ROLE_M], job.columns = shape->size[ROLE_N], job.batch = shape->size[ROLE_BATCH];
  }
  cut_job(dealer, &job, INFINITY);
  return job;
}

static double total_cycles(const Dealer *dealer) {
  const uint32_t count = dealer->plan->product->output_count, sampled = 1000;
  double cycles = 0;
  for (uint32_t i = 0; i < count; i += 1 + count / sampled) {
    const Job job = make_job(dealer, i);
    cycles +=
        tiles_of(&job) * tile_cycles(dealer, &job, ceil_div(job.row_cut.units * ROW_UNIT, job.row_cut.tiles),
                                     ceil_div(job.columns, job.column_cut.tiles));
  }
  return cycles;
}

static void choose_orientation(Dealer *dealer) {
  dealer->plan->swapped = false;
  const double straight = total_cycles(dealer);
  dealer->plan->swapped = true;
  dealer->plan->swapped = total_cycles(dealer) < straight;
}

static void write_steps(const Dealer *dealer, const Tile *tile, TileStep *step) {
  const uint32_t steps = dealer->job[tile->output].steps;
  for (uint32_t i = 0; i < steps; i++) {
    step[i] = (TileStep){.output = tile->output,
                         .first_row = tile->first_row,
                         .first_column = tile->first_column,
                         .batch = tile->batch,
                         .rows = tile->rows,
                         .columns = tile->columns,
                         .ends_tile = i + 1 == steps};
    set_pair(dealer->plan, &dealer->shapes, i, &step[i]);
  }
}

/* A counting sort, from the last tile back: each worker's entry ends up at its first step. */
static Status list_steps(const Dealer *dealer) {
  LaunchPlan *plan = dealer->plan;
  SparseParameters *parameters = &plan->parameters;
  const Tile *tiles = dealer->tiles.items;
  size_t steps = STEPS_AHEAD;
  for (size_t i = 0; i < dealer->tiles.count; i++) steps += dealer->job[tiles[i].output].steps;
  TRY(append_table(plan, NULL, (dealer->workers + 1) * sizeof(uint32_t), &parameters->first_steps));
  TRY(append_table(plan, NULL, steps * sizeof(TileStep), &parameters->list));
  uint32_t *first = (uint32_t *)((Quad *)plan->tables.items + parameters->first_steps);
  TileStep *step = (TileStep *)((Quad *)plan->tables.items + parameters->list);
  for (size_t i = 0; i < dealer->tiles.count; i++)
    first[tiles[i].worker] += dealer->job[tiles[i].output].steps;
  for (uint32_t i = 0; i < dealer->workers; i++) first[i + 1] += first[i];
  for (size_t i = dealer->tiles.count; i-- > 0;)
    write_steps(dealer, &tiles[i], &step[first[tiles[i].worker] -= dealer->job[tiles[i].output].steps]);
  return CUTENSOR_STATUS_SUCCESS;
}

/* For tiles of up to that size. */
static void set_launch(const Dealer *dealer, int64_t rows, int64_t columns) {
  LaunchPlan *plan = dealer->plan;
  SparseParameters *parameters = &plan->parameters;
  const int budget = (int)min_i64(plan->device->gpu.shared_bytes_per_multiprocessor, MOST_SHARED_BYTES) -
                     RESERVED_SHARED_BYTES;
  parameters->table_bytes = (int)(offsetof(StepTable, shape) + dealer->shapes.most_quads * sizeof(Quad));
  parameters->first_stage =
      (int)round_up(SPARSE_BARRIER_BYTES + STEP_SLOTS * parameters->table_bytes, TILE_LINE_BYTES);
  parameters->row_lines = (int)round_up(rows, LINE_PATCH);
  parameters->stage_bytes = (parameters->row_lines + (int)round_up(columns, LINE_PATCH)) * TILE_LINE_BYTES;
  parameters->stages =
      (int)min_i64(SPARSE_MAX_STAGES, (budget - parameters->first_stage) / parameters->stage_bytes);
  parameters->scouts = (int)max_i64(SCOUTS, TEAM_WARPS - parameters->stages);
  parameters->lag = (int)min_i64(LAG_STAGES, parameters->stages - 1);
  plan->kernel = "sparse_tiles";
  plan->grid.threads = (TEAMS + 1) * TEAM_THREADS;
  plan->grid.shared_bytes =
      (uint32_t)(parameters->first_stage + parameters->stages * parameters->stage_bytes);
}

static Status plan_whole_sums(Dealer *dealer) {
  LaunchPlan *plan = dealer->plan;
  for (uint32_t i = 0; i < plan->product->output_count; i++) dealer->job[i] = make_job(dealer, i);
  double cycles = 0;
  TRY(deal_best(dealer, &cycles));
  const Tile *tiles = dealer->tiles.items;
  int64_t rows = 1, columns = 1;
  for (size_t i = 0; i < dealer->tiles.count; i++)
    rows = max_i64(rows, tiles[i].rows), columns = max_i64(columns, tiles[i].columns);
  set_launch(dealer, rows, columns);
  plan->grid.blocks = (uint32_t)min_i64(dealer->workers, (int64_t)dealer->tiles.count);
  text_append(&(Text){plan->description, sizeof plan->description, 0},
              "%zu tiles of up to %d x %d, predicted %.1f us", dealer->tiles.count, (int)rows, (int)columns,
              cycles / CYCLES_PER_MICROSECOND);
  return list_steps(dealer);
}

static Status fill_plan(Dealer *dealer) {
  if (!dealer->job || !dealer->order || !dealer->heap) return fail_to_allocate("a plan");
  choose_orientation(dealer);
  TRY(shapes_arrange(dealer->plan, &dealer->shapes));
  bool shares_sums = false;
  TRY(plan_long_sums(dealer->plan, &dealer->shapes, &shares_sums));
  if (!shares_sums) return plan_whole_sums(dealer);
  set_launch(dealer, PIECE_LINES, PIECE_LINES);
  return CUTENSOR_STATUS_SUCCESS;
}

Status plan_tiles(LaunchPlan *plan) {
  const Device *device = plan->device;
  const int parts = 1 + dtype_is_complex(plan->element);
  const uint32_t workers = (uint32_t)device->gpu.multiprocessors;
  Dealer dealer = {.plan = plan,
                   .widest = TEAMS * TEAM_COLUMNS / parts,
                   .depth = TILE_LINE_BYTES / dtype_bytes(plan->element),
                   .workers = workers,
                   .job = calloc(plan->product->output_count, sizeof(Job)),
                   .order = calloc(plan->product->output_count, sizeof(Load)),
                   .heap = calloc(workers, sizeof(Load))};
  const Status status = fill_plan(&dealer);
  shapes_release(&dealer.shapes);
  free(dealer.job);
  free(dealer.order);
  free(dealer.heap);
  free(dealer.tiles.items);
  return status;
}
