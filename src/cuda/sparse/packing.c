#include "cuda/sparse/packing.h"

#include <math.h>

#include "base/arithmetic.h"
#include "cuda/kernels/sparse/pack.h"
#include "plan/strategy.h"

enum { LEAST_SPLIT_DEPTH = 128, MOST_ROUNDS = 8, TASKS_PER_MULTIPROCESSOR = 128 };

typedef struct {
  uint32_t block, shape; /* the shape's first quad */
  uint32_t lines, stages, batch;
  uint32_t first_panel;
} Strip;

bool output_splits(const LaunchPlan *plan, const OutputBlock *output) {
  return output->extent[ROLE_K] * parts_of(plan) >= LEAST_SPLIT_DEPTH;
}

static int lines_per_task(const Packing *packing) {
  return packing->is_split && packing->factor == OPERAND_B ? PANEL_LINES / parts_of(packing->plan)
                                                           : PANEL_LINES;
}

/* The split kernel's stages hold single precision, whatever the plan's element. */
static int depth_of_stage(const Packing *packing) {
  return packing->is_split ? SPLIT_PANEL_DEPTH / 2 / parts_of(packing->plan) : stage_depth(packing->plan);
}

static int64_t rounds_of(const Strip *strip) { return ceil_div(strip->stages, 2); }

static int64_t panels_in_plane(const Packing *packing, const Strip *strip) {
  return packing->is_split ? ceil_div(strip->lines, lines_per_task(packing)) * rounds_of(strip)
                           : (int64_t)plain_panels(strip->lines) * strip->stages;
}

static uint32_t panel_of(const Packing *packing, const Strip *strip, uint32_t batch, uint32_t line,
                         int64_t round) {
  const int64_t within = packing->is_split
                             ? line / lines_per_task(packing) * rounds_of(strip) + round
                             : 2 * round * plain_panels(strip->lines) + line / PLAIN_PANEL_LINES;
  return (uint32_t)(packing->first_panel + strip->first_panel + batch * panels_in_plane(packing, strip) +
                    within);
}

static LoopRole role_of(const Packing *packing) { return packing->factor == OPERAND_A ? ROLE_M : ROLE_N; }

/* Spells out the order in which the shape visits the factor, with the loops merged that merge in it alone. */
static int spell_order(const Packing *packing, const Shape *shape, int64_t *word) {
  const Lines *lines =
      &((const PairShape *)((const Quad *)packing->plan->tables.items + shape->first_quad))->lines;
  const LoopRole roles[] = {role_of(packing), ROLE_K, ROLE_BATCH};
  int count = 0;
  for (int r = 0; r < COUNT_OF(roles); r++) {
    const LineGroup *group = &lines->group[roles[r]];
    for (int i = group->first_loop; i < group->end_loop; i++) {
      const LineLoop *loop = &lines->loop[i];
      const int64_t stride = loop->stride[packing->factor],
                    weights = (int64_t)loop->weight[0] << 32 | loop->weight[1];
      if (i > group->first_loop && !weights && !word[count - 1] &&
          stride == word[count - 2] * word[count - 3])
        word[count - 3] *= loop->extent.value;
      else
        word[count++] = loop->extent.value, word[count++] = stride, word[count++] = weights;
    }
    word[count++] = -((int64_t)group->ragged_extent[0] << 32 | group->ragged_extent[1]);
  }
  return count;
}

static Status find_strip(Packing *packing, Catalog *known, const OutputBlock *output, uint32_t i) {
  const SparseProduct *product = packing->plan->product;
  const Shape *shape = shape_of(packing->shapes, product, output, i);
  const uint32_t block =
      product->pair[output->first_pair + i].block[oriented(packing->plan, packing->factor)];
  int64_t key[3 * LINES_MAX_LOOPS + ROLE_COUNT] = {block};
  uint32_t *number = &packing->strip_of_pair[output->first_pair + i];
  TRY(catalog_add(known, key, 1 + spell_order(packing, shape, key + 1), number));
  if (*number < packing->strips.count) return CUTENSOR_STATUS_SUCCESS;
  const Strip strip = {block,
                       shape->first_quad,
                       shape->size[role_of(packing)],
                       (uint32_t)ceil_div(shape->size[ROLE_K], depth_of_stage(packing)),
                       shape->size[ROLE_BATCH],
                       (uint32_t)fmin(packing->panels, UINT32_MAX)};
  packing->panels += (double)panels_in_plane(packing, &strip) * strip.batch;
  packing->lines +=
      (double)strip.lines * strip.batch *
      (packing->is_split ? (double)rounds_of(&strip) * PANEL_LINES / lines_per_task(packing) : strip.stages);
  packing->rounds +=
      (double)(ceil_div(strip.lines, lines_per_task(packing)) * rounds_of(&strip)) * strip.batch;
  return list_append(&packing->strips, &strip, 1, sizeof strip);
}

static Status find_strips(Packing *packing, Catalog *known) {
  const SparseProduct *product = packing->plan->product;
  for (const OutputBlock *output = product->output; output < product->output + product->output_count;
       output++)
    for (uint32_t i = 0;
         i < output->pair_count && (!packing->is_split || output_splits(packing->plan, output)); i++)
      TRY(find_strip(packing, known, output, i));
  return CUTENSOR_STATUS_SUCCESS;
}

Status packing_measure(Packing *packing) {
  packing->strip_of_pair = calloc((size_t)packing->plan->product->pair_count + 1, sizeof(uint32_t));
  if (!packing->strip_of_pair) return fail_to_allocate("a plan");
  Catalog known = {};
  const Status status = find_strips(packing, &known);
  catalog_release(&known);
  return status;
}

void packing_release(Packing *packing) {
  free(packing->strips.items);
  free(packing->strip_of_pair);
}

static int panel_bytes(const Packing *packing) {
  return packing->is_split ? SPLIT_PANEL_BYTES : PLAIN_PANEL_BYTES;
}

double packing_bytes(const Packing *packing) {
  return packing->lines * (packing->is_split ? 2 : 1) * TILE_LINE_BYTES;
}

/* A split has a verdict for each task, of which there are no more than rounds; and room for one word. */
static uint64_t verdict_bytes(const Packing *packing) {
  return packing->is_split
             ? (uint64_t)round_up((int64_t)packing->rounds, WORKSPACE_ALIGNMENT) + WORKSPACE_ALIGNMENT
             : 0;
}

double packing_workspace(const Packing *packing) {
  return packing->panels * panel_bytes(packing) + (double)verdict_bytes(packing);
}

static Status list_tasks(LaunchPlan *plan, const Packing *packing, const Strip *strip, int64_t most_rounds,
                         uint32_t *count) {
  const int64_t rounds = rounds_of(strip), share = ceil_div(rounds, ceil_div(rounds, most_rounds));
  for (uint32_t batch = 0; batch < strip->batch; batch++)
    for (int64_t round = 0; round < rounds; round += share)
      for (uint32_t line = 0, unused; line < strip->lines;
           line += (uint32_t)lines_per_task(packing), ++*count) {
        const PackTask task = {strip->block,
                               strip->shape,
                               line,
                               (uint32_t)(round * 2 * depth_of_stage(packing)),
                               batch,
                               panel_of(packing, strip, batch, line, round),
                               (int32_t)min_i64(share, rounds - round),
                               packing->factor};
        TRY(append_table(plan, &task, sizeof task, &unused));
      }
  return CUTENSOR_STATUS_SUCCESS;
}

Status packing_add_pass(LaunchPlan *plan, Packing *packings, int count) {
  SparseParameters *parameters = &plan->parameters;
  double panels = 0, rounds = 0;
  for (int i = 0; i < count; i++) {
    packings[i].first_panel = (uint32_t)panels;
    panels += packings[i].panels, rounds += packings[i].rounds;
    parameters->is_packed[packings[i].factor] = !packings->is_split;
  }
  const double most_rounds =
      fmin(MOST_ROUNDS, ceil(rounds / TASKS_PER_MULTIPROCESSOR / plan->device->gpu.multiprocessors));
  Pass *pass = add_pass(plan, packings->is_split ? "sparse_pack_split" : "sparse_pack", 0, PACK_THREADS,
                        PACK_SHARED_BYTES);
  pass->only_multiplies = true;
  pass->image = packings->is_split ? split_image(plan) : nullptr;
  parameters->pack_tasks = (uint32_t)plan->tables.count;
  for (const Packing *packing = packings; packing < packings + count; packing++)
    for (size_t i = 0; i < packing->strips.count; i++)
      TRY(list_tasks(plan, packing, (const Strip *)packing->strips.items + i, (int64_t)most_rounds,
                     &pass->grid.blocks));
  plan->workspace.panels = workspace_take(plan, (uint64_t)panels * (uint64_t)panel_bytes(packings));
  if (packings->is_split) {
    parameters->verdict_count = pass->grid.blocks;
    plan->workspace.verdicts = workspace_take(plan, verdict_bytes(packings) + verdict_bytes(packings + 1));
    plan->workspace.needs_redo = plan->workspace.end - sizeof(uint32_t);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

uint32_t packing_locate(const Packing *packing, const OutputBlock *output, uint32_t pair,
                        const TileStep *step) {
  const Strip *strip =
      (const Strip *)packing->strips.items + packing->strip_of_pair[output->first_pair + pair];
  return panel_of(packing, strip, step->batch,
                  packing->factor == OPERAND_A ? step->first_row : step->first_column, 0);
}
