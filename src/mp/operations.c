/* Operation descriptors. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "mp/objects.h"

typedef struct {
  cutensorMpTensorDescriptor_t desc;
  const char *desc_name;
  const int32_t *modes;
  const char *modes_name;
  cutensorOperator_t unary;
} Argument;

static Status check_writable(const Layout *layout, const Shard *shard) {
  if (!shard->bytes) return CUTENSOR_STATUS_SUCCESS;
  Layout local;
  LayoutRequest request = {
      (uint32_t)layout->rank, 1,      shard->extent, shard->strides.element, shard->block,
      shard->strides.block,   nullptr};
  TRY(layout_init(&local, layout->type, &request));
  return layout_check_writable(&local);
}

static Status fill(cutensorMpHandle_t handle, const Argument given[OPERAND_COUNT],
                   cutensorMpOperationDescriptor_t made) {
  Job *job = &made->work.job;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    if (!job_has(job, i)) continue;
    TRY(mp_check_object(handle, given[i].desc, OBJECT_MP_TENSOR, given[i].desc_name));
    JobOperand *operand = &job->operand[i];
    operand->layout = given[i].desc->layout;
    operand->unary = given[i].unary;
    made->shard[i] = given[i].desc->shard;
    if (operand->layout.rank == 0) continue;
    TRY(check_not_null(given[i].modes, given[i].modes_name));
    memcpy(operand->label, given[i].modes, (size_t)operand->layout.rank * sizeof *operand->label);
  }
  if (made->work.kind <= WORK_REDISTRIBUTION) TRY(job_check_modes(job, handle->core));
  return check_writable(&job->operand[OPERAND_D].layout, &made->shard[OPERAND_D]);
}

static Status describe(cutensorMpHandle_t handle, WorkKind kind, const Argument given[OPERAND_COUNT],
                       cutensorComputeDescriptor_t compute, cutensorMpOperationDescriptor_t *desc) {
  TRY(check_object(handle, OBJECT_MP_HANDLE, "handle"));
  TRY(check_not_null(desc, "desc"));
  cutensorMpOperationDescriptor_t made = mp_object_create(&handle->member, OBJECT_MP_OPERATION, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  made->work.kind = kind;
  made->work.job.contracts = kind == WORK_CONTRACTION;
  made->work.job.compute = compute;
  Status status = fill(handle, given, made);
  if (status)
    free(made);
  else
    *desc = made;
  return status;
}

Status cutensorMpCreateContraction(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                                   cutensorMpTensorDescriptor_t descA, const int32_t modesA[],
                                   cutensorOperator_t opA, cutensorMpTensorDescriptor_t descB,
                                   const int32_t modesB[], cutensorOperator_t opB,
                                   cutensorMpTensorDescriptor_t descC, const int32_t modesC[],
                                   cutensorOperator_t opC, cutensorMpTensorDescriptor_t descD,
                                   const int32_t modesD[], cutensorComputeDescriptor_t descCompute) {
  if (!opA || !opB || !opC)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "opA, opB or opC is 0, which is no operator");
  const Argument given[OPERAND_COUNT] = {{descA, "descA", modesA, "modesA", opA},
                                         {descB, "descB", modesB, "modesB", opB},
                                         {descC, "descC", modesC, "modesC", opC},
                                         {descD, "descD", modesD, "modesD", 0}};
  return describe(handle, WORK_CONTRACTION, given, descCompute, desc);
}

static Status describe_copy(cutensorMpHandle_t handle, WorkKind kind, cutensorMpTensorDescriptor_t from,
                            const int32_t from_modes[], cutensorMpTensorDescriptor_t to,
                            const int32_t to_modes[], cutensorMpOperationDescriptor_t *desc) {
  const Argument given[OPERAND_COUNT] = {[OPERAND_A] = {from, "descSrc", from_modes, "modesSrc", 0},
                                         [OPERAND_D] = {to, "descDst", to_modes, "modesDst", 0}};
  return describe(handle, kind, given, nullptr, desc);
}

Status cutensorMpCreateRedistribution(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                                      cutensorMpTensorDescriptor_t descDst, const int32_t modesDst[],
                                      cutensorMpTensorDescriptor_t descSrc, const int32_t modesSrc[]) {
  return describe_copy(handle, WORK_REDISTRIBUTION, descSrc, modesSrc, descDst, modesDst, desc);
}

typedef struct {
  uint32_t count;
  const int32_t *modes;
  const int64_t *sizes;
} Groups;

/* Gives the labels that Work describes. */
static Status read_groups(Groups groups, const Layout *tensor, const Layout *matrix, int32_t positions[],
                          int32_t sizes[]) {
  if (tensor->type != matrix->type)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the tensor is %s and the matrix %s; they must have one type",
                dtype_name(tensor->type), dtype_name(matrix->type));
  if (groups.count != (uint32_t)matrix->rank)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "numGroups is %" PRIu32 ", but the matrix has %d modes",
                groups.count, matrix->rank);
  if (matrix->rank) TRY(check_not_null(groups.sizes, "groupSize"));
  bool listed[MAX_MODES] = {false};
  int position = 0;
  for (int group = 0; group < matrix->rank; group++) {
    if (groups.sizes[group] < 0 || groups.sizes[group] > tensor->rank - position)
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "groupSize[%d] is %" PRId64 ", but %d of the tensor's modes are left", group,
                  groups.sizes[group], tensor->rank - position);
    sizes[group] = (int32_t)groups.sizes[group];
    __int128 extent = 1;
    for (int end = position + sizes[group]; position < end; position++) {
      TRY(check_not_null(groups.modes, "groupModeIndices"));
      int32_t mode = groups.modes[position];
      if (mode < 0 || mode >= tensor->rank || listed[mode])
        return fail(CUTENSOR_STATUS_INVALID_VALUE,
                    "groupModeIndices[%d] is %" PRId32 "; each must be from 0 to %d, and listed once",
                    position, mode, tensor->rank - 1);
      listed[mode] = true;
      positions[mode] = position;
      extent = (extent > SIZE_LIMIT ? SIZE_LIMIT + 1 : extent) * tensor->mode[mode].extent;
    }
    if (extent != matrix->mode[group].extent)
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "group %d has %.0f elements, but the matrix's extent is %" PRId64, group, (double)extent,
                  matrix->mode[group].extent);
  }
  if (position == tensor->rank) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "the groups have %d of the tensor's %d modes", position,
              tensor->rank);
}

static Status describe_folding(cutensorMpHandle_t handle, WorkKind kind, cutensorMpTensorDescriptor_t from,
                               cutensorMpTensorDescriptor_t to, Groups groups,
                               cutensorMpOperationDescriptor_t *desc) {
  TRY(mp_check_object(handle, from, OBJECT_MP_TENSOR, "descSrc"));
  TRY(mp_check_object(handle, to, OBJECT_MP_TENSOR, "descDst"));
  int32_t from_modes[MAX_MODES], to_modes[MAX_MODES];
  TRY(kind == WORK_UNFOLDING ? read_groups(groups, &from->layout, &to->layout, from_modes, to_modes)
                             : read_groups(groups, &to->layout, &from->layout, to_modes, from_modes));
  return describe_copy(handle, kind, from, from_modes, to, to_modes, desc);
}

Status cutensorMpCreateUnfolding(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                                 cutensorMpTensorDescriptor_t descSrc, uint32_t numGroups,
                                 const int32_t groupModeIndices[], const int64_t groupSize[],
                                 cutensorMpTensorDescriptor_t descDst) {
  return describe_folding(handle, WORK_UNFOLDING, descSrc, descDst,
                          (Groups){numGroups, groupModeIndices, groupSize}, desc);
}

Status cutensorMpCreateFolding(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t *desc,
                               cutensorMpTensorDescriptor_t descSrc, cutensorMpTensorDescriptor_t descDst,
                               uint32_t numGroups, const int32_t groupModeIndices[],
                               const int64_t groupSize[]) {
  return describe_folding(handle, WORK_FOLDING, descSrc, descDst,
                          (Groups){numGroups, groupModeIndices, groupSize}, desc);
}

Status cutensorMpDestroyOperationDescriptor(cutensorMpOperationDescriptor_t desc) {
  return object_destroy(desc, OBJECT_MP_OPERATION, "desc", nullptr);
}
