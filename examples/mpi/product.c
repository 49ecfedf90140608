/* A matrix product over MPI ranks, each of which holds some columns of every matrix.
 *   mpicc examples/mpi/product.c -lcutensorMp $(pkg-config --cflags --libs ricci) && mpirun -n 2 ./a.out */
#include <ricciMpi.h>

#include "../check.h"

enum { N = 600 };

int main(void) {
  int rank = 0, size = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  cutensorHandle_t device = nullptr;
  cutensorMpHandle_t mp = nullptr;
  check(cutensorCreate(&device));
  check(ricciMpCreateMpi(&mp, MPI_COMM_WORLD, nullptr, nullptr));

  cutensorMpTensorDescriptor_t matrix = nullptr;
  cutensorMpOperationDescriptor_t product = nullptr;
  cutensorMpPlan_t plan = nullptr;
  const int64_t extent[] = {N, N}, ranks_per_mode[] = {1, size};
  const int32_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};
  const cutensorOperator_t as_is = CUTENSOR_OP_IDENTITY;
  check(cutensorMpCreateTensorDescriptor(mp, &matrix, 2, extent, nullptr, nullptr, nullptr, ranks_per_mode,
                                         (uint32_t)size, nullptr, CUDA_R_64F));
  check(cutensorMpCreateContraction(mp, &product, matrix, ik, as_is, matrix, kj, as_is, matrix, ij, as_is,
                                    matrix, ij, CUTENSOR_COMPUTE_DESC_64F));
  check(cutensorMpCreatePlan(mp, &plan, product, nullptr));
  char description[512];
  check(ricciMpDescribePlan(plan, description, sizeof description, nullptr));
  if (rank == 0) printf("%s", description);

  uint64_t bytes = 0, workspace_bytes = 0;
  check(cutensorMpTensorDescriptorGetAttribute(mp, matrix, CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_STORAGE_SIZE,
                                               &bytes, sizeof bytes));
  check(cutensorMpPlanGetAttribute(mp, plan, CUTENSORMP_PLAN_REQUIRED_WORKSPACE_DEVICE, &workspace_bytes,
                                   sizeof workspace_bytes));

  /* A[i][k] = i + 1, so its square is (i + 1) N (N + 1) / 2. */
  static double host[N * N];
  for (int i = 0; i < N * N; i++) host[i] = i % N + 1;
  void *a = upload(device, host, bytes), *d = nullptr, *workspace = nullptr;
  check(ricciAllocate(device, bytes, &d));
  check(ricciAllocate(device, workspace_bytes, &workspace));
  const double alpha = 1, beta = 0;
  check(cutensorMpContract(mp, plan, &alpha, a, a, &beta, nullptr, d, workspace, nullptr));
  check(ricciCopy(device, host, d, bytes));
  int wrong = 0;
  for (int i = 0; i < (int)(bytes / sizeof *host); i++) wrong += host[i] != 0.5 * (i % N + 1) * N * (N + 1);
  printf("rank %d: %d wrong elements\n", rank, wrong);

  check(ricciFree(device, a));
  check(ricciFree(device, d));
  check(ricciFree(device, workspace));
  check(cutensorMpDestroyPlan(plan));
  check(cutensorMpDestroyOperationDescriptor(product));
  check(cutensorMpDestroyTensorDescriptor(matrix));
  check(cutensorMpDestroy(mp));
  check(cutensorDestroy(device));
  MPI_Finalize();
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
