/* What the contraction strategies share: which factor is on the left, conjugation, and sums split over
 * blocks. */
#ifndef RICCI_CUDA_CONTRACT_PRODUCT_H
#define RICCI_CUDA_CONTRACT_PRODUCT_H

#include "cuda/kernels/contract/arguments.h"
#include "plan/strategy.h"

typedef struct {
  bool swapped, conjugate_b, conjugate_sum;
  int64_t splits;
  Step sum; /* adds the splits in a fixed order */
} Product;

/* Copies the problem, with A and B exchanged if asked. */
void product_orient(const Problem *problem, bool swapped, Problem *oriented);

/* Gives the problem that the kernel is to solve. Conjugation has left its factors; if the sum is split, its D
 * is one split's packed part of the workspace and it has no C. */
Status product_build(const Problem *problem, const Device *device, bool swapped, int64_t splits,
                     Product *product, Problem *kernel_problem);
ProductArguments product_arguments(const Product *product, const Invocation *call);
/* Follows the kernel's launch. */
Status product_finish(const Product *product, const Invocation *call);
void product_describe(const Product *product, Text *text);

/* Finds, or builds, the best candidate of some strategies, listed up to a NULL. */
bool best_of(const Strategy *const *strategies, const Problem *problem, const Device *device,
             uint64_t workspace_limit, Candidate *best);
Status build_best_of(const Strategy *const *strategies, const Problem *problem, const Device *device,
                     uint64_t workspace_limit, Step *step);

/* Adds the time and the workspace of adding up the splits. */
void product_charge_splits(Candidate *candidate, const Device *device, double output_bytes, int64_t splits);

/* Whether the operand is of that type and needs no operator but conjugation. */
bool factor_is_plain(const Operand *operand, Dtype type);
/* Whether C, if there is one, is of D's type and needs no operator. */
bool addend_is_plain(const Problem *problem);

/* Lists the loops whose roles the operand has, in its memory order, with those that it skips last. */
int loops_in_memory_order(const Problem *problem, OperandIndex operand, uint8_t order[MAX_LOOPS]);

#endif
