/* Grows a box greedily: at each step, the loop that saves the most time for the memory that it costs. */
#include <math.h>
#include <string.h>

#include "base/arithmetic.h"
#include "cuda/contract/box.h"
#include "cuda/contract/product.h"
#include "cuda/cost.h"

enum { MOST_ELEMENTS = 3 << 14, MOST_GRANULE = 32, LEAST_SHIFTED_VECTORS = 8 };

/* In bytes of memory traffic. */
enum { REQUEST_COST = 30, STEP_COST = 2500, READ_RUN_COST = 24, WRITTEN_RUN_COST = 32 };

static bool c_is_apart(const Problem *problem) {
  for (int i = 0; i < problem->loop_count && problem->operand[OPERAND_C].present; i++)
    if (problem->loop[i].stride[OPERAND_C] != problem->loop[i].stride[OPERAND_D]) return true;
  return false;
}

static BoxCore tensor_core(const BoxProblem *context) {
  if (dtype_is_integer(context->stored)) return CORE_PLAIN;
  if (dtype_is_half(context->stored)) return CORE_HALF;
  bool is_single = context->stored == DTYPE_F32 || context->stored == DTYPE_C32;
  if (is_single && context->problem->precision != PRECISION_FULL) return CORE_TF32;
  return has_fast_doubles(context->device) ? CORE_DOUBLE : CORE_PLAIN;
}

void box_problem_init(const Problem *problem, const Device *device, Dtype stored, bool conveys,
                      BoxProblem *context) {
  context->problem = problem;
  context->device = device;
  context->c_apart = c_is_apart(problem);
  context->stored = stored;
  context->stored_bytes = dtype_bytes(stored);
  context->sum_bytes = (int)max_i64(context->stored_bytes, conveys ? 1 : 4);
  context->conveys = conveys;
  context->tensor_core = tensor_core(context);
  for (int i = 0; i < problem->loop_count; i++) context->role[i] = loop_role(&problem->loop[i]);
  for (int x = 0; x < OPERAND_COUNT; x++) {
    if (x == OPERAND_C) continue;
    context->converts[x] = !factor_is_plain(&problem->operand[x], stored);
    context->order_count[x] = loops_in_memory_order(problem, (OperandIndex)x, context->order[x]);
    context->operand_bytes[x] =
        (double)problem_elements(problem, (OperandIndex)x) * dtype_bytes(problem->operand[x].type);
  }
  context->converts[OPERAND_D] |= !addend_is_plain(problem) || context->c_apart;
}

/* The operand's first contiguous run within the box, and the number that every other stride is a multiple of.
 */
static int64_t leading_run(const BoxProblem *context, const Box *box, OperandIndex operand,
                           int64_t *alignment) {
  int64_t run = 1;
  *alignment = 0;
  for (int i = 0; i < context->order_count[operand]; i++) {
    const int at = context->order[operand][i];
    const Loop *loop = &context->problem->loop[at];
    if (loop->stride[operand] != run) {
      *alignment = loop->stride[operand];
      break;
    }
    if (box->extent[at] < loop->extent) {
      *alignment = run * loop->extent;
      return run * box->extent[at];
    }
    run *= loop->extent;
  }
  return run;
}

static int64_t lowest_bit(int64_t x) { return x & -x; }

BoxTraffic box_traffic(const BoxProblem *context, const Box *box, OperandIndex operand) {
  int64_t alignment = 0;
  const int64_t run = leading_run(context, box, operand, &alignment), bytes = context->stored_bytes;
  const int64_t aligned = lowest_bit(run | alignment);
  const double per_run_byte = 1 / (double)(run * bytes);
  BoxTraffic traffic = {.elements = (double)box_elements(box, operand),
                        .is_partial = aligned * bytes < SECTOR_BYTES};
  traffic.requests =
      traffic.elements * (double)bytes * per_run_byte * requests_per_run(run * bytes, aligned * bytes);
  traffic.runs = context->operand_bytes[operand] * per_run_byte;
  traffic.granule = operand == OPERAND_D && context->c_apart ? 1 : (int)min_i64(aligned, MOST_GRANULE);
  const int longest = 16 >> __builtin_ctz((unsigned)(operand == OPERAND_D ? context->sum_bytes : bytes));
  traffic.vector = context->converts[operand] ? 1 : (int)min_i64(traffic.granule, longest);
  traffic.staged_elements = traffic.elements;
  traffic.is_shifted =
      !context->converts[operand] && traffic.vector < longest && run >= LEAST_SHIFTED_VECTORS * longest;
  const int first = context->order[operand][0];
  traffic.has_matrices =
      !traffic.is_shifted && box->extent[first] % 8 == 0 && context->role[first] != ROLE_BATCH;
  if (traffic.is_shifted) {
    traffic.granule = (int)run;
    traffic.vector = longest;
    traffic.staged_elements *= 1 + 4.0 * longest * (double)bytes * per_run_byte;
  }
  return traffic;
}

/* The bytes that the box would take with two stages. */
static double footprint(const BoxProblem *context, const Box *box) {
  const int64_t b_copies = context->conveys && !box_b_may_stay(box) ? 2 : 1,
                outputs = context->conveys && box->count[ROLE_K] < 3 ? 2 : 1;
  return (double)((2 * box_elements(box, OPERAND_A) + b_copies * box_elements(box, OPERAND_B)) *
                      context->stored_bytes +
                  outputs * box_elements(box, OPERAND_D) * context->sum_bytes);
}

/* A rough time, in bytes of memory traffic. Its terms are added, so that every saving shows. */
static double rough_cost(const BoxProblem *context, const Box *box) {
  const BoxTraffic a = box_traffic(context, box, OPERAND_A), b = box_traffic(context, box, OPERAND_B),
                   d = box_traffic(context, box, OPERAND_D);
  const bool b_stays = box_b_may_stay(box);
  const double products =
      (double)(round_up(box->size[ROLE_M], 16) * round_up(box->size[ROLE_N], 8) *
               round_up(box->size[ROLE_K], context->stored_bytes == 2 ? 16 : 8) * box->size[ROLE_BATCH]);
  const double step = REQUEST_COST * (a.requests + (b_stays ? 0.1 : 1) * b.requests) +
                      0.004 * context->stored_bytes * products +
                      (context->conveys ? 0 : 0.15 * d.elements * context->sum_bytes) + STEP_COST;
  const double memory = context->operand_bytes[OPERAND_A] + context->operand_bytes[OPERAND_B] +
                        context->operand_bytes[OPERAND_D] + READ_RUN_COST * (a.runs + b.runs) +
                        WRITTEN_RUN_COST * (1 + d.is_partial) * d.runs;
  return memory + (double)box_tiles(box) * ((double)box->count[ROLE_K] * step + REQUEST_COST * d.requests);
}

/* Fails if an operand's part would be too large for the tables. */
static bool resize(const BoxProblem *context, Box *box, int at, int64_t extent) {
  const Loop *loop = &context->problem->loop[at];
  const LoopRole role = context->role[at];
  const int64_t old = box->extent[at];
  box->size[role] = box->size[role] / old * extent;
  box->count[role] = box->count[role] / ceil_div(loop->extent, old) * ceil_div(loop->extent, extent);
  box->extent[at] = (int32_t)extent;
  bool fits = true;
  for (int x = 0; x < OPERAND_COUNT; x++) {
    box->span[x] += (extent - old) * abs_i64(loop->stride[x]);
    fits &= box->span[x] <= INT32_MAX && box_elements(box, (OperandIndex)x) <= MOST_ELEMENTS;
  }
  return fits;
}

static bool take_whole_role(const BoxProblem *context, Box *box, LoopRole role) {
  for (int i = 0; i < context->problem->loop_count; i++)
    if (context->role[i] == role && !resize(context, box, i, context->problem->loop[i].extent)) return false;
  return true;
}

bool box_seed(const BoxProblem *context, BoxSeed seed, Box *box) {
  const Problem *problem = context->problem;
  memset(box->span, 0, sizeof box->span);
  for (int role = 0; role < ROLE_COUNT; role++) box->size[role] = box->count[role] = 1;
  for (int i = 0; i < problem->loop_count; i++) {
    box->extent[i] = 1;
    box->count[context->role[i]] *= problem->loop[i].extent;
  }
  const int64_t depth = box->count[ROLE_K], columns = box->count[ROLE_N];
  if (seed == SEED_EMPTY) return true;
  if (depth > 2048 / context->stored_bytes) return false;
  if (seed == SEED_DEPTH) return take_whole_role(context, box, ROLE_K);
  return columns > 8 && columns <= 512 &&
         depth * columns * context->stored_bytes <= context->device->gpu.shared_bytes_per_block / 2 + 4096 &&
         take_whole_role(context, box, ROLE_K) && take_whole_role(context, box, ROLE_N);
}

/* About twice the piece, in whole vectors and fragments, with little left over at the end of the loop. */
static int64_t next_extent(int64_t whole, int64_t piece) {
  if (whole <= 3 * piece) return whole;
  if (piece == 1) return whole % 2 && whole % 3 == 0 && whole < 16 ? 3 : 2;
  const int64_t unit = piece >= 32 ? 16 : min_i64(2 * piece, 8);
  const int64_t options[] = {2 * piece, round_up(ceil_div(whole, ceil_div(whole, 2 * piece)), unit),
                             3 * piece};
  int64_t best = options[0];
  for (int i = 1; i < COUNT_OF(options); i++)
    if (options[i] > piece && options[i] % unit == 0 &&
        round_up(whole, options[i]) < round_up(whole, best) - whole / 24)
      best = options[i];
  return best;
}

/* Marks the operand's first loop that the box does not hold whole, and the first such of each role asked for.
 */
static uint64_t next_loops(const BoxProblem *context, const Box *box, OperandIndex operand, unsigned roles) {
  uint64_t loops = 0;
  for (int i = 0; i < context->order_count[operand] && (roles || !loops); i++) {
    const int at = context->order[operand][i];
    if (box->extent[at] == context->problem->loop[at].extent) continue;
    if (!loops || roles >> context->role[at] & 1) loops |= UINT64_C(1) << at;
    roles &= ~(1U << context->role[at]);
  }
  return loops;
}

bool box_enlarge(const BoxProblem *context, Box *box) {
  uint64_t loops = next_loops(context, box, OPERAND_A, 1 << ROLE_M | 1 << ROLE_K) |
                   next_loops(context, box, OPERAND_B, 1 << ROLE_N) |
                   next_loops(context, box, OPERAND_D, 1 << ROLE_M | 1 << ROLE_N | 1 << ROLE_BATCH);
  const double cost = rough_cost(context, box), bytes = footprint(context, box);
  double best_gain = -INFINITY;
  int best = -1;
  int64_t best_extent = 0;
  for (; loops; loops &= loops - 1) {
    const int at = __builtin_ctzll(loops);
    const int64_t old = box->extent[at], extent = next_extent(context->problem->loop[at].extent, old);
    if (resize(context, box, at, extent) && (!context->conveys || conveyor_holds_sums(context, box))) {
      double gain = (cost / rough_cost(context, box) - 1) / (footprint(context, box) - 0.7 * bytes);
      if (gain > best_gain) best_gain = gain, best = at, best_extent = extent;
    }
    resize(context, box, at, old);
  }
  return best >= 0 && resize(context, box, best, best_extent);
}
