#include "cuda/sparse/tiles.h"

#include <stddef.h>

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/kernels/sparse/pack.h"
#include "cuda/sparse/deal.h"

enum {
  CREWS = 3,
  /* Gathered copies pass through the L1 cache, which gets what the stages leave. */
  MOST_SHARED_BYTES = 196 * 1024,
  STAGE_ALIGNMENT = 1024
};

typedef struct {
  LaunchPlan *plan;
  const Route *route;
  const Packing *packing;
  Deal deal;
  List shared_tiles;
  uint32_t piece_elements;
} Lister;

/* Gives the count of the tile's steps, and writes them unless `step` is NULL. */
static uint32_t write_steps(const Lister *lister, const Tile *tile, TileStep *step) {
  const LaunchPlan *plan = lister->plan;
  const OutputBlock *output = &plan->product->output[tile->output];
  if (!step && !tile->is_piece) return steps_of(output);
  TileStep next = {.output = tile->output,
                   .piece = lister->piece_elements,
                   .first_row = tile->first_row,
                   .first_column = tile->first_column,
                   .batch = tile->batch,
                   .lines = {tile->rows, tile->columns},
                   .is_piece = tile->is_piece};
  const int depth = stage_depth(plan);
  int64_t begin = tile->first_stage * depth, end = begin + tile->stages * depth;
  uint32_t count = 0;
  for (uint32_t i = 0; i < steps_of(output); i++) {
    set_pair(plan, lister->route->shapes, output, i, &next);
    if (tile->is_piece) {
      const int64_t first = max_i64(begin, 0), last = min_i64(end, next.depth),
                    padded = round_up(next.depth, depth);
      begin -= padded, end -= padded;
      if (first >= last) continue;
      next.first_term = (uint32_t)first, next.depth = (uint32_t)(last - first);
    }
    for (OperandIndex x = OPERAND_A; x <= OPERAND_B && output->pair_count; x++)
      if (lister->route->is_packed[x] || tile->list % 2)
        next.first_panel[x] = packing_locate(&lister->packing[x], output, i, &next);
    if (step) step[count] = next;
    count++;
  }
  if (step) step[count - 1].ends_tile = true;
  return count;
}

static Status note_piece(Lister *lister, const Tile *tile) {
  const SparseProduct *product = lister->plan->product;
  if (tile->first_stage == 0) {
    const uint32_t shape =
        shape_of(lister->route->shapes, product, &product->output[tile->output], 0)->first_quad;
    const SharedTile shared = {
        tile->output,           shape, tile->first_row, tile->first_column, tile->batch,
        lister->piece_elements, 0,     tile->rows,      tile->columns};
    TRY(list_append(&lister->shared_tiles, &shared, 1, sizeof shared));
  }
  ((SharedTile *)lister->shared_tiles.items)[lister->shared_tiles.count - 1].pieces++;
  lister->piece_elements += (uint32_t)piece_elements(tile->rows, tile->columns);
  return CUTENSOR_STATUS_SUCCESS;
}

/* A counting sort. Each list's count starts two places on, and its cursor ends where the next list begins. */
static Status list_steps(Lister *lister) {
  LaunchPlan *plan = lister->plan;
  SparseParameters *parameters = &plan->parameters;
  const Tile *tiles = lister->deal.tiles.items, *end = tiles + lister->deal.tiles.count;
  const uint32_t lists = 2 * lister->deal.workers;
  TRY(append_table(plan, nullptr, (lists + 2) * sizeof(uint32_t), &parameters->first_steps));
  uint32_t *first = (uint32_t *)((Quad *)plan->tables.items + parameters->first_steps);
  for (const Tile *tile = tiles; tile < end; tile++)
    first[tile->list + 2] += write_steps(lister, tile, nullptr);
  for (uint32_t i = 0; i <= lists; i++) first[i + 1] += first[i];
  TRY(append_table(plan, nullptr, ((size_t)first[lists + 1] + STEPS_AHEAD) * sizeof(TileStep),
                   &parameters->list));
  first = (uint32_t *)((Quad *)plan->tables.items + parameters->first_steps);
  TileStep *steps = (TileStep *)((Quad *)plan->tables.items + parameters->list);
  for (const Tile *tile = tiles; tile < end; tile++) {
    first[tile->list + 1] += write_steps(lister, tile, steps + first[tile->list + 1]);
    if (tile->is_piece) TRY(note_piece(lister, tile));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Pass *add_ring_pass(const Lister *lister, const char *name, int stage_bytes, int budget, int teams) {
  LaunchPlan *plan = lister->plan;
  plan->parameters.table_bytes =
      (int)(offsetof(StepTable, shape) + lister->route->shapes->most_quads * sizeof(Quad));
  Pass *pass = add_pass(plan, name, lister->deal.workers, (uint32_t)teams * TEAM_THREADS, 0);
  pass->first_stage =
      (int)round_up(SPARSE_BARRIER_BYTES + STEP_SLOTS * plan->parameters.table_bytes, STAGE_ALIGNMENT);
  pass->stage_bytes = stage_bytes;
  pass->stages = (int)min_i64(SPARSE_MAX_STAGES, (budget - pass->first_stage) / stage_bytes);
  pass->grid.shared_bytes = (uint32_t)(pass->first_stage + pass->stages * stage_bytes);
  return pass;
}

static void add_split_pass(const Lister *lister) {
  LaunchPlan *plan = lister->plan;
  Pass *pass = add_ring_pass(lister, "sparse_split", 2 * SPLIT_PANEL_SHARED_BYTES,
                             plan->device->gpu.shared_bytes_per_block, TEAMS + 1);
  pass->only_multiplies = true;
  pass->image = split_image(plan);
}

static void add_tile_pass(const Lister *lister) {
  LaunchPlan *plan = lister->plan;
  const Tile *tiles = lister->deal.tiles.items;
  int64_t rows = 1, columns = 1;
  for (size_t i = 0; i < lister->deal.tiles.count; i++)
    rows = max_i64(rows, tiles[i].rows), columns = max_i64(columns, tiles[i].columns);
  const bool gathers = !lister->route->is_packed[OPERAND_A] || !lister->route->is_packed[OPERAND_B];
  const int shared_bytes = plan->device->gpu.shared_bytes_per_multiprocessor;
  const int budget =
      (int)min_i64(shared_bytes, gathers ? MOST_SHARED_BYTES : shared_bytes) - RESERVED_SHARED_BYTES;
  plan->parameters.row_lines = (int)round_up(rows, PATCH_LINES);
  const int stage_bytes =
      (plan->parameters.row_lines + (int)round_up(columns, PATCH_LINES)) * TILE_LINE_BYTES;
  const bool has_many_warps = has_warpgroups(plan->device);
  const Pass *pass = add_ring_pass(lister, multiplies_plainly(plan) ? "sparse_plain_tiles" : "sparse_tiles",
                                   stage_bytes, budget, has_many_warps ? HOPPER_TEAMS : TEAMS + 1);
  SparseParameters *parameters = &plan->parameters;
  parameters->scouts = 1 + has_many_warps;
  parameters->crew_warps = 1 + has_many_warps;
  parameters->crews = (int)min_i64(CREWS, pass->stages);
  text_append(&(Text){plan->description, sizeof plan->description, 0},
              "%zu tiles or pieces of up to %d x %d, predicted %.1f us", lister->deal.tiles.count, (int)rows,
              (int)columns, lister->deal.cycles / CYCLES_PER_MICROSECOND);
}

static void add_dot_pass(const Lister *lister) {
  LaunchPlan *plan = lister->plan;
  add_pass(plan, "sparse_dots", lister->deal.workers, DOT_THREADS, DOT_SHARED_BYTES);
  text_append(&(Text){plan->description, sizeof plan->description, 0}, "%zu sums or pieces",
              lister->deal.tiles.count);
}

static Status fill_plan(Lister *lister) {
  LaunchPlan *plan = lister->plan;
  TRY(deal_tiles(lister->route, &lister->deal));
  TRY(list_steps(lister));
  if (lister->route->splits) add_split_pass(lister);
  plan->is_dots ? add_dot_pass(lister) : add_tile_pass(lister);
  const size_t shared = lister->shared_tiles.count;
  if (shared == 0) return CUTENSOR_STATUS_SUCCESS;
  plan->workspace.pieces = workspace_take(plan, (uint64_t)lister->deal.piece_bytes);
  add_pass(plan, "sparse_pieces", (uint32_t)shared * ADDERS_PER_TILE, ADDING_THREADS, 0);
  return append_table(plan, lister->shared_tiles.items, shared * sizeof(SharedTile),
                      &plan->parameters.shared_tiles);
}

Status plan_tiles(LaunchPlan *plan, const Route *route, Packing packing[2]) {
  const bool packs_a = route->splits || route->is_packed[OPERAND_A],
             packs_b = route->splits || route->is_packed[OPERAND_B];
  if (packs_a || packs_b) TRY(packing_add_pass(plan, packing + !packs_a, packs_a + packs_b));
  Lister lister = {.plan = plan, .route = route, .packing = packing};
  const Status status = fill_plan(&lister);
  free(lister.deal.tiles.items);
  free(lister.shared_tiles.items);
  return status;
}
