/* Block-sparse tensors and their contraction. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/objects.h"
#include "sparse/match.h"

Status cutensorCreateBlockSparseTensorDescriptor(cutensorHandle_t handle,
                                                 cutensorBlockSparseTensorDescriptor_t *desc,
                                                 uint32_t numModes, uint64_t numNonZeroBlocks,
                                                 const uint32_t numSectionsPerMode[], const int64_t extent[],
                                                 const int32_t nonZeroCoordinates[], const int64_t stride[],
                                                 cudaDataType_t dataType) {
  LOG_CALL("handle=%p numModes=%u numNonZeroBlocks=%" PRIu64 " dataType=%d", (void *)handle, numModes,
           numNonZeroBlocks, (int)dataType);
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  BlockList given = {DTYPE_F32,          numModes, numNonZeroBlocks, numSectionsPerMode, extent,
                     nonZeroCoordinates, stride};
  TRY(dtype_from_public(dataType, &given.type));
  cutensorBlockSparseTensorDescriptor_t made = object_create(OBJECT_BLOCK_TENSOR, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  Status status = blocks_create(&given, &made->tensor);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *desc = made;
  else
    free(made);
  return status;
}

static void release_tensor(void *desc) {
  blocks_release(((cutensorBlockSparseTensorDescriptor_t)desc)->tensor);
}

Status cutensorDestroyBlockSparseTensorDescriptor(cutensorBlockSparseTensorDescriptor_t desc) {
  LOG_CALL("desc=%p", (void *)desc);
  return object_destroy(desc, OBJECT_BLOCK_TENSOR, "desc", release_tensor);
}

/* The descriptor may be of either kind. */
static Status translate_operand(const void *desc, char letter, SparseOperand *operand) {
  int rank = 0;
  if (desc && *(const ObjectTag *)desc == OBJECT_TENSOR) {
    operand->dense = &((const struct cutensorTensorDescriptor *)desc)->tensor;
    rank = operand->dense->rank;
  } else {
    TRY(check_object(desc, OBJECT_BLOCK_TENSOR, (const char[]){'d', 'e', 's', 'c', letter, '\0'}));
    operand->blocks = ((const struct cutensorBlockSparseTensorDescriptor *)desc)->tensor;
    rank = operand->blocks->rank;
  }
  if (!operand->labels && rank > 0) return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode%c is NULL", letter);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status match_or_recall(cutensorHandle_t handle, SparseProduct **product) {
  SparseProduct *known = sparse_cache_find_product(&handle->sparse_plans, *product);
  if (!known) return match_blocks(*product);
  sparse_product_release(*product);
  *product = known;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorCreateBlockSparseContraction(
    cutensorHandle_t handle, cutensorOperationDescriptor_t *desc, cutensorBlockSparseTensorDescriptor_t descA,
    const int32_t modeA[], cutensorOperator_t opA, cutensorBlockSparseTensorDescriptor_t descB,
    const int32_t modeB[], cutensorOperator_t opB, cutensorBlockSparseTensorDescriptor_t descC,
    const int32_t modeC[], cutensorOperator_t opC, cutensorBlockSparseTensorDescriptor_t descD,
    const int32_t modeD[], cutensorComputeDescriptor_t descCompute) {
  LOG_CALL("handle=%p descA=%p descB=%p descD=%p", (void *)handle, (void *)descA, (void *)descB,
           (void *)descD);
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  const Compute *compute = nullptr;
  TRY(translate_compute(handle, descCompute, &compute));
  const void *const given[OPERAND_COUNT] = {descA, descB, descC, descD};
  SparseOperand operand[OPERAND_COUNT] = {{.labels = modeA, .unary = opA},
                                          {.labels = modeB, .unary = opB},
                                          {.labels = modeC, .unary = opC},
                                          {.labels = modeD}};
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++)
    TRY(translate_operand(given[x], operand_letter(x), &operand[x]));

  cutensorOperationDescriptor_t made = object_create(OBJECT_OPERATION, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  *made = (struct cutensorOperationDescriptor){.tag = OBJECT_OPERATION, .device = handle->device};
  Status status = sparse_product_create(operand, compute, &made->sparse, &made->operation);
  if (status == CUTENSOR_STATUS_SUCCESS) status = match_or_recall(handle, &made->sparse);
  if (status != CUTENSOR_STATUS_SUCCESS) {
    sparse_product_release(made->sparse);
    free(made->operation);
    free(made);
    return status;
  }
  for (OperandIndex x = 0; x < OPERAND_COUNT; x++) made->moved_bytes += sparse_bytes(made->sparse, x);
  *desc = made;
  return CUTENSOR_STATUS_SUCCESS;
}

static void log_trace(const SparsePlan *plan) {
  char description[LOG_MESSAGE_BYTES];
  sparse_plan_describe(plan, &(Text){description, sizeof description, 0});
  log_write(LOG_TRACE, "%s", description);
}

Status cutensorBlockSparseContract(cutensorHandle_t handle, cutensorPlan_t plan, const void *alpha,
                                   const void *const A[], const void *const B[], const void *beta,
                                   const void *const C[], void *const D[], void *workspace,
                                   uint64_t workspaceSize, cudaStream_t stream) {
  const Arguments arguments = {{alpha, nullptr, beta},
                               {(const void *)A, (const void *)B, (const void *)C},
                               (void *)D,
                               workspace,
                               workspaceSize,
                               stream};
  LOG_CALL("handle=%p plan=%p A=%p B=%p C=%p D=%p workspace=%p", (void *)handle, (void *)plan,
           arguments.input[OPERAND_A], arguments.input[OPERAND_B], arguments.input[OPERAND_C],
           arguments.output, workspace);
  TRY(check_handle(handle));
  TRY(check_object(plan, OBJECT_PLAN, "plan"));
  if (!plan->sparse)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "plan is for a %s, not a block-sparse contraction",
                plan_object_name(plan));
  TRY(check_plan_device(handle, plan->sparse->device));
  if (log_wants(LOG_TRACE)) log_trace(plan->sparse);
  return sparse_plan_execute(plan->sparse, &arguments);
}
