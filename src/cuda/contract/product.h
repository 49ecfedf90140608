/* What the contraction strategies share: which factor is on the left, conjugation, and sums split over
 * blocks. */
#ifndef RICCI_CUDA_CONTRACT_PRODUCT_H
#define RICCI_CUDA_CONTRACT_PRODUCT_H

#include "cuda/kernels/contract/arguments.h"
#include "cuda/loop_order.h"
#include "cuda/split.h"

/* A strategy's state begins with one. */
typedef struct {
  bool swapped, conjugate_b, conjugate_sum;
  Split split;
} Product;

/* Copies the problem, with A and B exchanged if asked. */
void product_orient(const Problem *problem, bool swapped, Problem *oriented);

/* Gives the problem that the kernel is to solve. Conjugation has left its factors; if the sum is split, its D
 * is one split's packed part of the workspace and it has no C. */
Status product_build(const Problem *problem, const Device *device, bool swapped, int64_t splits,
                     Product *product, Problem *kernel_problem);
ProductArguments product_arguments(const Product *product, const Invocation *call);
/* Calls launch(state, call), and joins the splits. */
Status product_run(const Product *product, Status (*launch)(const void *, const Invocation *),
                   const Invocation *call);
void product_release(void *product);
void product_describe(const Product *product, Text *text);

/* Finds, or builds, the best candidate of some strategies, listed up to a NULL. */
bool best_of(const Strategy *const *strategies, const Problem *problem, const Device *device,
             uint64_t workspace_limit, Candidate *best);
Status build_best_of(const Strategy *const *strategies, const Problem *problem, const Device *device,
                     uint64_t workspace_limit, Step *step);

/* Whether the operand is of that type and needs no operator but conjugation. */
bool factor_is_plain(const Operand *operand, Dtype type);
/* Whether C, if there is one, is of D's type and needs no operator. */
bool addend_is_plain(const Problem *problem);
/* Whether every operand is of that type, with no operator but a factor's conjugation. */
bool product_is_plain(const Problem *problem, Dtype type);

#endif
