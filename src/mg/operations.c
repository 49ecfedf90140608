/* Copies and contractions: their descriptors, workspaces and plans. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "mg/objects.h"

typedef struct {
  cutensorMgTensorDescriptor_t desc;
  const int32_t *modes;
  const char *desc_name, *modes_name;
} TensorArgument;

static Status fill_job(cutensorMgHandle_t handle, const TensorArgument given[OPERAND_COUNT], Job *job) {
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    if (!job_has(job, i)) continue;
    TRY(mg_check_object(handle, given[i].desc, OBJECT_MG_TENSOR, given[i].desc_name));
    JobOperand *operand = &job->operand[i];
    operand->layout = given[i].desc->layout;
    if (operand->layout.rank == 0) continue;
    TRY(check_not_null(given[i].modes, given[i].modes_name));
    memcpy(operand->label, given[i].modes, (size_t)operand->layout.rank * sizeof *operand->label);
  }
  return job_complete(job, &handle->places);
}

static Status describe(cutensorMgHandle_t handle, ObjectTag tag, const TensorArgument given[OPERAND_COUNT],
                       cutensorComputeDescriptor_t compute, JobDescriptor **desc) {
  TRY(check_object(handle, OBJECT_MG_HANDLE, "handle"));
  JobDescriptor *made = mg_object_create(handle, tag, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  made->job.contracts = tag == OBJECT_MG_CONTRACTION;
  made->job.compute = compute;
  Status status = fill_job(handle, given, &made->job);
  if (status)
    free(made);
  else
    *desc = made;
  return status;
}

static Status advise(cutensorMgHandle_t handle, const JobDescriptor *desc,
                     cutensorWorksizePreference_t preference, int64_t device_bytes[], int64_t *host_bytes) {
  TRY(check_not_null(device_bytes, "deviceWorkspaceSize"));
  TRY(check_not_null(host_bytes, "hostWorkspaceSize"));
  int64_t bytes[MAX_DEVICES + 1];
  TRY(job_estimate(&desc->job, &handle->places, preference, bytes));
  memcpy(device_bytes, bytes, (size_t)handle->places.worker_count * sizeof *bytes);
  *host_bytes = bytes[host_place(&handle->places)];
  return CUTENSOR_STATUS_SUCCESS;
}

static void release_plan(void *plan) { script_release(&((JobPlan *)plan)->script); }

static Status make_plan(cutensorMgHandle_t handle, ObjectTag tag, const JobDescriptor *desc,
                        const int64_t device_bytes[], int64_t host_bytes, JobPlan **plan) {
  TRY(check_not_null(device_bytes, "deviceWorkspaceSize"));
  int64_t limit[MAX_DEVICES + 1];
  for (int place = 0, host = host_place(&handle->places); place <= host; place++) {
    limit[place] = place == host ? host_bytes : device_bytes[place];
    if (limit[place] < 0)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "%sWorkspaceSize has %" PRId64 "; it cannot be negative",
                  place == host ? "host" : "device", limit[place]);
  }
  JobPlan *made = mg_object_create(handle, tag, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  made->job = desc->job;
  Status status = job_plan(&made->job, &handle->places, limit, &made->script);
  if (status)
    object_destroy(made, tag, "plan", release_plan);
  else
    *plan = made;
  return status;
}

Status cutensorMgCreateCopyDescriptor(cutensorMgHandle_t handle, cutensorMgCopyDescriptor_t *desc,
                                      cutensorMgTensorDescriptor_t descDst, const int32_t modesDst[],
                                      cutensorMgTensorDescriptor_t descSrc, const int32_t modesSrc[]) {
  TRY(check_not_null(desc, "desc"));
  const TensorArgument given[OPERAND_COUNT] = {[OPERAND_A] = {descSrc, modesSrc, "descSrc", "modesSrc"},
                                               [OPERAND_D] = {descDst, modesDst, "descDst", "modesDst"}};
  JobDescriptor *made = nullptr;
  TRY(describe(handle, OBJECT_MG_COPY, given, nullptr, &made));
  *desc = (cutensorMgCopyDescriptor_t)made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgDestroyCopyDescriptor(cutensorMgCopyDescriptor_t desc) {
  return object_destroy(desc, OBJECT_MG_COPY, "desc", nullptr);
}

Status cutensorMgCopyGetWorkspace(cutensorMgHandle_t handle, cutensorMgCopyDescriptor_t desc,
                                  int64_t deviceWorkspaceSize[], int64_t *hostWorkspaceSize) {
  TRY(mg_check_object(handle, desc, OBJECT_MG_COPY, "desc"));
  return advise(handle, (JobDescriptor *)desc, CUTENSOR_WORKSPACE_DEFAULT, deviceWorkspaceSize,
                hostWorkspaceSize);
}

Status cutensorMgCreateCopyPlan(cutensorMgHandle_t handle, cutensorMgCopyPlan_t *plan,
                                cutensorMgCopyDescriptor_t desc, const int64_t deviceWorkspaceSize[],
                                int64_t hostWorkspaceSize) {
  TRY(mg_check_object(handle, desc, OBJECT_MG_COPY, "desc"));
  TRY(check_not_null(plan, "plan"));
  JobPlan *made = nullptr;
  TRY(make_plan(handle, OBJECT_MG_COPY_PLAN, (JobDescriptor *)desc, deviceWorkspaceSize, hostWorkspaceSize,
                &made));
  *plan = (cutensorMgCopyPlan_t)made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgDestroyCopyPlan(cutensorMgCopyPlan_t plan) {
  return object_destroy(plan, OBJECT_MG_COPY_PLAN, "plan", release_plan);
}

Status cutensorMgCopy(cutensorMgHandle_t handle, cutensorMgCopyPlan_t plan, void *ptrDst[],
                      const void *ptrSrc[], void *deviceWorkspace[], void *hostWorkspace,
                      cudaStream_t streams[]) {
  TRY(mg_check_object(handle, plan, OBJECT_MG_COPY_PLAN, "plan"));
  RunArguments arguments = {
      nullptr,         nullptr,       {[OPERAND_A] = ptrSrc, [OPERAND_D] = (const void *const *)ptrDst},
      deviceWorkspace, hostWorkspace, streams};
  return mg_run(handle, (JobPlan *)plan, &arguments);
}

static Status compute_descriptor(cutensorComputeType_t type, cutensorComputeDescriptor_t *compute) {
  switch (type) {
  case CUTENSOR_COMPUTE_16F: *compute = CUTENSOR_COMPUTE_DESC_16F; break;
  case CUTENSOR_COMPUTE_16BF: *compute = CUTENSOR_COMPUTE_DESC_16BF; break;
  case CUTENSOR_COMPUTE_TF32: *compute = CUTENSOR_COMPUTE_DESC_TF32; break;
  case CUTENSOR_COMPUTE_3XTF32: *compute = CUTENSOR_COMPUTE_DESC_3XTF32; break;
  case CUTENSOR_COMPUTE_32F: *compute = CUTENSOR_COMPUTE_DESC_32F; break;
  case CUTENSOR_COMPUTE_64F: *compute = CUTENSOR_COMPUTE_DESC_64F; break;
  case CUTENSOR_COMPUTE_8U:
  case CUTENSOR_COMPUTE_8I:
  case CUTENSOR_COMPUTE_32U:
  case CUTENSOR_COMPUTE_32I: *compute = nullptr; break;
  default: return fail(CUTENSOR_STATUS_INVALID_VALUE, "compute is %d, which is no compute type", (int)type);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgCreateContractionDescriptor(cutensorMgHandle_t handle,
                                             cutensorMgContractionDescriptor_t *desc,
                                             cutensorMgTensorDescriptor_t descA, const int32_t modesA[],
                                             cutensorMgTensorDescriptor_t descB, const int32_t modesB[],
                                             cutensorMgTensorDescriptor_t descC, const int32_t modesC[],
                                             cutensorMgTensorDescriptor_t descD, const int32_t modesD[],
                                             cutensorComputeType_t compute) {
  TRY(check_not_null(desc, "desc"));
  cutensorComputeDescriptor_t accuracy = nullptr;
  TRY(compute_descriptor(compute, &accuracy));
  const TensorArgument given[OPERAND_COUNT] = {{descA, modesA, "descA", "modesA"},
                                               {descB, modesB, "descB", "modesB"},
                                               {descC, modesC, "descC", "modesC"},
                                               {descD, modesD, "descD", "modesD"}};
  JobDescriptor *made = nullptr;
  TRY(describe(handle, OBJECT_MG_CONTRACTION, given, accuracy, &made));
  *desc = (cutensorMgContractionDescriptor_t)made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgDestroyContractionDescriptor(cutensorMgContractionDescriptor_t desc) {
  return object_destroy(desc, OBJECT_MG_CONTRACTION, "desc", nullptr);
}

Status cutensorMgCreateContractionFind(cutensorMgHandle_t handle, cutensorMgContractionFind_t *find,
                                       cutensorMgAlgo_t algo) {
  TRY(check_object(handle, OBJECT_MG_HANDLE, "handle"));
  TRY(check_not_null(find, "find"));
  if (algo != CUTENSORMG_ALGO_DEFAULT)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "algo is %d; it must be CUTENSORMG_ALGO_DEFAULT", (int)algo);
  *find = mg_object_create(handle, OBJECT_MG_FIND, sizeof **find);
  return *find ? CUTENSOR_STATUS_SUCCESS : CUTENSOR_STATUS_ALLOC_FAILED;
}

Status cutensorMgDestroyContractionFind(cutensorMgContractionFind_t find) {
  return object_destroy(find, OBJECT_MG_FIND, "find", nullptr);
}

Status cutensorMgContractionFindSetAttribute(cutensorMgHandle_t handle, cutensorMgContractionFind_t find,
                                             cutensorMgContractionFindAttribute_t attr, const void *,
                                             int64_t) {
  TRY(mg_check_object(handle, find, OBJECT_MG_FIND, "find"));
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, but a find has no attributes", (int)attr);
}

/* A find holds no choice, so it suits any handle. */
static Status check_contraction(cutensorMgHandle_t handle, cutensorMgContractionDescriptor_t desc,
                                cutensorMgContractionFind_t find) {
  TRY(mg_check_object(handle, desc, OBJECT_MG_CONTRACTION, "desc"));
  return find ? check_object(find, OBJECT_MG_FIND, "find") : CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgContractionGetWorkspace(cutensorMgHandle_t handle, cutensorMgContractionDescriptor_t desc,
                                         cutensorMgContractionFind_t find,
                                         cutensorWorksizePreference_t preference,
                                         int64_t deviceWorkspaceSize[], int64_t *hostWorkspaceSize) {
  TRY(check_contraction(handle, desc, find));
  return advise(handle, (JobDescriptor *)desc, preference, deviceWorkspaceSize, hostWorkspaceSize);
}

Status cutensorMgCreateContractionPlan(cutensorMgHandle_t handle, cutensorMgContractionPlan_t *plan,
                                       cutensorMgContractionDescriptor_t desc,
                                       cutensorMgContractionFind_t find, const int64_t deviceWorkspaceSize[],
                                       int64_t hostWorkspaceSize) {
  TRY(check_contraction(handle, desc, find));
  TRY(check_not_null(plan, "plan"));
  JobPlan *made = nullptr;
  TRY(make_plan(handle, OBJECT_MG_CONTRACTION_PLAN, (JobDescriptor *)desc, deviceWorkspaceSize,
                hostWorkspaceSize, &made));
  *plan = (cutensorMgContractionPlan_t)made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMgDestroyContractionPlan(cutensorMgContractionPlan_t plan) {
  return object_destroy(plan, OBJECT_MG_CONTRACTION_PLAN, "plan", release_plan);
}

Status cutensorMgContraction(cutensorMgHandle_t handle, cutensorMgContractionPlan_t plan, const void *alpha,
                             const void *ptrA[], const void *ptrB[], const void *beta, const void *ptrC[],
                             void *ptrD[], void *deviceWorkspace[], void *hostWorkspace,
                             cudaStream_t streams[]) {
  TRY(mg_check_object(handle, plan, OBJECT_MG_CONTRACTION_PLAN, "plan"));
  TRY(check_not_null(alpha, "alpha"));
  TRY(check_not_null(beta, "beta"));
  RunArguments arguments = {alpha,           beta,          {ptrA, ptrB, ptrC, (const void *const *)ptrD},
                            deviceWorkspace, hostWorkspace, streams};
  return mg_run(handle, (JobPlan *)plan, &arguments);
}
