#include "sparse/product.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

/* What is known of the modes while the operands are read. */
typedef struct {
  const SparseOperand *operand;
  int32_t label[MAX_SPARSE_MODES];
  Sections sections[MAX_SPARSE_MODES];
  char cut_by[MAX_SPARSE_MODES]; /* that operand's letter, or 0 */
} Cuts;

static int rank_of(const SparseOperand *operand) {
  return operand->blocks ? operand->blocks->rank : operand->dense->rank;
}

static Sections sections_of(const SparseOperand *operand, int axis) {
  return operand->blocks ? operand->blocks->sections[axis]
                         : (Sections){1, &operand->dense->axis[axis].extent};
}

static Status make_miniature(const SparseOperand *operand, const Compute *compute, Operation **miniature) {
  Tensor tensor[OPERAND_COUNT];
  OperationRequest request = {
      .kind = OPERATION_CONTRACTION, .inner = CUTENSOR_OP_MUL, .outer = CUTENSOR_OP_ADD, .compute = compute};
  for (int x = 0; x < OPERAND_COUNT; x++) {
    tensor[x].type = operand[x].blocks ? operand[x].blocks->type : operand[x].dense->type;
    tensor[x].packed = true;
    tensor[x].rank = rank_of(&operand[x]);
    for (int i = 0; i < tensor[x].rank; i++) tensor[x].axis[i] = (Axis){1, 1};
    request.operand[x] = (LabelledTensor){&tensor[x], operand[x].labels, operand[x].unary};
  }
  return operation_create(&request, miniature);
}

static Status check_expression(const Expression *expression) {
  if (dtype_is_integer(expression->arithmetic))
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "D is %s; a block-sparse contraction takes no integers",
                dtype_name(expression->operand[OPERAND_D].type));
  for (OperandIndex x = 0; x < OPERAND_D; x++) {
    const cutensorOperator_t unary = expression->operand[x].unary;
    if (unary != CUTENSOR_OP_IDENTITY && unary != CUTENSOR_OP_CONJ)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                  "op%c is %d; a block-sparse contraction takes IDENTITY and CONJ alone", operand_letter(x),
                  (int)unary);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status find_modes(SparseProduct *product, Cuts *cuts, OperandIndex x) {
  const SparseOperand *operand = &cuts->operand[x];
  for (int i = 0; i < rank_of(operand); i++) {
    const Sections own = sections_of(operand, i);
    product->mode_of_axis[x][i] = NO_MODE;
    if (x != OPERAND_D && own.count == 1 && own.extent[0] == 1) continue;
    int m = 0;
    while (m < product->mode_count && cuts->label[m] != operand->labels[i]) m++;
    if (x == OPERAND_C && m >= rank_of(&cuts->operand[OPERAND_D]))
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s of C is not in the output",
                  label_name(operand->labels[i]).text);
    if (m == product->mode_count) {
      product->mode[product->mode_count++] = (SparseMode){ROLE_K, {NO_MODE, NO_MODE, NO_MODE, NO_MODE}};
      cuts->label[m] = operand->labels[i];
    }
    product->mode_of_axis[x][i] = m;
    if (product->mode[m].axis[x] == NO_MODE) product->mode[m].axis[x] = i;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_same_cut(const Cuts *cuts, int m, Sections own, char letter) {
  const Sections known = cuts->sections[m];
  if (own.count != known.count)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "mode %s has %" PRIu32 " sections in %c, but %" PRIu32 " in %c",
                label_name(cuts->label[m]).text, own.count, letter, known.count, cuts->cut_by[m]);
  for (uint32_t j = 0; j < own.count; j++)
    if (own.extent[j] != known.extent[j])
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "section %" PRIu32 " of mode %s has extent %" PRId64 " in %c, but %" PRId64 " in %c", j,
                  label_name(cuts->label[m]).text, own.extent[j], letter, known.extent[j], cuts->cut_by[m]);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_same_extent(const Cuts *cuts, int m, int64_t extent, char letter) {
  int64_t total = 0;
  for (uint32_t j = 0; j < cuts->sections[m].count; j++)
    if (ckd_add(&total, total, cuts->sections[m].extent[j])) total = INT64_MAX;
  if (total == extent && total < INT64_MAX) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode %s has extent %" PRId64 " in %c, but %" PRId64 " in %c",
              label_name(cuts->label[m]).text, extent, letter, total, cuts->cut_by[m]);
}

/* A dense operand takes the sections of the block-sparse ones, which therefore come first. */
static Status take_tensor(SparseProduct *product, Cuts *cuts, OperandIndex x) {
  const SparseOperand *operand = &cuts->operand[x];
  Sections sections[MAX_MODES];
  for (int i = 0; i < rank_of(operand); i++) {
    const int m = product->mode_of_axis[x][i];
    sections[i] = sections_of(operand, i);
    if (m == NO_MODE) continue;
    if (!cuts->cut_by[m]) cuts->sections[m] = sections[i], cuts->cut_by[m] = operand_letter(x);
    TRY(operand->blocks ? check_same_cut(cuts, m, sections[i], operand_letter(x))
                        : check_same_extent(cuts, m, sections[i].extent[0], operand_letter(x)));
    sections[i] = cuts->sections[m];
  }
  if (!operand->blocks) return blocks_cut(operand->dense, sections, &product->tensor[x]);
  product->tensor[x] = blocks_retain(operand->blocks);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status fill_product(SparseProduct *product, const SparseOperand *operand) {
  const SparseOperand *output = &operand[OPERAND_D];
  TRY(check_expression(&product->expression));
  TRY(output->blocks ? blocks_check_writable(output->blocks) : tensor_check_writable(output->dense));
  Cuts cuts = {.operand = operand};
  TRY(find_modes(product, &cuts, OPERAND_D));
  for (OperandIndex x = 0; x < OPERAND_D; x++) TRY(find_modes(product, &cuts, x));
  for (int m = 0; m < rank_of(output); m++) {
    SparseMode *mode = &product->mode[m];
    mode->role = mode->axis[OPERAND_B] == NO_MODE   ? ROLE_M
                 : mode->axis[OPERAND_A] == NO_MODE ? ROLE_N
                                                    : ROLE_BATCH;
  }
  for (int dense = 0; dense < 2; dense++)
    for (OperandIndex x = 0; x < OPERAND_COUNT; x++)
      if (dense == !operand[x].blocks) TRY(take_tensor(product, &cuts, x));
  return CUTENSOR_STATUS_SUCCESS;
}

Status sparse_product_create(const SparseOperand operand[OPERAND_COUNT], const Compute *compute,
                             SparseProduct **product, Operation **miniature) {
  SparseProduct *made = calloc(1, sizeof *made);
  if (!made) return fail_to_allocate("a block-sparse contraction");
  atomic_init(&made->references, 1);
  Operation *operation = nullptr;
  Status status = make_miniature(operand, compute, &operation);
  if (operation) {
    memcpy(&made->expression, &operation->expression, sizeof made->expression);
    status = fill_product(made, operand);
  }
  if (status == CUTENSOR_STATUS_SUCCESS) {
    *product = made;
    *miniature = operation;
  } else {
    sparse_product_release(made);
    free(operation);
  }
  return status;
}

/* The expression's gaps are zero, and so are the axes that a tensor lacks. */
bool sparse_products_equal(const SparseProduct *x, const SparseProduct *y) {
  if (x == y) return true;
  for (int i = 0; i < OPERAND_COUNT; i++)
    if (x->tensor[i]->elements != y->tensor[i]->elements) return false;
  if (memcmp((const void *)&x->expression, (const void *)&y->expression, sizeof x->expression) != 0 ||
      memcmp(x->mode_of_axis, y->mode_of_axis, sizeof x->mode_of_axis) != 0)
    return false;
  for (int i = 0; i < OPERAND_COUNT; i++)
    if (!blocks_equal(x->tensor[i], y->tensor[i])) return false;
  return true;
}

SparseProduct *sparse_product_retain(SparseProduct *product) {
  atomic_fetch_add_explicit(&product->references, 1, memory_order_relaxed);
  return product;
}

void sparse_product_release(SparseProduct *product) {
  if (!product || atomic_fetch_sub_explicit(&product->references, 1, memory_order_acq_rel) > 1) return;
  for (int x = 0; x < OPERAND_COUNT; x++) blocks_release(product->tensor[x]);
  free(product->output);
  free(product->pair);
  free(product);
}

void sparse_loops(const SparseProduct *product, const OutputBlock *output, const BlockPair *pair,
                  Loop *loop) {
  const uint32_t block[OPERAND_COUNT] = {pair ? pair->block[OPERAND_A] : NOT_LISTED,
                                         pair ? pair->block[OPERAND_B] : NOT_LISTED, output->addend,
                                         output->block};
  for (int m = 0; m < product->mode_count; m++) loop[m] = (Loop){.extent = 1};
  for (int x = 0; x < OPERAND_COUNT; x++)
    for (int i = 0; block[x] != NOT_LISTED && i < product->tensor[x]->rank; i++) {
      const int m = product->mode_of_axis[x][i];
      if (m == NO_MODE) continue;
      const Axis axis = block_axis(product->tensor[x], block[x], i);
      loop[m].extent = axis.extent;
      loop[m].stride[x] += axis.stride;
    }
}

LoopRole sparse_fastest_role(const SparseProduct *product, const OutputBlock *output) {
  LoopRole role = ROLE_M;
  int64_t least = INT64_MAX;
  for (int m = 0; m < product->tensor[OPERAND_D]->rank; m++) {
    const int64_t stride = abs_i64(block_axis(product->tensor[OPERAND_D], output->block, m).stride);
    if (stride > 0 && stride < least && product->mode[m].role != ROLE_BATCH)
      least = stride, role = product->mode[m].role;
  }
  return role;
}

double sparse_bytes(const SparseProduct *product, OperandIndex operand) {
  return product->tensor[operand]->elements * dtype_bytes(product->tensor[operand]->type);
}
