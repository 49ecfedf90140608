/* An FP64 product of N x N matrices, each split by columns, through libcutensorMp.
 *   mpirun -n RANKS bench_ranks N    its least time, and with one rank the core library's too
 *   bench_ranks N GRID_ROWS GRID_COLUMNS    the plan for that grid of H100s */
#include <math.h>
#include <ricciMpi.h>

#include "../examples/check.h"

enum { REPEATS = 9 };
static const int32_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};
static const cutensorOperator_t as_is = CUTENSOR_OP_IDENTITY;
constexpr double alpha = 1;
constexpr double beta = 0;

static cutensorHandle_t core;
static cutensorPlan_t core_plan;
static cutensorMpHandle_t mp;
static cutensorMpPlan_t plan;
static void *a, *d, *workspace;
static uint64_t workspace_bytes;

static void plan_on_grid(int64_t n, int64_t rows, int64_t columns) {
  cutensorMpTensorDescriptor_t m = nullptr;
  cutensorMpOperationDescriptor_t product = nullptr;
  check(cutensorMpCreateTensorDescriptor(mp, &m, 2, (int64_t[]){n, n}, nullptr, nullptr, nullptr,
                                         (int64_t[]){rows, columns}, (uint32_t)(rows * columns), nullptr,
                                         CUDA_R_64F));
  check(cutensorMpCreateContraction(mp, &product, m, ik, as_is, m, kj, as_is, m, ij, as_is, m, ij, nullptr));
  check(cutensorMpCreatePlan(mp, &plan, product, nullptr));
  check(cutensorMpPlanGetAttribute(mp, plan, CUTENSORMP_PLAN_REQUIRED_WORKSPACE_DEVICE, &workspace_bytes,
                                   sizeof workspace_bytes));
}

static void plan_in_core(int64_t n) {
  cutensorTensorDescriptor_t m = nullptr;
  cutensorOperationDescriptor_t product = nullptr;
  check(cutensorCreateTensorDescriptor(core, &m, 2, (int64_t[]){n, n}, nullptr, CUDA_R_64F, 256));
  check(cutensorCreateContraction(core, &product, m, ik, as_is, m, kj, as_is, m, ij, as_is, m, ij, nullptr));
  check(cutensorCreatePlan(core, &core_plan, product, nullptr, workspace_bytes));
}

static cutensorStatus_t multiply(void *in_core) {
  if (in_core)
    return cutensorContract(core, core_plan, &alpha, a, a, &beta, d, d, workspace, workspace_bytes, nullptr);
  return cutensorMpContract(mp, plan, &alpha, a, a, &beta, d, d, workspace, nullptr);
}

static double slowest_rank_microseconds(void *in_core) {
  double time = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  check(ricciTime(core, nullptr, multiply, in_core, &time));
  MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return time;
}

static void measure(int64_t n) {
  int rank = 0, size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  check(cutensorCreate(&core));
  check(ricciMpCreateMpi(&mp, MPI_COMM_WORLD, nullptr, nullptr));
  plan_on_grid(n, 1, size);
  if (size == 1) plan_in_core(n);
  size_t count = (size_t)(n * ((n + size - 1) / size));
  double *host = malloc((count + 1) * sizeof *host), least = INFINITY, least_in_core = INFINITY;
  if (!host) abort();
  for (size_t i = 0; i < count; i++) host[i] = 1.0 / (double)(i % 97 + 1);
  a = upload(core, host, count * sizeof *host);
  d = upload(core, host, count * sizeof *host);
  free(host);
  check(ricciAllocate(core, workspace_bytes, &workspace));
  for (int i = 0; i < REPEATS; i++) {
    least = fmin(least, slowest_rank_microseconds(nullptr));
    if (size == 1) least_in_core = fmin(least_in_core, slowest_rank_microseconds(core));
  }
  if (rank == 0) printf("%d ranks: %.1f us\n", size, least);
  if (size == 1) printf("core library: %.1f us\n", least_in_core);
  check(cutensorMpDestroy(mp));
}

static void predict(int64_t n, int64_t rows, int64_t columns) {
  char description[512];
  check(ricciMpCreateForModel(&mp, "h100", (int)(rows * columns)));
  plan_on_grid(n, rows, columns);
  check(ricciMpDescribePlan(plan, description, sizeof description, nullptr));
  printf("%s", description);
}

int main(int argc, char **argv) {
  long number[3] = {};
  bool is_valid = argc == 2 || argc == 4;
  for (int i = 1; is_valid && i < argc; i++) {
    char *end = nullptr;
    number[i - 1] = strtol(argv[i], &end, 10);
    is_valid = !*end && number[i - 1] > 0 && number[i - 1] <= (i == 1 ? INT32_MAX : INT16_MAX);
  }
  if (!is_valid)
    check(ricciFail(CUTENSOR_STATUS_INVALID_VALUE, "usage: bench_ranks N [GRID_ROWS GRID_COLUMNS]"));
  if (argc == 4) {
    predict(number[0], number[1], number[2]);
    return EXIT_SUCCESS;
  }
  MPI_Init(nullptr, nullptr);
  measure(number[0]);
  return MPI_Finalize();
}
