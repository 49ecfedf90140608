#include "cuda/stream/grid.h"

#include "base/arithmetic.h"
#include "cuda/stream/common.h"

enum { OUTPUT_URGENCY = 4, BANDS_IN_CACHE = 6 };

static void append_tiles(const Box *box, int loop, GridOrder *order) {
  order->turns[order->count++] = (Turns){loop, box_tiles_along(box, loop), box->extent[loop]};
}

void grid_order_for_folding(const Box *box, GridOrder *order) {
  order->count = 0;
  for (int kept = 0; kept < 2; kept++)
    for (int i = 0; i < box->all.count; i++) {
      int loop = box->all.loop[i];
      if (!box_is_whole(box, loop) && is_kept(box->problem, loop) == kept) append_tiles(box, loop, order);
    }
}

/* An input that some loop does not move is small enough to stay in the cache. */
static bool streams(const Box *box, OperandIndex input) { return box->order[input].count == box->all.count; }

/* A line that is written in parts costs the most, so the output's run goes on first; then the shortest. */
static int most_urgent_loop(const Box *box, uint64_t covered) {
  Run shortest = box_leading_run(box, OPERAND_D, covered);
  shortest.bytes /= OUTPUT_URGENCY;
  for (OperandIndex i = 0; covered && i < OPERAND_D; i++) {
    if (!streams(box, i)) continue;
    Run run = box_leading_run(box, i, covered);
    if (run.bytes < shortest.bytes) shortest = run;
  }
  return shortest.next_loop;
}

/* If too much passes through the cache between two turns at `place`, the loop before it goes in bands. */
static void band_before(const Box *box, int place, int64_t most_bytes, GridOrder *order) {
  Turns *turns = order->turns, *banded = &turns[place - 1];
  double bytes = box_bytes(box);
  for (int i = 0; i < place - 1; i++) bytes *= (double)turns[i].count;
  int64_t band = (int64_t)((double)most_bytes / bytes);
  if (band < 2 || 2 * band > banded->count) return;
  int64_t bands = ceil_div(banded->count, band);
  for (int i = order->count++; i > place + 1; i--) turns[i] = turns[i - 1];
  banded->count = ceil_div(banded->count, bands);
  turns[place + 1] = (Turns){banded->loop, bands, banded->count * banded->spacing};
}

void grid_order_for_neighbours(const Box *box, int64_t cache_bytes, GridOrder *order) {
  uint64_t covered = 0, continuing = 0;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    int loop = box_leading_run(box, i, 0).next_loop;
    if (streams(box, i) && loop != NO_LOOP) continuing |= 1ULL << loop;
  }
  int last_continuing = 0;
  order->count = 0;
  for (int loop; (loop = most_urgent_loop(box, covered)) != NO_LOOP; covered |= 1ULL << loop) {
    if (continuing >> loop & 1) last_continuing = order->count;
    append_tiles(box, loop, order);
  }
  if (last_continuing > 0) band_before(box, last_continuing, cache_bytes / BANDS_IN_CACHE, order);
}

/* A field spans a tile, or a band of them. */
static bool lay_out_edge(const Box *box, const int64_t *span, const Partition *const *partitions, int count,
                         EdgeFields *edge, Grid *grid) {
  int used_bits = 0;
  grid->edge = 0;
  grid->guard = EDGE_PAST_LAST_LANE | EDGE_PAST_LAST_STEP;
  edge->unit.of[ROW_LOOP] = 0;
  for (int loop = 0; loop < box->all.count; loop++) {
    int extent = box->extent[loop], reach = extent;
    edge->unit.of[loop] = edge->bits[loop] = 0;
    if (span[loop] == 1) continue;
    for (int i = 0; i < count; i++) reach = (int)max_i64(reach, partition_reach(partitions[i], loop, extent));
    if (reach == extent && box->problem->loop[loop].extent % span[loop] == 0) continue;
    /* Past a tile's end inside a band, the field would not tell. */
    if (reach > extent && span[loop] > extent) return false;
    int bits = ceil_log2(max_i64(reach, span[loop]));
    if (used_bits + bits >= __builtin_ctz(EDGE_PAST_LAST_LANE)) return false;
    edge->unit.of[loop] = 1 << used_bits;
    edge->bits[loop] = (uint8_t)bits;
    grid->edge += (uint32_t)((1 << bits) - span[loop]) << used_bits;
    grid->guard |= 1U << (used_bits + bits);
    used_bits += bits + 1;
  }
  return true;
}

uint32_t grid_fill(const Box *box, const GridOrder *order, const Partition *const *partitions, int count,
                   EdgeFields *edge, Grid *grid) {
  int64_t span[MAX_LOOPS], total = 1;
  for (int loop = 0; loop < box->all.count; loop++) span[loop] = box->extent[loop];
  for (int i = 0; i < order->count; i++) span[order->turns[i].loop] = order->turns[i].spacing;
  if (order->count > MAX_GRID_LOOPS || !lay_out_edge(box, span, partitions, count, edge, grid)) return 0;
  grid->loop_count = order->count;
  for (int i = 0; i < order->count; i++) {
    const Turns *turns = &order->turns[i];
    total *= turns->count;
    if (total > INT32_MAX) return 0;
    int64_t unit = edge->unit.of[turns->loop],
            overhang = turns->count * turns->spacing - box->problem->loop[turns->loop].extent;
    bool in_band = turns->spacing < span[turns->loop];
    grid->loop[i] = (GridLoop){divisor_of((uint32_t)turns->count),
                               (uint32_t)(in_band ? turns->spacing * unit : 0),
                               (uint32_t)(in_band ? 0 : overhang * unit),
                               {}};
  }
  return (uint32_t)total;
}

void grid_fill_strides(const Box *box, const GridOrder *order, OperandIndex operand, int slot, Grid *grid) {
  int bytes = dtype_bytes(box->problem->operand[operand].type);
  for (int i = 0; i < order->count; i++) {
    const Turns *turns = &order->turns[i];
    grid->loop[i].stride[slot] = box->problem->loop[turns->loop].stride[operand] * turns->spacing * bytes;
  }
}
