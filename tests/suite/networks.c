#include "suite/networks.h"

enum { DESCRIPTION_BYTES = 16384 };

cutensorPlanPreference_t preference_with(cutensorPlanPreferenceAttribute_t attribute, int32_t value) {
  cutensorPlanPreference_t preference = nullptr;
  assert_success(
      cutensorCreatePlanPreference(handle, &preference, CUTENSOR_ALGO_DEFAULT, CUTENSOR_JIT_MODE_NONE));
  assert_success(cutensorPlanPreferenceSetAttribute(handle, preference, attribute, &value, sizeof value));
  return preference;
}

cutensorPlan_t plan_network(const NetworkCase *network, cutensorPlanPreference_t preference, uint64_t limit) {
  cutensorOperationDescriptor_t desc = nullptr;
  cutensorPlan_t plan = nullptr;
  cutensorStatus_t status = network_describe(handle, network, &desc);
  if (!status) status = cutensorCreatePlan(handle, &plan, desc, preference, limit);
  if (status) network_print(network);
  assert_success(status);
  assert_success(cutensorDestroyOperationDescriptor(desc));
  assert_true(plan_workspace(handle, plan) <= limit);
  return plan;
}

void assert_plan_says(cutensorPlan_t plan, const char *text) {
  char description[DESCRIPTION_BYTES];
  assert_success(ricciDescribePlan(plan, description, sizeof description, nullptr));
  assert_contains(description, text);
}

void assert_plan_right(const NetworkCase *network, cutensorPlan_t plan) {
  if (network_runs_right(handle, network, plan)) return;
  network_print(network);
  assert_plan_says(plan, "the right result");
}

uint64_t assert_network_right(const NetworkCase *network, uint64_t limit, const char *plan_text) {
  cutensorPlan_t plan = plan_network(network, nullptr, limit);
  assert_plan_right(network, plan);
  assert_plan_says(plan, plan_text);
  const uint64_t required = plan_workspace(handle, plan);
  assert_success(cutensorDestroyPlan(plan));
  return required;
}
