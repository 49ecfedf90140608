#include "cuda/stream/box.h"

#include "base/arithmetic.h"
#include "cuda/kernels/memory.h"
#include "cuda/loop_order.h"

/* A short run costs twice as much to write as to read. */
constexpr float OUTPUT_WEIGHT = 2;
/* Of a byte that other tiles use again, beside the cost of starting a run. */
constexpr float INPUT_REUSE_COST = 1.F / 64;
constexpr float OUTPUT_REUSE_COST = 1.F / 1024;

typedef struct {
  Box *box;
  BoxLimits limits;
  int bytes[OPERAND_COUNT]; /* of an element; 0 for an operand that has no say */
  float weight[OPERAND_COUNT];
  int iterations;
  uint64_t refused; /* a bit for each loop that cannot grow */
  float output_share;
} Growth;

LoopList loops_of(const Problem *problem, OperandIndex operand) {
  LoopList order = {};
  order.count = loops_in_memory_order(problem, operand, order.loop);
  while (order.count && problem->loop[order.loop[order.count - 1]].stride[operand] == 0) order.count--;
  return order;
}

LoopList loops_led_by(const Problem *problem, OperandIndex operand) {
  LoopList order = loops_of(problem, operand);
  for (int loop = 0; loop < problem->loop_count; loop++)
    if (problem->loop[loop].stride[operand] == 0) loop_list_append(&order, loop);
  return order;
}

bool box_is_whole(const Box *box, int loop) { return box->extent[loop] == box->problem->loop[loop].extent; }

Run box_leading_run(const Box *box, OperandIndex operand, uint64_t covered) {
  const LoopList *order = &box->order[operand];
  int64_t bytes = dtype_bytes(box->problem->operand[operand].type);
  for (int i = 0; i < order->count; i++) {
    int loop = order->loop[i];
    if (!box_is_whole(box, loop) && !(covered >> loop & 1))
      return (Run){loop, (float)(bytes * box->extent[loop])};
    bytes *= box->problem->loop[loop].extent;
  }
  return (Run){NO_LOOP, (float)bytes};
}

static bool may_grow(const Growth *growth, int loop) {
  return loop != NO_LOOP && !(growth->refused >> loop & 1) && !box_is_whole(growth->box, loop);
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

static int grown_bytes(const Growth *growth) {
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
    Run run = box_leading_run(growth->box, i, 0);
    if (may_grow(growth, run.next_loop)) {
      loop[count] = run.next_loop;
      float moved =
          i == OPERAND_D ? (float)growth->iterations * growth->output_share * (float)growth->bytes[i] : bytes;
      cost[count++] = growth->weight[i] * moved / run.bytes;
      if (run.bytes < CACHE_LINE_BYTES * growth->weight[i] * (i == OPERAND_D ? growth->output_share : 1))
        longest_short = 1;
    }
    loop[count] = reusing_loop(growth, i);
    if (loop[count] != NO_LOOP)
      cost[count++] = bytes * (i == OPERAND_D ? OUTPUT_REUSE_COST : INPUT_REUSE_COST);
  }
  Choice choice = {NO_LOOP, longest_short > 0};
  float highest = -1;
  for (int i = 0; i < count; i++) {
    float total = cost[i];
    for (int j = 0; j < count; j++) total += j != i && loop[j] == loop[i] ? cost[j] : 0;
    if (total > highest) highest = total, choice.loop = loop[i];
  }
  return choice;
}

static bool try_extent(Growth *growth, int loop, int extent, int most_bytes) {
  Box *box = growth->box;
  int before = box->extent[loop], elements[OPERAND_COUNT], bytes = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    elements[i] = box->problem->loop[loop].stride[i] ? box->elements[i] / before * extent : box->elements[i];
    bytes += elements[i] * growth->bytes[i];
  }
  int iterations = growth->iterations / before * extent;
  if (bytes > most_bytes || elements[OPERAND_D] > growth->limits.most_outputs ||
      iterations > growth->limits.most_iterations ||
      iterations > (int64_t)elements[OPERAND_D] * growth->limits.most_terms)
    return false;
  growth->iterations = iterations;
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
    box->order[i] = loops_of(problem, i);
    box->elements[i] = 1;
  }
  box->all = loops_led_by(problem, problem->kind == PROBLEM_MAP ? OPERAND_D : OPERAND_A);
  for (int loop = 0; loop < problem->loop_count; loop++) box->extent[loop] = 1;
}

/* An operand counts in full if it streams from memory, and less if it is small enough to come from the cache.
 */
static void weigh_operands(Growth *growth) {
  const Problem *problem = growth->box->problem;
  float iterations = 1;
  for (int loop = 0; loop < problem->loop_count; loop++) iterations *= (float)problem->loop[loop].extent;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    bool folds = problem->kind == PROBLEM_FOLD;
    if (!problem->operand[i].present || (folds && i == OPERAND_C && !growth->limits.all_terms)) continue;
    float share = (float)problem_elements(problem, i) / iterations;
    growth->bytes[i] = dtype_bytes(problem->operand[i].type);
    growth->weight[i] = i == OPERAND_D ? OUTPUT_WEIGHT : 0.25F + 0.75F * share;
    if (i == OPERAND_D) growth->output_share = share;
    if (folds && i == OPERAND_C) growth->weight[i] = 0;
  }
}

void box_choose(const Problem *problem, BoxLimits limits, Box *box) {
  start_box(problem, box);
  Growth growth = {.box = box, .limits = limits, .iterations = 1};
  weigh_operands(&growth);
  for (int loop = 0; limits.all_terms && loop < problem->loop_count; loop++)
    if (!is_kept(problem, loop)) try_extent(&growth, loop, (int)problem->loop[loop].extent, INT32_MAX);
  for (;;) {
    Choice choice = most_wanted_loop(&growth);
    int aim = choice.run_is_short ? limits.most_bytes : limits.bytes;
    if (choice.loop == NO_LOOP || 4 * grown_bytes(&growth) > 3 * aim) return;
    grow(&growth, choice.loop, aim + aim / 2);
  }
}

int64_t box_tiles_along(const Box *box, int loop) {
  return ceil_div(box->problem->loop[loop].extent, box->extent[loop]);
}

int box_bytes(const Box *box) {
  int bytes = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (box->problem->operand[i].present)
      bytes += box->elements[i] * dtype_bytes(box->problem->operand[i].type);
  return bytes;
}

void box_describe(const Box *box, Text *text) {
  text_append(text, "tile %d", box->all.count ? box->extent[0] : 1);
  for (int loop = 1; loop < box->all.count; loop++) text_append(text, "x%d", box->extent[loop]);
}
