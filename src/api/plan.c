/* Workspace estimates and plans. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/objects.h"

/* Clients that ask for the least workspace still want speed, and a little buys most of it. */
enum { MINIMAL_WORKSPACE = 16 << 20 };

Status plan_object_obtain(cutensorHandle_t handle, cutensorOperationDescriptor_t desc,
                          cutensorPlanPreference_t pref, uint64_t limit, cutensorPlan_t plan) {
  TRY(check_handle(handle));
  TRY(check_object(desc, OBJECT_OPERATION, "desc"));
  PlanRequest request = {.operation = desc->operation};
  /* Element-wise calls have no workspace argument. */
  if (operation_folds(desc->operation->expression.kind))
    request.workspace_limit = limit < WORKSPACE_UNLIMITED ? limit : WORKSPACE_UNLIMITED;
  bool cached = false;
  TRY(preference_apply(handle, pref, &request, &cached));
  if (!desc->network && !desc->sparse)
    return cached ? cache_obtain(&handle->cache, &request, &plan->plan) : plan_create(&request, &plan->plan);
  if (operation_is_padded(desc->operation))
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                "the output of a trinary or block-sparse contraction, or of a network, cannot be padded");
  if (desc->sparse) {
    const SparseRequest sparse = {desc->sparse, handle->device, request.workspace_limit};
    return cached && handle->cache.capacity > 0
               ? sparse_cache_obtain(&handle->sparse_plans, &sparse, &plan->sparse)
               : sparse_plan_create(&sparse, &plan->sparse);
  }
  return cached && handle->cache.capacity > 0
             ? program_cache_obtain(&handle->programs, desc->network, &request, &plan->program)
             : program_create(desc->network, &request, &plan->program);
}

void plan_object_release(void *object) {
  cutensorPlan_t plan = object;
  plan_release(plan->plan);
  program_release(plan->program);
  free(plan->choices);
  sparse_plan_release(plan->sparse);
}

static uint64_t estimate(cutensorPlan_t plan, bool for_all) {
  if (plan->sparse) return plan->sparse->workspace_bytes;
  if (!plan->plan) return program_workspace_estimate(plan->program, for_all);
  return for_all ? plan_workspace_of_first(plan->plan, plan->plan->candidate_count)
                 : plan_workspace_estimate(plan->plan);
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
  struct cutensorPlan plan = {.tag = OBJECT_PLAN};
  TRY(plan_object_obtain(handle, desc, pref,
                         workspacePref == CUTENSOR_WORKSPACE_MIN ? MINIMAL_WORKSPACE : WORKSPACE_UNLIMITED,
                         &plan));
  *workspaceSizeEstimate = estimate(&plan, workspacePref == CUTENSOR_WORKSPACE_MAX);
  plan_object_release(&plan);
  return CUTENSOR_STATUS_SUCCESS;
}

static void describe(cutensorPlan_t plan, Text *text) {
  if (plan->sparse)
    sparse_plan_describe(plan->sparse, text);
  else if (plan->program)
    program_describe(plan->program, plan->choices, text);
  else
    plan_describe(plan->plan, plan->choice.rank, text);
}

static void log_choice(cutensorPlan_t plan) {
  char description[LOG_MESSAGE_BYTES];
  describe(plan, &(Text){description, sizeof description, 0});
  log_write(LOG_HEURISTICS, "%s", description);
}

/* On success the new object has taken over what the draft holds. */
static Status finish_plan(cutensorPlan_t draft, uint64_t limit, cutensorPlan_t *plan) {
  cutensorPlan_t made = object_create(OBJECT_PLAN, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  const Status status = draft->sparse    ? sparse_plan_check_limit(draft->sparse, limit)
                        : draft->program ? program_choose(draft->program, &draft->choices)
                                         : tuning_choose(draft->plan, &draft->choice);
  if (status != CUTENSOR_STATUS_SUCCESS) {
    free(made);
    return status;
  }
  *made = *draft;
  if (log_wants(LOG_HEURISTICS)) log_choice(made);
  *plan = made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorCreatePlan(cutensorHandle_t handle, cutensorPlan_t *plan, cutensorOperationDescriptor_t desc,
                          cutensorPlanPreference_t pref, uint64_t workspaceSizeLimit) {
  LOG_CALL("handle=%p desc=%p pref=%p workspaceSizeLimit=%" PRIu64, (void *)handle, (void *)desc,
           (void *)pref, workspaceSizeLimit);
  TRY(check_not_null(plan, "plan"));
  struct cutensorPlan draft = {.tag = OBJECT_PLAN};
  TRY(plan_object_obtain(handle, desc, pref, workspaceSizeLimit, &draft));
  Status status = finish_plan(&draft, workspaceSizeLimit, plan);
  if (status != CUTENSOR_STATUS_SUCCESS) plan_object_release(&draft);
  return status;
}

Status cutensorDestroyPlan(cutensorPlan_t plan) {
  LOG_CALL("plan=%p", (void *)plan);
  return object_destroy(plan, OBJECT_PLAN, "plan", plan_object_release);
}

Status cutensorPlanGetAttribute(cutensorHandle_t handle, cutensorPlan_t plan, cutensorPlanAttribute_t attr,
                                void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p plan=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)plan, (int)attr, sizeInBytes);
  TRY(check_handle(handle));
  TRY(check_object(plan, OBJECT_PLAN, "plan"));
  if (attr != CUTENSOR_PLAN_REQUIRED_WORKSPACE)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, which is no attribute of a plan", (int)attr);
  uint64_t required = plan->sparse    ? plan->sparse->workspace_bytes
                      : plan->program ? program_workspace(plan->program, plan->choices)
                                      : plan_workspace(plan->plan, plan->choice.rank);
  return attribute_copy(buf, &required, sizeInBytes, sizeof required);
}

Status ricciDescribePlan(cutensorPlan_t plan, char *buffer, size_t capacity, size_t *length) {
  LOG_CALL("plan=%p capacity=%zu", (void *)plan, capacity);
  TRY(check_object(plan, OBJECT_PLAN, "plan"));
  if (capacity > 0) TRY(check_not_null(buffer, "buffer"));
  Text text = {buffer, capacity, 0};
  describe(plan, &text);
  if (length) *length = text.length;
  return CUTENSOR_STATUS_SUCCESS;
}
