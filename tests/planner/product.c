#include "product.h"

#include <stdlib.h>

void product_move(Product *product, const char *device) {
  assert_ok(cutensorDestroy(product->handle));
  assert_ok(ricciCreate(&product->handle, device));
}

void product_resize(Product *product, int64_t extent) {
  const int64_t extents[] = {extent, extent};
  const int32_t a[] = {'m', 'k'}, b[] = {'k', 'n'}, d[] = {'m', 'n'};
  const cutensorOperator_t same = CUTENSOR_OP_IDENTITY;
  cutensorTensorDescriptor_t matrix = nullptr;
  assert_ok(cutensorCreateTensorDescriptor(product->handle, &matrix, 2, extents, nullptr, CUDA_R_32F, 4));
  assert_ok(cutensorDestroyOperationDescriptor(product->operation));
  assert_ok(cutensorCreateContraction(product->handle, &product->operation, matrix, a, same, matrix, b, same,
                                      matrix, d, same, matrix, d, nullptr));
  assert_ok(cutensorDestroyTensorDescriptor(matrix));
}

int product_set_up(void **state) {
  static Product product;
  product = (Product){};
  fake = (Fake){};
  product_move(&product, "gpu:0");
  product_resize(&product, 4);
  *state = &product;
  return cutensorCreatePlanPreference(product.handle, &product.preference, CUTENSOR_ALGO_DEFAULT,
                                      CUTENSOR_JIT_MODE_NONE);
}

int product_tear_down(void **state) {
  Product *product = *state;
  assert_ok(cutensorDestroy(product->handle));
  assert_ok(cutensorDestroyPlan(product->plan));
  assert_ok(cutensorDestroyPlanPreference(product->preference));
  assert_ok(cutensorDestroyOperationDescriptor(product->operation));
  return fake.live_allocations;
}

void product_prefer(Product *product, cutensorPlanPreferenceAttribute_t attribute, int32_t value) {
  assert_ok(cutensorPlanPreferenceSetAttribute(product->handle, product->preference, attribute, &value,
                                               sizeof value));
}

uint64_t product_estimate(const Product *product, cutensorWorksizePreference_t preference) {
  uint64_t estimate = 0;
  assert_ok(cutensorEstimateWorkspaceSize(product->handle, product->operation, product->preference,
                                          preference, &estimate));
  return estimate;
}

static uint64_t required_workspace(const Product *product) {
  uint64_t bytes = 0;
  assert_ok(cutensorPlanGetAttribute(product->handle, product->plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE, &bytes,
                                     sizeof bytes));
  return bytes;
}

uint64_t product_plan(Product *product, uint64_t limit) {
  assert_ok(cutensorDestroyPlan(product->plan));
  product->plan = nullptr;
  assert_ok(
      cutensorCreatePlan(product->handle, &product->plan, product->operation, product->preference, limit));
  assert_in_range(required_workspace(product), 0, limit);
  return required_workspace(product);
}

/* The fake reads no tensor. The workspace is at an odd address. */
cutensorStatus_t product_run(const Product *product) {
  float one = 1, zero = 0, a = 0, b = 0, d = 0;
  uint64_t bytes = required_workspace(product);
  char *workspace = malloc(bytes + 1);
  cutensorStatus_t status = cutensorContract(product->handle, product->plan, &one, &a, &b, &zero, &d, &d,
                                             workspace + 1, bytes, nullptr);
  free(workspace);
  return status;
}

int product_variant(Product *product) {
  product_plan(product, product_estimate(product, CUTENSOR_WORKSPACE_DEFAULT));
  assert_ok(product_run(product));
  return fake.last_variant;
}
