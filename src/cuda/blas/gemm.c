#include "cuda/blas/gemm.h"

#include "base/arithmetic.h"
#include "cuda/contract/product.h"
#include "cuda/cost.h"

/* D's rows and columns, the sum, the batch and the calls. */
enum { MOST_LOOPS = 5, MOST_BATCHES = 65535, MOST_CALLS = 16 };

static bool types_fit(const Problem *problem) {
  const Dtype type = problem->operand[OPERAND_D].type;
  if (dtype_is_integer(type) || problem->arithmetic != (dtype_is_half(type) ? DTYPE_F32 : type)) return false;
  /* It leaves the tensor cores idle for floats at full precision, and is slow with complex ones at any. */
  if (type == DTYPE_C32 || (type == DTYPE_F32 && problem->precision == PRECISION_FULL)) return false;
  return factor_is_plain(&problem->operand[OPERAND_A], type) &&
         factor_is_plain(&problem->operand[OPERAND_B], type) && addend_is_plain(problem);
}

static bool is_aligned(const Gemm *gemm, int64_t elements) {
  return elements >= 0 && elements * dtype_bytes(gemm->type) % GEMM_ALIGNMENT == 0;
}

/* Only a factor can be transposed, and only a transposed one conjugated. */
static bool set_matrix(const Problem *problem, OperandIndex x, const Loop *rows, const Loop *columns,
                       Gemm *gemm) {
  const bool transposed = x < OPERAND_C && rows->stride[x] != 1;
  const Loop *fast = transposed ? columns : rows, *slow = transposed ? rows : columns;
  const bool conjugated = problem->operand[x].unary == CUTENSOR_OP_CONJ;
  gemm->matrix[x] = (Matrix){fast->extent, slow->extent, slow->stride[x], transposed, conjugated};
  return fast->stride[x] == 1 && slow->stride[x] >= fast->extent && (transposed || !conjugated) &&
         max_i64(slow->extent, slow->stride[x]) <= INT32_MAX && is_aligned(gemm, fast->extent) &&
         is_aligned(gemm, slow->stride[x]) && is_aligned(gemm, gemm->batch.stride[x]) &&
         is_aligned(gemm, gemm->calls.stride[x]);
}

/* With the first loop for D's rows, that one for its columns, and the last for the sum. */
static bool arrange(const Problem *problem, int column_loop, Gemm *gemm) {
  const Loop *m = &problem->loop[0], *n = &problem->loop[column_loop];
  const Loop *k = &problem->loop[problem->loop_count - 1];
  gemm->m = m->extent, gemm->n = n->extent, gemm->k = k->extent;
  gemm->batch = gemm->calls = (Loop){.extent = 1};
  for (const Loop *loop = m + 1; loop < k; loop++) {
    if (loop == n) continue;
    const bool longest = loop->extent > gemm->batch.extent;
    gemm->calls = longest ? gemm->batch : *loop;
    if (longest) gemm->batch = *loop;
  }
  return gemm->batch.extent <= MOST_BATCHES && gemm->calls.extent <= MOST_CALLS &&
         set_matrix(problem, OPERAND_A, m, k, gemm) && set_matrix(problem, OPERAND_B, k, n, gemm) &&
         set_matrix(problem, OPERAND_C, m, n, gemm) && set_matrix(problem, OPERAND_D, m, n, gemm);
}

bool gemm_from_problem(const Problem *problem, Gemm *gemm) {
  if (problem->kind != PROBLEM_CONTRACT || problem->loop_count > MOST_LOOPS || !types_fit(problem))
    return false;
  const int last = problem->loop_count - 1;
  const LoopRole first_role = loop_role(&problem->loop[0]);
  if (loop_role(&problem->loop[last]) != ROLE_K || loop_role(&problem->loop[last - 1]) == ROLE_K ||
      first_role == ROLE_BATCH)
    return false;
  if (!dtype_has_doubles(problem->arithmetic) && problem->loop[last].extent > DEEPEST_TRUNCATED_SUM)
    return false;

  Gemm trial = {.type = problem->operand[OPERAND_D].type,
                .arithmetic = problem->arithmetic,
                .swapped = first_role == ROLE_N};
  Problem oriented;
  product_orient(problem, trial.swapped, &oriented);
  if (!problem->operand[OPERAND_C].present) {
    oriented.operand[OPERAND_C] = oriented.operand[OPERAND_D];
    for (int i = 0; i < last; i++) oriented.loop[i].stride[OPERAND_C] = oriented.loop[i].stride[OPERAND_D];
  }
  gemm->n = 0;
  for (int i = 1; i < last; i++)
    if (loop_role(&oriented.loop[i]) == ROLE_N && arrange(&oriented, i, &trial) && trial.n > gemm->n)
      *gemm = trial;
  return gemm->n > 0;
}
