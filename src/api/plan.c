/* Workspace estimates and plans. */
#include <inttypes.h>

#include "api/objects.h"

/* Clients that ask for the least workspace still want speed, and a little buys most of it. */
enum { MINIMAL_WORKSPACE = 16 << 20 };

static Status obtain_plan(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                          cutensorPlanPreference_t pref, uint64_t limit, Plan **plan) {
  TRY(check_handle(handle));
  TRY(check_object(desc, OBJECT_OPERATION, "desc"));
  PlanRequest request = {.operation = desc->operation};
  /* Element-wise calls have no workspace argument. */
  if (operation_folds(desc->operation->expression.kind))
    request.workspace_limit = limit < WORKSPACE_UNLIMITED ? limit : WORKSPACE_UNLIMITED;
  bool cached = false;
  TRY(preference_apply(handle, pref, &request, &cached));
  return cached ? cache_obtain(&handle->cache, &request, plan) : plan_create(&request, plan);
}

Status cutensorEstimateWorkspaceSize(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                                     cutensorPlanPreference_t pref,
                                     cutensorWorksizePreference_t workspacePref,
                                     uint64_t *workspaceSizeEstimate) {
  LOG_CALL("handle=%p desc=%p pref=%p workspacePref=%d", (void *)handle, (void *)desc, (void *)pref,
           (int)workspacePref);
  TRY(check_not_null(workspaceSizeEstimate, "workspaceSizeEstimate"));
  if (workspacePref < CUTENSOR_WORKSPACE_MIN || workspacePref > CUTENSOR_WORKSPACE_MAX)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "workspacePref is %d; it must be MIN, DEFAULT or MAX",
                (int)workspacePref);
  Plan *plan = NULL;
  TRY(obtain_plan(handle, desc, pref,
                  workspacePref == CUTENSOR_WORKSPACE_MIN ? MINIMAL_WORKSPACE : WORKSPACE_UNLIMITED, &plan));
  *workspaceSizeEstimate = workspacePref == CUTENSOR_WORKSPACE_MAX
                               ? plan_workspace_of_first(plan, plan->candidate_count)
                               : plan_workspace_estimate(plan);
  plan_release(plan);
  return CUTENSOR_STATUS_SUCCESS;
}

static void log_choice(Plan *plan, int rank) {
  char description[LOG_MESSAGE_BYTES];
  plan_describe(plan, rank, &(Text){description, sizeof description, 0});
  log_write(LOG_HEURISTICS, "%s", description);
}

/* On success the object has taken over the reference. */
static Status wrap_plan(Plan *shared, cutensorPlan_t *plan) {
  Choice choice;
  TRY(tuning_choose(shared, &choice));
  cutensorPlan_t made = object_create(OBJECT_PLAN, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  *made = (struct cutensorPlan){OBJECT_PLAN, choice, shared};
  if (log_wants(LOG_HEURISTICS)) log_choice(shared, choice.rank);
  *plan = made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorCreatePlan(cutensorHandle_t handle, cutensorPlan_t *plan, cutensorOperationDescriptor_t desc,
                          cutensorPlanPreference_t pref, uint64_t workspaceSizeLimit) {
  LOG_CALL("handle=%p desc=%p pref=%p workspaceSizeLimit=%" PRIu64, (void *)handle, (void *)desc,
           (void *)pref, workspaceSizeLimit);
  TRY(check_not_null(plan, "plan"));
  Plan *shared = NULL;
  TRY(obtain_plan(handle, desc, pref, workspaceSizeLimit, &shared));
  Status status = wrap_plan(shared, plan);
  if (status != CUTENSOR_STATUS_SUCCESS) plan_release(shared);
  return status;
}

static void release_plan(void *plan) { plan_release(((cutensorPlan_t)plan)->plan); }

Status cutensorDestroyPlan(cutensorPlan_t plan) {
  LOG_CALL("plan=%p", (void *)plan);
  return object_destroy(plan, OBJECT_PLAN, "plan", release_plan);
}

Status cutensorPlanGetAttribute(cutensorHandle_t handle, cutensorPlan_t plan, cutensorPlanAttribute_t attr,
                                void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p plan=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)plan, (int)attr, sizeInBytes);
  TRY(check_handle(handle));
  TRY(check_object(plan, OBJECT_PLAN, "plan"));
  if (attr != CUTENSOR_PLAN_REQUIRED_WORKSPACE)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, which is no attribute of a plan", (int)attr);
  uint64_t required = plan_workspace(plan->plan, plan->choice.rank);
  return attribute_copy(buf, &required, sizeInBytes, sizeof required);
}

Status ricciDescribePlan(cutensorPlan_t plan, char *buffer, size_t capacity, size_t *length) {
  LOG_CALL("plan=%p capacity=%zu", (void *)plan, capacity);
  TRY(check_object(plan, OBJECT_PLAN, "plan"));
  if (capacity > 0) TRY(check_not_null(buffer, "buffer"));
  Text text = {buffer, capacity, 0};
  plan_describe(plan->plan, plan->choice.rank, &text);
  if (length) *length = text.length;
  return CUTENSOR_STATUS_SUCCESS;
}
