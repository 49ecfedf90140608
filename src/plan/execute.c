#include "plan/execute.h"

#include <inttypes.h>

#include "base/scalar.h"

/* The name of each input's scalar, where it has one. */
static const char *const scalar_names[][INPUT_COUNT] = {
    [OPERATION_PERMUTATION] = {"alpha", nullptr, nullptr}, [OPERATION_BINARY] = {"alpha", nullptr, "gamma"},
    [OPERATION_TRINARY] = {"alpha", "beta", "gamma"},      [OPERATION_REDUCTION] = {"alpha", nullptr, "beta"},
    [OPERATION_CONTRACTION] = {"alpha", nullptr, "beta"},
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
    call->scalar[i] = name ? scalar_read(task->scalar_type, arguments->scalar[i]) : (Scalar){};
  }
  if (task->form == TASK_EMPTY_SUM)
    call->scalar[OPERAND_A] = scaled(call->scalar[OPERAND_A], task->empty_sum);
  else if (task->kind == OPERATION_CONTRACTION && !scalar_is_zero(call->scalar[OPERAND_A]))
    call->scalar[OPERAND_B] = scalar_one(task->scalar_type);
  return CUTENSOR_STATUS_SUCCESS;
}

Status check_pointer(const Device *device, const char *name, Dtype type, const void *pointer) {
  if (pointer_is_usable(device, type, pointer)) return CUTENSOR_STATUS_SUCCESS;
  if (!pointer) return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is NULL", name);
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is %p, which is not aligned to the %u bytes of %s", name,
              pointer, element_alignment(device, type), dtype_name(type));
}

Status fail_for_overlap(const char *name, const void *output) {
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is at the output's address, %p, with another layout or type",
              name, output);
}

static Status check_operand(const Plan *plan, OperandIndex operand, Dtype type, const void *pointer) {
  const char name[] = {operand_public_letter(plan->task.kind, operand), '\0'};
  return check_pointer(plan->device, name, type, pointer);
}

static Status bind_inputs(const Plan *plan, const Arguments *arguments, Invocation *call) {
  const Task *task = &plan->task;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    OperandIndex place = task->swapped && i != OPERAND_C ? OPERAND_B - i : i;
    const char *pointer = arguments->input[i];
    call->input[place] = nullptr;
    if (scalar_is_zero(call->scalar[i]) || (task->form == TASK_EMPTY_SUM && i != OPERAND_C)) continue;
    TRY(check_operand(plan, i, task->problem.operand[place].type, pointer));
    if (pointer == arguments->output && !task->may_be_output[i])
      return fail_for_overlap((const char[]){operand_letter(i), '\0'}, pointer);
    call->input[place] = pointer + task->offset_bytes[i];
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status workspace_bind(uint64_t required, void *workspace, uint64_t bytes, void **aligned) {
  if (!workspace && bytes > 0)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "workspace is NULL, but workspaceSize is %" PRIu64, bytes);
  if (bytes < required)
    return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE,
                "workspaceSize is %" PRIu64 ", but the plan needs %" PRIu64, bytes, required);
  *aligned = required ? (char *)workspace + -(uintptr_t)workspace % WORKSPACE_ALIGNMENT : nullptr;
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
  TRY(workspace_bind(plan_workspace(plan, choice.rank), arguments->workspace, arguments->workspace_bytes,
                     &call.workspace));
  if (has_data || plan->border_count > 0)
    TRY(check_operand(plan, OPERAND_D, task->problem.operand[OPERAND_D].type, arguments->output));
  if (has_data) {
    TRY(bind_inputs(plan, arguments, &call));
    call.output = (char *)arguments->output + task->offset_bytes[OPERAND_D];
    call.stream = arguments->stream;
    TRY(choice.on_trial ? tuning_run_trial(plan, choice.rank, &call)
                        : step_run(plan_step(plan, choice.rank), &call));
  }
  return fill_border(plan, arguments);
}
