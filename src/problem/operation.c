#include "problem/operation.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

/* Those of the output, and those that A and B fold. */
enum { MAX_LABELS = 3 * MAX_MODES };

/* The labels met so far, the output's first. */
typedef struct {
  OperationKind kind;
  int count, output_rank;
  int32_t label[MAX_LABELS];
  Loop loop[MAX_LABELS];
} Labels;

Name label_name(int32_t label) {
  Name name;
  Text text = {name.text, sizeof name.text, 0};
  text_append(&text, "%" PRId32, label);
  if (label_is_letter(label)) text_append(&text, " ('%c')", label);
  return name;
}

/* Gives the count of labels if this one is new. */
static int find_label(const Labels *labels, int32_t label) {
  int place = 0;
  while (place < labels->count && labels->label[place] != label) place++;
  return place;
}

static void append_label(Labels *labels, int32_t label, Loop loop) {
  labels->label[labels->count] = label;
  labels->loop[labels->count++] = loop;
}

static Status add_output(Labels *labels, const LabelledTensor *output) {
  TRY(tensor_check_writable(output->tensor));
  for (int i = 0; i < output->tensor->rank; i++) {
    int32_t label = output->labels[i];
    Axis axis = output->tensor->axis[i];
    if (find_label(labels, label) < labels->count)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s is repeated in the output", label_name(label).text);
    append_label(labels, label, (Loop){axis.extent, {[OPERAND_D] = axis.stride}});
  }
  labels->output_rank = labels->count;
  return CUTENSOR_STATUS_SUCCESS;
}

/* An axis of extent 1 leaves no trace, which broadcasts it. A repeated label adds its strides. */
static Status add_input(Labels *labels, const LabelledTensor *input, OperandIndex operand) {
  bool may_fold = operation_folds(labels->kind) && operand != OPERAND_C;
  bool empty = tensor_elements(input->tensor) == 0;
  for (int i = 0; i < input->tensor->rank; i++) {
    int32_t label = input->labels[i];
    Axis axis = input->tensor->axis[i];
    if (axis.extent == 1) continue;
    int place = find_label(labels, label);
    if (place >= labels->output_rank && !may_fold)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s of %c is not in the output", label_name(label).text,
                  operand_letter(operand));
    if (place == labels->count) append_label(labels, label, (Loop){.extent = axis.extent});
    Loop *loop = &labels->loop[place];
    if (loop->extent != axis.extent)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s has extent %" PRId64 " in %c, but %" PRId64 " %s",
                  label_name(label).text, axis.extent, operand_letter(operand), loop->extent,
                  place < labels->output_rank ? "in the output" : "earlier");
    if (!empty) loop->stride[operand] += axis.stride;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_iterations(const Labels *labels) {
  int64_t iterations = 1;
  bool overflow = false;
  for (int i = 0; i < labels->count; i++) {
    if (labels->loop[i].extent == 0) return CUTENSOR_STATUS_SUCCESS;
    overflow |= ckd_mul(&iterations, iterations, labels->loop[i].extent);
  }
  if (overflow || iterations > SIZE_LIMIT)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the extents of all the modes multiply to over 2^62");
  return CUTENSOR_STATUS_SUCCESS;
}

static Status gather_labels(const OperationRequest *request, Labels *labels) {
  labels->kind = request->kind;
  labels->count = labels->output_rank = 0;
  TRY(add_output(labels, &request->operand[OPERAND_D]));
  for (OperandIndex i = 0; i < OPERAND_D; i++)
    if (request->operand[i].tensor) TRY(add_input(labels, &request->operand[i], i));
  return check_iterations(labels);
}

static Status make_expression(const OperationRequest *request, Expression *expression) {
  expression->kind = request->kind;
  expression->inner = request->inner;
  expression->outer = request->outer;
  for (int i = 0; i < OPERAND_COUNT; i++) {
    const Tensor *tensor = request->operand[i].tensor;
    Operand *operand = &expression->operand[i];
    operand->present = tensor != nullptr;
    operand->type = (tensor ? tensor : request->operand[OPERAND_D].tensor)->type;
    operand->unary = tensor && i != OPERAND_D ? request->operand[i].unary : CUTENSOR_OP_IDENTITY;
  }
  return expression_complete(expression, request->compute);
}

Status operation_create(const OperationRequest *request, Operation **operation) {
  Labels labels;
  TRY(gather_labels(request, &labels));
  Operation *made = malloc(sizeof(Operation) + (size_t)labels.count * sizeof(Mode));
  if (!made) return fail_to_allocate("an operation");
  memset(made, 0, sizeof(Operation));
  made->output_rank = labels.output_rank;
  made->mode_count = labels.count;
  made->output_packed = request->operand[OPERAND_D].tensor->packed;
  for (int i = 0; i < labels.count; i++) made->mode[i] = (Mode){.loop = labels.loop[i]};
  Status status = make_expression(request, &made->expression);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *operation = made;
  else
    free(made);
  return status;
}

/* It covers what most often differs, at one dependent multiplication a mode. */
uint64_t operation_hash(const Operation *operation) {
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  uint64_t hash = (uint64_t)operation->tag << 16 | (uint64_t)operation->expression.kind << 8 |
                  operation->expression.arithmetic;
  for (int i = 0; i < operation->mode_count; i++) {
    const Loop *loop = &operation->mode[i].loop;
    uint64_t word = (uint64_t)loop->extent;
    for (int j = 0; j < OPERAND_COUNT; j++) word += (uint64_t)loop->stride[j] << (8 * j + 8);
    hash = (hash ^ hash >> 32 ^ word) * golden_ratio;
  }
  return hash ^ hash >> 32;
}

bool operation_equals(const Operation *x, const Operation *y) {
  return x->mode_count == y->mode_count && memcmp((const void *)x, (const void *)y, operation_bytes(x)) == 0;
}

double operation_flops(const Operation *operation) {
  double flops = 2;
  for (int i = OPERAND_A; i <= OPERAND_B; i++) {
    const Operand *factor = &operation->expression.operand[i];
    if (factor->present && dtype_is_complex(factor->type)) flops *= 2;
  }
  for (int i = 0; i < operation->mode_count; i++) {
    if (operation->mode[i].loop.extent == 0) return 0;
    flops *= (double)operation->mode[i].loop.extent;
  }
  return flops;
}
