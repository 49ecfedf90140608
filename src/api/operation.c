/* Operation descriptors. */
#include <stdlib.h>

#include "api/objects.h"

typedef struct {
  cutensorTensorDescriptor_t desc;
  const int32_t *modes;
  cutensorOperator_t unary; /* unused for the output */
} TensorArgument;

typedef struct {
  OperationKind kind;
  cutensorOperator_t inner, outer;
  TensorArgument tensor[OPERAND_COUNT];
} OperationArguments;

static bool kind_has(OperationKind kind, OperandIndex operand) {
  if (operand == OPERAND_B) return kind == OPERATION_TRINARY || kind == OPERATION_CONTRACTION;
  return operand != OPERAND_C || kind != OPERATION_PERMUTATION;
}

static Status translate_tensor(const TensorArgument *given, char letter, LabelledTensor *tensor) {
  const char desc_name[] = {'d', 'e', 's', 'c', letter, '\0'};
  TRY(check_object(given->desc, OBJECT_TENSOR, desc_name));
  if (!given->modes && given->desc->tensor.rank > 0)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode%c is NULL", letter);
  *tensor = (LabelledTensor){&given->desc->tensor, given->modes, given->unary};
  return CUTENSOR_STATUS_SUCCESS;
}

static Status create(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                     const OperationArguments *given, cutensorComputeDescriptor_t compute) {
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  if (compute) TRY(check_object(compute, OBJECT_COMPUTE, "descCompute"));
  if (compute && compute->compute.precision == PRECISION_TF32 && handle->forbids_tf32)
    compute = CUTENSOR_COMPUTE_DESC_32F;

  OperationRequest request = {.kind = given->kind,
                              .inner = given->inner,
                              .outer = given->outer,
                              .compute = compute ? &compute->compute : NULL};
  double moved_bytes = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    if (!kind_has(given->kind, i)) continue;
    TRY(translate_tensor(&given->tensor[i], operand_public_letter(given->kind, i), &request.operand[i]));
    const Tensor *tensor = &given->tensor[i].desc->tensor;
    moved_bytes += tensor_elements(tensor) * dtype_bytes(tensor->type);
  }

  cutensorOperationDescriptor_t made = object_create(OBJECT_OPERATION, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  made->reproducible = 0;
  made->moved_bytes = moved_bytes;
  Status status = operation_create(&request, &made->operation);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *desc = made;
  else
    free(made);
  return status;
}

Status cutensorCreatePermutation(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                 cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                 cutensorOperator_t opA, cutensorTensorDescriptor_t descB,
                                 const int32_t modeB[], cutensorComputeDescriptor_t descCompute) {
  LOG_CALL("handle=%p descA=%p descB=%p", (void *)handle, (void *)descA, (void *)descB);
  OperationArguments given = {OPERATION_PERMUTATION,
                              CUTENSOR_OP_ADD,
                              CUTENSOR_OP_ADD,
                              {{descA, modeA, opA}, [OPERAND_D] = {descB, modeB, 0}}};
  return create(handle, desc, &given, descCompute);
}

Status cutensorCreateElementwiseBinary(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                       cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                       cutensorOperator_t opA, cutensorTensorDescriptor_t descC,
                                       const int32_t modeC[], cutensorOperator_t opC,
                                       cutensorTensorDescriptor_t descD, const int32_t modeD[],
                                       cutensorOperator_t opAC, cutensorComputeDescriptor_t descCompute) {
  LOG_CALL("handle=%p descA=%p descD=%p opAC=%d", (void *)handle, (void *)descA, (void *)descD, (int)opAC);
  OperationArguments given = {OPERATION_BINARY,
                              CUTENSOR_OP_ADD,
                              opAC,
                              {{descA, modeA, opA}, [OPERAND_C] = {descC, modeC, opC}, {descD, modeD, 0}}};
  return create(handle, desc, &given, descCompute);
}

Status cutensorCreateElementwiseTrinary(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                        cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                        cutensorOperator_t opA, cutensorTensorDescriptor_t descB,
                                        const int32_t modeB[], cutensorOperator_t opB,
                                        cutensorTensorDescriptor_t descC, const int32_t modeC[],
                                        cutensorOperator_t opC, cutensorTensorDescriptor_t descD,
                                        const int32_t modeD[], cutensorOperator_t opAB,
                                        cutensorOperator_t opABC, cutensorComputeDescriptor_t descCompute) {
  LOG_CALL("handle=%p descA=%p descD=%p opAB=%d opABC=%d", (void *)handle, (void *)descA, (void *)descD,
           (int)opAB, (int)opABC);
  OperationArguments given = {
      OPERATION_TRINARY,
      opAB,
      opABC,
      {{descA, modeA, opA}, {descB, modeB, opB}, {descC, modeC, opC}, {descD, modeD, 0}}};
  return create(handle, desc, &given, descCompute);
}

Status cutensorCreateReduction(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                               cutensorTensorDescriptor_t descA, const int32_t modeA[],
                               cutensorOperator_t opA, cutensorTensorDescriptor_t descC,
                               const int32_t modeC[], cutensorOperator_t opC,
                               cutensorTensorDescriptor_t descD, const int32_t modeD[],
                               cutensorOperator_t opReduce, cutensorComputeDescriptor_t descCompute) {
  LOG_CALL("handle=%p descA=%p descD=%p opReduce=%d", (void *)handle, (void *)descA, (void *)descD,
           (int)opReduce);
  OperationArguments given = {OPERATION_REDUCTION,
                              CUTENSOR_OP_ADD,
                              opReduce,
                              {{descA, modeA, opA}, [OPERAND_C] = {descC, modeC, opC}, {descD, modeD, 0}}};
  return create(handle, desc, &given, descCompute);
}

Status cutensorCreateContraction(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                                 cutensorTensorDescriptor_t descA, const int32_t modeA[],
                                 cutensorOperator_t opA, cutensorTensorDescriptor_t descB,
                                 const int32_t modeB[], cutensorOperator_t opB,
                                 cutensorTensorDescriptor_t descC, const int32_t modeC[],
                                 cutensorOperator_t opC, cutensorTensorDescriptor_t descD,
                                 const int32_t modeD[], cutensorComputeDescriptor_t descCompute) {
  LOG_CALL("handle=%p descA=%p descB=%p descD=%p", (void *)handle, (void *)descA, (void *)descB,
           (void *)descD);
  OperationArguments given = {
      OPERATION_CONTRACTION,
      CUTENSOR_OP_MUL,
      CUTENSOR_OP_ADD,
      {{descA, modeA, opA}, {descB, modeB, opB}, {descC, modeC, opC}, {descD, modeD, 0}}};
  return create(handle, desc, &given, descCompute);
}

static void release_operation(void *desc) { free(((cutensorOperationDescriptor_t)desc)->operation); }

Status cutensorDestroyOperationDescriptor(cutensorOperationDescriptor_t desc) {
  LOG_CALL("desc=%p", (void *)desc);
  return object_destroy(desc, OBJECT_OPERATION, "desc", release_operation);
}
