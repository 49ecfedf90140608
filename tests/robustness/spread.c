#include "robustness/spread.h"

#include <cutensorMg.h>
#include <stdlib.h>
#include <string.h>

#include "support/case.h"

enum { SIDE = 12, BLOCK = 3, ELEMENTS = SIDE * SIDE, WORKSPACE_BYTES = 1 << 16 };
static const int32_t ik[] = {'i', 'k'}, kj[] = {'k', 'j'}, ij[] = {'i', 'j'};
static const int64_t square[] = {SIDE, SIDE}, blocks[] = {BLOCK, BLOCK};
constexpr double one = 1;
constexpr double zero = 0;

typedef struct {
  double whole[ELEMENTS], spread[ELEMENTS], product[ELEMENTS];
  char workspace[3][WORKSPACE_BYTES];
} Memory;

static Memory *memory_create(void) {
  Memory *memory = allocate(1, sizeof *memory);
  for (int i = 0; i < ELEMENTS; i++) memory->whole[i] = i % 7 - 3;
  return memory;
}

static void check_square_and_free(Memory *memory) {
  for (int i = 0; i < ELEMENTS; i++) {
    double sum = 0;
    for (int k = 0; k < SIDE; k++)
      sum += memory->whole[i % SIDE + k * SIDE] * memory->whole[k + i / SIDE * SIDE];
    insist_on(memory->product[i] == sum, "the product is right");
  }
  free(memory);
}

/* A matrix on the host is dealt to two devices. Its product with the original goes home. */
void spread_over_devices(const char *) {
  const int32_t devices[] = {0, 1}, host = CUTENSOR_MG_DEVICE_HOST;
  const int64_t limit[] = {WORKSPACE_BYTES, WORKSPACE_BYTES};
  Memory *memory = memory_create();
  void *shards[] = {memory->spread, memory->spread + ELEMENTS / 2}, *product[] = {memory->product};
  void *workspaces[] = {memory->workspace[0], memory->workspace[1]};
  const void *whole[] = {memory->whole};
  int64_t advice[2], host_advice = 0;
  cutensorMgHandle_t mg = nullptr;
  cutensorMgTensorDescriptor_t at_home = nullptr, dealt = nullptr;
  INSIST(cutensorMgCreate(&mg, 2, devices));
  INSIST(cutensorMgCreateTensorDescriptor(mg, &at_home, 2, square, nullptr, nullptr, nullptr, nullptr, 1,
                                          &host, CUDA_R_64F));
  INSIST(cutensorMgCreateTensorDescriptor(mg, &dealt, 2, square, nullptr, blocks, nullptr, (int32_t[]){2, 1},
                                          2, devices, CUDA_R_64F));

  cutensorMgCopyDescriptor_t copy = nullptr;
  cutensorMgCopyPlan_t copy_plan = nullptr;
  INSIST(cutensorMgCreateCopyDescriptor(mg, &copy, dealt, ij, at_home, ij));
  INSIST(cutensorMgCopyGetWorkspace(mg, copy, advice, &host_advice));
  INSIST(cutensorMgCreateCopyPlan(mg, &copy_plan, copy, limit, WORKSPACE_BYTES));
  INSIST(cutensorMgCopy(mg, copy_plan, shards, whole, workspaces, memory->workspace[2], nullptr));

  cutensorMgContractionDescriptor_t contraction = nullptr;
  cutensorMgContractionFind_t find = nullptr;
  cutensorMgContractionPlan_t plan = nullptr;
  INSIST(cutensorMgCreateContractionDescriptor(mg, &contraction, dealt, ik, at_home, kj, at_home, ij, at_home,
                                               ij, CUTENSOR_COMPUTE_64F));
  INSIST(cutensorMgCreateContractionFind(mg, &find, CUTENSORMG_ALGO_DEFAULT));
  INSIST(
      cutensorMgContractionGetWorkspace(mg, contraction, find, CUTENSOR_WORKSPACE_MIN, advice, &host_advice));
  INSIST(cutensorMgCreateContractionPlan(mg, &plan, contraction, find, limit, WORKSPACE_BYTES));
  INSIST(cutensorMgContraction(mg, plan, &one, (const void **)shards, whole, &zero, nullptr, product,
                               workspaces, memory->workspace[2], nullptr));

  INSIST(cutensorMgDestroy(mg));
  INSIST(cutensorMgDestroyTensorDescriptor(at_home));
  INSIST(cutensorMgDestroyTensorDescriptor(dealt));
  INSIST(cutensorMgDestroyCopyDescriptor(copy));
  INSIST(cutensorMgDestroyCopyPlan(copy_plan));
  INSIST(cutensorMgDestroyContractionDescriptor(contraction));
  INSIST(cutensorMgDestroyContractionFind(find));
  INSIST(cutensorMgDestroyContractionPlan(plan));
  check_square_and_free(memory);
}

static int gather_own(void *, const void *own, void *all, int bytes) {
  memcpy(all, own, (size_t)bytes);
  return 0;
}

static int send_to_self(void *, const void *out, int out_bytes, int, void *in, int in_bytes, int) {
  if (out_bytes > 0 && out_bytes == in_bytes) memcpy(in, out, (size_t)out_bytes);
  return out_bytes != in_bytes;
}

const ricciMpTransport_t lone_rank = {.size = 1, .allGather = gather_own, .exchange = send_to_self};

/* It takes the operation over. */
static cutensorMpPlan_t plan_of(cutensorMpHandle_t mp, cutensorMpOperationDescriptor_t operation) {
  cutensorMpPlanPreference_t preference = nullptr;
  cutensorMpPlan_t plan = nullptr;
  INSIST(cutensorMpCreatePlanPreference(mp, &preference, CUTENSORMP_ALGO_DEFAULT, WORKSPACE_BYTES, 0));
  INSIST(cutensorMpCreatePlan(mp, &plan, operation, preference));
  INSIST(cutensorMpDestroyPlanPreference(preference));
  INSIST(cutensorMpDestroyOperationDescriptor(operation));
  return plan;
}

/* Copies a matrix to blocks, multiplies that by the original, and unfolds the result. With no memory, it only
 * plans. */
static void work_on_ranks(cutensorMpHandle_t mp, int size, Memory *memory) {
  const cutensorOperator_t same = CUTENSOR_OP_IDENTITY;
  cutensorMpTensorDescriptor_t split = nullptr, dealt = nullptr, flat = nullptr;
  cutensorMpOperationDescriptor_t operation[3] = {nullptr};
  cutensorMpPlan_t plan[3];
  INSIST(cutensorMpCreateTensorDescriptor(mp, &split, 2, square, nullptr, nullptr, nullptr,
                                          (int64_t[]){1, size}, (uint32_t)size, nullptr, CUDA_R_64F));
  INSIST(cutensorMpCreateTensorDescriptor(mp, &dealt, 2, square, nullptr, blocks, nullptr,
                                          (int64_t[]){size, 1}, (uint32_t)size, nullptr, CUDA_R_64F));
  INSIST(cutensorMpCreateTensorDescriptor(mp, &flat, 1, &(int64_t){ELEMENTS}, nullptr, nullptr, nullptr,
                                          &(int64_t){size}, (uint32_t)size, nullptr, CUDA_R_64F));
  INSIST(cutensorMpCreateRedistribution(mp, &operation[0], dealt, ij, split, ij));
  INSIST(cutensorMpCreateContraction(mp, &operation[1], dealt, ik, same, split, kj, same, split, ij, same,
                                     split, ij, nullptr));
  INSIST(cutensorMpCreateUnfolding(mp, &operation[2], split, 1, (int32_t[]){0, 1}, &(int64_t){2}, flat));
  for (int i = 0; i < COUNT_OF(plan); i++) plan[i] = plan_of(mp, operation[i]);
  if (memory) {
    double folded[ELEMENTS];
    INSIST(cutensorMpRedistribute(mp, plan[0], memory->spread, memory->whole, memory->workspace, nullptr));
    INSIST(cutensorMpContract(mp, plan[1], &one, memory->spread, memory->whole, &zero, nullptr, folded,
                              memory->workspace, nullptr));
    INSIST(cutensorMpUnfold(mp, plan[2], folded, memory->product, memory->workspace, nullptr));
  }
  INSIST(cutensorMpDestroy(mp));
  for (int i = 0; i < COUNT_OF(plan); i++) INSIST(cutensorMpDestroyPlan(plan[i]));
  INSIST(cutensorMpDestroyTensorDescriptor(split));
  INSIST(cutensorMpDestroyTensorDescriptor(dealt));
  INSIST(cutensorMpDestroyTensorDescriptor(flat));
}

/* One rank runs, and a model of two plans their messages. */
void spread_over_ranks(const char *device) {
  cutensorMpHandle_t mp = nullptr;
  Memory *memory = memory_create();
  INSIST(ricciMpCreate(&mp, &lone_rank, device, nullptr));
  work_on_ranks(mp, 1, memory);
  check_square_and_free(memory);
  if (strcmp(device, "cpu") != 0) return;
  INSIST(ricciMpCreateForModel(&mp, "h100", 2));
  work_on_ranks(mp, 2, nullptr);
}
