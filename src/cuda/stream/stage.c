#include "cuda/stream/stage.h"

#include "base/arithmetic.h"

enum { BANK_BYTES = 4, BANKS = 32, ALL_BANKS_BYTES = BANKS * BANK_BYTES };

/* Shorter rows would waste too much of their chunks. */
enum { LEAST_SHIFTED_ROW_BYTES = 32 };

/* The reader's threads that share one pass over the banks. */
typedef struct {
  int threads, axis_count;
  uint8_t axis_loop[MAX_AXES];
  uint16_t coordinate[MAX_AXES][WARP_THREADS];
  uint16_t offset[WARP_THREADS]; /* through the loops that have a pitch so far */
} Warp;

static int element_bytes_of(const Box *box, const Staging *staging) {
  return dtype_bytes(box->problem->operand[staging->input].type);
}

static void start_warp(Reader reader, int access_bytes, Warp *warp) {
  const Pieces *lanes = &reader.partition->lanes;
  uint32_t rest[WARP_THREADS];
  warp->threads = (int)min_i64(ALL_BANKS_BYTES / max_i64(access_bytes, BANK_BYTES),
                               ceil_div(lanes->positions, reader.width));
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
static int spread_over_banks(Warp *warp, int loop, int pitch, int least, int most) {
  int axis = 0;
  while (axis < warp->axis_count && warp->axis_loop[axis] != loop) axis++;
  if (axis == warp->axis_count) return pitch;
  const uint16_t *coordinate = warp->coordinate[axis];
  int best = pitch, most_banks = least <= most ? banks_reached(warp, coordinate, pitch) : 0;
  for (int pad = least; pad <= most && pad < ALL_BANKS_BYTES && most_banks < warp->threads; pad *= 2) {
    int banks = banks_reached(warp, coordinate, pitch + pad);
    if (banks <= most_banks) continue;
    most_banks = banks;
    best = pitch + pad;
  }
  for (int t = 0; t < WARP_THREADS; t++) warp->offset[t] += coordinate[t] * best;
  return best;
}

/* Threads that read one word do not conflict, and the likely ones to do so are neighbours. */
static int count_conflicts(const Warp *warp) {
  int words = 1;
  for (int t = 1; t < warp->threads; t++)
    words += warp->offset[t] / BANK_BYTES != warp->offset[t - 1] / BANK_BYTES;
  return words / banks_reached(warp, warp->offset, 0);
}

/* The elements that the chunks of a shifted row cover, whatever its shift. */
static int shifted_row_extent(const Staging *staging) {
  return (int)round_up(staging->row_elements + staging->access.width - 1, staging->access.width);
}

/* Lays the tile out in the input's order. */
static void choose_pitches(const Box *box, Reader reader, Staging *staging) {
  const LoopList *order = &box->order[staging->input];
  bool shifted = staging->row_loops > 0;
  int element_bytes = element_bytes_of(box, staging), size = element_bytes, unpadded = element_bytes;
  int read_bytes = element_bytes * (reader.in_vectors && !shifted ? reader.width : 1);
  int unit = (int)max_i64(max_i64(read_bytes, BANK_BYTES), (int64_t)element_bytes * staging->access.width),
      slack = 0;
  bool bypasses = element_bytes * staging->access.width == MAX_CHUNK_BYTES;

  Warp warp;
  start_warp(reader, read_bytes, &warp);
  for (int loop = 0; loop < box->all.count; loop++) staging->pitches.of[loop] = 0;
  staging->pitches.of[ROW_LOOP] = element_bytes + (element_bytes << ROW_POSITION_BIT);
  for (int i = 0; i < order->count; i++) {
    int loop = order->loop[i], extent = box->extent[loop];
    if (extent == 1) continue;
    /* Padding never cuts an access or a row in two, nor adds more than half in all. */
    bool may_pad = shifted ? i >= staging->row_loops : size % unit == 0;
    if (may_pad && bypasses)
      size += (int)((box->problem->loop[loop].stride[staging->input] * element_bytes - size) &
                    (SECTOR_BYTES - 1));
    int pitch = spread_over_banks(&warp, loop, size, bypasses ? SECTOR_BYTES : unit,
                                  may_pad ? unpadded + unpadded / 2 - size : 0);
    staging->pitches.of[loop] = pitch;
    slack += (partition_reach(reader.partition, loop, extent) - extent) * pitch;
    unpadded *= extent;
    size = pitch * extent;
    if (i + 1 == staging->row_loops)
      size = partition_reach(&staging->partition, ROW_LOOP, shifted_row_extent(staging)) * element_bytes;
  }
  staging->shared_bytes = (int)round_up(size + slack, CACHE_LINE_BYTES) + (bypasses ? CACHE_LINE_BYTES : 0);
  staging->conflicts = count_conflicts(&warp);
}

static bool lay_out(const Box *box, int threads, Reader reader, Staging *staging) {
  Pieces whole;
  pieces_clear(&whole);
  if (staging->row_loops > 0) pieces_append(&whole, (Piece){ROW_LOOP, shifted_row_extent(staging), 1});
  pieces_append_loops(&whole, box, &box->order[staging->input], staging->row_loops);
  partition_pieces(&whole, threads, staging->access, &staging->partition);
  if (staging->partition.steps.positions > MAX_STEPS) return false;
  choose_pitches(box, reader, staging);
  return staging->shared_bytes <= 1 << ROW_POSITION_BIT;
}

/* Takes the input's leading loops as a row, as far as they are contiguous in the box. */
static bool find_rows(const Box *box, Staging *staging) {
  const LoopList *order = &box->order[staging->input];
  int element_bytes = element_bytes_of(box, staging), width = MAX_CHUNK_BYTES / element_bytes;
  staging->access = (Access){width, ROW_LOOP, width};
  staging->row_elements = 1;
  for (bool whole = true; whole && staging->row_loops < order->count; staging->row_loops++) {
    int loop = order->loop[staging->row_loops];
    if (box->extent[loop] == 1 || box->problem->loop[loop].stride[staging->input] != staging->row_elements)
      break;
    staging->row_elements *= box->extent[loop];
    whole = box_tiles_along(box, loop) == 1;
  }
  return staging->row_elements * element_bytes >= LEAST_SHIFTED_ROW_BYTES;
}

/* Returns false if the input does not allow chunks of that size. */
static bool find_chunks(const Box *box, int chunk_bytes, int alignment, Staging *staging) {
  int element_bytes = element_bytes_of(box, staging);
  staging->row_loops = 0;
  if (chunk_bytes < LEAST_CHUNK_BYTES && chunk_bytes != element_bytes) return false;
  if (chunk_bytes <= alignment &&
      access_of_width(box, staging->input, chunk_bytes / element_bytes, &staging->access))
    return true;
  /* A map is as fast with plain 4-byte copies. */
  int widest_shifted = box->problem->kind == PROBLEM_MAP ? 2 : MOST_SHIFTED_ELEMENT_BYTES;
  return chunk_bytes == MAX_CHUNK_BYTES && element_bytes <= widest_shifted && find_rows(box, staging);
}

/* Rows can only be padded by whole chunks, so narrow chunks can avoid conflicts that wide ones cannot. */
bool staging_choose(const Box *box, OperandIndex input, int alignment, int threads, Reader reader,
                    Staging *staging) {
  Staging narrower;
  narrower.input = staging->input = input;
  int element_bytes = element_bytes_of(box, staging);
  bool found = false;
  for (int chunk_bytes = MAX_CHUNK_BYTES; chunk_bytes >= element_bytes; chunk_bytes /= 2) {
    Staging *trial = found ? &narrower : staging;
    if (found && chunk_bytes < LEAST_CHUNK_BYTES) break;
    if (!find_chunks(box, chunk_bytes, alignment, trial)) continue;
    if (!lay_out(box, threads, reader, trial)) return found;
    if (found && 2 * narrower.conflicts <= staging->conflicts) *staging = narrower;
    found = true;
    if (staging->conflicts <= BEARABLE_CONFLICTS) return true;
  }
  return found;
}

int staging_alignment(const Box *box, const Staging *staging) {
  return element_bytes_of(box, staging) * (staging->row_loops > 0 ? 1 : staging->access.width);
}

static ShiftedRows rows_of(const Box *box, const Staging *staging, const EdgeFields *edge) {
  if (staging->row_loops == 0) return (ShiftedRows){};
  int last = box->order[staging->input].loop[staging->row_loops - 1],
      bytes = staging->row_elements * element_bytes_of(box, staging);
  int bits = edge->bits[last], unit_bytes = bytes / box->extent[last];
  const int64_t end = problem_reach(box->problem, staging->input) * element_bytes_of(box, staging);
  if (bits == 0) return (ShiftedRows){bytes, 0, 0, box->extent[last], unit_bytes, end};
  return (ShiftedRows){bytes, __builtin_ctzll(edge->unit.of[last]), (2U << bits) - 1, 1U << bits, unit_bytes,
                       end};
}

void stage_fill(const Box *box, const Staging *staging, const EdgeFields *edge, Stage *stage) {
  const Operand *operand = &box->problem->operand[staging->input];
  Strides global;
  strides_of_operand(box, staging->input, &global);
  stage->type = operand->type;
  stage->unary = operand->unary;
  stage->chunk_elements = staging->access.width;
  stage->chunk_bytes = staging->access.width * dtype_bytes(operand->type);
  stage->shift_mask = stage->chunk_bytes == MAX_CHUNK_BYTES ? CACHE_LINE_BYTES - 1 : 0;
  stage->rows = rows_of(box, staging, edge);
  sweep_fill(&staging->partition, &global, &edge->unit, &staging->pitches, &stage->sweep);
}

void stage_describe(const Stage *stage, Text *text) {
  text_append(text, ", %u-byte %sloads", stage->chunk_bytes, stage->rows.bytes ? "shifted " : "");
}
