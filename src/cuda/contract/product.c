#include "cuda/contract/product.h"

#include <stddef.h>
#include <string.h>

#include "base/arithmetic.h"
#include "cuda/tune.h"

void product_orient(const Problem *problem, bool swapped, Problem *oriented) {
  memcpy(oriented, problem, offsetof(Problem, loop) + (size_t)problem->loop_count * sizeof(Loop));
  if (!swapped) return;
  oriented->operand[OPERAND_A] = problem->operand[OPERAND_B];
  oriented->operand[OPERAND_B] = problem->operand[OPERAND_A];
  for (int i = 0; i < problem->loop_count; i++) {
    oriented->loop[i].stride[OPERAND_A] = problem->loop[i].stride[OPERAND_B];
    oriented->loop[i].stride[OPERAND_B] = problem->loop[i].stride[OPERAND_A];
  }
}

static bool take_conjugation(Operand *operand) {
  bool conjugated = operand->unary == CUTENSOR_OP_CONJ;
  if (conjugated) operand->unary = CUTENSOR_OP_IDENTITY;
  return conjugated;
}

/* Sends the problem's output to the workspace, and gives the fold that takes it from there. */
static void divert_output(Problem *problem, int64_t splits, Problem *sum) {
  const Operand partial = {true, problem->arithmetic, CUTENSOR_OP_IDENTITY};
  product_orient(problem, false, sum);
  sum->kind = PROBLEM_FOLD;
  sum->operand[OPERAND_A] = partial;
  sum->operand[OPERAND_B].present = problem->operand[OPERAND_C].present = false;
  problem->operand[OPERAND_D] = partial;
  int64_t size = 1;
  int count = 0;
  for (; loop_role(&problem->loop[count]) != ROLE_K; count++) {
    Loop *loop = &problem->loop[count];
    sum->loop[count].stride[OPERAND_A] = loop->stride[OPERAND_D] = size;
    sum->loop[count].stride[OPERAND_B] = loop->stride[OPERAND_C] = 0;
    size *= loop->extent;
  }
  sum->loop[count] = (Loop){splits, {size}};
  sum->loop_count = count + 1;
  problem_simplify(sum);
}

bool best_of(const Strategy *const *strategies, const Problem *problem, const Device *device,
             uint64_t workspace_limit, Candidate *best) {
  Device restricted = *device;
  restricted.strategies = strategies;
  return step_best_candidate(problem, &restricted, workspace_limit, best);
}

Status build_best_of(const Strategy *const *strategies, const Problem *problem, const Device *device,
                     uint64_t workspace_limit, Step *step) {
  Candidate candidate;
  if (!best_of(strategies, problem, device, workspace_limit, &candidate))
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "no kernel takes one of this contraction's passes");
  return step_build(problem, device, &candidate, step);
}

Status product_build(const Problem *problem, const Device *device, bool swapped, int64_t splits,
                     Product *product, Problem *kernel_problem) {
  product_orient(problem, swapped, kernel_problem);
  product->swapped = swapped;
  product->splits = splits;
  product->conjugate_sum = take_conjugation(&kernel_problem->operand[OPERAND_A]);
  product->conjugate_b = take_conjugation(&kernel_problem->operand[OPERAND_B]) != product->conjugate_sum;
  if (splits == 1) return CUTENSOR_STATUS_SUCCESS;
  Problem sum;
  divert_output(kernel_problem, splits, &sum);
  return build_best_of(device->strategies, &sum, device, 0, &product->sum);
}

ProductArguments product_arguments(const Product *product, const Invocation *call) {
  ProductArguments arguments = {.a = call->input[product->swapped ? OPERAND_B : OPERAND_A],
                                .b = call->input[product->swapped ? OPERAND_A : OPERAND_B],
                                .c = call->input[OPERAND_C],
                                .d = call->output,
                                .alpha = call->scalar[OPERAND_A],
                                .beta = call->scalar[OPERAND_C],
                                .conjugate_b = product->conjugate_b,
                                .conjugate_sum = product->conjugate_sum};
  if (product->splits > 1) {
    arguments.c = NULL;
    arguments.d = call->workspace;
    arguments.alpha = (Scalar){.re = 1, .integer = 1};
  }
  return arguments;
}

Status product_finish(const Product *product, const Invocation *call) {
  if (product->splits == 1) return CUTENSOR_STATUS_SUCCESS;
  Invocation sum = *call;
  sum.input[OPERAND_A] = call->input[OPERAND_A] ? call->workspace : NULL;
  sum.input[OPERAND_B] = sum.workspace = NULL;
  return step_run(&product->sum, &sum);
}

void product_describe(const Product *product, Text *text) {
  if (product->swapped) text_append(text, ", factors exchanged");
  if (product->splits > 1) text_append(text, ", sum split %lld ways", (long long)product->splits);
}

void product_charge_splits(Candidate *candidate, const Device *device, double output_bytes, int64_t splits) {
  if (splits == 1) return;
  double bytes = output_bytes * (double)splits;
  candidate->microseconds += TUNE(125, 2) + TUNE(126, 1) * (bytes + output_bytes) / device->bytes_per_microsecond;
  candidate->workspace_bytes += bytes < 0x1p62 ? (uint64_t)round_up((int64_t)bytes, 256) : UINT64_C(1) << 62;
}

bool factor_is_plain(const Operand *operand, Dtype type) {
  return operand->type == type &&
         (operand->unary == CUTENSOR_OP_IDENTITY || operand->unary == CUTENSOR_OP_CONJ);
}

bool addend_is_plain(const Problem *problem) {
  const Operand *c = &problem->operand[OPERAND_C];
  return !c->present || (c->type == problem->operand[OPERAND_D].type && c->unary == CUTENSOR_OP_IDENTITY);
}

int loops_in_memory_order(const Problem *problem, OperandIndex operand, uint8_t order[MAX_LOOPS]) {
  static const LoopRole lacks[OPERAND_COUNT] = {ROLE_N, ROLE_M, ROLE_K, ROLE_K};
  uint64_t keys[MAX_LOOPS];
  int count = 0;
  for (int i = 0; i < problem->loop_count; i++) {
    if (loop_role(&problem->loop[i]) == lacks[operand]) continue;
    uint64_t key = (uint64_t)abs_i64(problem->loop[i].stride[operand]) - 1;
    int at = count++;
    for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1], order[at] = order[at - 1];
    keys[at] = key, order[at] = (uint8_t)i;
  }
  return count;
}
