#include "cuda/contract/lines.h"

#include "base/arithmetic.h"
#include "cuda/contract/product.h"

enum { MOST_CUTS = 10, LONGEST_RUN = 32 };

bool lines_fit(const Problem *problem) {
  for (int role = 0; role < ROLE_COUNT; role++)
    if (problem_extent(problem, (LoopRole)role) > INT32_MAX / 4) return false;
  return problem->loop_count + MOST_CUTS <= LINES_MAX_LOOPS;
}

typedef struct {
  const Problem *problem, *strides;
  Lines *lines;
  LoopRole role;
  int64_t taken[MAX_LOOPS]; /* the product of each loop's pieces so far */
  int ragged_loop;
  uint8_t order[OPERAND_COUNT][MAX_LOOPS];
  int order_count[OPERAND_COUNT];
} Arranger;

static int64_t extent_left(const Arranger *arranger, int loop) {
  return ceil_div(arranger->problem->loop[loop].extent, arranger->taken[loop]);
}

static void take_piece(Arranger *arranger, int loop, int64_t extent) {
  if (extent == 1) return;
  LineGroup *group = &arranger->lines->group[arranger->role];
  const Loop *whole = &arranger->strides->loop[loop];
  const int64_t taken = arranger->taken[loop];
  if (extent_left(arranger, loop) % extent) {
    arranger->ragged_loop = loop;
    group->ragged_extent = (uint32_t)whole->extent;
  }
  LineLoop *piece = &arranger->lines->loop[group->end_loop++];
  piece->extent = divisor_of((uint32_t)extent);
  piece->weight = arranger->ragged_loop == loop ? (uint32_t)taken : 0;
  for (int x = 0; x < OPERAND_COUNT; x++) piece->stride[x] = whole->stride[x] * taken;
  group->size *= (uint32_t)extent;
  arranger->taken[loop] *= extent;
}

/* A piece of at least `wanted`: a divisor if one is near, else a ragged one if that wastes little. */
static int64_t piece_for(const Arranger *arranger, int loop, int64_t wanted) {
  const int64_t left = extent_left(arranger, loop);
  if (left % wanted == 0) return wanted;
  bool may_be_ragged = arranger->ragged_loop < 0 && arranger->taken[loop] == 1;
  if (may_be_ragged && (round_up(left, wanted) - left) * 100 <= left) return wanted;
  for (int64_t piece = wanted; piece <= 2 * wanted; piece++)
    if (left % piece == 0) return piece;
  return may_be_ragged && (round_up(left, wanted) - left) * 16 <= left ? wanted : left;
}

/* Finds the first loop of the role that the operand's first `run` elements need more of. */
static int loop_wanted(const Arranger *arranger, OperandIndex operand, int64_t run, int64_t *wanted) {
  for (int i = 0; i < arranger->order_count[operand]; i++) {
    const int loop = arranger->order[operand][i];
    const int64_t stride = abs_i64(arranger->problem->loop[loop].stride[operand]);
    if (stride == 0 || stride >= run) break;
    if (loop_role(&arranger->problem->loop[loop]) != arranger->role || extent_left(arranger, loop) == 1) continue;
    *wanted = ceil_div(run, stride * arranger->taken[loop]);
    if (*wanted > 1) return loop;
  }
  return -1;
}

static void take_run(Arranger *arranger, OperandIndex operand, int64_t run) {
  int64_t wanted = 0;
  for (int loop; (loop = loop_wanted(arranger, operand, run, &wanted)) >= 0;)
    take_piece(arranger, loop, piece_for(arranger, loop, wanted));
}

static void arrange_role(Arranger *arranger, LoopRole role, OperandIndex first, OperandIndex second, LineRuns runs) {
  Lines *lines = arranger->lines;
  const int start = role ? lines->group[role - 1].end_loop : 0;
  lines->group[role] = (LineGroup){1, 1, start, start};
  arranger->role = role;
  arranger->ragged_loop = -1;
  int64_t wanted = 0;
  const int first_wants = loop_wanted(arranger, first, LONGEST_RUN, &wanted);
  const int second_wants = loop_wanted(arranger, second, LONGEST_RUN / 2, &wanted);
  if (first_wants >= 0 && second_wants >= 0 && first_wants != second_wants) {
    if (role == ROLE_K) {
      /* The second round uses the rest of each cache line before it is evicted. */
      for (int64_t run = runs.depth; run <= 4 * (int64_t)runs.depth; run *= 4) {
        take_run(arranger, first, run);
        take_run(arranger, second, run);
      }
    } else {
      if (runs.output_first) take_run(arranger, second, runs.output);
      take_run(arranger, first, runs.factor);
      take_run(arranger, second, runs.output_first ? LONGEST_RUN : runs.output);
    }
  }
  const OperandIndex leader = first_wants < 0 && second_wants >= 0 ? second : first;
  for (int i = 0; i < arranger->order_count[leader]; i++) {
    const int loop = arranger->order[leader][i];
    if (loop_role(&arranger->problem->loop[loop]) == role) take_piece(arranger, loop, extent_left(arranger, loop));
  }
}

void lines_arrange(const Problem *problem, const Problem *strides, LineRuns runs, Lines *lines) {
  Arranger arranger = {.problem = problem, .strides = strides, .lines = lines};
  for (int i = 0; i < problem->loop_count; i++) arranger.taken[i] = 1;
  for (int x = 0; x < OPERAND_COUNT; x++)
    arranger.order_count[x] = loops_in_memory_order(problem, (OperandIndex)x, arranger.order[x]);
  arrange_role(&arranger, ROLE_M, OPERAND_A, OPERAND_D, runs);
  arrange_role(&arranger, ROLE_N, OPERAND_B, OPERAND_D, runs);
  bool a_is_larger = lines->group[ROLE_M].size >= lines->group[ROLE_N].size;
  arrange_role(&arranger, ROLE_K, a_is_larger ? OPERAND_A : OPERAND_B, a_is_larger ? OPERAND_B : OPERAND_A,
               runs);
  arrange_role(&arranger, ROLE_BATCH, OPERAND_D, OPERAND_D, runs);
}

int lines_depth_run_log2(const Lines *lines, OperandIndex factor, int most) {
  const LineGroup *depth = &lines->group[ROLE_K], *across = &lines->group[factor == OPERAND_A ? ROLE_M : ROLE_N];
  int next_depth = depth->first_loop, next_across = across->first_loop;
  int64_t depth_run = 1;
  for (int64_t run = 1; run < most && next_depth < depth->end_loop;) {
    const LineLoop *step = &lines->loop[next_depth], *line = &lines->loop[next_across];
    if (next_across < across->end_loop && abs_i64(line->stride[factor]) < abs_i64(step->stride[factor])) {
      run *= line->extent.value, next_across++;
    } else {
      run *= step->extent.value, depth_run *= step->extent.value, next_depth++;
    }
  }
  return (int)divisor_of((uint32_t)min_i64(depth_run, most)).shift;
}

bool lines_form_vectors(const Lines *lines, LoopRole role, OperandIndex operand, int length) {
  const LineGroup *group = &lines->group[role];
  int64_t run = 1;
  for (int i = 0; i < lines->group[ROLE_COUNT - 1].end_loop; i++) {
    const LineLoop *loop = &lines->loop[i];
    if (i < group->first_loop || i >= group->end_loop || run % length == 0) {
      if (loop->stride[operand] % length) return false;
      continue;
    }
    if (loop->stride[operand] != run || (loop->weight && run * group->ragged_extent % length)) return false;
    run *= loop->extent.value;
  }
  return run % length == 0 || (role == ROLE_K && group->ragged_extent == 1);
}
