#include "cuda/sparse/bundle.h"

#include <string.h>

#include "base/arithmetic.h"

enum { LEAST_ROWS = 16, MOST_LINES = 128, SPREAD_ELEMENTS = 32, ENOUGH_OFFSETS = 4 };

/* A block's modes longer than 1, in its memory order. */
typedef struct {
  int count, first_line, lines;
  int mode[MAX_LOOPS];
  Axis axis[MAX_LOOPS]; /* strides in bytes */
} BlockModes;

typedef struct {
  LaunchPlan *plan;
  const Members *members;
  Bundle bundle;
  BlockModes *block; /* of the inputs, then of the outputs */
  /* By mode; for those of the rows. */
  int64_t box[MAX_SPARSE_MODES];
  int place[MAX_SPARSE_MODES], cut[MAX_SPARSE_MODES];
  ThinCut cuts[THIN_MAX_CUTS];
  uint32_t record;
} Writer;

static bool is_row(const Writer *writer, int mode) {
  return oriented_role(writer->plan, writer->plan->product->mode[mode].role) == ROLE_M;
}

static const BlockPair *pair_of(const Writer *writer, int output, int input) {
  const OutputBlock *member = writer->members->output[output];
  return member->pair_count ? &writer->plan->product->pair[member->first_pair + (uint32_t)input] : nullptr;
}

static int64_t stride_in_bytes(const Writer *writer, const Loop *loop, OperandIndex operand) {
  return loop->stride[operand] *
         dtype_bytes(writer->plan->product->tensor[oriented(writer->plan, operand)]->type);
}

/* A stride of 0 sorts last. */
static void read_block(const Writer *writer, OperandIndex operand, int output, int input, BlockModes *block) {
  const LaunchPlan *plan = writer->plan;
  const LoopRole across = operand == OPERAND_A ? ROLE_K : ROLE_N;
  Loop loop[MAX_SPARSE_MODES];
  oriented_loops(plan, writer->members->output[output], pair_of(writer, output, input), loop);
  block->count = 0;
  block->lines = 1;
  for (int m = 0; m < plan->product->mode_count; m++) {
    const LoopRole role = oriented_role(plan, plan->product->mode[m].role);
    if (loop[m].extent == 1 || (role != ROLE_M && role != across)) continue;
    const Axis axis = {loop[m].extent, stride_in_bytes(writer, &loop[m], operand)};
    int at = block->count++;
    for (; at > 0 && (uint64_t)abs_i64(block->axis[at - 1].stride) - 1 > (uint64_t)abs_i64(axis.stride) - 1;
         at--)
      block->axis[at] = block->axis[at - 1], block->mode[at] = block->mode[at - 1];
    block->axis[at] = axis, block->mode[at] = m;
    if (role == across) block->lines *= (int)axis.extent;
  }
}

/* Gives the one with the most lines, or NULL if there are none. */
static const BlockModes *read_blocks(Writer *writer, OperandIndex operand, BlockModes *block, int count,
                                     int32_t *lines) {
  const BlockModes *widest = nullptr;
  for (int i = 0; i < count; i++) {
    read_block(writer, operand, operand == OPERAND_D ? i : 0, operand == OPERAND_D ? 0 : i, &block[i]);
    block[i].first_line = *lines;
    *lines += block[i].lines;
    if (!widest || block[i].lines > widest->lines) widest = &block[i];
  }
  return widest;
}

static void grow_box(Writer *writer, const BlockModes *block, int64_t run) {
  for (int i = 0; block && i < block->count && run > 1; i++) {
    const int m = block->mode[i];
    if (is_row(writer, m)) writer->box[m] = max_i64(writer->box[m], min_i64(block->axis[i].extent, run));
    run = block->axis[i].extent < run ? run / block->axis[i].extent : 1;
  }
}

static int first_row_mode(const Writer *writer, const BlockModes *block) {
  for (int i = 0; block && i < block->count; i++)
    if (is_row(writer, block->mode[i])) return block->mode[i];
  return NO_MODE;
}

/* Makes a box with that run in both blocks, and gives its rows. They lie in D's order. If A's is another, odd
 * strides spread it over the banks. */
static int64_t make_box(Writer *writer, const BlockModes *input, const BlockModes *output, int64_t run) {
  for (int i = 0; i < output->count; i++) writer->box[output->mode[i]] = 1;
  grow_box(writer, input, run);
  grow_box(writer, output, run);
  const int across = first_row_mode(writer, input);
  int64_t rows = 1;
  for (int i = 0; i < output->count && rows < INT32_MAX; i++) {
    const int m = output->mode[i];
    if (!is_row(writer, m)) continue;
    const int64_t extent = output->axis[i].extent;
    writer->box[m] = ceil_div(extent, ceil_div(extent, writer->box[m]));
    if (m == across && rows >= 4) rows |= 1;
    writer->place[m] = (int)rows;
    rows *= writer->box[m];
  }
  return rows;
}

static uint32_t choose_box(Writer *writer, const BlockModes *input, const BlockModes *output,
                           int tile_bytes) {
  Bundle *bundle = &writer->bundle;
  const int bytes = dtype_bytes(writer->plan->element), skew = 32 / bytes;
  const int64_t most = max_i64(
      LEAST_ROWS, (tile_bytes / bytes / max_i64(1, bundle->depth + bundle->columns) - skew) / 16 * 16);
  int64_t run = 1;
  for (int64_t leap = INT64_C(1) << 20; leap > 0; leap /= 2)
    if (leap <= most * MOST_LINES && make_box(writer, input, output, run + leap) <= most) run += leap;
  bundle->rows = (int32_t)make_box(writer, input, output, run);
  /* A fragment's four steps then lie in different banks. */
  bundle->pitch = (int32_t)round_up(bundle->rows, 16) + skew;

  uint32_t tiles = 1;
  for (int i = 0; i < output->count; i++) {
    const int m = output->mode[i];
    const int64_t extent = output->axis[i].extent;
    writer->cut[m] = THIN_WHOLE;
    if (!is_row(writer, m) || writer->box[m] == extent) continue;
    const uint32_t count = (uint32_t)ceil_div(extent, writer->box[m]);
    writer->cuts[bundle->cut_count] = (ThinCut){divisor_of(count), (int32_t)writer->box[m], (int32_t)extent};
    writer->cut[m] = bundle->cut_count++;
    tiles *= count;
  }
  return tiles;
}

/* Gives the bytes from the record's start. */
static Status append(Writer *writer, const void *data, size_t bytes, uint32_t *offset) {
  TRY(append_table(writer->plan, data, bytes, offset));
  *offset = (*offset - writer->record) * (uint32_t)sizeof(Quad);
  return CUTENSOR_STATUS_SUCCESS;
}

/* Extends a list of offsets by a slower axis. */
static int extend(int64_t *offset, int count, Axis axis) {
  for (int i = count; i < count * axis.extent; i++) offset[i] = offset[i - count] + axis.stride;
  return count * (int)axis.extent;
}

/* Lines are counted in the block's memory order. Their modes go to the threads while those are too few to
 * fill a warp's run, then to the offsets, and once those repay a thread's own arithmetic, to the threads
 * again. */
static Status write_part(Writer *writer, const BlockModes *block, int first_line, ThinPart *part) {
  const int pitch = writer->bundle.pitch;
  int32_t outer = 1;
  ThinLoop loops[MAX_LOOPS];
  int64_t offsets[MOST_LINES] = {}, tile_strides[THIN_MAX_CUTS] = {};
  *part = (ThinPart){.elements = 1, .place = first_line * pitch, .offset_place = pitch, .offset_count = 1};
  for (int i = 0; i < block->count; i++) {
    const int m = block->mode[i];
    const Axis axis = block->axis[i];
    ThinLoop loop = {.stride = axis.stride, .cut = THIN_WHOLE};
    if (is_row(writer, m)) {
      if (writer->cut[m] != THIN_WHOLE) tile_strides[writer->cut[m]] = axis.stride * writer->box[m];
      loop.extent = divisor_of((uint32_t)writer->box[m]), loop.place = writer->place[m],
      loop.cut = writer->cut[m];
    } else if (part->elements < SPREAD_ELEMENTS && part->offset_count == 1) {
      loop.extent = divisor_of((uint32_t)axis.extent), loop.place = part->offset_place;
      part->offset_place *= (int32_t)axis.extent;
    } else if (part->offset_count < ENOUGH_OFFSETS) {
      part->offset_count = (uint16_t)extend(offsets, part->offset_count, axis);
    } else {
      loop.extent = divisor_of((uint32_t)axis.extent),
      loop.place = part->offset_place * part->offset_count * outer;
      outer *= (int32_t)axis.extent;
    }
    if (loop.extent.value <= 1) continue;
    loops[part->loop_count++] = loop;
    part->elements *= (int32_t)loop.extent.value;
  }
  TRY(append(writer, loops, part->loop_count * sizeof *loops, &part->loops));
  TRY(append(writer, offsets, part->offset_count * sizeof *offsets, &part->offsets));
  return append(writer, tile_strides, (size_t)writer->bundle.cut_count * sizeof *tile_strides,
                &part->tile_strides);
}

static void list_factor_offsets(const Writer *writer, const BlockModes *block, const Loop *loop,
                                int64_t *offset) {
  offset[0] = 0;
  for (int i = 0, count = 1; i < block->count; i++)
    if (!is_row(writer, block->mode[i]))
      count =
          extend(offset, count,
                 (Axis){block->axis[i].extent, stride_in_bytes(writer, &loop[block->mode[i]], OPERAND_B)});
}

/* Fragments go by groups of 8 columns, then by slices of the depth. A lane holds steps t and t + 4 of one
 * column, and the columns are dealt as 0, 4, 1, 5, 2, 6, 3, 7. */
static int fragment_place(const Writer *writer, int step, int column) {
  const int depth = slice_depth(writer->plan), slices = (int)ceil_div(writer->bundle.depth, depth);
  const int lane = (column % 4 * 2 + column % 8 / 4) * 4 + step % 4;
  return ((column / 8 * slices + step / depth) * 32 + lane) * (depth / 4) + step % depth / 4;
}

static Status write_small_matrix(Writer *writer) {
  Bundle *bundle = &writer->bundle;
  LaunchPlan *plan = writer->plan;
  bundle->factor_count = (int32_t)(round_up(bundle->depth, slice_depth(plan)) * round_up(bundle->columns, 8));
  TRY(append(writer, nullptr, (size_t)bundle->factor_count * sizeof(ThinFactor), &bundle->factors));
  ThinFactor *factor =
      (ThinFactor *)((char *)((Quad *)plan->tables.items + writer->record) + bundle->factors);
  for (int i = 0; i < bundle->factor_count; i++) factor[i].pair = THIN_MAX_PAIRS;
  for (int pair = 0; pair < bundle->inputs * bundle->outputs; pair++) {
    const int i = pair % bundle->inputs, o = pair / bundle->inputs;
    const BlockModes *input = &writer->block[i], *output = &writer->block[bundle->inputs + o];
    Loop loop[MAX_SPARSE_MODES];
    int64_t step[MOST_LINES] = {}, column[MOST_LINES] = {};
    oriented_loops(plan, writer->members->output[o], pair_of(writer, o, i), loop);
    list_factor_offsets(writer, input, loop, step);
    list_factor_offsets(writer, output, loop, column);
    for (int j = 0; j < output->lines; j++)
      for (int k = 0; k < input->lines; k++)
        factor[fragment_place(writer, input->first_line + k, output->first_line + j)] =
            (ThinFactor){(int32_t)(step[k] + column[j]), (uint32_t)pair};
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status bundle_write(LaunchPlan *plan, const Members *members, int tile_bytes, BundleSize *size) {
  BlockModes modes[THIN_MAX_PARTS];
  memset(modes, 0, (members->output[0]->pair_count + (size_t)members->count) * sizeof *modes);
  Writer writer;
  writer.plan = plan, writer.members = members, writer.block = modes;
  Bundle *bundle = &writer.bundle;
  *bundle = (Bundle){.inputs = (int32_t)members->output[0]->pair_count, .outputs = members->count};
  const BlockModes *input = read_blocks(&writer, OPERAND_A, modes, bundle->inputs, &bundle->depth);
  const BlockModes *output =
      read_blocks(&writer, OPERAND_D, modes + bundle->inputs, bundle->outputs, &bundle->columns);
  size->tiles = choose_box(&writer, input, output, tile_bytes);

  ThinPart parts[THIN_MAX_PARTS];
  const int count = bundle->inputs + bundle->outputs;
  TRY(append_table(plan, nullptr, sizeof *bundle + (size_t)count * sizeof *parts, &writer.record));
  for (int i = 0; i < count; i++) {
    const bool is_input = i < bundle->inputs;
    TRY(write_part(&writer, &modes[i], modes[i].first_line + (is_input ? 0 : bundle->depth), &parts[i]));
  }
  TRY(append(&writer, writer.cuts, (size_t)bundle->cut_count * sizeof(ThinCut), &bundle->cuts));
  TRY(write_small_matrix(&writer));
  Bundle *record = (Bundle *)((Quad *)plan->tables.items + writer.record);
  *record = *bundle;
  memcpy(record + 1, parts, (size_t)count * sizeof *parts);

  const int bytes = dtype_bytes(plan->element), lines = bundle->depth + bundle->columns;
  size->record = writer.record;
  size->record_quads = (uint32_t)plan->tables.count - writer.record;
  size->shared_bytes = THIN_HEADER_BYTES + size->record_quads * (uint32_t)sizeof(Quad) +
                       (uint32_t)((bundle->factor_count + lines * bundle->pitch) * bytes);
  size->tile_bytes = (double)lines * bundle->rows * bytes;
  return CUTENSOR_STATUS_SUCCESS;
}
