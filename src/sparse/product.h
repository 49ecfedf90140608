/* A block-sparse contraction, checked, with the pairs of blocks that each block of the output sums. It knows
 * no device, never changes, and is shared by reference count. */
#ifndef RICCI_SPARSE_PRODUCT_H
#define RICCI_SPARSE_PRODUCT_H

#include "problem/operation.h"
#include "sparse/blocks.h"

enum { MAX_SPARSE_MODES = 3 * MAX_MODES, NO_MODE = -1, MAX_PAIRS = 1 << 28 };

/* One of the two tensors is given. */
typedef struct {
  BlockTensor *blocks;
  const Tensor *dense;
  const int32_t *labels;
  cutensorOperator_t unary;
} SparseOperand;

typedef struct {
  uint32_t block[2]; /* of A and of B */
  int64_t depth;     /* never 0 */
} BlockPair;

/* A block of D that is not empty. */
typedef struct {
  uint32_t block, addend; /* of D; of C, or NOT_LISTED */
  uint32_t first_pair, pair_count;
  int64_t extent[ROLE_COUNT]; /* K's is the sum over the pairs */
  bool addend_is_alike;       /* it has the strides of D's block, or is not there */
} OutputBlock;

/* A mode is a distinct label. Those of D come first, in its order. */
typedef struct {
  LoopRole role;
  int axis[OPERAND_COUNT]; /* the first with that label, or NO_MODE */
} SparseMode;

typedef struct {
  atomic_int references;
  Expression expression;
  BlockTensor *tensor[OPERAND_COUNT];
  int mode_count;
  SparseMode mode[MAX_SPARSE_MODES];
  int mode_of_axis[OPERAND_COUNT][MAX_MODES]; /* NO_MODE where an input is broadcast from extent 1 */
  uint32_t output_count, pair_count;
  OutputBlock *output;
  BlockPair *pair;
  bool addends_are_alike; /* all have the strides and the type of their outputs */
  bool addends_are_twins; /* all have the numbers of their outputs */
  double flops;
} SparseProduct;

/* Leaves the blocks to match_blocks. Also gives a dense operation of the same types on one element, which the
 * caller frees. It holds the attributes that do not depend on sizes. */
Status sparse_product_create(const SparseOperand operand[OPERAND_COUNT], const Compute *compute,
                             SparseProduct **product, Operation **miniature);
bool sparse_products_equal(const SparseProduct *x, const SparseProduct *y);
SparseProduct *sparse_product_retain(SparseProduct *product);
void sparse_product_release(SparseProduct *product);

/* A loop for each mode, those of extent 1 too. With no pair, the factors' strides are 0 and K is 1. */
void sparse_loops(const SparseProduct *product, const OutputBlock *output, const BlockPair *pair, Loop *loop);

/* The role of the mode along which the block of D is most nearly contiguous, batch modes aside. */
LoopRole sparse_fastest_role(const SparseProduct *product, const OutputBlock *output);

double sparse_bytes(const SparseProduct *product, OperandIndex operand);

#endif
