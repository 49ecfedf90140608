#include "cpu/box.h"

#include <string.h>

#include "base/arithmetic.h"
#include "base/order.h"

enum {
  WIDEST_CUT = 16, /* tiles are cut at multiples of the widest vector where that costs no extra tile */
  LONG_RUN_BYTES = 1024,
  BROKEN_RUN_DISCOUNT = 16,
  LARGE_OPERAND_SHARE = 16 /* one with less than this fraction of the traffic is small */
};

void box_start(Box *box, const Problem *problem, const LoopRole roles[ROLE_COUNT]) {
  box->count = problem->loop_count;
  for (int i = 0; i < box->count; i++) {
    const Loop *loop = &problem->loop[i];
    LoopRole role = roles[loop_role(loop)];
    box->loop[i] = (BoxLoop){.extent = loop->extent, .tile = 1, .role = role, .walked_as = role};
    memcpy(box->loop[i].stride, loop->stride, sizeof loop->stride);
  }
}

/* Loops that the operand lacks come last. */
static uint64_t distance(const BoxLoop *loop, OperandIndex operand) {
  return (uint64_t)abs_i64(loop->stride[operand]) - 1;
}

/* Lists the loops of a role, or all of them for ROLE_COUNT, in the operand's order. */
static int sort_loops(const Box *box, LoopRole role, OperandIndex operand, int order[MAX_LOOPS]) {
  double key[MAX_LOOPS];
  int count = 0;
  for (int i = 0; i < box->count; i++) {
    if (role != ROLE_COUNT && box->loop[i].role != role) continue;
    key[i] = (double)distance(&box->loop[i], operand);
    count = insert_by_key(order, count, i, key);
  }
  return count;
}

void box_order(Box *box, LoopRole role, OperandIndex operand) {
  int order[MAX_LOOPS];
  BoxLoop sorted[MAX_LOOPS];
  int count = sort_loops(box, role, operand, order);
  for (int i = 0; i < count; i++) sorted[i] = box->loop[order[i]];
  for (int i = 0, next = 0; next < count; i++)
    if (box->loop[i].role == role) box->loop[i] = sorted[next++];
}

LoopRole box_fastest_role(const Box *box, OperandIndex operand) {
  const BoxLoop *fastest = nullptr;
  for (const BoxLoop *loop = box->loop; loop < box->loop + box->count; loop++)
    if (loop->stride[operand] && (!fastest || distance(loop, operand) < distance(fastest, operand)))
      fastest = loop;
  return fastest ? fastest->role : ROLE_COUNT;
}

int64_t box_run(const Box *box, LoopRole role, OperandIndex operand) {
  int64_t run = 1;
  for (const BoxLoop *loop = box->loop; loop < box->loop + box->count; loop++) {
    if (loop->role != role) continue;
    if (loop->stride[operand] != run) break;
    run *= loop->extent;
  }
  return min_i64(run, INT32_MAX);
}

/* Doubles the tile along one loop, if the limit allows. It may pass the limit by a quarter to hold a whole
 * loop. */
static bool lengthen(Box *box, BoxLoop *loop, int64_t limit) {
  int64_t others = box->size[loop->role] / loop->tile, room = limit / others;
  bool whole = loop->extent <= 3 * loop->tile && loop->extent * others <= limit + limit / 4;
  int64_t tile = whole ? loop->extent : min_i64(2 * loop->tile, room);
  if (tile <= loop->tile) return false;
  loop->tile = tile;
  box->size[loop->role] = others * tile;
  return true;
}

/* An operand's progress through its loops. The gain from a longer run is its traffic over its run. */
typedef struct {
  int order[MAX_LOOPS], count, next;
  double traffic;
  int64_t run_bytes; /* leaving out the loop that is next */
  bool may_stretch;
} Growth;

static int64_t run_bytes(const Box *box, const Growth *growth) {
  return growth->run_bytes * box->loop[growth->order[growth->next]].tile;
}

static void grow_once(Box *box, Growth *growth, const TileLimit limit[ROLE_COUNT]) {
  BoxLoop *loop = &box->loop[growth->order[growth->next]];
  bool stretches = growth->may_stretch && run_bytes(box, growth) < LONG_RUN_BYTES;
  if (loop->tile < loop->extent) {
    if (lengthen(box, loop, stretches ? limit[loop->role].stretched : limit[loop->role].usual)) return;
    growth->traffic /= BROKEN_RUN_DISCOUNT;
    growth->may_stretch = false;
  }
  growth->run_bytes *= loop->tile;
  growth->next++;
}

static Growth *neediest(const Box *box, Growth growth[OPERAND_COUNT]) {
  Growth *best = nullptr;
  double best_gain = 0;
  for (Growth *each = growth; each < growth + OPERAND_COUNT; each++) {
    if (each->next == each->count) continue;
    double gain = each->traffic / (double)run_bytes(box, each);
    if (best && gain <= best_gain) continue;
    best = each;
    best_gain = gain;
  }
  return best;
}

static void even_out(BoxLoop *loop) {
  loop->tiles = ceil_div(loop->extent, loop->tile);
  if (loop->tile == 1 || loop->tiles == 1) return;
  int64_t even = ceil_div(loop->extent, loop->tiles), cut = WIDEST_CUT;
  while (round_up(even, cut) > loop->tile) cut /= 2;
  loop->tile = round_up(even, cut);
}

/* The walk takes short steps first, so that it finishes a page of memory while the TLB still has it. */
static void order_walk(Box *box, const double traffic[OPERAND_COUNT]) {
  double farness[MAX_LOOPS];
  box->cut_count = 0;
  for (int i = 0; i < box->count; i++) {
    const BoxLoop *loop = &box->loop[i];
    if (loop->tiles == 1) continue;
    farness[i] = 0;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
      if (loop->stride[operand])
        farness[i] -= traffic[operand] / (double)(abs_i64(loop->stride[operand]) * loop->tile);
    box->cut_count = insert_by_key(box->cut, box->cut_count, i, farness);
  }
}

void box_grow(Box *box, int element_bytes, const TileLimit limit[ROLE_COUNT],
              const double traffic[OPERAND_COUNT]) {
  Growth growth[OPERAND_COUNT];
  double total = 0;
  for (int i = 0; i < OPERAND_COUNT; i++) total += traffic[i];
  for (int i = 0; i < OPERAND_COUNT; i++) {
    Growth *each = &growth[i];
    each->next = 0;
    each->count = traffic[i] > 0 ? sort_loops(box, ROLE_COUNT, i, each->order) : 0;
    each->traffic = traffic[i];
    each->run_bytes = element_bytes;
    each->may_stretch = traffic[i] * LARGE_OPERAND_SHARE >= total;
  }
  for (int role = 0; role < ROLE_COUNT; role++) box->size[role] = 1;
  for (Growth *next; (next = neediest(box, growth));) grow_once(box, next, limit);

  for (int role = 0; role < ROLE_COUNT; role++) box->size[role] = box->tiles[role] = 1;
  for (BoxLoop *loop = box->loop; loop < box->loop + box->count; loop++) {
    even_out(loop);
    box->size[loop->role] *= loop->tile;
    box->tiles[loop->role] *= loop->tiles;
  }
  order_walk(box, traffic);
}

static bool repeats_a_line(const Box *box, const BoxLoop *loop) {
  for (int i = 0; i < INPUT_COUNT; i++)
    if (box->loop[0].stride[i] == 1 && loop->stride[i] == 0) return true;
  return false;
}

/* A long line ends where an input would repeat, so that this input is used where it lies. */
void box_cut_into_lines(Box *box, int64_t least_run) {
  int64_t run = 1;
  BoxLoop *loop = box->loop, *end = loop + box->count;
  while (loop < end && loop->stride[OPERAND_D] == run && (loop == box->loop || loop[-1].tiles == 1) &&
         !(run >= 2 * least_run && repeats_a_line(box, loop)))
    run *= loop++->tile;
  if (run < least_run) return;
  for (; loop < end; loop++) loop->role = ROLE_N;
  box->size[ROLE_N] = box->size[ROLE_M] / run;
  box->size[ROLE_M] = run;
}

Tile box_locate(const Box *box, LoopRole role, int64_t index) {
  Tile tile = {};
  for (const int *cut = box->cut; index > 0; cut++) {
    const BoxLoop *loop = &box->loop[*cut];
    if (loop->walked_as != role) continue;
    int64_t start = index % loop->tiles * loop->tile;
    index /= loop->tiles;
    for (int operand = 0; operand < OPERAND_COUNT; operand++)
      tile.offset[operand] += start * loop->stride[operand];
    if (start + loop->tile > loop->extent) tile.short_loops |= UINT64_C(1) << *cut;
  }
  return tile;
}
