/* A box of the tensor that takes a group's inner modes whole, and one index of its outer ones, is a rectangle
 * of the matrix. Such boxes are dealt to the ranks, which gather each as the one and scatter it as the other.
 */
#include "base/arithmetic.h"
#include "mp/exchange.h"

typedef struct {
  const JobOperand *tensor, *matrix;
  OperandIndex matrix_index;
  int mode_at[MAX_MODES]; /* the tensor's modes, group by group. `step` follows this order */
  int64_t step[MAX_MODES];
} Boxes;

static int64_t extent_at(const Boxes *boxes, int position) {
  return boxes->tensor->layout.mode[boxes->mode_at[position]].extent;
}

static int64_t box_count(const Boxes *boxes) {
  int64_t count = 1;
  for (int i = 0; i < boxes->tensor->layout.rank; i++) count *= ceil_div(extent_at(boxes, i), boxes->step[i]);
  return count;
}

static int64_t box_elements(const Boxes *boxes) {
  int64_t elements = 1;
  for (int i = 0; i < boxes->tensor->layout.rank; i++) elements *= boxes->step[i];
  return elements;
}

static WindowMode range_of(int64_t extent, int64_t stride, int64_t first, int64_t count) {
  return (WindowMode){{spread_whole(extent, stride)}, .first = first, .count = count};
}

static bool window_of(const Exchange *exchange, int rank, Window *window) {
  const Boxes *boxes = exchange->context;
  int64_t number = exchange->round * exchange->planner->size + rank, stride = 1;
  if (number >= box_count(boxes)) return false;
  bool as_matrix = exchange->operand == boxes->matrix_index;
  window->rank = (as_matrix ? boxes->matrix : boxes->tensor)->layout.rank;
  for (int group = 0, i = 0; group < boxes->matrix->layout.rank; group++) {
    WindowMode flat = range_of(boxes->matrix->layout.mode[group].extent, stride, 0, 1);
    int64_t inner = 1;
    for (int end = i + boxes->matrix->label[group]; i < end; i++) {
      int64_t extent = extent_at(boxes, i), steps = ceil_div(extent, boxes->step[i]);
      int64_t first = number % steps * boxes->step[i], count = min_i64(boxes->step[i], extent - first);
      if (!as_matrix) window->mode[boxes->mode_at[i]] = range_of(extent, stride, first, count);
      number /= steps;
      stride *= count;
      flat.first += first * inner;
      flat.count *= count;
      inner *= extent;
    }
    if (as_matrix) window->mode[group] = flat;
  }
  return true;
}

Status plan_folding(Planner *planner, OperandIndex tensor, OperandIndex matrix) {
  Boxes boxes = {&planner->job.operand[tensor], &planner->job.operand[matrix], .matrix_index = matrix};
  int rank = boxes.tensor->layout.rank;
  for (int m = 0; m < rank; m++) boxes.mode_at[boxes.tensor->label[m]] = m;
  for (int i = 0; i < rank; i++) boxes.step[i] = extent_at(&boxes, i);
  Dtype type = boxes.tensor->layout.type;
  int64_t bytes = 0;
  TRY(planner_tile_bytes(planner, 3, &bytes));
  for (int i = rank - 1; i >= 0; i--)
    while (boxes.step[i] > 1 &&
           (box_elements(&boxes) > bytes / dtype_bytes(type) || box_count(&boxes) < planner->size))
      boxes.step[i] = ceil_div(boxes.step[i], 2);
  int64_t rounds = ceil_div(box_count(&boxes), planner->size);
  TRY(planner_add_rounds(planner, rounds));
  Exchange gather = {planner, OPERAND_A, OPERAND_A, REPLICA_NEAREST,
                     nullptr, window_of, &boxes,    .type = type};
  gather.address = script_take_slot(planner->script, 0, SLOT_SUM, box_elements(&boxes) * dtype_bytes(type));
  for (; gather.round < rounds; gather.round++) {
    Exchange scatter = gather;
    scatter.operand = OPERAND_D;
    scatter.replicas = REPLICA_ALL;
    scatter.scatters = true;
    TRY(exchange_schedule(&gather));
    TRY(exchange_schedule(&scatter));
  }
  return CUTENSOR_STATUS_SUCCESS;
}
