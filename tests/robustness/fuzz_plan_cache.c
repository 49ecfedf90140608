/* Reads a damaged plan cache, and then plans the problems that it held. */
#include "robustness/fuzz.h"
#include "support/call.h"

static cutensorHandle_t handle;

static cutensorStatus_t save(const char *path) { return cutensorHandleWritePlanCacheToFile(handle, path); }

static void plan_all(void) {
  Case problems[] = {case_of(PERMUTATION, F32, "ab->ba", "a=5 b=7"),
                     case_of(REDUCTION, F64, "ka->a", "k=90 a=3"),
                     case_of(CONTRACTION, C32, "ik,kj->ij", "i=9 j=8 k=70")};
  for (int i = 0; i < COUNT_OF(problems); i++) {
    cutensorPlan_t plan = nullptr;
    problems[i].tuning = i;
    problems[i].workspace_limit = 1 << 20;
    require(!call_plan(handle, &problems[i], 0, &plan));
    require(plan_workspace(handle, plan) <= problems[i].workspace_limit);
    free(plan_description(plan));
    cutensorDestroyPlan(plan);
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static Specimen specimen;
  if (!handle) {
    require(!ricciCreate(&handle, "cpu") && !cutensorHandleResizePlanCache(handle, 3));
    plan_all();
    specimen_create(&specimen, save);
  }
  specimen_damage(&specimen, (Input){data, data + size});
  uint32_t count = 0;
  const cutensorStatus_t status = cutensorHandleReadPlanCacheFromFile(handle, specimen.path, &count);
  require(size > 0 || (!status && count == 3));
  require(!status || status == CUTENSOR_STATUS_IO_ERROR || status == CUTENSOR_STATUS_INVALID_VALUE ||
          status == CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE);
  plan_all();
  return 0;
}
