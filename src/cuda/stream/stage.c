#include "cuda/stream/stage.h"

#include "base/arithmetic.h"
#include "cuda/stream/knob.h"

enum { BANK_BYTES = 4, BANKS = 32, ALL_BANKS_BYTES = BANKS * BANK_BYTES };

const Alignment full_alignment = {{MAX_CHUNK_BYTES, MAX_CHUNK_BYTES, MAX_CHUNK_BYTES, MAX_CHUNK_BYTES}};

bool call_is_aligned(const Invocation *call, Alignment needs, Alignment *actual) {
  bool enough = true;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    uintptr_t address = (uintptr_t)(i == OPERAND_D ? call->output : call->input[i]);
    actual->bytes[i] = 1 << __builtin_ctzll(address | MAX_CHUNK_BYTES);
    enough &= actual->bytes[i] >= needs.bytes[i];
  }
  return enough;
}

/* Rows can only be padded by whole chunks, so a tile that is read across its rows takes narrow ones. */
Access stage_access(const Box *box, OperandIndex input, Alignment alignment, bool transposed) {
  int bytes = (int)min_i64(alignment.bytes[input],
                           transposed ? knob("TCHUNK", BANK_BYTES) : knob("CHUNK", MAX_CHUNK_BYTES));
  int element_bytes = dtype_bytes(box->problem->operand[input].type);
  Access access = access_widest(box, input, bytes / element_bytes);
  return access.width * element_bytes < LEAST_CHUNK_BYTES ? single_access : access;
}

/* The threads of a warp that share one pass over the banks. */
typedef struct {
  int threads, axis_count;
  uint8_t axis_loop[MAX_AXES];
  uint16_t coordinate[MAX_AXES][WARP_THREADS];
  uint16_t offset[WARP_THREADS]; /* through the loops that have a pitch so far */
} Warp;

static void start_warp(Reader reader, int element_bytes, Warp *warp) {
  const Pieces *lanes = &reader.partition->lanes;
  int access_bytes = element_bytes * (reader.in_vectors ? reader.width : 1);
  uint32_t rest[WARP_THREADS];
  warp->threads =
      (int)min_i64(ALL_BANKS_BYTES / max_i64(access_bytes, BANK_BYTES), lanes->positions / reader.width);
  for (int t = 0; t < WARP_THREADS; t++) {
    rest[t] = t * reader.width;
    warp->offset[t] = 0;
  }
  for (warp->axis_count = 0; rest[warp->threads - 1] > 0; warp->axis_count++) {
    const Piece *piece = &lanes->piece[warp->axis_count];
    uint32_t reciprocal = (1U << 24) / piece->count + 1;
    warp->axis_loop[warp->axis_count] = (uint8_t)piece->loop;
    for (int t = 0; t < WARP_THREADS; t++) {
      uint32_t quotient = rest[t] * reciprocal >> 24;
      warp->coordinate[warp->axis_count][t] = (uint16_t)(rest[t] - quotient * piece->count);
      rest[t] = quotient;
    }
  }
}

static int banks_reached(const Warp *warp, const uint16_t *coordinate, uint32_t pitch) {
  uint32_t banks = 0;
  for (int t = 0; t < warp->threads; t++)
    banks |= 1U << (warp->offset[t] + coordinate[t] * pitch) / BANK_BYTES % BANKS;
  return __builtin_popcount(banks);
}

/* Pads the loop's pitch, by a power of two from `least` to `most`, if that spreads the warp over more banks.
 */
static uint32_t spread_over_banks(Warp *warp, int loop, uint32_t pitch, uint32_t least, uint32_t most) {
  int axis = 0;
  while (axis < warp->axis_count && warp->axis_loop[axis] != loop) axis++;
  if (axis == warp->axis_count) return pitch;
  const uint16_t *coordinate = warp->coordinate[axis];
  uint32_t best = pitch;
  int most_banks = least <= most ? banks_reached(warp, coordinate, pitch) : 0;
  for (uint32_t pad = least; pad <= most && pad < ALL_BANKS_BYTES && most_banks < warp->threads; pad *= 2) {
    int banks = banks_reached(warp, coordinate, pitch + pad);
    if (banks > most_banks) most_banks = banks, best = pitch + pad;
  }
  for (int t = 0; t < WARP_THREADS; t++) warp->offset[t] += coordinate[t] * best;
  return best;
}

/* Lays the tile out in the input's order, in bytes. Returns its size. */
static uint32_t choose_pitches(const Box *box, OperandIndex input, Access access, Reader reader,
                               Strides *pitches) {
  const LoopList *order = &box->order[input];
  int element_bytes = dtype_bytes(box->problem->operand[input].type);
  uint32_t unit = element_bytes * (uint32_t)max_i64(access.width, reader.in_vectors ? reader.width : 1);
  uint32_t size = element_bytes, unpadded = element_bytes;
  Warp warp;
  start_warp(reader, element_bytes, &warp);
  for (int loop = 0; loop < box->all.count; loop++) pitches->of[loop] = 0;
  for (int i = 0; i < order->count; i++) {
    int loop = order->loop[i];
    if (box->extent[loop] == 1) continue;
    /* Padding never cuts an access in two, nor adds more than half in all. */
    uint32_t most = size & (unit - 1) ? 0 : unpadded + unpadded / 2 - size;
    pitches->of[loop] = spread_over_banks(&warp, loop, size, (uint32_t)max_i64(unit, BANK_BYTES), most);
    size = pitches->of[loop] * box->extent[loop];
    unpadded *= box->extent[loop];
  }
  return size;
}

int stage_fill(const Box *box, const Tiling *tiling, OperandIndex input, Access access,
               const Partition *partition, Reader reader, Stage *stage, Track *read) {
  const Operand *operand = &box->problem->operand[input];
  Strides global = strides_of_operand(box, input), pitches;
  uint32_t size = choose_pitches(box, input, access, reader, &pitches);
  stage->type = operand->type;
  stage->unary = operand->unary;
  stage->element_bytes = dtype_bytes(operand->type);
  stage->chunk_elements = access.width;
  stage->chunk_bytes = access.width * stage->element_bytes;
  sweep_fill(partition, &tiling->edge, &stage->sweep);
  track_fill(partition, &global, &stage->global);
  track_fill(partition, &pitches, &stage->shared);
  grid_strides_fill(box, tiling, input, (int)stage->element_bytes, stage->grid_stride);
  track_fill(reader.partition, &pitches, read);
  if (reader.partition->steps.count > 0) {
    const Piece *cut = &reader.partition->steps.piece[0];
    size += (cut->count * cut->spacing - box->extent[cut->loop]) * pitches.of[cut->loop];
  }
  return (int)round_up(size, MAX_CHUNK_BYTES);
}
