/* Arranges a contraction's loops as the rows, columns, depth and batch of a matrix product. */
#ifndef RICCI_CUDA_CONTRACT_LINES_H
#define RICCI_CUDA_CONTRACT_LINES_H

#include "cuda/kernels/contract/lines.h"

/* Whether the loops are few and short enough, however they are cut. */
bool lines_fit(const Problem *problem);

/* Where two operands want different loops of a role innermost, each gets a run of at least this many
 * elements. */
typedef struct {
  int factor, output; /* along rows and columns, the output's first */
  int depth;          /* for A and B each */
  int padded_output; /* if set, D's leading loop is padded to a multiple of this along the columns, where that
                        is cheap */
  bool keeps_vectors; /* instead: no loop is cut, and a factor's contiguous loop comes first */
} LineRuns;

/* Orders the loops to suit `problem`, and takes their strides from `strides`, which has the same loops.
 * Returns whether a factor and the output wanted different rows or columns first. */
bool lines_arrange(const Problem *problem, const Problem *strides, LineRuns runs, Lines *lines);

/* How an operand lies within the first indices of each role, in elements. */
typedef struct {
  int64_t run;   /* contiguous */
  int64_t depth; /* the steps that threads must take side by side to read the start of that run together */
  int64_t alignment; /* of every such run */
} Patch;

Patch lines_patch(const Lines *lines, OperandIndex operand, const int most[ROLE_COUNT]);

/* Whether each `length` indices of the role are one vector of the operand, aligned if its pointer is.
 * The depth's last vector may be short. */
bool lines_form_vectors(const Lines *lines, LoopRole role, OperandIndex operand, int length);

#endif
