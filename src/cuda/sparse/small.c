#include "cuda/sparse/small.h"

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/kernels/sparse/small.h"

enum { COST_CLASSES = 32, ROW_UNIT = 16, COLUMN_UNIT = 8 };

/* A multiprocessor's cycles for a tile, a pair and a whole slice; and those that one warp waits for a pair
 * and for a slice. */
constexpr double TILE_CYCLES = 440;
constexpr double PAIR_CYCLES = 220;
constexpr double SLICE_CYCLES = 140;
constexpr double PAIR_WAIT = 1800;
constexpr double SLICE_WAIT = 1600;

static int widest(const LaunchPlan *plan) { return SMALL_COLUMNS / parts_of(plan); }

static double tiles_in(const LaunchPlan *plan, int64_t rows, int64_t columns, int64_t batch) {
  return (double)ceil_div(rows, SMALL_ROWS) * (double)ceil_div(columns, widest(plan)) * (double)batch;
}

SmallChoice choose_small(const LaunchPlan *plan) {
  const SparseProduct *product = plan->product;
  const double products =
      SMALL_ROWS * SMALL_COLUMNS * 8 * cycles_per_product(plan->device, plan->device->gpu.f64_tensor_rate);
  double fixed = 0, summing = 0, longest = 0;
  for (uint32_t i = 0; i < product->output_count; i++) {
    const OutputBlock *output = &product->output[i];
    const double slices = (double)output->extent[ROLE_K] / slice_depth(plan) + 0.5 * output->pair_count;
    const double waits = slices * SLICE_WAIT + output->pair_count * PAIR_WAIT;
    if (waits > longest) longest = waits;
    const double weight = sample_weight(product, i);
    if (weight == 0) continue;
    const int64_t rows = output->extent[oriented_role(plan, ROLE_M)],
                  columns = output->extent[oriented_role(plan, ROLE_N)];
    const double tiles = weight * tiles_in(plan, rows, columns, output->extent[ROLE_BATCH]);
    const double height = fmin(1, (double)round_up(rows, ROW_UNIT) / SMALL_ROWS),
                 width = fmin(1, (double)round_up(columns, COLUMN_UNIT) / widest(plan));
    fixed += tiles * TILE_CYCLES;
    summing += tiles * (output->pair_count * PAIR_CYCLES +
                        slices * fmax(SLICE_CYCLES * (height + width) / 2, products * height * width));
  }
  SmallChoice best = {INFINITY, 1};
  for (int warps = 1; warps <= SMALL_MAX_WARPS; warps *= 2) {
    const double busy = (fixed * (1 + warps) / 2 + summing) / plan->device->gpu.multiprocessors;
    const double cycles = smooth_max(busy, longest / warps + (warps > 1) * PAIR_WAIT);
    if (cycles < best.cycles) best = (SmallChoice){cycles, warps};
  }
  return best;
}

static SmallPair pair_of(const LaunchPlan *plan, const Shapes *shapes, const OutputBlock *output,
                         uint32_t i) {
  TileStep step = {};
  set_pair(plan, shapes, output, i, &step);
  return (SmallPair){{step.block[OPERAND_A], step.block[OPERAND_B]}, step.shape, step.depth};
}

/* Long sums start first. Those of one class are within a factor of two. */
static int cost_class(const OutputBlock *output) {
  const uint64_t turns = (uint64_t)output->extent[ROLE_K] / TERMS_PER_TURN + steps_of(output);
  return (int)max_i64(0, __builtin_clzll(turns) - (64 - COST_CLASSES));
}

static uint32_t even_share(int64_t size, int most, int unit) {
  return (uint32_t)round_up(ceil_div(size, ceil_div(size, most)), unit);
}

/* `next` is the place in the list. */
static Status list_output(LaunchPlan *plan, const Shapes *shapes, uint32_t index, int64_t *next) {
  const OutputBlock *output = &plan->product->output[index];
  const uint32_t *size = shape_of(shapes, plan->product, output, 0)->size;
  SmallTile tile = {pair_of(plan, shapes, output, 0), index, .more_pairs = (uint32_t)plan->tables.count,
                    .more_pair_count = steps_of(output) - 1};
  for (uint32_t i = 1, unused; i < output->pair_count; i++) {
    const SmallPair pair = pair_of(plan, shapes, output, i);
    TRY(append_table(plan, &pair, sizeof pair, &unused));
  }
  const uint32_t rows = even_share(size[ROLE_M], SMALL_ROWS, ROW_UNIT),
                 columns = even_share(size[ROLE_N], widest(plan), COLUMN_UNIT);
  SmallTile *list = (SmallTile *)((Quad *)plan->tables.items + plan->parameters.list);
  for (tile.batch = 0; tile.batch < size[ROLE_BATCH]; tile.batch++)
    for (tile.first_column = 0; tile.first_column < size[ROLE_N]; tile.first_column += columns)
      for (tile.first_row = 0; tile.first_row < size[ROLE_M]; tile.first_row += rows) {
        tile.rows = (int32_t)min_i64(rows, size[ROLE_M] - tile.first_row);
        tile.columns = (int32_t)min_i64(columns, size[ROLE_N] - tile.first_column);
        list[(*next)++] = tile;
      }
  return CUTENSOR_STATUS_SUCCESS;
}

Status plan_small(LaunchPlan *plan, const Shapes *shapes, int warps) {
  const SparseProduct *product = plan->product;
  int64_t start[COST_CLASSES + 1] = {};
  double tiles = 0;
  for (const OutputBlock *output = product->output; output < product->output + product->output_count;
       output++) {
    const uint32_t *size = shape_of(shapes, product, output, 0)->size;
    const double count = tiles_in(plan, size[ROLE_M], size[ROLE_N], size[ROLE_BATCH]);
    TRY(check_tile_count(tiles += count));
    start[cost_class(output) + 1] += (int64_t)count;
  }
  for (int i = 0; i < COST_CLASSES; i++) start[i + 1] += start[i];
  const size_t bytes = (size_t)tiles * sizeof(SmallTile);
  TRY(list_reserve(&plan->tables, plan->tables.count + bytes / sizeof(Quad) + product->pair_count + 1,
                   sizeof(Quad)));
  TRY(append_table(plan, nullptr, bytes, &plan->parameters.list));
  for (uint32_t i = 0; i < product->output_count; i++)
    TRY(list_output(plan, shapes, i, &start[cost_class(&product->output[i])]));
  add_pass(plan, "sparse_small", (uint32_t)tiles, 32 * (uint32_t)warps,
           (uint32_t)(warps * WARP_TABLE_BYTES + (warps - 1) * WARP_SUMS_BYTES));
  text_append(&(Text){plan->description, sizeof plan->description, 0}, "%.0f tiles of %d warp%s", tiles,
              warps, warps > 1 ? "s" : "");
  /* Pairs are fetched one ahead. */
  uint32_t unused = 0;
  return append_table(plan, nullptr, sizeof(SmallPair), &unused);
}
