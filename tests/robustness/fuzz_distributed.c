/* Describes any copy or contraction of block-cyclic tensors, sensible or not, and plans it: for Mg on the
 * CPU, or for Mp on a model. */
#include <cutensorMg.h>
#include <cutensorMp.h>

#include "robustness/fuzz.h"
#include "support/call.h"

enum { MOST_LABELS = 5, PLACES = 4, MOST_SHARDS = 8 };

typedef struct {
  cudaDataType_t type;
  uint32_t rank, shard_count;
  int32_t label[MOST_LABELS], place[MOST_SHARDS], narrow_ways[MOST_LABELS];
  int64_t extent[MOST_LABELS], ways[MOST_LABELS];
  /* Element strides, block sizes and block strides. */
  int64_t optional[3][MOST_LABELS], *given[3];
} Layout;

typedef struct {
  bool contracts;
  Layout tensor[TENSOR_COUNT];
  int64_t workspace;
} Request;

static void take_distribution(Input *input, Layout *layout) {
  const uint64_t given = take(input, 1), first_place = take(input, 1);
  uint32_t grid = 1;
  for (int j = 0; j < COUNT_OF(layout->given); j++)
    layout->given[j] = given >> j & 1 ? layout->optional[j] : nullptr;
  for (uint32_t i = 0; i < layout->rank; i++) {
    layout->ways[i] = layout->narrow_ways[i] = (int32_t)(take(input, 1) + 1) % (PLACES + 1);
    grid *= (uint32_t)layout->ways[i];
    for (int j = 0; j < COUNT_OF(layout->given); j++)
      if (layout->given[j]) layout->optional[j][i] = take_size(input);
  }
  layout->shard_count = (uint32_t)take_rarely(input, (int)(grid % (MOST_SHARDS + 1)), MOST_SHARDS + 1);
  for (uint32_t i = 0; i < layout->shard_count; i++)
    layout->place[i] = first_place >= RARELY ? -1 - (int)first_place % 2 : (int)((first_place + i) % PLACES);
}

static void take_request(Input *input, Request *request) {
  const Type type = take(input, 1) % TYPE_COUNT;
  request->contracts = take(input, 1) % 2;
  request->workspace = take(input, 1) % 2 ? take_size(input) : 1 << 30;
  for (int label = 0, count = (int)take(input, 1) % (MOST_LABELS + 1); label < count; label++) {
    const int64_t extent = take_size(input);
    const uint64_t holders = take(input, 1);
    for (TensorIndex x = A; x <= D; x++) {
      Layout *layout = &request->tensor[x];
      if (!(holders >> (x == C ? D : x) & 1)) continue;
      const uint32_t last = layout->rank++, place = holders >> (TENSOR_COUNT + x) & 1 ? 0 : last;
      layout->label[last] = layout->label[place];
      layout->extent[last] = layout->extent[place];
      layout->label[place] = take_rarely(input, label, MOST_LABELS);
      layout->extent[place] = take_rarely(input, 0, 2) ? take_size(input) : extent;
    }
  }
  for (TensorIndex x = A; x <= D; x++) {
    request->tensor[x].type = type_facts[take_rarely(input, (int)type, TYPE_COUNT)].public_type;
    take_distribution(input, &request->tensor[x]);
  }
}

#define LAYOUT(l) (l)->rank, (l)->extent, (l)->given[0], (l)->given[1], (l)->given[2]
#define TENSOR(x) desc[x], request->tensor[x].label

static void plan_for_mg(const Request *request) {
  static cutensorMgHandle_t handle;
  require(handle ||
          (!setenv("RICCI_DEVICE", "cpu", 1) && !cutensorMgCreate(&handle, PLACES, (int32_t[]){0, 1, 2, 3})));
  cutensorMgTensorDescriptor_t desc[TENSOR_COUNT] = {nullptr};
  cutensorMgCopyDescriptor_t copy = nullptr;
  cutensorMgCopyPlan_t copy_plan = nullptr;
  cutensorMgContractionDescriptor_t product = nullptr;
  cutensorMgContractionPlan_t product_plan = nullptr;
  for (TensorIndex x = A; x <= D; x++) {
    const Layout *l = &request->tensor[x];
    require(is_success_or_refusal(cutensorMgCreateTensorDescriptor(
        handle, &desc[x], LAYOUT(l), l->narrow_ways, l->shard_count, l->place, l->type)));
  }
  const int64_t bytes = request->workspace, each[PLACES] = {bytes, bytes, bytes, bytes};
  require(is_success_or_refusal(
      request->contracts ? cutensorMgCreateContractionDescriptor(handle, &product, TENSOR(A), TENSOR(B),
                                                                 TENSOR(C), TENSOR(D), CUTENSOR_COMPUTE_32F)
                         : cutensorMgCreateCopyDescriptor(handle, &copy, TENSOR(D), TENSOR(A))));
  require(is_success_or_refusal(
      request->contracts
          ? cutensorMgCreateContractionPlan(handle, &product_plan, product, nullptr, each, bytes)
          : cutensorMgCreateCopyPlan(handle, &copy_plan, copy, each, bytes)));
  require(!cutensorMgDestroyCopyPlan(copy_plan) && !cutensorMgDestroyCopyDescriptor(copy) &&
          !cutensorMgDestroyContractionPlan(product_plan) &&
          !cutensorMgDestroyContractionDescriptor(product));
  for (TensorIndex x = A; x <= D; x++) require(!cutensorMgDestroyTensorDescriptor(desc[x]));
}

static void plan_for_mp(const Request *request) {
  static cutensorMpHandle_t handle;
  require(handle || !ricciMpCreateForModel(&handle, "h100", PLACES));
  const cutensorOperator_t same = CUTENSOR_OP_IDENTITY;
  cutensorMpTensorDescriptor_t desc[TENSOR_COUNT] = {nullptr};
  cutensorMpOperationDescriptor_t operation = nullptr;
  cutensorMpPlanPreference_t preference = nullptr;
  cutensorMpPlan_t plan = nullptr;
  for (TensorIndex x = A; x <= D; x++) {
    const Layout *l = &request->tensor[x];
    require(is_success_or_refusal(cutensorMpCreateTensorDescriptor(handle, &desc[x], LAYOUT(l), l->ways,
                                                                   l->shard_count, l->place, l->type)));
  }
  require(is_success_or_refusal(
      request->contracts ? cutensorMpCreateContraction(handle, &operation, TENSOR(A), same, TENSOR(B), same,
                                                       TENSOR(C), same, TENSOR(D), nullptr)
                         : cutensorMpCreateRedistribution(handle, &operation, TENSOR(D), TENSOR(A))));
  require(!cutensorMpCreatePlanPreference(handle, &preference, CUTENSORMP_ALGO_DEFAULT,
                                          (uint64_t)request->workspace, 0));
  require(is_success_or_refusal(cutensorMpCreatePlan(handle, &plan, operation, preference)));
  require(!plan || !ricciMpDescribePlan(plan, nullptr, 0, nullptr));
  require(!cutensorMpDestroyPlan(plan) && !cutensorMpDestroyPlanPreference(preference) &&
          !cutensorMpDestroyOperationDescriptor(operation));
  for (TensorIndex x = A; x <= D; x++) require(!cutensorMpDestroyTensorDescriptor(desc[x]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Input input = {data, data + size};
  const bool is_mg = take(&input, 1) % 2;
  Request request = {};
  take_request(&input, &request);
  (is_mg ? plan_for_mg : plan_for_mp)(&request);
  return 0;
}
