#include "cuda/sparse/long_sums.h"

#include "base/arithmetic.h"
#include "cuda/kernels/contract/tile.h"

enum {
  MOST_TILES = 64,
  MOST_WORKERS = 192,
  SHORTEST_SUM = 2048,
  STAGES_PER_STEP = 6, /* that take as long as a step's preparation */
  FEWEST_STAGES = 16   /* for one worker */
};

typedef struct {
  LaunchPlan *plan;
  const Shapes *shapes;
  int stage_depth;
  int64_t quota, room; /* in stages: for each worker, and what the present one has left */
  uint32_t workers, pieces, tiles;
  uint32_t first_step[MOST_WORKERS + 1];
  TileStep tile[MOST_TILES];
  List steps;
} Sharer;

static double tiles_in(int64_t rows, int64_t columns, int64_t batch) {
  return (double)ceil_div(rows, PIECE_LINES) * (double)ceil_div(columns, PIECE_LINES) * (double)batch;
}

uint64_t long_sums_workspace(const SparseProduct *product) {
  double tiles = 0;
  int64_t longest = 0;
  for (uint32_t i = 0; i < product->output_count && tiles <= MOST_TILES; i++) {
    const int64_t *extent = product->output[i].extent;
    tiles += tiles_in(extent[ROLE_M], extent[ROLE_N], extent[ROLE_BATCH]);
    longest = max_i64(longest, extent[ROLE_K]);
  }
  if (tiles > MOST_TILES || longest < SHORTEST_SUM) return 0;
  return (uint64_t)(MOST_TILES + MOST_WORKERS) * PIECE_LINES * PIECE_LINES *
         (uint64_t)dtype_bytes(kernel_element(product));
}

/* A piece ends with its tile, or where its worker has had its share. The last worker takes what is left. */
static Status share_tile(Sharer *sharer, TileStep tile) {
  const OutputBlock *output = &sharer->plan->product->output[tile.output];
  TileStep step = tile;
  tile.piece = (uint16_t)sharer->pieces;
  for (uint32_t i = 0; i < steps_of(output); i++) {
    set_pair(sharer->plan, sharer->shapes, i, &step);
    int64_t left = step.depth;
    do {
      if (sharer->room <= 0) {
        sharer->first_step[sharer->workers++] = (uint32_t)sharer->steps.count;
        sharer->room = sharer->workers < MOST_WORKERS ? sharer->quota : INT32_MAX;
      }
      step.depth = (uint32_t)min_i64(left, sharer->room * sharer->stage_depth);
      left -= step.depth;
      sharer->room -= ceil_div(step.depth, sharer->stage_depth) + (left == 0 ? STAGES_PER_STEP : 0);
      step.is_piece = true;
      step.piece = (uint16_t)sharer->pieces;
      step.ends_tile = sharer->room <= 0 || (left == 0 && i + 1 == steps_of(output));
      sharer->pieces += step.ends_tile;
      TRY(list_append(&sharer->steps, &step, 1, sizeof step));
      step.first_term += step.depth;
    } while (left > 0);
  }
  tile.shape = step.shape;
  tile.depth = output->pair_count ? sharer->pieces - tile.piece : 0;
  sharer->tile[sharer->tiles++] = tile;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status share_outputs(Sharer *sharer) {
  LaunchPlan *plan = sharer->plan;
  for (uint32_t i = 0; i < plan->product->output_count; i++) {
    const uint32_t *size = shape_of(sharer->shapes, plan->product, &plan->product->output[i], 0)->size;
    for (uint32_t batch = 0; batch < size[ROLE_BATCH]; batch++)
      for (uint32_t row = 0; row < size[ROLE_M]; row += PIECE_LINES)
        for (uint32_t column = 0; column < size[ROLE_N]; column += PIECE_LINES)
          TRY(share_tile(sharer,
                         (TileStep){.output = i,
                                    .first_row = row,
                                    .first_column = column,
                                    .batch = batch,
                                    .rows = (uint8_t)min_i64(PIECE_LINES, size[ROLE_M] - row),
                                    .columns = (uint8_t)min_i64(PIECE_LINES, size[ROLE_N] - column)}));
  }
  SparseParameters *parameters = &plan->parameters;
  sharer->first_step[sharer->workers] = (uint32_t)sharer->steps.count;
  TRY(list_append(&sharer->steps, NULL, STEPS_AHEAD, sizeof(TileStep)));
  TRY(append_table(plan, sharer->first_step, (sharer->workers + 1) * sizeof(uint32_t),
                   &parameters->first_steps));
  TRY(append_table(plan, sharer->steps.items, sharer->steps.count * sizeof(TileStep), &parameters->list));
  plan->grid.blocks = sharer->workers;
  plan->adding_blocks = sharer->tiles * (PIECE_LINES * PIECE_LINES / ADDING_THREADS);
  text_append(&(Text){plan->description, sizeof plan->description, 0}, "%u tiles summed in %u pieces",
              sharer->tiles, sharer->pieces);
  return append_table(plan, sharer->tile, sharer->tiles * sizeof(TileStep), &parameters->shared_tiles);
}

Status plan_long_sums(LaunchPlan *plan, const Shapes *shapes, bool *applies) {
  const SparseProduct *product = plan->product;
  *applies = long_sums_workspace(product) > 0;
  if (!*applies) return CUTENSOR_STATUS_SUCCESS;
  Sharer sharer = {
      .plan = plan, .shapes = shapes, .stage_depth = TILE_LINE_BYTES / dtype_bytes(plan->element)};
  double tiles = 0, stages = 0;
  for (const OutputBlock *output = product->output; output < product->output + product->output_count;
       output++)
    for (uint32_t i = 0; i < steps_of(output); i++) {
      const uint32_t *size = shape_of(shapes, product, output, i)->size;
      const double count = tiles_in(size[ROLE_M], size[ROLE_N], size[ROLE_BATCH]);
      if (i == 0) tiles += count;
      stages += count * (double)(ceil_div(size[ROLE_K], sharer.stage_depth) + STAGES_PER_STEP);
    }
  /* The holes that cut loops leave may have made more tiles. */
  *applies = tiles <= MOST_TILES;
  if (!*applies) return CUTENSOR_STATUS_SUCCESS;
  const int64_t workers = min_i64(plan->device->gpu.multiprocessors, MOST_WORKERS);
  sharer.quota = max_i64(FEWEST_STAGES, ceil_div((int64_t)stages, workers));
  const Status status = share_outputs(&sharer);
  free(sharer.steps.items);
  return status;
}
