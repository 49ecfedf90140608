#include "cuda/stream/fold_layout.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "cuda/stream/knob.h"
#include "problem/operators.h"

enum {
  TILE_BYTES = 16 << 10,
  LEAST_TILE_BYTES = 4 << 10,
  USUAL_THREADS = 128,
  SECTOR_BYTES = 32,
  TILES_PER_BLOCK = 4
};

/* The sweeps over a tile. */
enum { PASS_FOLDING, PASS_A, PASS_B, PASS_COUNT };

static bool is_kept(const Problem *problem, int loop) { return problem->loop[loop].stride[OPERAND_D] != 0; }

/* Integers are computed in 64 bits. */
static int lanes_per_thread(const Problem *problem) {
  return FOLD_LANE_BYTES /
         dtype_bytes(dtype_is_integer(problem->arithmetic) ? DTYPE_U64 : problem->arithmetic);
}

/* The outputs that have terms in one sector of A. */
static int64_t outputs_in_sector(const Problem *problem) {
  int64_t elements = knob("SECTOR", SECTOR_BYTES) / dtype_bytes(problem->operand[OPERAND_A].type),
          outputs = 1;
  for (int i = 0; i < problem->loop_count && is_kept(problem, i); i++) {
    int64_t stride = abs_i64(problem->loop[i].stride[OPERAND_A]);
    if (stride > 0 && stride < elements)
      outputs *= min_i64(problem->loop[i].extent, ceil_div(elements, stride));
  }
  return outputs;
}

static BoxLimits limits_of(const Problem *problem, const Device *device, bool will_split) {
  int lanes = knob("THREADS", USUAL_THREADS) * lanes_per_thread(problem),
      multiprocessors = device->gpu.multiprocessors;
  int tile = knob("TILE", TILE_BYTES);
  BoxLimits limits = {tile, tile * knob("MOST", 100) / 100, lanes, lanes * MAX_STEPS,
                      knob("TERMS", INT32_MAX)};
  if (will_split) {
    double share = problem_bytes(problem) / multiprocessors;
    if (share < tile)
      limits.bytes = limits.most_bytes = (int)max_i64((int64_t)share, knob("LEAST", LEAST_TILE_BYTES));
    limits.most_outputs = (int)min_i64(lanes, knob("OUTS", 256));
  } else {
    int64_t share = problem_elements(problem, OPERAND_D) / (knob("SPREAD", 2) * multiprocessors);
    limits.most_outputs = (int)min_i64(lanes, max_i64(share, outputs_in_sector(problem)));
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

/* The lanes take every output, and as many terms of each as they have room for; `groups` gets the latter. */
static bool partition_folding(const Box *box, int most_lanes, Partition *folding, Pieces *groups) {
  LoopList folded = {0};
  for (int i = 0; i < box->all.count; i++)
    if (!is_kept(box->problem, box->all.loop[i])) loop_list_append(&folded, box->all.loop[i]);
  if (!partition_loops(box, &folded, most_lanes / box->elements[OPERAND_D], single_access, folding))
    return false;
  *groups = folding->lanes;
  folding->lanes.count = 0;
  folding->lanes.positions = 1;
  for (int i = 0, group = 0; i < box->all.count; i++) {
    int loop = box->all.loop[i];
    Piece piece = {loop, is_kept(box->problem, loop) ? box->extent[loop] : 1, 1};
    if (group < groups->count && groups->piece[group].loop == loop) piece = groups->piece[group++];
    if (!pieces_append(&folding->lanes, piece)) return false;
  }
  return true;
}

static void fill_output(const Box *box, const Tiling *tiling, OperandIndex operand, const Pieces *lanes,
                        FoldOutput *output) {
  Strides strides = strides_of_operand(box, operand);
  output->type = box->problem->operand[operand].type;
  axes_fill(lanes, &strides, output->axis);
  grid_strides_fill(box, tiling, operand, 1, output->grid_stride);
}

static void fill_ending(const Box *box, const Tiling *tiling, const Partition *folding, const Pieces *groups,
                        FoldArguments *arguments) {
  Partition writing;
  Strides partials;
  partition_loops(box, &box->order[OPERAND_D], INT32_MAX, single_access, &writing);
  strides_pack(&writing.lanes, 1, &partials);
  strides_pack(groups, writing.lanes.positions, &partials);
  axes_fill(&folding->lanes, &partials, arguments->partial_axis);
  sweep_fill(&writing, &tiling->edge, &arguments->writing);
  fill_output(box, tiling, OPERAND_C, &writing.lanes, &arguments->c);
  fill_output(box, tiling, OPERAND_D, &writing.lanes, &arguments->d);
}

/* Gives each block enough tiles to overlap their loads, while there are blocks to spare. Returns how many. */
static int64_t share_tiles(FoldTiles tiles, int splits, const Device *device, FoldLayout *layout) {
  FoldArguments *arguments = &layout->arguments;
  int64_t spare = tiles.kept / (16LL * device->gpu.multiprocessors), folded = ceil_div(tiles.folded, splits);
  int64_t kept = max_i64(1, min_i64(spare, knob("PER", TILES_PER_BLOCK) / folded));
  arguments->kept_tiles = (uint32_t)tiles.kept;
  arguments->folded_tiles = (uint32_t)tiles.folded;
  arguments->kept_per_block = (uint32_t)kept;
  arguments->splits = divisor_of(splits);
  layout->grid.blocks = (uint32_t)(ceil_div(tiles.kept, kept) * splits);
  return kept * folded;
}

static bool lay_out_box(const Box *box, const Device *device, int splits, Alignment alignment, int threads,
                        FoldLayout *layout) {
  const Problem *problem = box->problem;
  FoldArguments *arguments = &layout->arguments;
  FoldTiles tiles = count_tiles(box);
  int inputs = problem->operand[OPERAND_B].present ? 2 : 1, lanes = lanes_per_thread(problem);
  Partition partition[PASS_COUNT];
  const Partition *folding = &partition[PASS_FOLDING];
  Access access[2];
  Pieces groups;
  Tiling tiling;
  if (tiles.folded < splits || !partition_folding(box, threads * lanes, &partition[PASS_FOLDING], &groups))
    return false;
  for (int i = 0; i < inputs; i++) {
    bool transposed = box->order[i].count > 0 && box->order[i].loop[0] != box->all.loop[0];
    access[i] = stage_access(box, i, alignment, transposed);
    if (!partition_loops(box, &box->order[i], threads * access[i].width, access[i], &partition[PASS_A + i]))
      return false;
  }
  if (!grid_fill(box, partition, PASS_A + inputs, &tiling, &arguments->grid)) return false;

  sweep_fill(folding, &tiling.edge, &arguments->folding);
  fill_ending(box, &tiling, folding, &groups, arguments);
  layout->needs = (Alignment){{1, 1, 1, 1}};
  arguments->buffer_bytes = 0;
  for (int i = 0; i < inputs; i++) {
    FoldInput *input = &arguments->input[i];
    input->stage.shared_start = arguments->buffer_bytes;
    arguments->buffer_bytes += stage_fill(box, &tiling, i, access[i], &partition[PASS_A + i],
                                          (Reader){folding, 1, false}, &input->stage, &input->read);
    layout->needs.bytes[i] = (int)input->stage.chunk_bytes;
  }
  int64_t buffers = min_i64(FOLD_BUFFERS, share_tiles(tiles, splits, device, layout));
  arguments->partials_start = buffers * arguments->buffer_bytes;
  layout->grid.threads = threads;
  layout->grid.shared_bytes = arguments->partials_start + threads * FOLD_LANE_BYTES;
  layout->grid.overlaps_earlier = true;
  return (int)layout->grid.shared_bytes <= device->gpu.shared_bytes_per_block;
}

Status fold_lay_out(const Problem *problem, const Device *device, int splits, Alignment alignment, Box *box,
                    FoldLayout *layout) {
  FoldArguments *arguments = &layout->arguments;
  arguments->arithmetic = problem->arithmetic;
  arguments->op = problem->outer;
  arguments->c_unary = problem->operand[OPERAND_C].unary;
  arguments->identity = operator_identity(problem->outer, problem->arithmetic);
  arguments->split_stride = splits > 1 ? (uint32_t)problem_elements(problem, OPERAND_D) : 0;
  for (BoxLimits limits = limits_of(problem, device, splits > 1); limits.bytes > 0;
       limits.bytes /= 2, limits.most_bytes /= 2) {
    box_choose(problem, limits, box);
    for (int threads = knob("THREADS", USUAL_THREADS); threads <= FOLD_MAX_THREADS; threads *= 2)
      if (lay_out_box(box, device, splits, alignment, threads, layout)) return CUTENSOR_STATUS_SUCCESS;
  }
  return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
              "%" PRId64 " outputs of %" PRId64 " terms each are too many for a GPU",
              problem_elements(problem, OPERAND_D), problem_extent(problem, ROLE_K));
}
