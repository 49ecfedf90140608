/* What the planner predicts for an operation, without building anything. */
#include "api/objects.h"

/* An empty output, a network and a block-sparse product each have one way to run. */
static int algorithm_count(const struct cutensorPlan *draft) {
  return draft->plan && draft->plan->candidate_count > 0 ? draft->plan->candidate_count : 1;
}

Status cutensorOperationNumAlgos(cutensorOperationDescriptor_t desc, int32_t *count) {
  LOG_CALL("desc=%p", (void *)desc);
  TRY(check_object(desc, OBJECT_OPERATION, "desc"));
  TRY(check_not_null(count, "count"));
  struct cutensorPlan draft = {.tag = OBJECT_PLAN};
  /* The operation's own handle may be gone. This one has no cache. */
  struct cutensorHandle handle = {.tag = OBJECT_HANDLE, .device = desc->device};
  struct cutensorPlanPreference uncached = preference_default();
  uncached.value[CUTENSOR_PLAN_PREFERENCE_CACHE_MODE] = CUTENSOR_CACHE_MODE_NONE;
  if (!desc->network && !desc->sparse)
    TRY(plan_object_obtain(&handle, desc, &uncached, WORKSPACE_UNLIMITED, &draft));
  *count = algorithm_count(&draft);
  plan_object_release(&draft);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status predict(const struct cutensorPlan *draft, int32_t algo, double *microseconds) {
  if (algo >= algorithm_count(draft))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "algo is %d, but the operation has only %d", algo,
                algorithm_count(draft));
  if (draft->sparse)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                "the planner does not predict a block-sparse contraction's time");
  const Plan *plan = draft->plan;
  if (!plan)
    *microseconds = program_microseconds(draft->program);
  else if (plan->candidate_count > 0)
    *microseconds = plan->step[plan->selection.first].candidate.microseconds;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorOperationEstimateRuntime(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                                        cutensorPlanPreference_t pref, int32_t algo, float *milliseconds) {
  LOG_CALL("handle=%p desc=%p pref=%p algo=%d", (void *)handle, (void *)desc, (void *)pref, algo);
  TRY(check_not_null(milliseconds, "milliseconds"));
  if (pref) TRY(check_object(pref, OBJECT_PREFERENCE, "pref"));
  struct cutensorPlanPreference asked = pref ? *pref : preference_default();
  /* The ranking has no more places, so a higher number is refused below, by the operation's own count. */
  int32_t place = algo < RANKING_CAPACITY ? algo : RANKING_CAPACITY - 1;
  TRY(cutensorPlanPreferenceSetAttribute(handle, &asked, CUTENSOR_PLAN_PREFERENCE_ALGO, &place,
                                         sizeof place));
  struct cutensorPlan draft = {.tag = OBJECT_PLAN};
  TRY(plan_object_obtain(handle, desc, &asked, WORKSPACE_UNLIMITED, &draft));
  double microseconds = 0;
  Status status = predict(&draft, algo, &microseconds);
  plan_object_release(&draft);
  if (!status) *milliseconds = (float)(microseconds / 1000);
  return status;
}
