/* The canonical problem: a nest of loops and a scalar expression. It knows no device. */
#ifndef RICCI_PROBLEM_PROBLEM_H
#define RICCI_PROBLEM_PROBLEM_H

#include <cutensor/types.h>

#include "base/dtype.h"
#include "base/text.h"

typedef enum { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_D, OPERAND_COUNT } OperandIndex;

static inline char operand_letter(OperandIndex operand) { return "ABCD"[operand]; }

/* Every loop is at least 2 long and a nest has at most 2^62 iterations. */
enum { INPUT_COUNT = OPERAND_D, MAX_LOOPS = 62 };

/* Strides are in elements, and 0 for an operand that is absent or does not vary with the loop.
 * D's stride is positive, or 0 for a loop that is folded; C's is 0 there too. Inputs may step backwards. */
typedef struct {
  int64_t extent;
  int64_t stride[OPERAND_COUNT];
} Loop;

typedef struct {
  bool present;
  Dtype type;
  cutensorOperator_t unary; /* CONJ on real data has become IDENTITY */
} Operand;

/* With a = unary(A) and so on, and absent terms left out: */
typedef enum {
  /* D = outer(inner(sA a, sB b), sC c). No loop is folded. A is always present. */
  PROBLEM_MAP,
  /* D = sA outer(a b) + sC c, where outer runs over the folded loops. If B is present, outer is ADD, and
   * no loop has ROLE_N: a batch of matrix-vector or dot products, with the matrix in A. */
  PROBLEM_FOLD,
  /* The same sum, where A and B each have a loop of D that the other lacks. */
  PROBLEM_CONTRACT
} ProblemKind;

/* The least accuracy that products may have. */
typedef enum { PRECISION_BF16, PRECISION_F16, PRECISION_TF32, PRECISION_FULL } Precision;

/* Loops come in D's order, fastest first, then the folded ones in A's order. Neighbours are merged where
 * every operand allows it. There may be no loop at all: a map of one element. */
typedef struct {
  ProblemKind kind;
  Dtype arithmetic; /* F32, F64, C32, C64, or a 32- or 64-bit integer; no operand is wider, integers aside */
  Precision precision;
  cutensorOperator_t inner, outer;
  Operand operand[OPERAND_COUNT];
  int loop_count;
  Loop loop[MAX_LOOPS];
} Problem;

/* What a loop is to a product. A loop of D that neither factor has counts as M. */
typedef enum { ROLE_M, ROLE_N, ROLE_K, ROLE_BATCH, ROLE_COUNT } LoopRole;

static inline LoopRole loop_role(const Loop *loop) {
  if (loop->stride[OPERAND_D] == 0) return ROLE_K;
  if (loop->stride[OPERAND_B] == 0) return ROLE_M;
  return loop->stride[OPERAND_A] == 0 ? ROLE_N : ROLE_BATCH;
}

/* The product of the extents of the loops in that role. */
int64_t problem_extent(const Problem *problem, LoopRole role);
/* The product of the extents of the loops that the operand varies with; 0 if it is absent. */
int64_t problem_elements(const Problem *problem, OperandIndex operand);
/* One past the operand's highest offset. */
int64_t problem_reach(const Problem *problem, OperandIndex operand);
/* Real operations, and the bytes of every operand once. A product's C is left out: beta is mostly 0. */
double problem_flops(const Problem *problem);
double problem_bytes(const Problem *problem);
/* Exchanges A and B, and leaves the loops in their order. */
void problem_swap_factors(Problem *problem);
/* Drops unit loops, then sorts and merges the rest, for a strategy that has derived one problem from another.
 */
void problem_simplify(Problem *problem);
void problem_describe(const Problem *problem, Text *text);

#endif
