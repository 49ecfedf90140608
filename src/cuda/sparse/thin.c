/* Plans the thin kernel: whether it applies, which outputs form bundles, and which tiles a task. */
#include <math.h>

#include "base/arithmetic.h"
#include "cuda/sparse/bundle.h"

enum {
  LEAST_MEAN_ROWS = 64,
  MOST_DEPTH = 64,
  MOST_COLUMNS = 64,
  MOST_FACTOR_BYTES = 20 * 1024,
  RESIDENT_TILE_BYTES = 144 * 1024, /* on one multiprocessor */
  LONGEST_TASK = 32,
  MOST_ROWS = 1 << 30
};

/* A task takes its share of this many waves of the tiles that are left. */
constexpr double WAVES = 1.75;

typedef struct {
  LaunchPlan *plan;
  Catalog keys;
  /* The outputs with one key form a chain, from the last one back. */
  uint32_t *last, *previous;
  Catalog layouts;       /* numbered as the records are */
  List records, bundles; /* of BundleSizes */
} Bundler;

static int residents_of(const LaunchPlan *plan) { return THIN_RESIDENTS(dtype_bytes(plan->element)); }

static bool factor_fits(const LaunchPlan *plan, int64_t depth, int64_t columns) {
  return depth <= MOST_DEPTH && columns <= MOST_COLUMNS &&
         round_up(depth, slice_depth(plan)) * round_up(columns, 8) * dtype_bytes(plan->element) <=
             MOST_FACTOR_BYTES;
}

static bool output_fits(const LaunchPlan *plan, const OutputBlock *output) {
  const SparseProduct *product = plan->product;
  const int64_t *extent = output->extent;
  if (extent[ROLE_BATCH] > 1 || !output->addend_is_alike || output->pair_count >= THIN_MAX_PARTS ||
      extent[oriented_role(plan, ROLE_M)] > MOST_ROWS ||
      !factor_fits(plan, extent[ROLE_K], extent[oriented_role(plan, ROLE_N)]))
    return false;
  int row_modes = 0;
  for (int m = 0; m < product->tensor[OPERAND_D]->rank; m++)
    row_modes += oriented_role(plan, product->mode[m].role) == ROLE_M &&
                 block_axis(product->tensor[OPERAND_D], output->block, m).extent > 1;
  return row_modes <= THIN_MAX_CUTS;
}

static bool blocks_are_compact(const BlockTensor *tensor) {
  for (uint32_t block = 0; block < tensor->block_count; block++) {
    int64_t span = 0;
    for (int i = 0; i < tensor->rank; i++) {
      const Axis axis = block_axis(tensor, block, i);
      span += abs_i64(axis.stride) * (axis.extent - 1);
    }
    if (span * dtype_bytes(tensor->type) >= MOST_FACTOR_SPAN) return false;
  }
  return true;
}

/* Gives the count of all rows, or 0 if the kernel cannot take the product this way round. */
static double rows_if_fitting(const LaunchPlan *plan) {
  const SparseProduct *product = plan->product;
  if (dtype_bytes(product->tensor[OPERAND_C]->type) != dtype_bytes(product->tensor[OPERAND_D]->type))
    return 0;
  for (int m = 0; m < product->mode_count; m++)
    if (product->mode[m].role == ROLE_K && product->mode[m].axis[oriented(plan, OPERAND_A)] == NO_MODE)
      return 0;
  double rows = 0;
  for (const OutputBlock *output = product->output; output < product->output + product->output_count;
       output++) {
    if (!output_fits(plan, output)) return 0;
    rows += (double)output->extent[oriented_role(plan, ROLE_M)];
  }
  return blocks_are_compact(product->tensor[oriented(plan, OPERAND_B)]) ? rows : 0;
}

static Status chain_output(Bundler *bundler, uint32_t index) {
  const LaunchPlan *plan = bundler->plan;
  const SparseProduct *product = plan->product;
  const OutputBlock *output = &product->output[index];
  int64_t key[MAX_MODES + THIN_MAX_PARTS];
  int length = 0;
  for (int m = 0; m < product->tensor[OPERAND_D]->rank; m++)
    if (oriented_role(plan, product->mode[m].role) == ROLE_M)
      key[length++] = block_coordinates(product->tensor[OPERAND_D], output->block)[m];
  for (uint32_t i = 0; i < output->pair_count; i++)
    key[length++] = product->pair[output->first_pair + i].block[oriented(plan, OPERAND_A)];
  const uint32_t known = bundler->keys.count;
  uint32_t number = 0;
  TRY(catalog_add(&bundler->keys, key, length, &number));
  bundler->previous[index] = number == known ? NOT_LISTED : bundler->last[number];
  bundler->last[number] = index;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status add_bundle(Bundler *bundler, const Members *members) {
  LaunchPlan *plan = bundler->plan;
  const SparseProduct *product = plan->product;
  const int inputs = (int)members->output[0]->pair_count;
  uint32_t block[THIN_MAX_PARTS + THIN_MAX_PAIRS];
  int64_t layout[THIN_MAX_PARTS + THIN_MAX_PAIRS + 1];
  int count = inputs + members->count;
  for (int o = 0; o < members->count; o++) {
    const OutputBlock *output = members->output[o];
    block[inputs + o] = (uint32_t)(output - product->output);
    layout[inputs + o] = product->tensor[OPERAND_D]->layout[output->block];
    for (int i = 0; i < inputs; i++, count++)
      for (OperandIndex x = OPERAND_A; x <= OPERAND_B; x++) {
        const int at = x == OPERAND_A ? i : count;
        block[at] = product->pair[output->first_pair + (uint32_t)i].block[oriented(plan, x)];
        layout[at] = product->tensor[oriented(plan, x)]->layout[block[at]];
      }
  }
  layout[count] = inputs;
  uint32_t number = 0;
  BundleSize size;
  TRY(catalog_add(&bundler->layouts, layout, count + 1, &number));
  if (number == bundler->records.count) {
    TRY(bundle_write(plan, members, RESIDENT_TILE_BYTES / residents_of(plan), &size));
    TRY(list_append(&bundler->records, &size, 1, sizeof size));
  }
  size = ((const BundleSize *)bundler->records.items)[number];
  TRY(append_table(plan, block, (size_t)count * sizeof *block, &size.blocks));
  return list_append(&bundler->bundles, &size, 1, sizeof size);
}

/* A chain that is too wide makes several bundles. */
static Status bundle_chain(Bundler *bundler, uint32_t index) {
  LaunchPlan *plan = bundler->plan;
  while (index != NOT_LISTED) {
    Members members = {};
    for (int64_t columns = 0; index != NOT_LISTED; index = bundler->previous[index]) {
      const OutputBlock *output = &plan->product->output[index];
      const int inputs = (int)output->pair_count;
      columns += output->extent[oriented_role(plan, ROLE_N)];
      if (members.count > 0 &&
          (!factor_fits(plan, output->extent[ROLE_K], columns) || inputs + members.count == THIN_MAX_PARTS ||
           inputs * (members.count + 1) > THIN_MAX_PAIRS))
        break;
      members.output[members.count++] = output;
    }
    TRY(add_bundle(bundler, &members));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static int largest_tiles_first(const void *first, const void *second) {
  const BundleSize *x = first, *y = second;
  if (x->tile_bytes != y->tile_bytes) return x->tile_bytes > y->tile_bytes ? -1 : 1;
  return (x->blocks > y->blocks) - (x->blocks < y->blocks);
}

/* A task of several tiles overlaps their loads and stores. Tasks shorten towards the end, so that all the
 * multiprocessors finish together. */
static Status list_tasks(Bundler *bundler) {
  LaunchPlan *plan = bundler->plan;
  BundleSize *bundles = bundler->bundles.items, *end = bundles + bundler->bundles.count;
  qsort(bundles, bundler->bundles.count, sizeof *bundles, largest_tiles_first);
  GpuGrid *grid = &add_pass(plan, "sparse_thin", 0, THIN_THREADS, 0)->grid;
  double tiles = 0;
  for (const BundleSize *bundle = bundles; bundle < end; bundle++) {
    tiles += bundle->tiles;
    if (bundle->shared_bytes > grid->shared_bytes) grid->shared_bytes = bundle->shared_bytes;
  }
  TRY(check_tile_count(tiles));
  text_append(&(Text){plan->description, sizeof plan->description, 0},
              "%zu bundles in %.0f tiles, %u bytes of shared memory", bundler->bundles.count, tiles,
              grid->shared_bytes);
  const double turns = WAVES * residents_of(plan) * plan->device->gpu.multiprocessors;
  /* Threads read a list of blocks before they know its length. */
  uint32_t unused = 0;
  TRY(append_table(plan, nullptr, (THIN_MAX_PARTS + THIN_MAX_PAIRS) * sizeof(uint32_t), &unused));
  plan->parameters.list = (uint32_t)plan->tables.count;
  for (const BundleSize *bundle = bundles; bundle < end; bundle++)
    for (ThinTask task = {bundle->record, bundle->blocks, 0, (uint16_t)bundle->record_quads, 0};
         task.first_tile < bundle->tiles; task.first_tile += task.tiles) {
      task.tiles = (uint16_t)fmin(fmin(ceil(tiles / turns), LONGEST_TASK), bundle->tiles - task.first_tile);
      tiles -= task.tiles;
      TRY(append_table(plan, &task, sizeof task, &unused));
      grid->blocks++;
    }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status fill_plan(Bundler *bundler) {
  LaunchPlan *plan = bundler->plan;
  if (!bundler->last || !bundler->previous) return fail_to_allocate("a plan");
  for (uint32_t i = 0; i < plan->product->output_count; i++) TRY(chain_output(bundler, i));
  for (uint32_t i = 0; i < bundler->keys.count; i++) TRY(bundle_chain(bundler, bundler->last[i]));
  return list_tasks(bundler);
}

Status plan_thin(LaunchPlan *plan, bool *applies) {
  plan->swapped = true;
  const double swapped_rows = rows_if_fitting(plan);
  plan->swapped = false;
  const double rows = rows_if_fitting(plan);
  plan->swapped = swapped_rows > rows;
  *applies = fmax(rows, swapped_rows) >= (double)LEAST_MEAN_ROWS * plan->product->output_count;
  if (!*applies) return CUTENSOR_STATUS_SUCCESS;
  Bundler bundler = {.plan = plan,
                     .last = calloc(plan->product->output_count, sizeof(uint32_t)),
                     .previous = calloc(plan->product->output_count, sizeof(uint32_t))};
  const Status status = fill_plan(&bundler);
  catalog_release(&bundler.keys);
  catalog_release(&bundler.layouts);
  free(bundler.records.items);
  free(bundler.last);
  free(bundler.previous);
  free(bundler.bundles.items);
  return status;
}
