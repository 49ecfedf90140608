/* The calls that run plans. */
#include "plan/execute.h"

#include "api/objects.h"

static void log_trace(cutensorPlan_t plan, const Arguments *arguments) {
  if (plan->plan->candidate_count == 0) return;
  const Step *step = plan_step(plan->plan, plan->choice.rank);
  char description[512] = "";
  step_describe(step, &(Text){description, sizeof description, 0});
  log_write(LOG_TRACE, "%s: %s; predicted %.2f us; output=%p stream=%p", step->candidate.strategy->name,
            description, step->candidate.microseconds, arguments->output, arguments->stream);
}

const char *plan_object_name(cutensorPlan_t plan) {
  if (plan->plan) return operation_name(plan->plan->task.kind);
  return plan->program ? network_kind_name(plan->program->network->is_trinary) : "block-sparse contraction";
}

Status check_plan_device(cutensorHandle_t handle, const Device *device) {
  if (device == handle->device) return check_device_present(device);
  return fail(CUTENSOR_STATUS_ARCH_MISMATCH, "plan is for %s, but the handle has another device, %s",
              device->name, handle->device->name);
}

static Status execute(cutensorHandle_t handle, cutensorPlan_t plan, OperationKind kind,
                      const Arguments *arguments) {
  TRY(check_handle(handle));
  TRY(check_object(plan, OBJECT_PLAN, "plan"));
  Plan *shared = plan->plan;
  if (!shared || shared->task.kind != kind)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "plan is for a %s, not a %s", plan_object_name(plan),
                operation_name(kind));
  TRY(check_plan_device(handle, shared->device));
  if (log_wants(LOG_TRACE)) log_trace(plan, arguments);
  return plan_execute(shared, plan->choice, arguments);
}

Status cutensorPermute(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha, const void *A,
                       void *B, cudaStream_t stream) {
  LOG_CALL("handle=%p plan=%p A=%p B=%p", (void *)handle, (void *)plan, A, B);
  Arguments arguments = {{alpha}, {A}, B, nullptr, 0, stream};
  return execute(handle, plan, OPERATION_PERMUTATION, &arguments);
}

Status cutensorElementwiseBinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                        const void *A, const void *gamma, const void *C, void *D,
                                        cudaStream_t stream) {
  LOG_CALL("handle=%p plan=%p A=%p C=%p D=%p", (void *)handle, (void *)plan, A, C, D);
  Arguments arguments = {{alpha, nullptr, gamma}, {A, nullptr, C}, D, nullptr, 0, stream};
  return execute(handle, plan, OPERATION_BINARY, &arguments);
}

Status cutensorElementwiseTrinaryExecute(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                         const void *A, const void *beta, const void *B, const void *gamma,
                                         const void *C, void *D, cudaStream_t stream) {
  LOG_CALL("handle=%p plan=%p A=%p B=%p C=%p D=%p", (void *)handle, (void *)plan, A, B, C, D);
  Arguments arguments = {{alpha, beta, gamma}, {A, B, C}, D, nullptr, 0, stream};
  return execute(handle, plan, OPERATION_TRINARY, &arguments);
}

Status cutensorReduce(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha, const void *A,
                      const void *beta, const void *C, void *D, void *workspace, uint64_t workspaceSize,
                      cudaStream_t stream) {
  LOG_CALL("handle=%p plan=%p A=%p C=%p D=%p workspace=%p", (void *)handle, (void *)plan, A, C, D, workspace);
  Arguments arguments = {{alpha, nullptr, beta}, {A, nullptr, C}, D, workspace, workspaceSize, stream};
  return execute(handle, plan, OPERATION_REDUCTION, &arguments);
}

Status cutensorContract(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha, const void *A,
                        const void *B, const void *beta, const void *C, void *D, void *workspace,
                        uint64_t workspaceSize, cudaStream_t stream) {
  LOG_CALL("handle=%p plan=%p A=%p B=%p C=%p D=%p workspace=%p", (void *)handle, (void *)plan, A, B, C, D,
           workspace);
  Arguments arguments = {{alpha, nullptr, beta}, {A, B, C}, D, workspace, workspaceSize, stream};
  return execute(handle, plan, OPERATION_CONTRACTION, &arguments);
}
