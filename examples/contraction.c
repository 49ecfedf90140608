/* A batched matrix product, D[b,m,n] = sum over k of A[b,m,k] B[b,k,n], on row-major C arrays. */
#include "check.h"

enum { BATCH = 2, M = 3, K = 4, N = 5 };

static cutensorTensorDescriptor_t row_major(cutensorHandle_t handle, int64_t rows, int64_t columns) {
  const int64_t extent[] = {BATCH, rows, columns}, stride[] = {rows * columns, columns, 1};
  cutensorTensorDescriptor_t tensor = nullptr;
  check(cutensorCreateTensorDescriptor(handle, &tensor, 3, extent, stride, CUDA_R_32F, sizeof(float)));
  return tensor;
}

static cutensorPlan_t plan_product(cutensorHandle_t handle) {
  const int32_t mode_a[] = {'b', 'm', 'k'}, mode_b[] = {'b', 'k', 'n'}, mode_d[] = {'b', 'm', 'n'};
  cutensorTensorDescriptor_t a = row_major(handle, M, K), b = row_major(handle, K, N),
                             d = row_major(handle, M, N);
  cutensorOperationDescriptor_t product = nullptr;
  check(cutensorCreateContraction(handle, &product, a, mode_a, CUTENSOR_OP_IDENTITY, b, mode_b,
                                  CUTENSOR_OP_IDENTITY, d, mode_d, CUTENSOR_OP_IDENTITY, d, mode_d,
                                  CUTENSOR_COMPUTE_DESC_32F));
  uint64_t limit = 0;
  cutensorPlan_t plan = nullptr;
  check(cutensorEstimateWorkspaceSize(handle, product, nullptr, CUTENSOR_WORKSPACE_DEFAULT, &limit));
  check(cutensorCreatePlan(handle, &plan, product, nullptr, limit));

  /* The plan needs none of these any more. */
  check(cutensorDestroyOperationDescriptor(product));
  check(cutensorDestroyTensorDescriptor(a));
  check(cutensorDestroyTensorDescriptor(b));
  check(cutensorDestroyTensorDescriptor(d));
  return plan;
}

int main(void) {
  float a[BATCH * M * K], b[BATCH * K * N], d[BATCH * M * N] = {};
  for (int i = 0; i < BATCH * M * K; i++) a[i] = (float)i;
  for (int i = 0; i < BATCH * K * N; i++) b[i] = (float)i;

  cutensorHandle_t handle = nullptr;
  check(cutensorCreate(&handle));
  cutensorPlan_t plan = plan_product(handle);
  uint64_t workspace_bytes = 0;
  void *workspace = nullptr;
  check(cutensorPlanGetAttribute(handle, plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE, &workspace_bytes,
                                 sizeof workspace_bytes));
  check(ricciAllocate(handle, workspace_bytes, &workspace));
  void *device_a = upload(handle, a, sizeof a), *device_b = upload(handle, b, sizeof b);
  void *device_d = upload(handle, d, sizeof d);

  const float alpha = 1, beta = 0;
  check(cutensorContract(handle, plan, &alpha, device_a, device_b, &beta, device_d, device_d, workspace,
                         workspace_bytes, nullptr));
  check(ricciCopy(handle, d, device_d, sizeof d));
  for (int i = 0; i < BATCH * M * N; i++) printf("%6g%s", d[i], (i + 1) % N ? "" : "\n");

  check(ricciFree(handle, device_a));
  check(ricciFree(handle, device_b));
  check(ricciFree(handle, device_d));
  check(ricciFree(handle, workspace));
  check(cutensorDestroyPlan(plan));
  check(cutensorDestroy(handle));
  return EXIT_SUCCESS;
}
