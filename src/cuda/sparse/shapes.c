#include "cuda/sparse/shapes.h"

#include <stddef.h>

#include "base/arithmetic.h"
#include "cuda/contract/lines.h"
#include "cuda/kernels/contract/tile.h"
#include "cuda/kernels/memory.h"
#include "cuda/kernels/sparse/tiles.h"

/* Stands in for a stride of 0, which would give a loop another role. It sorts last. */
static const int64_t FAR_STRIDE = INT64_C(1) << 40;

/* All of an output's pairs must count its rows and columns alike, so the deepest one orders them for all. */
static void make_problems(const LaunchPlan *plan, const OutputBlock *output, const BlockPair *pair,
                          const BlockPair *deepest, Problem *order, Problem *strides) {
  Loop own[MAX_SPARSE_MODES], leading[MAX_SPARSE_MODES];
  oriented_loops(plan, output, pair, own);
  if (deepest != pair) oriented_loops(plan, output, deepest, leading);
  int count = 0;
  for (int m = 0; m < plan->product->mode_count; m++) {
    if (own[m].extent == 1) continue;
    const LoopRole role = oriented_role(plan, plan->product->mode[m].role);
    Loop *loop = &order->loop[count];
    *loop = role == ROLE_K || deepest == pair ? own[m] : leading[m];
    if (role != ROLE_N && loop->stride[OPERAND_A] == 0) loop->stride[OPERAND_A] = FAR_STRIDE;
    if (role != ROLE_M && loop->stride[OPERAND_B] == 0) loop->stride[OPERAND_B] = FAR_STRIDE;
    strides->loop[count++] = own[m];
  }
  order->loop_count = strides->loop_count = count;
}

/* Goes by the longer contiguous run that a warp reads. Along lines, the L1 cache keeps a sector's other
 * steps. */
static bool gathers_along_depth(const LaunchPlan *plan, const Lines *lines, OperandIndex factor) {
  const int depth = TILE_LINE_BYTES / dtype_bytes(plan->element),
            sector = SECTOR_BYTES / dtype_bytes(plan->element);
  const int along_depth[ROLE_COUNT] = {32 / depth, 32 / depth, depth},
            along_lines[ROLE_COUNT] = {32, 32, sector};
  return lines_patch(lines, factor, along_depth).run > lines_patch(lines, factor, along_lines).run;
}

static bool continues(const LineLoop *inner, const LineLoop *outer) {
  for (int r = 0; r < LINES_MAX_RAGGED; r++)
    if (inner->weight[r] || outer->weight[r]) return false;
  for (int x = 0; x < OPERAND_COUNT; x++)
    if (outer->stride[x] != inner->stride[x] * inner->extent.value) return false;
  return true;
}

/* This changes no index's place, so each pair may do it alone. Gives the count of loops. */
static int merge_loops(Lines *lines) {
  int count = 0;
  for (LineGroup *group = lines->group; group < lines->group + ROLE_COUNT; group++) {
    const int first = count;
    for (int i = group->first_loop; i < group->end_loop; i++) {
      if (count > first && continues(&lines->loop[count - 1], &lines->loop[i]))
        lines->loop[count - 1].extent =
            divisor_of(lines->loop[count - 1].extent.value * lines->loop[i].extent.value);
      else
        lines->loop[count++] = lines->loop[i];
    }
    group->first_loop = first, group->end_loop = count;
  }
  return count;
}

static Status add_shape(LaunchPlan *plan, const OutputBlock *output, const BlockPair *pair,
                        const BlockPair *deepest, Shapes *shapes) {
  Problem order, strides;
  make_problems(plan, output, pair, deepest, &order, &strides);
  if (!lines_fit(&order))
    return fail(
        CUTENSOR_STATUS_NOT_SUPPORTED,
        "block %u of D takes a product of blocks with 2^29 rows, columns or terms, or with over 38 modes "
        "longer than 1",
        output->block);
  const int sector = SECTOR_BYTES / dtype_bytes(plan->element);
  PairShape made;
  Lines *lines = &made.lines;
  lines_arrange(&order, &strides, (LineRuns){.factor = sector, .output = sector, .depth = sector}, lines);
  if (!pair) lines->group[ROLE_K].size = 0;
  for (OperandIndex x = OPERAND_A; x <= OPERAND_B; x++)
    made.along_depth[x] = gathers_along_depth(plan, lines, x);
  const int loops = merge_loops(lines);
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++)
    for (int i = 0; i < loops; i++)
      lines->loop[i].stride[x] *= dtype_bytes(plan->product->tensor[oriented(plan, x)]->type);

  const size_t bytes = offsetof(PairShape, lines.loop) + (size_t)loops * sizeof(LineLoop);
  Shape shape = {.quads = (uint32_t)ceil_div((int64_t)bytes, sizeof(Quad))};
  for (int role = 0; role < ROLE_COUNT; role++) shape.size[role] = lines->group[role].size;
  TRY(append_table(plan, &made, bytes, &shape.first_quad));
  if (shape.quads > shapes->most_quads) shapes->most_quads = shape.quads;
  return list_append(&shapes->shapes, &shape, 1, sizeof shape);
}

static int64_t layout_of(const SparseProduct *product, OperandIndex operand, uint32_t block) {
  return block == NOT_LISTED ? -1 : (int64_t)product->tensor[operand]->layout[block];
}

static int64_t layouts_of(const SparseProduct *product, const BlockPair *pair) {
  return pair ? layout_of(product, OPERAND_A, pair->block[OPERAND_A]) * MAX_BLOCKS +
                    layout_of(product, OPERAND_B, pair->block[OPERAND_B])
              : -1;
}

static Status arrange_output(LaunchPlan *plan, const OutputBlock *output, Shapes *shapes) {
  const SparseProduct *product = plan->product;
  const BlockPair *pairs = output->pair_count ? product->pair + output->first_pair : nullptr,
                  *deepest = pairs;
  for (uint32_t i = 1; i < output->pair_count; i++)
    if (pairs[i].depth > deepest->depth) deepest = &pairs[i];
  uint32_t *number =
      shapes->number + (pairs ? output->first_pair : product->pair_count + (output - product->output));
  for (uint32_t i = 0; i < steps_of(output); i++) {
    const BlockPair *pair = pairs ? pairs + i : nullptr;
    const int64_t key[] = {layouts_of(product, pair), layouts_of(product, deepest),
                           layout_of(product, OPERAND_C, output->addend),
                           layout_of(product, OPERAND_D, output->block)};
    TRY(catalog_add(&shapes->keys, key, COUNT_OF(key), &number[i]));
    if (number[i] == shapes->shapes.count) TRY(add_shape(plan, output, pair, deepest, shapes));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status shapes_arrange(LaunchPlan *plan, Shapes *shapes) {
  const SparseProduct *product = plan->product;
  shapes->number = calloc((size_t)product->pair_count + product->output_count, sizeof *shapes->number);
  if (!shapes->number) return fail_to_allocate("a plan");
  for (uint32_t i = 0; i < product->output_count; i++) TRY(arrange_output(plan, &product->output[i], shapes));
  return CUTENSOR_STATUS_SUCCESS;
}

void set_pair(const LaunchPlan *plan, const Shapes *shapes, const OutputBlock *output, uint32_t pair,
              TileStep *step) {
  const Shape *shape = shape_of(shapes, plan->product, output, pair);
  step->shape = shape->first_quad;
  step->shape_quads = (uint8_t)shape->quads;
  step->first_term = 0;
  step->depth = shape->size[ROLE_K];
  for (OperandIndex x = OPERAND_A; x <= OPERAND_B && output->pair_count; x++)
    step->block[x] = plan->product->pair[output->first_pair + pair].block[oriented(plan, x)];
}

void shapes_release(Shapes *shapes) {
  catalog_release(&shapes->keys);
  free(shapes->shapes.items);
  free(shapes->number);
}
