/* An operation as the caller described it, checked, with one loop in place of each label. */
#ifndef RICCI_PROBLEM_OPERATION_H
#define RICCI_PROBLEM_OPERATION_H

#include "problem/expression.h"
#include "problem/tensor.h"

typedef struct {
  const Tensor *tensor; /* NULL if the operation has no such operand */
  const int32_t *labels;
  cutensorOperator_t unary;
} LabelledTensor;

/* Most callers use letters. */
static inline bool label_is_letter(int32_t label) {
  return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
}

Name label_name(int32_t label);

typedef struct {
  OperationKind kind;
  cutensorOperator_t inner, outer;
  const Compute *compute;
  LabelledTensor operand[OPERAND_COUNT];
} OperationRequest;

typedef enum { SIDE_LEFT, SIDE_RIGHT, SIDE_COUNT } Side;

typedef struct {
  Loop loop;
  uint32_t padding[SIDE_COUNT];
} Mode;

/* It holds no pointers and its gaps are zero, so it is copied, compared and stored as plain bytes. */
typedef struct {
  Expression expression;
  int32_t tag;
  int32_t output_rank, mode_count;
  bool output_packed;
  unsigned char padding_value[16];
  Mode mode[]; /* the output's, in its own order; then the folded ones */
} Operation;

/* The caller frees the operation. */
Status operation_create(const OperationRequest *request, Operation **operation);

static inline size_t operation_bytes(const Operation *operation) {
  return sizeof(Operation) + (size_t)operation->mode_count * sizeof(Mode);
}

static inline bool operation_is_padded(const Operation *operation) {
  for (int i = 0; i < operation->output_rank; i++)
    if (operation->mode[i].padding[SIDE_LEFT] || operation->mode[i].padding[SIDE_RIGHT]) return true;
  return false;
}

uint64_t operation_hash(const Operation *operation);
bool operation_equals(const Operation *x, const Operation *y);

/* As the interface counts them: two for each iteration, doubled by each complex factor. */
double operation_flops(const Operation *operation);

#endif
