/* Arranges a contraction's loops as the rows, columns, depth and batch of a matrix product. */
#ifndef RICCI_CUDA_CONTRACT_LINES_H
#define RICCI_CUDA_CONTRACT_LINES_H

#include "cuda/kernels/contract/lines.h"

/* Whether the loops are few and short enough, however they are cut. */
bool lines_fit(const Problem *problem);

/* Where two operands want different loops of a role innermost, each gets a run of at least that many elements:
 * the factor `line_run` and then D, along rows and columns; A and B `depth_run` each, along the depth. */
void lines_arrange(const Problem *problem, int line_run, int depth_run, Lines *lines);

/* How many neighbouring steps of the depth, up to `most`, lie in the factor's contiguous run; as a logarithm. */
int lines_depth_run_log2(const Lines *lines, OperandIndex factor, int most);

TileOrder lines_tile_order(const Lines *lines, int rows, int columns, int band, int64_t splits);

#endif
