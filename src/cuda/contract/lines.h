/* Arranges a contraction's loops as the rows, columns, depth and batch of a matrix product. */
#ifndef RICCI_CUDA_CONTRACT_LINES_H
#define RICCI_CUDA_CONTRACT_LINES_H

#include "cuda/kernels/contract/lines.h"

/* Whether the loops are few and short enough, however they are cut. */
bool lines_fit(const Problem *problem);

/* Where two operands want different loops of a role innermost, each gets a run of at least this many elements. */
typedef struct {
  int factor, output; /* along rows and columns */
  int depth;          /* for A and B each */
  bool output_first;
} LineRuns;

/* Orders the loops to suit `problem`, and takes their strides from `strides`, which has the same loops. */
void lines_arrange(const Problem *problem, const Problem *strides, LineRuns runs, Lines *lines);

/* How many neighbouring steps of the depth, up to `most`, lie in the factor's contiguous run; as a logarithm. */
int lines_depth_run_log2(const Lines *lines, OperandIndex factor, int most);

/* Whether each `length` indices of the role are one vector of the operand, aligned if its pointer is.
 * The depth's last vector may be short. */
bool lines_form_vectors(const Lines *lines, LoopRole role, OperandIndex operand, int length);

#endif
