#include "cuda/stream/box.h"

#include "base/arithmetic.h"
#include "cuda/stream/knob.h"

enum { NO_LOOP = -1, LINE_BYTES = 128 };

typedef struct {
  Box *box;
  BoxLimits limits;
  int bytes[OPERAND_COUNT]; /* of an element; 0 for an operand that has no say */
  float weight[OPERAND_COUNT];
  int64_t span[OPERAND_COUNT];
  int iterations;
  uint64_t refused; /* a bit for each loop that cannot grow */
  float reuse;
  int short_run;
} Growth;

/* An operand's leading loops, as far as they are whole. */
typedef struct {
  int next_loop;
  float bytes;
} Run;

static LoopList order_of(const Problem *problem, OperandIndex operand) {
  LoopList order = {0};
  for (int loop = 0; loop < problem->loop_count; loop++) {
    int64_t stride = abs_i64(problem->loop[loop].stride[operand]);
    if (stride == 0) continue;
    int place = order.count++;
    for (; place > 0 && stride < abs_i64(problem->loop[order.loop[place - 1]].stride[operand]); place--)
      order.loop[place] = order.loop[place - 1];
    order.loop[place] = (uint8_t)loop;
  }
  return order;
}

static bool is_whole(const Box *box, int loop) {
  return box->extent[loop] == box->problem->loop[loop].extent;
}

/* Loops in the set `covered` count as whole. */
static Run run_of(const Box *box, OperandIndex operand, uint64_t covered) {
  const LoopList *order = &box->order[operand];
  int64_t bytes = dtype_bytes(box->problem->operand[operand].type);
  for (int i = 0; i < order->count; i++) {
    int loop = order->loop[i];
    if (!is_whole(box, loop) && !(covered >> loop & 1))
      return (Run){loop, (float)(bytes * box->extent[loop])};
    bytes *= box->problem->loop[loop].extent;
  }
  return (Run){NO_LOOP, (float)bytes};
}

static bool may_grow(const Growth *growth, int loop) {
  return loop != NO_LOOP && !(growth->refused >> loop & 1) && !is_whole(growth->box, loop);
}

/* A loop along which the box would use the operand's elements again. */
static int reusing_loop(const Growth *growth, OperandIndex operand) {
  const Box *box = growth->box;
  if (box->order[operand].count == box->all.count) return NO_LOOP;
  for (int i = 0; i < box->all.count; i++) {
    int loop = box->all.loop[i];
    if (box->problem->loop[loop].stride[operand] == 0 && may_grow(growth, loop)) return loop;
  }
  return NO_LOOP;
}

static int box_bytes(const Growth *growth) {
  int bytes = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) bytes += growth->box->elements[i] * growth->bytes[i];
  return bytes;
}

typedef struct {
  int loop;
  bool run_is_short;
} Choice;

/* An operand pays for each run that it starts, and for each byte that other tiles fetch again. */
static Choice most_wanted_loop(const Growth *growth) {
  int loop[2 * OPERAND_COUNT], count = 0;
  float cost[2 * OPERAND_COUNT], longest_short = 0;
  for (int i = OPERAND_D; i >= 0; i--) {
    if (!growth->bytes[i]) continue;
    float bytes = (float)(growth->box->elements[i] * growth->bytes[i]);
    Run run = run_of(growth->box, i, 0);
    if (may_grow(growth, run.next_loop)) {
      loop[count] = run.next_loop;
      cost[count++] = growth->weight[i] * bytes / run.bytes;
      if (run.bytes < growth->short_run * growth->weight[i]) longest_short = 1;
    }
    loop[count] = reusing_loop(growth, i);
    if (loop[count] != NO_LOOP) cost[count++] = bytes * growth->reuse;
  }
  Choice choice = {NO_LOOP, longest_short > 0};
  float highest = -1;
  for (int i = 0; i < count; i++) {
    float total = 0;
    for (int j = 0; j < count; j++) total += loop[j] == loop[i] ? cost[j] : 0;
    if (total > highest) highest = total, choice.loop = loop[i];
  }
  return choice;
}

static bool try_extent(Growth *growth, int loop, int extent, int most_bytes) {
  Box *box = growth->box;
  Growth grown = *growth;
  int before = box->extent[loop], elements[OPERAND_COUNT], bytes = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    int64_t stride = min_i64(abs_i64(box->problem->loop[loop].stride[i]), 1LL << 31);
    elements[i] = stride ? box->elements[i] / before * extent : box->elements[i];
    bytes += elements[i] * growth->bytes[i];
    grown.span[i] += stride * (extent - before);
    if (grown.span[i] > INT32_MAX) return false;
  }
  grown.iterations = growth->iterations / before * extent;
  if (bytes > most_bytes || elements[OPERAND_D] > growth->limits.most_outputs ||
      grown.iterations > growth->limits.most_iterations ||
      grown.iterations > (int64_t)elements[OPERAND_D] * growth->limits.most_terms)
    return false;
  *growth = grown;
  box->extent[loop] = extent;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) box->elements[i] = elements[i];
  return true;
}

/* Doubles the loop's extent, which keeps tiles aligned, or takes all of a loop that is little longer. */
static void grow(Growth *growth, int loop, int most_bytes) {
  int64_t whole = growth->box->problem->loop[loop].extent;
  int extent = growth->box->extent[loop];
  if (whole <= 3LL * extent && try_extent(growth, loop, (int)whole, most_bytes)) return;
  if (whole > 2LL * extent && try_extent(growth, loop, 2 * extent, most_bytes)) return;
  growth->refused |= 1ULL << loop;
}

static void start_box(const Problem *problem, Box *box) {
  box->problem = problem;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    box->order[i] = order_of(problem, i);
    box->elements[i] = 1;
  }
  OperandIndex lead = problem->kind == PROBLEM_MAP ? OPERAND_D : OPERAND_A;
  box->all = box->order[lead];
  for (int loop = 0; loop < problem->loop_count; loop++) {
    box->extent[loop] = 1;
    if (problem->loop[loop].stride[lead] == 0) loop_list_append(&box->all, loop);
  }
}

/* An operand counts in full if it streams from memory, and less if it is small enough to come from the cache.
 */
static void weigh_operands(Growth *growth) {
  const Problem *problem = growth->box->problem;
  float iterations = 1;
  for (int loop = 0; loop < problem->loop_count; loop++) iterations *= (float)problem->loop[loop].extent;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    bool folds = problem->kind == PROBLEM_FOLD;
    if (!problem->operand[i].present || (folds && i == OPERAND_C)) continue;
    float share = (float)problem_elements(problem, i) / iterations;
    growth->bytes[i] = dtype_bytes(problem->operand[i].type);
    growth->weight[i] = folds && i == OPERAND_D ? (share * 64 > 1 ? 1 : share * 64) : 0.25F + 0.75F * share;
    if (i == OPERAND_D) growth->weight[i] *= knob("WD", 100) / 100.F;
  }
}

void box_choose(const Problem *problem, BoxLimits limits, Box *box) {
  start_box(problem, box);
  Growth growth = {.box = box,
                   .limits = limits,
                   .iterations = 1,
                   .reuse = 1.F / knob("REUSE", 256),
                   .short_run = knob("SHORT", 128)};
  weigh_operands(&growth);
  for (;;) {
    Choice choice = most_wanted_loop(&growth);
    int aim = choice.run_is_short ? limits.most_bytes : limits.bytes;
    if (choice.loop == NO_LOOP || 4 * box_bytes(&growth) > 3 * aim) return;
    grow(&growth, choice.loop, aim + aim / 2);
  }
}

int64_t box_tiles_along(const Box *box, int loop) {
  return ceil_div(box->problem->loop[loop].extent, box->extent[loop]);
}

static LoopList fold_grid_order(const Box *box) {
  LoopList order = {0};
  for (int kept = 0; kept < 2; kept++)
    for (int i = 0; i < box->all.count; i++) {
      int loop = box->all.loop[i];
      if (!is_whole(box, loop) && (box->problem->loop[loop].stride[OPERAND_D] != 0) == kept)
        loop_list_append(&order, loop);
    }
  return order;
}

/* Each loop in turn continues the shortest run of any large operand. */
static LoopList map_grid_order(const Box *box) {
  LoopList order = {0};
  float wd = knob("OD", 100) / 100.F;
  for (uint64_t covered = 0;;) {
    Run shortest = run_of(box, OPERAND_D, covered);
    if (shortest.next_loop == NO_LOOP) return order;
    shortest.bytes /= wd;
    for (OperandIndex i = 0; i < OPERAND_D; i++) {
      if (box->order[i].count < box->all.count) continue;
      Run run = run_of(box, i, covered);
      if (run.bytes < shortest.bytes) shortest = run;
    }
    loop_list_append(&order, shortest.next_loop);
    covered |= 1ULL << shortest.next_loop;
  }
}

LoopList box_grid_order(const Box *box) {
  return box->problem->kind == PROBLEM_MAP ? map_grid_order(box) : fold_grid_order(box);
}

void box_describe(const Box *box, Text *text) {
  text_append(text, "tile %d", box->all.count ? box->extent[0] : 1);
  for (int loop = 1; loop < box->all.count; loop++) text_append(text, "x%d", box->extent[loop]);
}

double box_run_bytes(const Box *box, OperandIndex operand) { return run_of(box, operand, 0).bytes; }
