/* How the conveyor's teams share out a box, and how long that takes. */
#include "base/arithmetic.h"
#include "cuda/contract/box.h"
#include "cuda/cost.h"

enum {
  MOVING_WARPS = (CONVEYOR_THREADS - CONVEYOR_MULTIPLIERS) / 32,
  LEAST_TEAM_WARPS = 2,
  MOST_MATRIX_BYTES = 48 * 1024
};

/* Returns whether the shape exists, and no narrower one covers the box in as few tasks. */
static bool choose_tasks(const BoxProblem *context, const Box *box, BoxSchedule *s) {
  const int unit = conveyor_column_unit(context->stored_bytes), width = s->shape % BOX_MAX_TASK_COLUMNS + 1;
  const int rows = (int)ceil_div(box->size[ROLE_M], 16),
            columns = (int)ceil_div(box->size[ROLE_N], 8LL * unit);
  s->task_rows = 1 << s->shape / BOX_MAX_TASK_COLUMNS;
  s->task_columns = width * unit;
  if (s->task_rows * s->task_columns * box_sum_words(context, s->core) > BOX_MAX_TASK_WORDS ||
      rows < s->task_rows)
    return false;
  s->row_tasks = (int)ceil_div(rows, s->task_rows);
  s->column_tasks = (int)ceil_div(columns, width);
  s->slices = 1;
  return ceil_div(columns, s->column_tasks) == width &&
         (box->count[ROLE_K] == 1 || box_task_count(box, s) <= CONVEYOR_MULTIPLYING_WARPS);
}

bool conveyor_holds_sums(const BoxProblem *context, const Box *box) {
  BoxSchedule s = {.core = context->tensor_core};
  for (; s.shape < CONVEYOR_TASK_SHAPES; s.shape++)
    if (choose_tasks(context, box, &s)) return true;
  return false;
}

uint32_t conveyor_matrix_pitch(const BoxProblem *context, const Box *box, const BoxSchedule *s) {
  const int64_t pitch = 2 * box_padded_size(context, box, s, ROLE_K) + 16;
  const bool realigns = s->core == CORE_HALF && s->b_stays && box->size[ROLE_BATCH] == 1 &&
                        pitch * box_padded_size(context, box, s, ROLE_N) <= MOST_MATRIX_BYTES;
  return realigns ? (uint32_t)pitch : 0;
}

int64_t conveyor_extra_bytes(const BoxProblem *context, const Box *box, const BoxSchedule *s) {
  return CONVEYOR_SPARE_BYTES +
         conveyor_matrix_pitch(context, box, s) * box_padded_size(context, box, s, ROLE_N);
}

static int leading_loop(const BoxProblem *context, OperandIndex operand) {
  return context->order[operand][0];
}

/* Whether the factor and D begin with different loops of the factor's lines. */
static bool contends_with_output(const BoxProblem *context, OperandIndex factor) {
  const int own = leading_loop(context, factor), output = leading_loop(context, OPERAND_D);
  return own != output && context->role[own] == context->role[output] && context->role[own] != ROLE_BATCH;
}

/* Lines come in D's order if it begins with them, unless their factor does too and is read more. */
static void order_lines(const BoxProblem *context, const Box *box, BoxSchedule *s) {
  const LoopRole role = context->role[leading_loop(context, OPERAND_D)];
  if (role == ROLE_BATCH) return;
  const OperandIndex factor = role == ROLE_M ? OPERAND_A : OPERAND_B;
  const int64_t across = factor == OPERAND_A ? 8 * s->task_columns : 16 * s->task_rows;
  s->follows_output[factor] = !contends_with_output(context, factor) ||
                              box->size[ROLE_K] * s->steps_per_item <= across ||
                              (factor == OPERAND_B && conveyor_matrix_pitch(context, box, s));
}

static bool moves_matrices(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                           const BoxSchedule *s, OperandIndex operand) {
  if (operand == OPERAND_B && conveyor_matrix_pitch(context, box, s)) return true;
  if (operand == OPERAND_D)
    return traffic[operand].has_matrices && (s->follows_output[OPERAND_A] || s->follows_output[OPERAND_B]);
  return traffic[operand].has_matrices &&
         !(s->follows_output[operand] && contends_with_output(context, operand));
}

/* In cycles of one warp, for each step. */
static double loading_work(const BoxTraffic traffic[OPERAND_COUNT], const BoxSchedule *s, int stored_bytes) {
  double work = 0;
  for (int x = OPERAND_A; x <= (s->b_stays ? OPERAND_A : OPERAND_B); x++) {
    const BoxTraffic *t = &traffic[x];
    work += t->staged_elements / t->vector / 32 *
            (t->is_shifted                  ? 155
             : t->vector * stored_bytes < 4 ? 165
                                            : 52.9);
  }
  return work;
}

static double storing_work(const BoxTraffic *d, const BoxSchedule *s) {
  const double work = d->staged_elements / d->vector / 32 * (d->is_shifted ? 125 : 76.1) +
                      d->is_shifted * d->elements / d->granule * d->vector * 9.6;
  return work / (double)s->steps_per_item;
}

bool conveyor_schedule(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                       BoxSchedule *s) {
  if (!choose_tasks(context, box, s) || !box_share_out(context, box, s)) return false;
  if (s->core != CORE_DOUBLE && s->steps_per_item * box->size[ROLE_K] > DEEPEST_TRUNCATED_SUM) return false;
  order_lines(context, box, s);
  const int64_t extra = conveyor_extra_bytes(context, box, s);
  s->outputs = CONVEYOR_MAX_OUTPUTS;
  while (s->outputs > 1 &&
         box_stages_that_fit(context, box, traffic, s, extra) < (s->outputs > 2          ? 5
                                                                 : s->steps_per_item > 1 ? 4
                                                                                         : 2))
    s->outputs--;
  s->stages = (int)fmin(box_stages_that_fit(context, box, traffic, s, extra), CONVEYOR_MAX_STAGES);
  const double loading = loading_work(traffic, s, context->stored_bytes),
               storing = storing_work(&traffic[OPERAND_D], s);
  s->loading_warps = (int)fmin(fmax(MOVING_WARPS * loading / (loading + storing) + 0.5, LEAST_TEAM_WARPS),
                               MOVING_WARPS - LEAST_TEAM_WARPS);
  return s->stages >= 2;
}

double conveyor_microseconds(const BoxProblem *context, const Box *box,
                             const BoxTraffic traffic[OPERAND_COUNT], const BoxSchedule *s) {
  const BoxTraffic *a = &traffic[OPERAND_A], *b = &traffic[OPERAND_B], *d = &traffic[OPERAND_D];
  const double per_item = (double)s->steps_per_item, tasks = (double)box_task_count(box, s);
  const double rounds = (double)ceil_div(box_tiles(box) * s->splits, s->blocks) * per_item;
  const double depths = (double)ceil_div(box->size[ROLE_K], core_depth(context, s->core));
  const double area = s->task_rows * s->task_columns, bytes = context->stored_bytes;
  const bool is_half = s->core == CORE_HALF;

  /* What one task reads from shared memory at each depth and writes there in the end, in instructions. */
  const double a_reads = s->task_rows * (!is_half ? 4 - 2 * dtype_is_complex(context->stored)
                                         : moves_matrices(context, box, traffic, s, OPERAND_A) ? 2.17
                                                                                               : 13.8);
  const double b_reads = s->task_columns * (!is_half ? 2 - dtype_is_complex(context->stored)
                                            : moves_matrices(context, box, traffic, s, OPERAND_B) ? 4.11
                                                                                                  : 8.76);
  const double reads = a_reads + b_reads,
               writes = area * (is_half && moves_matrices(context, box, traffic, s, OPERAND_D) ? 3.64 : 4) /
                        per_item;
  const bool widens = s->core == CORE_DOUBLE && context->stored_bytes * core_depth(context, s->core) == 32;
  const double multiply = depths * area * box_instruction_cycles(context, s->core) +
                          widens * bytes / 4 * (0.875 * depths * reads + 2.53 * writes);
  const double words = fmax(bytes / 4, 1);
  const double task =
      282 + depths * (36.5 + 0.733 * reads) + 2.14 * multiply + writes * (22.9 + 2.12 * words);
  const double ahead = per_item > 1 ? 1 : (double)min_i64(s->outputs, s->stages - 1);

  /* A step is bound by one of the three teams, by arithmetic, shared memory, requests, or memory's latency.
   */
  const double loading = 482 + loading_work(traffic, s, context->stored_bytes) / s->loading_warps;
  const double storing = 449 / per_item + storing_work(d, s) / (MOVING_WARPS - s->loading_warps);
  const double turns = fmax(tasks / CONVEYOR_MULTIPLYING_WARPS, 1 / ahead);
  const double multiplying = task * (turns + 0.506 * (ceil(turns) - turns) / ahead) +
                             (s->outputs == 1 && per_item < 2) * 0.797 * storing;
  const double arithmetic = 0.617 * multiply * (per_item > 1 ? 4 * ceil(tasks / 4) : tasks);
  const double moved =
      (a->staged_elements + (s->b_stays ? 0 : b->staged_elements) + 2 * d->staged_elements / per_item) *
      bytes;
  const double shared =
      0.0052 * moved +
      tasks * (11.8 + (1.05 * depths * reads + (1.32 + 0.132 * d->is_shifted) * writes) * words);
  const double requests = 1.81 * a->requests + (s->b_stays ? 0 : 2.17 * b->requests) +
                          (2.56 + 2.52 * d->is_partial) * d->requests / per_item;
  const double latency =
      context->operand_bytes[OPERAND_A] + context->operand_bytes[OPERAND_B] > 4e6 ? 1330 : 561;
  const double step = fourth_root(fourth_power(loading) + fourth_power(storing) + fourth_power(multiplying) +
                                  fourth_power(arithmetic) + fourth_power(shared) + fourth_power(requests) +
                                  fourth_power(latency / (s->stages - 1)));
  const double start =
      5.34 + (0.412 * (task + storing * per_item) + s->b_stays * 3.1 * b->requests + 0.0273 * moved) /
                 CYCLES_PER_MICROSECOND;
  const double idle =
      rounds * context->device->gpu.multiprocessors / (per_item * (double)(box_tiles(box) * s->splits)) - 1;
  return start + smooth_max(1.49 * rounds * step / CYCLES_PER_MICROSECOND,
                            0.896 * (1 + 0.286 * idle) * box_memory_microseconds(context, traffic));
}
