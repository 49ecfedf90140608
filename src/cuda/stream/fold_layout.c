#include "cuda/stream/fold_layout.h"

#include "base/arithmetic.h"
#include "cuda/stream/grid.h"

enum { TILE_BYTES = 16 << 10, LEAST_TILE_BYTES = 4 << 10, LONG_FOLD_BYTES = 1 << 10 };

/* To aim for where the terms are not split. */
enum { TILES_A_MULTIPROCESSOR = 16, OUTPUT_TERM_BYTES = 6 << 10 };

enum { LOCATED_BYTES = FOLD_LOCATED_TILES * sizeof(Tile) };

/* The sweeps over one box. */
typedef struct {
  Pieces outputs,
      groups; /* the folding lanes: every output, and as many groups of terms as there is room for */
  Partition folding;
  int inputs;
  Staging staging[2];
} Passes;

/* The outputs that have terms in one sector of A. */
static int64_t outputs_in_sector(const Problem *problem) {
  int64_t elements = SECTOR_BYTES / dtype_bytes(problem->operand[OPERAND_A].type), outputs = 1;
  for (int i = 0; i < problem->loop_count && is_kept(problem, i); i++) {
    int64_t stride = abs_i64(problem->loop[i].stride[OPERAND_A]);
    if (stride > 0 && stride < elements)
      outputs *= min_i64(problem->loop[i].extent, ceil_div(elements, stride));
  }
  return outputs;
}

/* A block with one tile needs many terms for each thread to repay its set-up. */
static int usual_threads(const Problem *problem) {
  bool is_long =
      problem_extent(problem, ROLE_K) >= LONG_FOLD_BYTES / dtype_bytes(problem->operand[OPERAND_A].type);
  return is_long ? FOLD_MAX_THREADS : FOLD_MAX_THREADS / 2;
}

static BoxLimits limits_of(const Problem *problem, const Device *device, bool will_split) {
  int threads = usual_threads(problem), multiprocessors = device->gpu.multiprocessors;

  BoxLimits limits = {TILE_BYTES, TILE_BYTES, threads, threads * FOLD_MAX_STEPS, INT32_MAX, false};
  if (will_split) {
    double share = problem_bytes(problem) / multiprocessors;
    if (share < TILE_BYTES) limits.bytes = limits.most_bytes = (int)max_i64((int64_t)share, LEAST_TILE_BYTES);

  } else {
    int64_t share = problem_elements(problem, OPERAND_D) / (TILES_A_MULTIPROCESSOR * multiprocessors);
    limits.most_outputs = (int)min_i64(threads, max_i64(share, outputs_in_sector(problem)));
    /* More outputs in a tile leave fewer partial results to join for each. */
    limits.most_terms = (int)max_i64(OUTPUT_TERM_BYTES, 2 * TILE_BYTES / limits.most_outputs) /
                        dtype_bytes(problem->operand[OPERAND_A].type);
  }
  return limits;
}

static FoldTiles count_tiles(const Box *box) {
  FoldTiles tiles = {1, 1};
  for (int loop = 0; loop < box->all.count; loop++)
    *(is_kept(box->problem, loop) ? &tiles.kept : &tiles.folded) *= box_tiles_along(box, loop);
  return tiles;
}

FoldTiles fold_choose_box(const Problem *problem, const Device *device, bool will_split, Box *box) {
  box_choose(problem, limits_of(problem, device, will_split), box);
  return count_tiles(box);
}

/* A thread that is alone with its output also stores it, so then the lanes go in D's order; else in A's. */
static void order_lanes(const Box *box, Passes *passes) {
  Pieces *lanes = &passes->folding.lanes;
  if (passes->groups.count == 0) {
    *lanes = passes->outputs;
    return;
  }
  pieces_clear(lanes);
  for (int i = 0, group = 0; i < box->all.count; i++) {
    int loop = box->all.loop[i];
    if (is_kept(box->problem, loop))
      pieces_append(lanes, (Piece){loop, box->extent[loop], 1});
    else if (group < passes->groups.count && passes->groups.piece[group].loop == loop)
      pieces_append(lanes, passes->groups.piece[group++]);
  }
}

/* Returns the threads that take part, or 0 if that many cannot cover the box. */
static int choose_passes(const Box *box, Alignment alignment, int threads, Passes *passes) {
  Pieces terms;
  pieces_of_terms(box, &terms);
  pieces_clear(&passes->outputs);
  pieces_append_loops(&passes->outputs, box, &box->order[OPERAND_D], 0);
  partition_pieces(&terms, threads / passes->outputs.positions, single_access, &passes->folding);
  if (passes->folding.steps.positions > FOLD_MAX_STEPS) return 0;
  passes->groups = passes->folding.lanes;
  order_lanes(box, passes);
  int busy = passes->folding.lanes.positions;
  passes->inputs = box->problem->operand[OPERAND_B].present ? 2 : 1;
  for (int i = 0; i < passes->inputs; i++) {
    Staging *staging = &passes->staging[i];
    if (!staging_choose(box, i, alignment.bytes[i], threads, (Reader){&passes->folding, 1, false}, staging))
      return 0;
    busy = (int)max_i64(busy, busy_threads(&staging->partition, staging->access));
  }
  return (int)round_up(busy, WARP_THREADS);
}

static void fill_track(const Partition *folding, const Strides *strides, uint32_t padding, FoldTrack *track) {
  axes_fill(&folding->lanes, strides, track->axis);
  steps_fill(&folding->steps, strides, padding, FOLD_MAX_STEPS, track->step);
}

static void fill_ending(const Box *box, const Passes *passes, const EdgeFields *edge,
                        FoldArguments *arguments) {
  const Pieces *outputs = &passes->outputs;
  Strides partials, c, d;
  strides_pack(outputs, 1, &partials);
  strides_pack(&passes->groups, outputs->positions, &partials);
  axes_fill(&passes->folding.lanes, &partials, arguments->partial_axis);
  strides_of_operand(box, OPERAND_C, &c);
  strides_of_operand(box, OPERAND_D, &d);
  lanes_fill(outputs, &arguments->outputs);
  for (int i = 0; i < outputs->count; i++) {
    arguments->c_axis[i] = axis_stride(outputs, i, &c);
    arguments->d_axis[i] =
        (Position){axis_stride(outputs, i, &d), (uint32_t)axis_stride(outputs, i, &edge->unit), 0};
  }
}

static bool fill_layout(const Box *box, const Passes *passes, const Device *device, int splits, int threads,
                        FoldLayout *layout) {
  FoldArguments *arguments = &layout->arguments;
  const Partition *folding = &passes->folding;
  const Partition *partitions[] = {folding, &passes->staging[0].partition, &passes->staging[1].partition};
  FoldTiles tiles = count_tiles(box);
  GridOrder order;
  grid_order_for_folding(box, &order);
  EdgeFields edge;
  if (tiles.folded < splits ||
      !grid_fill(box, &order, partitions, 1 + passes->inputs, &edge, &arguments->grid))
    return false;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) grid_fill_strides(box, &order, i, i, &arguments->grid);

  lanes_fill(&folding->lanes, &arguments->folding);
  arguments->step_count = folding->steps.positions;
  fill_track(folding, &edge.unit, EDGE_PAST_LAST_STEP, &arguments->edge);
  fill_ending(box, passes, &edge, arguments);
  layout->needs = (Alignment){{}};
  arguments->buffer_bytes = 0;
  for (int i = 0; i < passes->inputs; i++) {
    const Staging *staging = &passes->staging[i];
    FoldInput *input = &arguments->input[i];
    fill_track(folding, &staging->pitches, 0, &input->read);
    stage_fill(box, staging, &edge, &input->stage);
    input->stage.shared_start = LOCATED_BYTES + arguments->buffer_bytes;
    arguments->buffer_bytes += staging->shared_bytes;
    layout->needs.bytes[i] = staging_alignment(box, staging);
  }
  arguments->folded_tiles = (uint32_t)tiles.folded;
  arguments->splits = divisor_of(splits);
  layout->grid.blocks = (uint32_t)(tiles.kept * splits);
  int buffers = tiles.folded > splits ? 2 : 1;
  arguments->partials_start = LOCATED_BYTES + buffers * arguments->buffer_bytes;
  layout->grid.threads = threads;
  layout->grid.shared_bytes =
      arguments->partials_start +
      threads *
          dtype_bytes(dtype_is_integer(box->problem->arithmetic) ? DTYPE_U64 : box->problem->arithmetic);
  layout->grid.overlaps_earlier = true;
  return (int)layout->grid.shared_bytes <= device->gpu.shared_bytes_per_block;
}

Status fold_lay_out(const Problem *problem, const Device *device, int splits, Alignment alignment, Box *box,
                    FoldLayout *layout) {
  layout->arguments.result = fold_result_of(problem);
  for (BoxLimits limits = limits_of(problem, device, splits > 1); limits.bytes > 0;
       limits.bytes /= 2, limits.most_bytes /= 2) {
    box_choose(problem, limits, box);
    for (int most = usual_threads(problem); most <= FOLD_MAX_THREADS; most *= 2) {
      Passes passes;
      int threads = choose_passes(box, alignment, most, &passes);
      if (threads && fill_layout(box, &passes, device, splits, threads, layout))
        return CUTENSOR_STATUS_SUCCESS;
    }
  }
  return fail_for_size(problem);
}
