#include "plan/execute.h"

#include <inttypes.h>

#include "base/scalar.h"

/* The name of each input's scalar, where it has one. */
static const char *const scalar_names[][INPUT_COUNT] = {
    [OPERATION_PERMUTATION] = {"alpha", NULL, NULL},   [OPERATION_BINARY] = {"alpha", NULL, "gamma"},
    [OPERATION_TRINARY] = {"alpha", "beta", "gamma"},  [OPERATION_REDUCTION] = {"alpha", NULL, "beta"},
    [OPERATION_CONTRACTION] = {"alpha", NULL, "beta"},
};

/* The value is real, and an exact 0 stays 0 whatever it meets. */
static Scalar scaled(Scalar factor, Scalar value) {
  return (Scalar){.re = factor.re == 0 || value.re == 0 ? 0 : factor.re * value.re,
                  .im = factor.im == 0 || value.re == 0 ? 0 : factor.im * value.re,
                  .integer = (int64_t)((uint64_t)factor.integer * (uint64_t)value.integer)};
}

static Status bind_scalars(const Task *task, const Arguments *arguments, Invocation *call) {
  for (int i = 0; i < INPUT_COUNT; i++) {
    const char *name = scalar_names[task->kind][i];
    if (name && !arguments->scalar[i]) return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is NULL", name);
    call->scalar[i] = name ? scalar_read(task->scalar_type, arguments->scalar[i]) : (Scalar){0};
  }
  if (task->form == TASK_EMPTY_SUM)
    call->scalar[OPERAND_A] = scaled(call->scalar[OPERAND_A], task->empty_sum);
  else if (task->kind == OPERATION_CONTRACTION && !scalar_is_zero(call->scalar[OPERAND_A]))
    call->scalar[OPERAND_B] = scalar_one(task->scalar_type);
  return CUTENSOR_STATUS_SUCCESS;
}

/* A misaligned access would end a GPU's whole context. On the host, C aligns a complex number as its parts.
 */
static Status check_pointer(const Plan *plan, OperandIndex operand, Dtype type, const void *pointer) {
  char letter = operand_public_letter(plan->task.kind, operand);
  unsigned alignment = (unsigned)dtype_bytes(type) >> (dtype_is_complex(type) && !plan->device->is_gpu);
  if (!pointer) return fail(CUTENSOR_STATUS_INVALID_VALUE, "%c is NULL", letter);
  if ((uintptr_t)pointer & (alignment - 1))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%c is %p, which is not aligned to the %u bytes of %s", letter,
                pointer, alignment, dtype_name(type));
  return CUTENSOR_STATUS_SUCCESS;
}

static Status bind_inputs(const Plan *plan, const Arguments *arguments, Invocation *call) {
  const Task *task = &plan->task;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    OperandIndex place = task->swapped && i != OPERAND_C ? OPERAND_B - i : i;
    const char *pointer = arguments->input[i];
    call->input[place] = NULL;
    if (scalar_is_zero(call->scalar[i]) || (task->form == TASK_EMPTY_SUM && i != OPERAND_C)) continue;
    TRY(check_pointer(plan, i, task->problem.operand[place].type, pointer));
    if (pointer == arguments->output && !task->may_be_output[i])
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "%c is at the output's address, %p, with another layout or type", operand_letter(i),
                  arguments->output);
    call->input[place] = pointer + task->offset_bytes[i];
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status bind_workspace(uint64_t required, const Arguments *arguments, Invocation *call) {
  char *workspace = arguments->workspace;
  if (!workspace && arguments->workspace_bytes > 0)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "workspace is NULL, but workspaceSize is %" PRIu64,
                arguments->workspace_bytes);
  if (arguments->workspace_bytes < required)
    return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE,
                "workspaceSize is %" PRIu64 ", but the plan needs %" PRIu64, arguments->workspace_bytes,
                required);
  call->workspace = required ? workspace + -(uintptr_t)workspace % WORKSPACE_ALIGNMENT : NULL;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status fill_border(const Plan *plan, const Arguments *arguments) {
  for (int i = 0; i < plan->border_count; i++) {
    Invocation call = {.scalar = {plan->padding_value},
                       .output = (char *)arguments->output + plan->border[i].offset_bytes,
                       .stream = arguments->stream};
    TRY(step_run(&plan->border[i].step, &call));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status plan_execute(Plan *plan, Choice choice, const Arguments *arguments) {
  const Task *task = &plan->task;
  bool has_data = task->form != TASK_EMPTY_OUTPUT;
  Invocation call;
  TRY(bind_scalars(task, arguments, &call));
  TRY(bind_workspace(plan_workspace(plan, choice.rank), arguments, &call));
  if (has_data || plan->border_count > 0)
    TRY(check_pointer(plan, OPERAND_D, task->problem.operand[OPERAND_D].type, arguments->output));
  if (has_data) {
    TRY(bind_inputs(plan, arguments, &call));
    call.output = (char *)arguments->output + task->offset_bytes[OPERAND_D];
    call.stream = arguments->stream;
    TRY(choice.on_trial ? tuning_run_trial(plan, choice.rank, &call)
                        : step_run(&plan->step[choice.rank], &call));
  }
  return fill_border(plan, arguments);
}
