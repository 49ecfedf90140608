/* Operation descriptors. */
#include <stdlib.h>
#include <string.h>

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

Status translate_tensor(cutensorTensorDescriptor_t desc, const int32_t *modes, cutensorOperator_t unary,
                        const char *suffix, LabelledTensor *tensor) {
  char desc_name[sizeof(Name)] = "desc";
  memccpy(desc_name + strlen("desc"), suffix, '\0', sizeof desc_name - sizeof "desc");
  TRY(check_object(desc, OBJECT_TENSOR, desc_name));
  *tensor = (LabelledTensor){&desc->tensor, modes, unary};
  if (!modes && desc->tensor.rank > 0) return fail(CUTENSOR_STATUS_INVALID_VALUE, "mode%s is NULL", suffix);
  return CUTENSOR_STATUS_SUCCESS;
}

Status translate_compute(cutensorHandle_t handle, cutensorComputeDescriptor_t given,
                         const Compute **compute) {
  if (given) TRY(check_object(given, OBJECT_COMPUTE, "descCompute"));
  if (given && given->compute.precision == PRECISION_TF32 && handle->forbids_tf32)
    given = CUTENSOR_COMPUTE_DESC_32F;
  *compute = given ? &given->compute : nullptr;
  return CUTENSOR_STATUS_SUCCESS;
}

Status descriptor_create(cutensorHandle_t handle, const OperationRequest *request,
                         cutensorOperationDescriptor_t *desc) {
  cutensorOperationDescriptor_t made = object_create(OBJECT_OPERATION, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  *made = (struct cutensorOperationDescriptor){.tag = OBJECT_OPERATION, .device = handle->device};
  for (int i = 0; i < OPERAND_COUNT; i++)
    if (request->operand[i].tensor) made->moved_bytes += tensor_bytes(request->operand[i].tensor);
  Status status = operation_create(request, &made->operation);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *desc = made;
  else
    free(made);
  return status;
}

static Status create(cutensorHandle_t handle, cutensorOperationDescriptor_t *desc,
                     const OperationArguments *given, cutensorComputeDescriptor_t compute) {
  TRY(check_handle(handle));
  TRY(check_not_null(desc, "desc"));
  OperationRequest request = {.kind = given->kind, .inner = given->inner, .outer = given->outer};
  TRY(translate_compute(handle, compute, &request.compute));
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    if (!kind_has(given->kind, i)) continue;
    const TensorArgument *tensor = &given->tensor[i];
    const char letter[] = {operand_public_letter(given->kind, i), '\0'};
    TRY(translate_tensor(tensor->desc, tensor->modes, tensor->unary, letter, &request.operand[i]));
  }
  return descriptor_create(handle, &request, desc);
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

static void release_operation(void *desc) {
  free(((cutensorOperationDescriptor_t)desc)->operation);
  free(((cutensorOperationDescriptor_t)desc)->network);
  sparse_product_release(((cutensorOperationDescriptor_t)desc)->sparse);
}

Status cutensorDestroyOperationDescriptor(cutensorOperationDescriptor_t desc) {
  LOG_CALL("desc=%p", (void *)desc);
  return object_destroy(desc, OBJECT_OPERATION, "desc", release_operation);
}
