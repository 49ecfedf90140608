#include "cpu/butterfly.h"

#include <string.h>

enum { MAX_LANE_BITS = 5 };

static_assert(1 << MAX_LANE_BITS == MAX_SHUFFLED_LANES, "a lane's number has at most that many bits");

/* One bit of a loop's index, or of the place within an element. Its stride in the output identifies it. */
typedef struct {
  int64_t to, from;
} Bit;

/* The bits that number the lanes of a vector, lowest first. */
typedef struct {
  int count;
  Bit bit[MAX_LANE_BITS];
} Lanes;

/* Fills in the bits, for the source or for the destination. */
static bool list_lane_bits(Lanes *lanes, bool in_source, const MoveNest *nest, int64_t width, int64_t *step) {
  int64_t bytes = SHUFFLED_LANE_BYTES;
  Bit *bit = lanes->bit;
  int count = 0;
  for (; bytes < width && count < lanes->count; bytes *= 2) bit[count++] = (Bit){bytes, bytes};
  for (int i = 0; i < nest->count && count < lanes->count; i++) {
    MoveLoop loop = nest->loop[i];
    if ((in_source ? loop.from : loop.to) != bytes) continue;
    int64_t taken = 1;
    for (; 2 * taken <= loop.extent && count < lanes->count; taken *= 2)
      bit[count++] = (Bit){taken * loop.to, taken * loop.from};
    if (count < lanes->count && taken < loop.extent) return false;
    step[i] = max_i64(step[i], taken);
    bytes *= taken;
    i = -1; /* the loop that continues the run may be any */
  }
  return count == lanes->count;
}

static int position_in(const Lanes *lanes, Bit bit) {
  for (int i = 0; i < lanes->count; i++)
    if (lanes->bit[i].to == bit.to) return i;
  return -1;
}

/* The bit that arrives is the one that the lanes lacked before, and tells the two vectors of a pair apart. */
static void list_places(uint16_t place[2][MAX_SHUFFLED_LANES], const Lanes *before, const Lanes *after,
                        int leaving) {
  place[0][0] = 0;
  for (int i = 0; i < after->count; i++) {
    int position = position_in(before, after->bit[i]), weight = 1 << (position < 0 ? after->count : position);
    for (int lane = 0; lane < 1 << i; lane++) place[0][(1 << i) + lane] = (uint16_t)(place[0][lane] + weight);
  }
  for (int lane = 0; lane < 1 << after->count; lane++)
    place[1][lane] = (uint16_t)(place[0][lane] + (1 << leaving));
}

bool butterfly_plan(Butterfly *butterfly, const MoveNest *nest, int64_t width, int64_t *step) {
  Lanes lanes = {.count = MAX_LANE_BITS}, wanted = lanes;
  if (!list_lane_bits(&wanted, false, nest, width, step) || !list_lane_bits(&lanes, true, nest, width, step))
    return false;
  Bit arriving[MAX_LANE_BITS];
  int rounds = 0;
  for (int i = 0; i < wanted.count; i++)
    if (position_in(&lanes, wanted.bit[i]) < 0) arriving[rounds++] = wanted.bit[i];
  if (rounds == 0 || rounds > MAX_ROUNDS) return false;

  butterfly->rounds = rounds;
  butterfly->from[0] = butterfly->to[0] = 0;
  for (int round = 0, leaving = 0; round < rounds; round++, leaving++) {
    while (position_in(&wanted, lanes.bit[leaving]) >= 0) leaving++;
    repeat_offsets(butterfly->from, 1 << round, 2, arriving[round].from);
    repeat_offsets(butterfly->to, 1 << round, 2, lanes.bit[leaving].to);
    Lanes before = lanes;
    lanes.bit[leaving] = arriving[round];
    list_places(butterfly->place[round], &before, round + 1 == rounds ? &wanted : &lanes, leaving);
  }
  return true;
}
