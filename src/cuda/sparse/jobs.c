#include "cuda/sparse/jobs.h"

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/kernels/sparse/pack.h"
#include "cuda/sparse/packing.h"

enum { ROW_UNIT = 32, COLUMN_UNIT = 8 };

/* What the multipliers lose on each slice for each part, on each step and tile, and to each line that is
 * gathered; what the copiers take for a stage that they gather, and for each line; and what the scouts take
 * for a step. */
constexpr double SLICE_CYCLES = 90;
constexpr double STEP_CYCLES = 200;
constexpr double TILE_CYCLES = 1000;
constexpr double GATHER_CYCLES = 1;
constexpr double COPY_CYCLES = 350;
constexpr double LINE_CYCLES = 3.5;
constexpr double SCOUT_CYCLES = 1200;
/* The split kernel's, for a stage at least, and for each of its lines. */
constexpr double SPLIT_STAGE_CYCLES = 1900;
constexpr double SPLIT_LINE_CYCLES = 10;
/* The dot kernel's, for the terms of a stage and for a step. */
constexpr double DOT_STAGE_CYCLES = 24;
constexpr double DOT_STEP_CYCLES = 4000;
/* Widening singles takes the tensor cores' time, and converting copies wait for their loads. */
constexpr double WIDENING = 1.25;
constexpr double CONVERTING = 3;

/* Counts a complex product as one. */
static double product_cycles(const LaunchPlan *plan) {
  const GpuModel *gpu = &plan->device->gpu;
  const double rate = multiplies_plainly(plan)
                          ? gpu->f32_rate / 2
                          : gpu->f64_tensor_rate / (dtype_has_doubles(plan->element) ? 1 : WIDENING);
  return cycles_per_product(plan->device, rate) * parts_of(plan) * parts_of(plan);
}

double summing_cycles(const Route *route, const Job *job, int64_t rows, int64_t columns) {
  const LaunchPlan *plan = route->plan;
  const double stages = (double)job->stages;
  if (plan->is_dots) return stages * DOT_STAGE_CYCLES + job->steps * DOT_STEP_CYCLES;
  if (job->is_split)
    return stages * fmax(SPLIT_STAGE_CYCLES, SPLIT_LINE_CYCLES * (double)(rows + columns * parts_of(plan)));
  const double area = (double)(round_up(rows, ROW_UNIT) * round_up(columns, COLUMN_UNIT));
  const double gathered = (double)(!route->is_packed[OPERAND_A] * round_up(rows, PATCH_LINES) +
                                   !route->is_packed[OPERAND_B] * round_up(columns, PATCH_LINES));
  const double multiply =
      job->slices * (area * slice_depth(plan) * product_cycles(plan) + SLICE_CYCLES * parts_of(plan)) +
      stages * gathered * GATHER_CYCLES / parts_of(plan) + STEP_CYCLES * job->steps;
  const double copy = (LINE_CYCLES * (double)(rows + columns) + (gathered > 0) * COPY_CYCLES) *
                      (gathered > 0 && kernel_converts(plan->product) ? CONVERTING : 1);
  return smooth_max(multiply, fmax(stages * copy, job->steps * SCOUT_CYCLES));
}

double storing_cycles(const Route *route, const Job *job, int64_t rows, int64_t columns) {
  const int bytes = job->is_split ? 8 * parts_of(route->plan) : dtype_bytes(route->plan->element);
  return TILE_CYCLES + (double)(rows * columns) * bytes * (job->stores_across ? 0.07 : 0.04);
}

static Cut cut_side(int64_t size, int unit, int most) {
  const int64_t units = ceil_div(size, unit);
  return (Cut){size, units, ceil_div(units, most / unit), unit};
}

int64_t cut_start(const Cut *cut, int64_t tile) {
  return min_i64(cut->size, ceil_div(tile * cut->units, cut->tiles) * cut->unit);
}

static double tile_cycles(const Route *route, const Job *job, int64_t rows, int64_t columns) {
  return summing_cycles(route, job, rows, columns) + storing_cycles(route, job, rows, columns);
}

/* Tiles begin where the panels of a packed factor do. */
void cut_job(const Route *route, Job *job, double target) {
  int rows = SPARSE_ROWS, columns = TEAMS * TEAM_COLUMNS / parts_of(route->plan);
  const int row_unit = job->is_split ? rows : ROW_UNIT;
  const int column_unit = job->is_split                 ? columns
                          : route->is_packed[OPERAND_B] ? PLAIN_PANEL_LINES
                                                        : COLUMN_UNIT;
  for (;;) {
    job->row_cut = cut_side(job->row_cut.size, row_unit, rows);
    job->column_cut = cut_side(job->column_cut.size, column_unit, columns);
    rows = (int)cut_start(&job->row_cut, 1), columns = (int)cut_start(&job->column_cut, 1);
    job->tile_cycles = tile_cycles(route, job, rows, columns);
    rows = (int)round_up(rows, row_unit), columns = (int)round_up(columns, column_unit);
    const bool is_narrowest = columns <= 2 * COLUMN_UNIT;
    if (job->is_split || job->tile_cycles <= target || (rows == ROW_UNIT && is_narrowest)) return;
    if (rows > ROW_UNIT && (rows > 3 * columns / 2 || is_narrowest))
      rows -= ROW_UNIT;
    else
      columns -= column_unit;
  }
}

Job make_job(const Route *route, const OutputBlock *output) {
  const LaunchPlan *plan = route->plan;
  const SparseProduct *product = plan->product;
  Job job = {.steps = steps_of(output),
             .row_cut.size = output->extent[oriented_role(plan, ROLE_M)],
             .column_cut.size = output->extent[oriented_role(plan, ROLE_N)],
             .batch = output->extent[ROLE_BATCH],
             .is_split = route->splits && output_splits(plan, output),
             .stores_across = oriented_role(plan, sparse_fastest_role(product, output)) == ROLE_N};
  for (uint32_t i = 0; i < output->pair_count; i++) {
    const int64_t depth = route->shapes ? shape_of(route->shapes, product, output, i)->size[ROLE_K]
                                        : product->pair[output->first_pair + i].depth;
    job.slices += (double)ceil_div(depth, slice_depth(plan));
    job.stages += ceil_div(depth, job.is_split ? SPLIT_PANEL_DEPTH / parts_of(plan) : stage_depth(plan));
  }
  if (route->shapes) {
    const uint32_t *size = shape_of(route->shapes, product, output, 0)->size;
    job.row_cut.size = size[ROLE_M], job.column_cut.size = size[ROLE_N], job.batch = size[ROLE_BATCH];
  }
  cut_job(route, &job, INFINITY);
  return job;
}

double route_cycles(const Route *route) {
  const SparseProduct *product = route->plan->product;
  double cycles = 0, longest = 0;
  for (uint32_t i = 0; i < product->output_count; i++) {
    const double weight = sample_weight(product, i);
    if (weight == 0) continue;
    const Job job = make_job(route, &product->output[i]);
    const int64_t rows = ceil_div(round_up(job.row_cut.size, ROW_UNIT), job.row_cut.tiles);
    cycles += weight * tiles_of(&job) *
              tile_cycles(route, &job, rows, ceil_div(job.column_cut.size, job.column_cut.tiles));
    if (route->splits) longest = fmax(longest, job.tile_cycles);
  }
  return fmax(cycles / route->plan->device->gpu.multiprocessors, longest);
}
