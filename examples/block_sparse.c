/* A product of two matrices that conserve a charge, D[i,j] = sum over k of A[i,k] B[k,j]. Each mode has two
 * sectors, and only the blocks on the diagonal are stored. */
#include "check.h"

enum { SMALL = 1, LARGE = 2, BLOCKS = 2, STORED = SMALL * SMALL + LARGE * LARGE };

static cutensorPlan_t plan_product(cutensorHandle_t handle, uint64_t *workspace_bytes) {
  const uint32_t sections[] = {2, 2};
  const int64_t extent[] = {SMALL, LARGE, SMALL, LARGE};
  const int32_t coordinates[] = {0, 0, 1, 1};
  cutensorBlockSparseTensorDescriptor_t matrix = nullptr;
  check(cutensorCreateBlockSparseTensorDescriptor(handle, &matrix, 2, BLOCKS, sections, extent, coordinates,
                                                  nullptr, CUDA_R_64F));

  const int32_t mode_a[] = {'i', 'k'}, mode_b[] = {'k', 'j'}, mode_d[] = {'i', 'j'};
  cutensorOperationDescriptor_t product = nullptr;
  cutensorPlan_t plan = nullptr;
  check(cutensorCreateBlockSparseContraction(
      handle, &product, matrix, mode_a, CUTENSOR_OP_IDENTITY, matrix, mode_b, CUTENSOR_OP_IDENTITY, matrix,
      mode_d, CUTENSOR_OP_IDENTITY, matrix, mode_d, CUTENSOR_COMPUTE_DESC_64F));
  check(cutensorEstimateWorkspaceSize(handle, product, nullptr, CUTENSOR_WORKSPACE_DEFAULT, workspace_bytes));
  check(cutensorCreatePlan(handle, &plan, product, nullptr, *workspace_bytes));
  check(cutensorDestroyOperationDescriptor(product));
  check(cutensorDestroyBlockSparseTensorDescriptor(matrix));
  return plan;
}

int main(void) {
  cutensorHandle_t handle = nullptr;
  uint64_t workspace_bytes = 0;
  void *workspace = nullptr;
  check(cutensorCreate(&handle));
  cutensorPlan_t plan = plan_product(handle, &workspace_bytes);
  check(ricciAllocate(handle, workspace_bytes, &workspace));

  /* The blocks may lie anywhere. Here they follow each other, each column after column. */
  double host_a[STORED] = {2, 1, 3, 2, 4}, host_b[STORED] = {10, 5, 7, 6, 8}, result[STORED] = {};
  double *a = upload(handle, host_a, sizeof host_a), *b = upload(handle, host_b, sizeof host_b);
  double *d = upload(handle, result, sizeof result);
  const int second = SMALL * SMALL;
  const void *blocks_a[BLOCKS] = {a, a + second}, *blocks_b[BLOCKS] = {b, b + second};
  void *blocks_d[BLOCKS] = {d, d + second};

  const double alpha = 1, beta = 0;
  check(cutensorBlockSparseContract(handle, plan, &alpha, blocks_a, blocks_b, &beta, (const void **)blocks_d,
                                    blocks_d, workspace, workspace_bytes, nullptr));
  check(ricciCopy(handle, result, d, sizeof result));
  printf("%2g  .  .\n . %2g %2g\n . %2g %2g\n", result[0], result[1], result[3], result[2], result[4]);

  check(ricciFree(handle, a));
  check(ricciFree(handle, b));
  check(ricciFree(handle, d));
  check(ricciFree(handle, workspace));
  check(cutensorDestroyPlan(plan));
  check(cutensorDestroy(handle));
  return EXIT_SUCCESS;
}
