#include "problem/task.h"

#include <stdckdint.h>
#include <string.h>

#include "problem/operators.h"

/* The output with its border. Strides that the caller left out are widened to hold it. */
static Status output_box(const Operation *operation, Tensor *box) {
  box->type = operation->expression.operand[OPERAND_D].type;
  box->packed = operation->output_packed;
  box->rank = operation->output_rank;
  for (int i = 0; i < box->rank; i++) {
    const Mode *mode = &operation->mode[i];
    int64_t border = (int64_t)mode->padding[SIDE_LEFT] + mode->padding[SIDE_RIGHT];
    box->axis[i].stride = mode->loop.stride[OPERAND_D];
    if (ckd_add(&box->axis[i].extent, mode->loop.extent, border)) box->axis[i].extent = INT64_MAX;
  }
  if (!operation_is_padded(operation)) return CUTENSOR_STATUS_SUCCESS;
  Status status = tensor_complete(box);
  if (status == CUTENSOR_STATUS_SUCCESS) status = tensor_check_writable(box);
  return status == CUTENSOR_STATUS_SUCCESS ? status : fail(status, "once padded, %s", last_error_message());
}

static bool any_is_empty(const Mode *modes, int count) {
  for (int i = 0; i < count; i++)
    if (modes[i].loop.extent == 0) return true;
  return false;
}

static void move_origin(Task *task, OperandIndex operand, int64_t elements) {
  task->offset_bytes[operand] += elements * dtype_bytes(task->problem.operand[operand].type);
}

/* Turns the loop round if D steps backwards along it; or for a folded one, if the first factor does. */
static void add_loop(Task *task, Loop loop) {
  if (loop.extent == 1) return;
  int64_t lead = loop.stride[OPERAND_D];
  if (lead == 0) lead = loop.stride[OPERAND_A];
  if (lead == 0) lead = loop.stride[OPERAND_B];
  for (OperandIndex i = 0; lead < 0 && i < OPERAND_COUNT; i++) {
    move_origin(task, i, loop.stride[i] * (loop.extent - 1));
    loop.stride[i] = -loop.stride[i];
  }
  task->problem.loop[task->problem.loop_count++] = loop;
}

void problem_init_fill(Problem *problem, Dtype type, Dtype arithmetic, int64_t elements) {
  problem->kind = PROBLEM_MAP;
  problem->arithmetic = arithmetic;
  problem->precision = PRECISION_FULL;
  problem->inner = problem->outer = CUTENSOR_OP_ADD;
  for (int i = 0; i < OPERAND_COUNT; i++)
    problem->operand[i] = (Operand){i == OPERAND_A || i == OPERAND_D, type, CUTENSOR_OP_IDENTITY};
  problem->loop_count = elements > 1;
  problem->loop[0] = (Loop){elements, {[OPERAND_D] = 1}};
}

/* Leaves the task as a fill of one element. */
static void start_task(const Expression *expression, TaskForm form, Task *task) {
  memset(task, 0, offsetof(Task, problem));
  task->form = form;
  task->kind = expression->kind;
  task->scalar_type = expression->scalar_type;
  problem_init_fill(&task->problem, expression->operand[OPERAND_D].type, expression->arithmetic, 1);
}

/* Whether the factor varies with a loop of D that the other factor lacks. */
static bool has_own_loop(const Problem *problem, OperandIndex factor, OperandIndex other) {
  for (int i = 0; i < problem->loop_count; i++) {
    const int64_t *stride = problem->loop[i].stride;
    if (stride[OPERAND_D] != 0 && stride[factor] != 0 && stride[other] == 0) return true;
  }
  return false;
}

/* Gives a reduction or a contraction the simplest kind that computes it. */
static void classify(Task *task, Precision precision) {
  Problem *problem = &task->problem;
  if (problem_extent(problem, ROLE_K) == 1) {
    problem->outer = CUTENSOR_OP_ADD;
    return;
  }
  bool a_is_matrix = has_own_loop(problem, OPERAND_A, OPERAND_B),
       b_is_matrix = has_own_loop(problem, OPERAND_B, OPERAND_A);
  problem->kind = a_is_matrix && b_is_matrix ? PROBLEM_CONTRACT : PROBLEM_FOLD;
  problem->precision = precision;
  task->swapped = !a_is_matrix && (b_is_matrix || problem_elements(problem, OPERAND_B) >
                                                      problem_elements(problem, OPERAND_A));
  if (task->swapped) problem_swap_factors(problem);
}

/* Each element must be read only by the step that overwrites it. */
static bool may_be_output(const Task *task, OperandIndex input) {
  const Problem *problem = &task->problem;
  if (problem->kind != PROBLEM_MAP && input != OPERAND_C) return false;
  for (int i = 0; i < problem->loop_count; i++)
    if (problem->loop[i].stride[input] != problem->loop[i].stride[OPERAND_D]) return false;
  return problem->operand[input].type == problem->operand[OPERAND_D].type &&
         task->offset_bytes[input] == task->offset_bytes[OPERAND_D];
}

static void add_output_loops(const Operation *operation, const Tensor *box, Task *task) {
  for (int i = 0; i < operation->output_rank; i++) {
    Loop loop = operation->mode[i].loop;
    loop.stride[OPERAND_D] = box->axis[i].stride;
    if (task->form == TASK_EMPTY_SUM) loop.stride[OPERAND_A] = loop.stride[OPERAND_B] = 0;
    move_origin(task, OPERAND_D, operation->mode[i].padding[SIDE_LEFT] * loop.stride[OPERAND_D]);
    add_loop(task, loop);
  }
}

static TaskForm form_of(const Operation *operation) {
  if (any_is_empty(operation->mode, operation->output_rank)) return TASK_EMPTY_OUTPUT;
  return any_is_empty(operation->mode, operation->mode_count) ? TASK_EMPTY_SUM : TASK_GENERAL;
}

Status task_lower(const Operation *operation, Task *task) {
  const Expression *expression = &operation->expression;
  Problem *problem = &task->problem;
  Tensor box;
  TRY(output_box(operation, &box));
  start_task(expression, form_of(operation), task);
  if (task->form == TASK_EMPTY_OUTPUT) return CUTENSOR_STATUS_SUCCESS;

  if (task->form == TASK_EMPTY_SUM) {
    task->empty_sum = operator_identity(expression->outer, box.type);
    problem->operand[OPERAND_C] = expression->operand[OPERAND_C];
  } else {
    problem->inner = expression->inner;
    problem->outer = expression->outer;
    memcpy(problem->operand, expression->operand, sizeof problem->operand);
    for (int i = operation->output_rank; i < operation->mode_count; i++)
      add_loop(task, operation->mode[i].loop);
  }
  add_output_loops(operation, &box, task);
  if (operation_folds(expression->kind)) classify(task, expression->precision);
  problem_simplify(problem);
  for (OperandIndex i = 0; i < OPERAND_D; i++) task->may_be_output[i] = may_be_output(task, i);
  return CUTENSOR_STATUS_SUCCESS;
}

/* A slab takes the whole box along earlier modes, and only the data's range along later ones. */
bool task_lower_border(const Operation *operation, int mode, Side side, Task *task) {
  const Mode *modes = operation->mode;
  Tensor box;
  if (modes[mode].padding[side] == 0 || output_box(operation, &box) != CUTENSOR_STATUS_SUCCESS) return false;
  if (tensor_elements(&box) == 0 || any_is_empty(modes + mode + 1, box.rank - mode - 1)) return false;
  start_task(&operation->expression, TASK_GENERAL, task);
  for (int i = 0; i < box.rank; i++) {
    int64_t start = 0, extent = box.axis[i].extent;
    if (i == mode) {
      extent = modes[i].padding[side];
      start = side == SIDE_LEFT ? 0 : box.axis[i].extent - extent;
    } else if (i > mode) {
      extent = modes[i].loop.extent;
      start = modes[i].padding[SIDE_LEFT];
    }
    move_origin(task, OPERAND_D, start * box.axis[i].stride);
    add_loop(task, (Loop){extent, {[OPERAND_D] = box.axis[i].stride}});
  }
  problem_simplify(&task->problem);
  return true;
}
