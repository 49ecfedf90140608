#include "distributed/script.h"

#include <stdlib.h>

#include "api/objects.h"
#include "base/arithmetic.h"
#include "base/scalar.h"

enum { MAX_ACTIONS = 1 << 22 };

Status script_init(Script *script, const Places *places, Grain grain, bool measures_only) {
  *script = (Script){.places = *places, .grain = grain, .measures_only = measures_only};
  script->workspace = calloc((size_t)places->worker_count + 1, sizeof *script->workspace);
  return script->workspace ? CUTENSOR_STATUS_SUCCESS : fail_to_allocate("a distributed plan");
}

void script_release(Script *script) {
  for (int i = 0; script->action && i < script->action_count; i++)
    cutensorDestroyPlan(script->action[i].plan);
  free(script->action);
  free(script->workspace);
  *script = (Script){};
}

int64_t script_slot_offset(const Script *script, int place, Slot slot) {
  int64_t offset = 0;
  for (Slot i = 0; i < slot; i++) offset += round_up(script->workspace[place].slot_bytes[i], SLOT_ALIGNMENT);
  return offset;
}

int64_t script_workspace_bytes(const Script *script, int place) {
  int64_t bytes = script_slot_offset(script, place, SLOT_COUNT);
  return bytes ? bytes + SLOT_ALIGNMENT : 0;
}

Address script_take_slot(Script *script, int place, Slot slot, int64_t bytes) {
  Workspace *workspace = &script->workspace[place];
  /* A worker receives and unpacks on one lane, so a second inbox would gain nothing. */
  if (slot < SLOT_SUM && (slot != SLOT_INBOX || place == host_place(&script->places))) {
    workspace->turn[slot] = !workspace->turn[slot];
    slot += workspace->turn[slot];
  }
  workspace->slot_bytes[slot] = max_i64(workspace->slot_bytes[slot], bytes);
  return (Address){.place = place, .slot = slot};
}

static Status describe_tensor(cutensorHandle_t handle, const Tensor *tensor,
                              cutensorTensorDescriptor_t *desc) {
  int64_t extent[MAX_MODES], stride[MAX_MODES];
  for (int i = 0; i < tensor->rank; i++) {
    extent[i] = tensor->axis[i].extent;
    stride[i] = tensor->axis[i].stride;
  }
  return cutensorCreateTensorDescriptor(handle, desc, (uint32_t)tensor->rank, extent,
                                        tensor->packed ? nullptr : stride, dtype_to_public(tensor->type), 0);
}

static Status describe_operation(cutensorHandle_t handle, ActionKind kind, const View view[OPERAND_COUNT],
                                 cutensorComputeDescriptor_t compute,
                                 cutensorTensorDescriptor_t desc[OPERAND_COUNT],
                                 cutensorOperationDescriptor_t *operation) {
  cutensorOperator_t op[OPERAND_COUNT];
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    op[i] = view[i].unary ? view[i].unary : CUTENSOR_OP_IDENTITY;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (action_uses(&(Action){.kind = kind}, i)) TRY(describe_tensor(handle, &view[i].tensor, &desc[i]));
  if (kind == ACTION_PERMUTE)
    return cutensorCreatePermutation(handle, operation, desc[OPERAND_A], view[OPERAND_A].labels,
                                     op[OPERAND_A], desc[OPERAND_D], view[OPERAND_D].labels, nullptr);
  if (kind == ACTION_ADD)
    return cutensorCreateElementwiseBinary(handle, operation, desc[OPERAND_A], view[OPERAND_A].labels,
                                           op[OPERAND_A], desc[OPERAND_D], view[OPERAND_D].labels,
                                           op[OPERAND_D], desc[OPERAND_D], view[OPERAND_D].labels,
                                           CUTENSOR_OP_ADD, nullptr);
  return cutensorCreateContraction(handle, operation, desc[OPERAND_A], view[OPERAND_A].labels, op[OPERAND_A],
                                   desc[OPERAND_B], view[OPERAND_B].labels, op[OPERAND_B], desc[OPERAND_C],
                                   view[OPERAND_C].labels, op[OPERAND_C], desc[OPERAND_D],
                                   view[OPERAND_D].labels, compute);
}

Status describe_views(cutensorHandle_t handle, ActionKind kind, const View view[OPERAND_COUNT],
                      cutensorComputeDescriptor_t compute, cutensorOperationDescriptor_t *operation,
                      Dtype *scalar_type) {
  cutensorTensorDescriptor_t desc[OPERAND_COUNT] = {nullptr};
  Status status = describe_operation(handle, kind, view, compute, desc, operation);
  for (int i = 0; i < OPERAND_COUNT; i++) cutensorDestroyTensorDescriptor(desc[i]);
  TRY(status);
  cudaDataType_t type;
  TRY(cutensorOperationDescriptorGetAttribute(handle, *operation, CUTENSOR_OPERATION_DESCRIPTOR_SCALAR_TYPE,
                                              &type, sizeof type));
  return dtype_from_public(type, scalar_type);
}

static Status plan_action(Script *script, Action *action, cutensorOperationDescriptor_t operation) {
  cutensorHandle_t handle = script->places.handle[action->place];
  uint64_t scratch = 0;
  if (script->measures_only) {
    TRY(cutensorEstimateWorkspaceSize(handle, operation, nullptr, script->grain.scratch, &scratch));
  } else {
    uint64_t limit = (uint64_t)script->workspace[action->place].scratch_limit;
    TRY(cutensorCreatePlan(handle, &action->plan, operation, nullptr, limit));
    TRY(cutensorPlanGetAttribute(handle, action->plan, CUTENSOR_PLAN_REQUIRED_WORKSPACE, &scratch,
                                 sizeof scratch));
  }
  action->bytes = (int64_t)scratch;
  script_take_slot(script, action->place, SLOT_SCRATCH, action->bytes);
  return CUTENSOR_STATUS_SUCCESS;
}

Status script_prepare(Script *script, Action *action, const View view[OPERAND_COUNT],
                      cutensorComputeDescriptor_t compute) {
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) action->address[i] = view[i].address;
  if (script->measures_only && (action->kind != ACTION_CONTRACT || !script->grain.scratch))
    return CUTENSOR_STATUS_SUCCESS;
  cutensorOperationDescriptor_t operation = nullptr;
  Status status = describe_views(script->places.handle[action->place], action->kind, view, compute,
                                 &operation, &action->scalar_type);
  if (!status) status = plan_action(script, action, operation);
  cutensorDestroyOperationDescriptor(operation);
  return status;
}

static Status make_room(Script *script) {
  if (script->action_count == MAX_ACTIONS)
    return fail(
        CUTENSOR_STATUS_NOT_SUPPORTED,
        "the work falls into over %d pieces: give more workspace, or block sizes that divide each other",
        MAX_ACTIONS);
  if (script->measures_only || script->action_count < script->action_capacity) return CUTENSOR_STATUS_SUCCESS;
  int capacity = 2 * script->action_capacity + 16;
  Action *grown = realloc(script->action, (size_t)capacity * sizeof *grown);
  if (!grown) return fail_to_allocate("a distributed plan");
  script->action = grown;
  script->action_capacity = capacity;
  return CUTENSOR_STATUS_SUCCESS;
}

Status script_append(Script *script, const Action *action) {
  Status status = make_room(script);
  if (status) {
    cutensorDestroyPlan(action->plan);
    return status;
  }
  if (!script->measures_only) script->action[script->action_count] = *action;
  script->action_count++;
  script->sends |= action->kind == ACTION_SEND;
  return CUTENSOR_STATUS_SUCCESS;
}

typedef union {
  float narrow[2];
  double wide[2];
  int32_t short_integer;
  int64_t long_integer;
} ScalarBytes;

/* With the compute descriptors used here, no scalar is of a half type. */
static ScalarBytes scalar_bytes(Dtype type, Scalar value) {
  if (dtype_has_doubles(type)) return (ScalarBytes){.wide = {value.re, value.im}};
  if (!dtype_is_integer(type)) return (ScalarBytes){.narrow = {(float)value.re, (float)value.im}};
  if (dtype_bytes(type) == sizeof(int64_t)) return (ScalarBytes){.long_integer = value.integer};
  return (ScalarBytes){.short_integer = (int32_t)value.integer};
}

Status action_run(const Action *action, cutensorHandle_t handle, void *const memory[OPERAND_COUNT],
                  Scalar alpha, Scalar beta, void *scratch, cudaStream_t stream) {
  Dtype type = action->scalar_type;
  ScalarBytes one = scalar_bytes(type, scalar_one(type)),
              of_c = action->accumulates ? one : scalar_bytes(type, beta);
  if (action->kind == ACTION_PERMUTE)
    return cutensorPermute(handle, action->plan, action->scales ? &of_c : &one, memory[OPERAND_A],
                           memory[OPERAND_D], stream);
  if (action->kind == ACTION_ADD)
    return cutensorElementwiseBinaryExecute(handle, action->plan, &one, memory[OPERAND_A], &one,
                                            memory[OPERAND_D], memory[OPERAND_D], stream);
  ScalarBytes of_product = scalar_bytes(type, alpha);
  return cutensorContract(handle, action->plan, &of_product, memory[OPERAND_A], memory[OPERAND_B], &of_c,
                          memory[OPERAND_C], memory[OPERAND_D], scratch, (uint64_t)action->bytes, stream);
}
