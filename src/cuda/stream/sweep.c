#include "cuda/stream/sweep.h"

#include "base/arithmetic.h"
#include "cuda/stream/common.h"

const Access single_access = {1, -1, 1};

/* The lanes must hold the leading loops whole, so those cannot be long. */
enum { MOST_LEADING_ELEMENTS = 128 };

bool access_of_width(const Box *box, OperandIndex operand, int width, Access *access) {
  const LoopList *order = &box->order[operand];
  int64_t leading = 1;
  int next = 0;
  *access = (Access){width, single_access.last_loop, width};
  if (width == 1) return true;
  for (;; next++) {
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
    if (box->problem->loop[order->loop[next]].stride[operand] & (width - 1)) return false;
  return true;
}

void pieces_append(Pieces *pieces, Piece piece) {
  if (piece.count == 1) return;
  pieces->piece[pieces->count++] = piece;
  pieces->positions *= piece.count;
}

void pieces_append_loops(Pieces *pieces, const Box *box, const LoopList *loops, int first) {
  for (int i = first; i < loops->count; i++)
    pieces_append(pieces, (Piece){loops->loop[i], box->extent[loops->loop[i]], 1});
}

void pieces_of_terms(const Box *box, Pieces *terms) {
  pieces_clear(terms);
  for (int i = 0; i < box->all.count; i++) {
    int loop = box->all.loop[i];
    if (!is_kept(box->problem, loop)) pieces_append(terms, (Piece){loop, box->extent[loop], 1});
  }
}

void partition_pieces(const Pieces *whole, int threads, Access access, Partition *partition) {
  Pieces *lanes = &partition->lanes, *steps = &partition->steps;
  pieces_clear(lanes);
  pieces_clear(steps);
  for (int i = 0; i < whole->count; i++) {
    Piece piece = whole->piece[i];
    if (steps->count > 0 || lanes->count == MAX_AXES) {
      pieces_append(steps, piece);
    } else if (piece.count * lanes->positions <= threads * access.width) {
      pieces_append(lanes, piece);
    } else {
      int granule = piece.loop == access.last_loop ? access.granule : 1;
      int room = threads * access.width / lanes->positions & -granule;
      int even = (int)round_up(ceil_div(piece.count, ceil_div(piece.count, room)), granule);
      pieces_append(lanes, (Piece){piece.loop, even, 1});
      pieces_append(steps, (Piece){piece.loop, (int)ceil_div(piece.count, even), even});
    }
  }
}

int partition_reach(const Partition *partition, int loop, int extent) {
  const Piece *cut = &partition->steps.piece[0];
  return partition->steps.count > 0 && cut->loop == loop ? cut->count * cut->spacing : extent;
}

void strides_of_operand(const Box *box, OperandIndex operand, Strides *strides) {
  int bytes = dtype_bytes(box->problem->operand[operand].type);
  for (int loop = 0; loop < box->all.count; loop++)
    strides->of[loop] = box->problem->loop[loop].stride[operand] * bytes;
  strides->of[ROW_LOOP] = bytes;
}

void strides_pack(const Pieces *pieces, int64_t unit, Strides *strides) {
  for (int i = 0; i < pieces->count; i++) {
    strides->of[pieces->piece[i].loop] = unit;
    unit *= pieces->piece[i].count;
  }
}

/* A quotient also counts the turns of the later axes, so each takes back what the one before gave for it. */
int64_t axis_stride(const Pieces *lanes, int axis, const Strides *strides) {
  const Piece *piece = &lanes->piece[axis];
  return strides->of[piece->loop] - (axis > 0 ? strides->of[piece[-1].loop] * piece[-1].count : 0);
}

void lanes_fill(const Pieces *pieces, Lanes *lanes) {
  lanes->count = pieces->positions;
  lanes->axis_count = pieces->count;
  for (int i = 0; i < pieces->count; i++) lanes->reciprocal[i] = UINT32_MAX / pieces->piece[i].count + 1;
}

void axes_fill(const Pieces *lanes, const Strides *strides, uint32_t axis[MAX_AXES]) {
  for (int i = 0; i < lanes->count; i++) axis[i] = (uint32_t)axis_stride(lanes, i, strides);
}

static void list_steps(const Pieces *steps, const Strides *strides, int64_t offset[FOLD_MAX_STEPS]) {
  offset[0] = 0;
  for (int i = 0, listed = 1; i < steps->count; listed *= steps->piece[i++].count) {
    const Piece *piece = &steps->piece[i];
    for (int k = listed; k < listed * piece->count; k++)
      offset[k] = offset[k - listed] + strides->of[piece->loop] * piece->spacing;
  }
}

void steps_fill(const Pieces *steps, const Strides *strides, uint32_t padding, int capacity, uint32_t *step) {
  int64_t offset[FOLD_MAX_STEPS];
  list_steps(steps, strides, offset);
  for (int k = 0; k < capacity; k++) step[k] = k < steps->positions ? (uint32_t)offset[k] : padding;
}

void sweep_fill(const Partition *partition, const Strides *global, const Strides *edge, const Strides *shared,
                Sweep *sweep) {
  const Pieces *lanes = &partition->lanes, *steps = &partition->steps;
  lanes_fill(lanes, &sweep->lanes);
  for (int i = 0; i < lanes->count; i++)
    sweep->axis[i] = (Position){axis_stride(lanes, i, global), (uint32_t)axis_stride(lanes, i, edge),
                                (uint32_t)axis_stride(lanes, i, shared)};
  int64_t in_global[FOLD_MAX_STEPS], in_edge[FOLD_MAX_STEPS], in_shared[FOLD_MAX_STEPS];
  list_steps(steps, global, in_global);
  list_steps(steps, edge, in_edge);
  list_steps(steps, shared, in_shared);
  sweep->step_count = steps->positions;
  for (int k = 0; k < MAX_STEPS; k++)
    sweep->step[k] = k < steps->positions
                         ? (Position){in_global[k], (uint32_t)in_edge[k], (uint32_t)in_shared[k]}
                         : (Position){0, EDGE_PAST_LAST_STEP, 0};
}
