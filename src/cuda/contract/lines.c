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
  bool interleaves;
  int64_t taken[MAX_LOOPS]; /* the product of each loop's pieces so far */
  int ragged_count, ragged_loop[LINES_MAX_RAGGED];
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
    arranger->ragged_loop[arranger->ragged_count] = loop;
    group->ragged_extent[arranger->ragged_count++] = (uint32_t)whole->extent;
  }
  LineLoop *piece = &arranger->lines->loop[group->end_loop++];
  piece->extent = divisor_of((uint32_t)extent);
  for (int r = 0; r < LINES_MAX_RAGGED; r++)
    piece->weight[r] = r < arranger->ragged_count && arranger->ragged_loop[r] == loop ? (uint32_t)taken : 0;
  for (int x = 0; x < OPERAND_COUNT; x++) piece->stride[x] = whole->stride[x] * taken;
  group->size *= (uint32_t)extent;
  arranger->taken[loop] *= extent;
}

/* A piece of at least `wanted`: a divisor if one is near, else a ragged one if that wastes little. */
static int64_t piece_for(const Arranger *arranger, int loop, int64_t wanted) {
  const int64_t left = extent_left(arranger, loop);
  if (left % wanted == 0) return wanted;
  bool may_be_ragged = arranger->ragged_count < LINES_MAX_RAGGED && arranger->taken[loop] == 1;
  if (may_be_ragged && (round_up(left, wanted) - left) * 50 <= left) return wanted;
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
    if (loop_role(&arranger->problem->loop[loop]) != arranger->role || extent_left(arranger, loop) == 1)
      continue;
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

static void arrange_role(Arranger *arranger, LoopRole role, OperandIndex first, OperandIndex second,
                         LineRuns runs) {
  Lines *lines = arranger->lines;
  const int start = role ? lines->group[role - 1].end_loop : 0;
  lines->group[role] = (LineGroup){1, {1, 1}, start, start};
  arranger->role = role;
  arranger->ragged_count = 0;
  int64_t wanted = 0;
  const int first_wants = loop_wanted(arranger, first, runs.keeps_vectors ? 2 : LONGEST_RUN, &wanted);
  const int second_wants = loop_wanted(arranger, second, LONGEST_RUN / 2, &wanted);
  if (!runs.keeps_vectors && first_wants >= 0 && second_wants >= 0 && first_wants != second_wants) {
    if (role == ROLE_K) {
      /* The second round uses the rest of each cache line before it is evicted. */
      for (int64_t run = runs.depth; run <= 4 * (int64_t)runs.depth; run *= 4) {
        take_run(arranger, first, run);
        take_run(arranger, second, run);
      }
    } else {
      arranger->interleaves = true;
      take_run(arranger, second, runs.output);
      take_run(arranger, first, runs.factor);
      take_run(arranger, second, LONGEST_RUN);
    }
  }
  if (runs.padded_output && role == ROLE_N && second_wants >= 0 &&
      (first_wants < 0 || first_wants == second_wants)) {
    const int64_t extent = extent_left(arranger, second_wants), padded = round_up(extent, runs.padded_output);
    if (3 * padded <= 4 * extent && extent < 128) take_piece(arranger, second_wants, padded);
  }
  const OperandIndex leader = first_wants < 0 && second_wants >= 0 ? second : first;
  for (int i = 0; i < arranger->order_count[leader]; i++) {
    const int loop = arranger->order[leader][i];
    if (loop_role(&arranger->problem->loop[loop]) == role)
      take_piece(arranger, loop, extent_left(arranger, loop));
  }
}

bool lines_arrange(const Problem *problem, const Problem *strides, LineRuns runs, Lines *lines) {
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
  return arranger.interleaves;
}

static int64_t unpadded_extent(const LineGroup *group, const LineLoop *loop) {
  int64_t extent = loop->extent.value;
  for (int r = 0; r < LINES_MAX_RAGGED; r++)
    if (loop->weight[r] == 1) extent = min_i64(extent, group->ragged_extent[r]);
  return extent;
}

Patch lines_patch(const Lines *lines, OperandIndex operand, const int most[ROLE_COUNT]) {
  Patch patch = {1, 1, 0};
  for (bool grew = true; grew;) {
    grew = false;
    patch.alignment = 0;
    for (int role = 0; role < ROLE_COUNT; role++) {
      int64_t taken = 1, room = max_i64(most[role], 1);
      for (int i = lines->group[role].first_loop; i < lines->group[role].end_loop; i++) {
        const int64_t stride = abs_i64(lines->loop[i].stride[operand]);
        const int64_t indices = min_i64(lines->loop[i].extent.value, room);
        const int64_t extent = min_i64(indices, unpadded_extent(&lines->group[role], &lines->loop[i]));
        room = ceil_div(room, max_i64(indices, 1));
        taken *= indices;
        if (stride > patch.run || (stride == patch.run && extent == 1)) patch.alignment |= stride;
        if (stride != patch.run || extent == 1) continue;
        if (role == ROLE_K && patch.run < 16) patch.depth = max_i64(patch.depth, min_i64(taken, most[role]));
        patch.run *= extent;
        grew = true;
      }
    }
  }
  patch.alignment |= patch.run;
  patch.alignment &= -patch.alignment;
  return patch;
}

static bool is_ragged(const LineGroup *group) { return group->ragged_extent[0] > 1; }

bool lines_form_vectors(const Lines *lines, LoopRole role, OperandIndex operand, int length) {
  const LineGroup *group = &lines->group[role];
  int64_t run = 1;
  for (int i = 0; i < lines->group[ROLE_COUNT - 1].end_loop; i++) {
    const LineLoop *loop = &lines->loop[i];
    if (i < group->first_loop || i >= group->end_loop || run % length == 0) {
      if (loop->stride[operand] % length) return false;
      continue;
    }
    if (loop->stride[operand] != run) return false;
    for (int r = 0; r < LINES_MAX_RAGGED; r++)
      if (loop->weight[r] && run * group->ragged_extent[r] % length) return false;
    run *= loop->extent.value;
  }
  return run % length == 0 || (role == ROLE_K && !is_ragged(group));
}
