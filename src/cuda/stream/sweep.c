#include "cuda/stream/sweep.h"

#include "base/arithmetic.h"

const Access single_access = {1, -1, 1};

/* The lanes must hold the leading loops whole, so those cannot be long. */
enum { MOST_LEADING_ELEMENTS = 128 };

static bool allows_width(const Box *box, OperandIndex operand, Access *access) {
  const LoopList *order = &box->order[operand];
  int64_t leading = 1;
  int next = 0;
  for (access->granule = access->width;; next++) {
    if (next == order->count || leading * access->granule > MOST_LEADING_ELEMENTS) return false;
    access->last_loop = order->loop[next];
    const Loop *loop = &box->problem->loop[access->last_loop];
    int64_t extent = box->extent[access->last_loop];
    if (loop->stride[operand] != leading) return false;
    if (((extent | loop->extent) & (access->granule - 1)) == 0) break;
    if (extent != loop->extent) return false;
    access->granule >>= __builtin_ctzll(extent);
    leading *= extent;
  }
  while (++next < order->count)
    if (box->problem->loop[order->loop[next]].stride[operand] & (access->width - 1)) return false;
  return true;
}

Access access_widest(const Box *box, OperandIndex operand, int most) {
  for (Access access = {.width = most}; access.width > 1; access.width /= 2)
    if (allows_width(box, operand, &access)) return access;
  return single_access;
}

bool pieces_append(Pieces *pieces, Piece piece) {
  if (piece.count == 1) return true;
  if (pieces->count == MAX_AXES) return false;
  pieces->piece[pieces->count++] = piece;
  pieces->positions *= piece.count;
  return true;
}

bool partition_loops(const Box *box, const LoopList *loops, int most_lanes, Access access,
                     Partition *partition) {
  Pieces *lanes = &partition->lanes, *steps = &partition->steps;
  lanes->count = steps->count = 0;
  lanes->positions = steps->positions = 1;
  for (int i = 0; i < loops->count; i++) {
    int loop = loops->loop[i], extent = box->extent[loop], in_lanes = extent;
    if (steps->count > 0) {
      in_lanes = 1;
    } else if (extent * lanes->positions > most_lanes) {
      int granule = loop == access.last_loop ? access.granule : 1;
      int room = most_lanes / lanes->positions & -granule;
      in_lanes = (int)round_up(ceil_div(extent, ceil_div(extent, room)), granule);
    }
    if (!pieces_append(lanes, (Piece){loop, in_lanes, 1})) return false;
    if (in_lanes < extent &&
        !pieces_append(steps, (Piece){loop, (extent + in_lanes - 1) / in_lanes, in_lanes}))
      return false;
  }
  return steps->positions <= MAX_STEPS;
}

Strides strides_of_operand(const Box *box, OperandIndex operand) {
  Strides strides;
  for (int loop = 0; loop < box->all.count; loop++)
    strides.of[loop] = (uint32_t)box->problem->loop[loop].stride[operand];
  return strides;
}

void strides_pack(const Pieces *pieces, uint32_t unit, Strides *strides) {
  for (int i = 0; i < pieces->count; i++) {
    strides->of[pieces->piece[i].loop] = unit;
    unit *= pieces->piece[i].count;
  }
}

/* A quotient also counts the turns of the later axes, so each takes back what the one before gave for it. */
void axes_fill(const Pieces *lanes, const Strides *strides, uint32_t axis[MAX_AXES]) {
  uint32_t given = 0;
  for (int i = 0; i < lanes->count; i++) {
    uint32_t stride = strides->of[lanes->piece[i].loop];
    axis[i] = stride - given;
    given = stride * lanes->piece[i].count;
  }
}

static void steps_fill(const Pieces *steps, const Strides *strides, uint32_t padding,
                       uint32_t step[MAX_STEPS]) {
  int filled = 1;
  step[0] = 0;
  for (int i = 0; i < steps->count; i++) {
    const Piece *piece = &steps->piece[i];
    uint32_t stride = strides->of[piece->loop] * piece->spacing;
    for (int k = filled; k < filled * piece->count; k++) step[k] = step[k - filled] + stride;
    filled *= piece->count;
  }
  while (filled < MAX_STEPS) step[filled++] = padding;
}

void track_fill(const Partition *partition, const Strides *strides, Track *track) {
  axes_fill(&partition->lanes, strides, track->axis);
  steps_fill(&partition->steps, strides, 0, track->step);
}

void sweep_fill(const Partition *partition, const Strides *edge, Sweep *sweep) {
  const Pieces *lanes = &partition->lanes;
  sweep->lanes = lanes->positions;
  sweep->axis_count = lanes->count;
  sweep->step_count = partition->steps.positions;
  for (int i = 0; i < lanes->count; i++) sweep->reciprocal[i] = UINT32_MAX / lanes->piece[i].count + 1;
  axes_fill(lanes, edge, sweep->edge.axis);
  steps_fill(&partition->steps, edge, EDGE_PAST_LAST_STEP, sweep->edge.step);
}

/* How far along the loop any of the partitions goes: beyond the box, if lanes and steps do not divide it. */
static int reach_of(const Box *box, const Partition *partitions, int count, int loop) {
  int reach = box->extent[loop];
  for (int i = 0; i < count; i++) {
    const Piece *cut = &partitions[i].steps.piece[0];
    if (partitions[i].steps.count > 0 && cut->loop == loop)
      reach = (int)max_i64(reach, (int64_t)cut->count * cut->spacing);
  }
  return reach;
}

static bool lay_out_edge(const Box *box, const Partition *partitions, int count, Strides *edge, Grid *grid) {
  int used_bits = 0;
  grid->edge = 0;
  grid->guard = EDGE_PAST_LAST_LANE | EDGE_PAST_LAST_STEP;
  for (int loop = 0; loop < box->all.count; loop++) {
    int extent = box->extent[loop];
    edge->of[loop] = 0;
    if (extent == 1) continue;
    int reach = reach_of(box, partitions, count, loop);
    if (reach == extent && box->problem->loop[loop].extent % extent == 0) continue;
    int bits = 32 - __builtin_clz(reach - 1);
    if (used_bits + bits >= __builtin_ctz(EDGE_PAST_LAST_LANE)) return false;
    edge->of[loop] = 1U << used_bits;
    grid->edge += ((1U << bits) - extent) << used_bits;
    grid->guard |= 1U << (used_bits + bits);
    used_bits += bits + 1;
  }
  return true;
}

bool grid_fill(const Box *box, const Partition *partitions, int count, Tiling *tiling, Grid *grid) {
  tiling->order = box_grid_order(box);
  if (tiling->order.count > MAX_GRID_LOOPS || !lay_out_edge(box, partitions, count, &tiling->edge, grid))
    return false;
  tiling->tiles = 1;
  grid->loop_count = tiling->order.count;
  for (int i = 0; i < tiling->order.count; i++) {
    int loop = tiling->order.loop[i];
    int64_t tiles = box_tiles_along(box, loop);
    tiling->tiles *= tiles;
    if (tiling->tiles > INT32_MAX) return false;
    int64_t overhang = tiles * box->extent[loop] - box->problem->loop[loop].extent;
    grid->loop[i] = (GridLoop){divisor_of((uint32_t)tiles), (uint32_t)overhang * tiling->edge.of[loop]};
  }
  return true;
}

void grid_strides_fill(const Box *box, const Tiling *tiling, OperandIndex operand, int scale,
                       int64_t stride[MAX_GRID_LOOPS]) {
  for (int i = 0; i < tiling->order.count; i++) {
    int loop = tiling->order.loop[i];
    stride[i] = box->problem->loop[loop].stride[operand] * box->extent[loop] * scale;
  }
}
