#include "cuda/contract/product.h"

#include <stddef.h>
#include <string.h>

void product_orient(const Problem *problem, bool swapped, Problem *oriented) {
  memcpy(oriented, problem, offsetof(Problem, loop) + (size_t)problem->loop_count * sizeof(Loop));
  if (swapped) problem_swap_factors(oriented);
}

static bool take_conjugation(Operand *operand) {
  bool conjugated = operand->unary == CUTENSOR_OP_CONJ;
  if (conjugated) operand->unary = CUTENSOR_OP_IDENTITY;
  return conjugated;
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

  product->conjugate_sum = take_conjugation(&kernel_problem->operand[OPERAND_A]);
  product->conjugate_b = take_conjugation(&kernel_problem->operand[OPERAND_B]) != product->conjugate_sum;
  return split_build(kernel_problem, device, (int)splits, &product->split);
}

ProductArguments product_arguments(const Product *product, const Invocation *call) {
  return (ProductArguments){.a = call->input[product->swapped ? OPERAND_B : OPERAND_A],
                            .b = call->input[product->swapped ? OPERAND_A : OPERAND_B],
                            .c = call->input[OPERAND_C],
                            .d = call->output,
                            .alpha = call->scalar[OPERAND_A],
                            .beta = call->scalar[OPERAND_C],
                            .conjugate_b = product->conjugate_b,
                            .conjugate_sum = product->conjugate_sum};
}

void product_describe(const Product *product, Text *text) {
  if (product->swapped) text_append(text, ", factors exchanged");
  split_describe(&product->split, text);
}

Status product_run(const Product *product, Status (*launch)(const void *, const Invocation *),
                   const Invocation *call) {
  return split_run(&product->split, launch, product, call);
}

void product_release(void *product) { step_release(&((Product *)product)->split.join); }

bool factor_is_plain(const Operand *operand, Dtype type) {
  return operand->type == type &&
         (operand->unary == CUTENSOR_OP_IDENTITY || operand->unary == CUTENSOR_OP_CONJ);
}

bool addend_is_plain(const Problem *problem) {
  const Operand *c = &problem->operand[OPERAND_C];
  return !c->present || (c->type == problem->operand[OPERAND_D].type && c->unary == CUTENSOR_OP_IDENTITY);
}

bool product_is_plain(const Problem *problem, Dtype type) {
  return factor_is_plain(&problem->operand[OPERAND_A], type) &&
         factor_is_plain(&problem->operand[OPERAND_B], type) && problem->operand[OPERAND_D].type == type &&
         addend_is_plain(problem);
}
