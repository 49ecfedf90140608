/* Attributes, workspace estimates, lifetimes, devices and versions. */
#include <stdlib.h>

#include "suite/suite.h"

#define GET(operation, name, place)                                                                          \
  cutensorOperationDescriptorGetAttribute(handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_##name, &(place), \
                                          sizeof(place))
#define SET(operation, name, place)                                                                          \
  cutensorOperationDescriptorSetAttribute(handle, operation, CUTENSOR_OPERATION_DESCRIPTOR_##name, &(place), \
                                          sizeof(place))

static void the_scalar_type_follows_the_operation(void **) {
  for (int i = 0; i < KIND_COUNT * TYPE_COUNT * COMPUTE_COUNT; i++) {
    Case problem = case_of(i % KIND_COUNT, i / KIND_COUNT % TYPE_COUNT, "a,a->a", "a=2");
    problem.compute = i / KIND_COUNT / TYPE_COUNT;
    cutensorOperationDescriptor_t operation = nullptr;
    cudaDataType_t type = CUDA_R_4I;
    assert_success(call_describe(handle, &problem, &operation));
    assert_success(GET(operation, SCALAR_TYPE, type));
    assert_int_equal(type, type_facts[case_scalar_type(&problem)].public_type);
    cutensorDestroyOperationDescriptor(operation);
  }
}

static void an_operation_has_attributes(void **) {
  Case problem = case_of(CONTRACTION, C32, "ik,kj->ij", "i=3 j=5 k=4");
  cutensorOperationDescriptor_t operation = nullptr;
  assert_success(call_describe(handle, &problem, &operation));
  float flops = 0, bytes = 0;
  assert_success(GET(operation, FLOPS, flops));
  assert_success(GET(operation, MOVED_BYTES, bytes));
  assert_true(flops == 8 * 3 * 5 * 4 && bytes == 8 * (12 + 20 + 15 + 15));

  int32_t tag = -1, new_tag = 42;
  assert_success(GET(operation, TAG, tag));
  assert_int_equal(tag, 0);
  assert_success(SET(operation, TAG, new_tag));
  assert_success(GET(operation, TAG, tag));
  assert_int_equal(tag, 42);

  uint32_t left[2] = {1, 2}, got[2] = {9, 9};
  assert_success(SET(operation, PADDING_LEFT, left));
  assert_success(GET(operation, PADDING_RIGHT, got));
  assert_true(got[0] == 0 && got[1] == 0);
  assert_success(GET(operation, PADDING_LEFT, got));
  assert_memory_equal(got, left, sizeof left);

  int64_t wide = 0;
  assert_refused(GET(operation, TAG, wide), INVALID_VALUE, "sizeInBytes is 8");
  assert_refused(SET(operation, PADDING_VALUE, tag), INVALID_VALUE, "sizeInBytes is 4");
  assert_refused(SET(operation, FLOPS, flops), INVALID_VALUE, "read-only");
  assert_refused(cutensorOperationDescriptorGetAttribute(handle, operation, 99, &tag, 4), INVALID_VALUE,
                 "99");
  assert_refused(cutensorOperationDescriptorGetAttribute(handle, operation, 0, nullptr, 4), INVALID_VALUE,
                 "buf");
  cutensorDestroyOperationDescriptor(operation);
}

static void a_preference_has_attributes(void **) {
  /* By attribute number. */
  static const struct {
    int32_t initial, other, invalid;
  } values[] = {{0, 1, 2},  {1, 0, 2}, {4, 7, 0},   {CUTENSOR_ALGO_TTGT, CUTENSOR_ALGO_GETT, -99},
                {0, 3, -1}, {1, 0, 9}, {-1, 80, 35}};
  cutensorPlanPreference_t preference = nullptr;
  assert_refused(cutensorCreatePlanPreference(handle, &preference, -99, CUTENSOR_JIT_MODE_NONE),
                 INVALID_VALUE, "-99");
  assert_success(
      cutensorCreatePlanPreference(handle, &preference, CUTENSOR_ALGO_TTGT, CUTENSOR_JIT_MODE_DEFAULT));
  int32_t got = 0;
  for (int i = 0; i < COUNT_OF(values); i++) {
    char invalid[16];
    snprintf(invalid, sizeof invalid, "is %d", values[i].invalid);
    assert_success(cutensorPlanPreferenceGetAttribute(handle, preference, i, &got, sizeof got));
    assert_int_equal(got, values[i].initial);
    assert_success(cutensorPlanPreferenceSetAttribute(handle, preference, i, &values[i].other, sizeof got));
    assert_refused(cutensorPlanPreferenceSetAttribute(handle, preference, i, &values[i].invalid, sizeof got),
                   INVALID_VALUE, invalid);
    assert_success(cutensorPlanPreferenceGetAttribute(handle, preference, i, &got, sizeof got));
    assert_int_equal(got, values[i].other);
  }
  assert_refused(cutensorPlanPreferenceGetAttribute(handle, preference, 99, &got, sizeof got), INVALID_VALUE,
                 "99");
  assert_refused(cutensorPlanPreferenceSetAttribute(handle, preference, 0, &got, 1), INVALID_VALUE,
                 "sizeInBytes is 1");
  cutensorDestroyPlanPreference(preference);
}

static void check_estimates(cutensorHandle_t planner, const Case *problem) {
  cutensorOperationDescriptor_t operation = nullptr;
  assert_success(call_describe(planner, problem, &operation));
  uint64_t estimate[CUTENSOR_WORKSPACE_MAX + 1] = {};
  for (int i = 0; i < COUNT_OF(estimate); i++) {
    if (i > 0) assert_success(cutensorEstimateWorkspaceSize(planner, operation, nullptr, i, &estimate[i]));
    cutensorPlan_t plan = nullptr;
    assert_success(cutensorCreatePlan(planner, &plan, operation, nullptr, estimate[i]));
    assert_true(plan_workspace(planner, plan) <= estimate[i]);
    assert_true(i == 0 || estimate[i - 1] <= estimate[i]);
    cutensorDestroyPlan(plan);
  }
  assert_refused(cutensorEstimateWorkspaceSize(planner, operation, nullptr, 4, estimate), INVALID_VALUE,
                 "workspacePref is 4");
  cutensorDestroyOperationDescriptor(operation);
}

/* No workspace at all counts as the lowest estimate. */
static void every_estimate_is_enough_on_every_card(void **) {
  const char *const models[] = {nullptr, "H100", "a100", "sm_86", " SM_89\n"};
  for (int i = 0; i < COUNT_OF(models); i++) {
    cutensorHandle_t planner = nullptr;
    assert_success(models[i] ? ricciCreateForModel(&planner, models[i]) : cutensorCreate(&planner));
    for (uint64_t seed = 0; seed < 200; seed++) {
      Case problem = generate_case(seed, &(Wishes){ANY, ANY, 1000, STYLE_USUAL});
      check_estimates(planner, &problem);
    }
    cutensorDestroy(planner);
  }
}

static void a_model_describes_plans_but_cannot_run_them(void **) {
  cutensorHandle_t model = nullptr;
  cutensorPlan_t plan = nullptr;
  ricciDeviceInfo_t info;
  Case problem = case_of(PERMUTATION, F32, "ab->ba", "a=64 b=64");
  assert_success(ricciCreateForModel(&model, "h100"));
  assert_success(ricciGetDeviceInfo(model, &info));
  assert_true(info.kind == RICCI_DEVICE_GPU_MODEL && info.architecture == 90 && info.multiprocessors == 132);
  assert_success(call_plan(model, &problem, 0, &plan));
  float a = 0, b = 0;
  assert_refused(cutensorPermute(model, plan, &a, &a, &b, nullptr), ARCH_MISMATCH, "model");
  assert_refused(cutensorPermute(handle, plan, &a, &a, &b, nullptr), ARCH_MISMATCH, "another device");

  /* The plan outlives its handle. */
  assert_success(cutensorDestroy(model));
  char *whole = plan_description(plan), part[8];
  size_t length = 0;
  assert_contains(whole, "H100");
  assert_success(ricciDescribePlan(plan, part, sizeof part, &length));
  assert_true(length == strlen(whole) && strlen(part) == sizeof part - 1 &&
              strncmp(part, whole, strlen(part)) == 0);
  free(whole);
  assert_success(cutensorDestroyPlan(plan));
}

static void tf32_can_be_forbidden(void **) {
  Case problem = case_of(CONTRACTION, F32, "ik,kj->ij", "i=64 j=64 k=64");
  problem.compute = COMPUTE_TF32;
  for (int allowed = 0; allowed <= 1; allowed++) {
    cutensorHandle_t other = nullptr;
    cutensorPlan_t plan = nullptr;
    setenv("NVIDIA_TF32_OVERRIDE", allowed ? "1" : "0", true);
    assert_success(cutensorCreate(&other));
    unsetenv("NVIDIA_TF32_OVERRIDE");
    assert_success(call_plan(other, &problem, 0, &plan));
    char *description = plan_description(plan);
    assert_int_equal(strstr(description, "tf32 products") != nullptr, allowed);
    free(description);
    cutensorDestroyPlan(plan);
    cutensorDestroy(other);
  }
}

static void destroying_null_succeeds(void **) {
  assert_success(cutensorDestroy(nullptr));
  assert_success(cutensorDestroyTensorDescriptor(nullptr));
  assert_success(cutensorDestroyOperationDescriptor(nullptr));
  assert_success(cutensorDestroyPlanPreference(nullptr));
  assert_success(cutensorDestroyPlan(nullptr));
}

static void versions_and_error_names(void **) {
  assert_int_equal(cutensorGetVersion(), 20801);
  assert_in_range(cutensorGetCudartVersion(), 12000, 99000);
  assert_string_equal(ricciGetVersion(), RICCI_VERSION);
  assert_string_equal(cutensorGetErrorString(0), "CUTENSOR_STATUS_SUCCESS");
  assert_string_equal(cutensorGetErrorString(15), "CUTENSOR_STATUS_NOT_SUPPORTED");
  assert_string_equal(cutensorGetErrorString(19), "CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE");
  assert_string_equal(cutensorGetErrorString(2), "<unknown>");
}

int run_objects(void) {
  const struct CMUnitTest objects[] = {
      cmocka_unit_test(the_scalar_type_follows_the_operation),
      cmocka_unit_test(an_operation_has_attributes),
      cmocka_unit_test(a_preference_has_attributes),
      cmocka_unit_test(every_estimate_is_enough_on_every_card),
      cmocka_unit_test(a_model_describes_plans_but_cannot_run_them),
      cmocka_unit_test(tf32_can_be_forbidden),
      cmocka_unit_test(destroying_null_succeeds),
      cmocka_unit_test(versions_and_error_names),
  };
  return cmocka_run_group_tests(objects, nullptr, nullptr);
}
