/* Finds the pairs of blocks that each block of the output sums. */
#ifndef RICCI_SPARSE_MATCH_H
#define RICCI_SPARSE_MATCH_H

#include "sparse/product.h"

/* Fills in the outputs, pairs and flops of a product whose tensors and modes are set. Outputs of one row,
 * which meet the same blocks of A, list them in the same order. */
Status match_blocks(SparseProduct *product);

#endif
