/* Host-side costs of a library with the cuTENSOR 2 ABI: start-up, planning and launch.
 * nvcc -O2 -I../include latency.c -o latency -ldl && ./latency path/to/libcutensor.so.2 */
#include <cuda_runtime_api.h>
#include <cutensor.h>
#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define OK(call) require(!(call), #call)
/* clang-format off */
#define FUNCTIONS(X) \
  X(Create) X(Destroy) X(CreateTensorDescriptor) X(DestroyTensorDescriptor) X(CreateContraction) \
  X(DestroyOperationDescriptor) X(CreatePlanPreference) X(DestroyPlanPreference) X(EstimateWorkspaceSize) \
  X(CreatePlan) X(DestroyPlan) X(Contract)
/* clang-format on */
/* nvcc may hand this file to a compiler that is older than C23. */
#define DECLARE(name) static __typeof__(cutensor##name) *(name);
#define LOAD(name) OK(!((name) = (__typeof__(name))dlsym(library, "cutensor" #name)));
FUNCTIONS(DECLARE)

static void require(int succeeded, const char *call) {
  if (succeeded) return;
  fprintf(stderr, "failed: %s\n", call);
  exit(1);
}

enum { BUFFER = 64 << 20, ROUNDS = 200 };
static cutensorHandle_t handle;
static cutensorComputeDescriptor_t compute;
static void *a, *b, *d, *workspace;

static double now_us(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e6 + t.tv_nsec / 1e3;
}

/* D[a,s,c,w] = A[a,w,b] B[b,s,c], from descriptors to plan. */
static cutensorPlan_t plan_for(int64_t bond, int64_t width) {
  int64_t extent[3][4] = {{bond, width, bond}, {bond, 2, bond}, {bond, 2, bond, width}};
  int32_t mode[3][4] = {{'a', 'w', 'b'}, {'b', 's', 'c'}, {'a', 's', 'c', 'w'}};
  cutensorTensorDescriptor_t t[3];
  cutensorOperationDescriptor_t op;
  cutensorPlanPreference_t preference;
  cutensorPlan_t plan;
  uint64_t limit;
  for (int i = 0; i < 3; i++)
    OK(CreateTensorDescriptor(handle, &t[i], i < 2 ? 3 : 4, extent[i], NULL, CUTENSOR_R_64F, 256));
  OK(CreateContraction(handle, &op, t[0], mode[0], CUTENSOR_OP_IDENTITY, t[1], mode[1], CUTENSOR_OP_IDENTITY,
                       t[2], mode[2], CUTENSOR_OP_IDENTITY, t[2], mode[2], compute));
  OK(CreatePlanPreference(handle, &preference, CUTENSOR_ALGO_DEFAULT, CUTENSOR_JIT_MODE_NONE));
  OK(EstimateWorkspaceSize(handle, op, preference, CUTENSOR_WORKSPACE_DEFAULT, &limit));
  OK(CreatePlan(handle, &plan, op, preference, limit < BUFFER ? limit : (uint64_t)BUFFER));
  for (int i = 0; i < 3; i++) DestroyTensorDescriptor(t[i]);
  DestroyOperationDescriptor(op);
  DestroyPlanPreference(preference);
  return plan;
}

static void run(cutensorPlan_t plan) {
  double one = 1, zero = 0;
  OK(Contract(handle, plan, &one, a, b, &zero, d, d, workspace, (uint64_t)BUFFER, NULL));
}

static void report(const char *what, double start, int rounds) {
  OK(cudaDeviceSynchronize());
  printf("%s\t%.1f us\n", what, (now_us() - start) / rounds);
}

static void whole_call(int64_t bond, int64_t width) {
  cutensorPlan_t plan = plan_for(bond, width);
  run(plan);
  DestroyPlan(plan);
}

/* Every input holds the same x, so D's first element is 16 x^2. */
static void check_result(void) {
  double x, got;
  OK(cudaMemcpy(&x, a, sizeof x, cudaMemcpyDeviceToHost));
  OK(cudaMemcpy(&got, d, sizeof got, cudaMemcpyDeviceToHost));
  OK(!(fabs(got / (16 * x * x) - 1) < 1e-14));
  OK(cudaMemset(d, 0, BUFFER) || cudaDeviceSynchronize());
}

static void time_empty_kernel(void) {
  static const char ptx[] = ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry empty() { ret; }";
  const dim3 one = {1, 1, 1};
  cudaLibrary_t library;
  cudaKernel_t kernel;
  OK(cudaLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
  OK(cudaLibraryGetKernel(&kernel, library, "empty"));
  OK(cudaLaunchKernel(kernel, one, one, NULL, 0, NULL) || cudaDeviceSynchronize());
  double start = now_us();
  for (int i = 0; i < 10 * ROUNDS; i++) OK(cudaLaunchKernel(kernel, one, one, NULL, 0, NULL));
  report("launch an empty kernel", start, 10 * ROUNDS);
}

int main(int argc, char **argv) {
  OK(argc != 2);
  void **buffers[] = {&a, &b, &d, &workspace};
  for (int i = 0; i < 4; i++) OK(cudaMalloc(buffers[i], BUFFER) || cudaMemset(*buffers[i], 0x3f, BUFFER));
  OK(cudaDeviceSynchronize());

  double start = now_us();
  void *library = dlopen(argv[1], RTLD_NOW);
  OK(!library);
  FUNCTIONS(LOAD)
  compute = *(cutensorComputeDescriptor_t *)dlsym(library, "CUTENSOR_COMPUTE_DESC_64F");
  OK(Create(&handle));
  whole_call(16, 5);
  report("load to first result", start, 1);
  check_result();

  start = now_us();
  for (int i = 0; i < ROUNDS; i++) whole_call(17 + i % 50, 2 + i / 50);
  report("describe, plan, run: new shape", start, ROUNDS);

  start = now_us();
  for (int i = 0; i < ROUNDS; i++) whole_call(16, 5);
  report("describe, plan, run: seen shape", start, ROUNDS);

  cutensorPlan_t plan = plan_for(16, 5);
  start = now_us();
  for (int i = 0; i < 10 * ROUNDS; i++) run(plan);
  report("run a kept plan", start, 10 * ROUNDS);
  check_result();
  time_empty_kernel();

  start = now_us();
  for (int i = 0; i < ROUNDS; i++) {
    cutensorHandle_t another;
    OK(Create(&another) || Destroy(another));
  }
  report("create and destroy a handle", start, ROUNDS);
  return 0;
}
