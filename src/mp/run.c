/* Running one rank's script. On a GPU, products go on the caller's stream and all movement on a second one.
 */
#include "base/scalar.h"
#include "cuda/context.h"
#include "mp/objects.h"

typedef struct {
  cutensorMpHandle_t handle;
  cutensorMpPlan_t plan;
  WorkKind kind;
  const void *given_alpha, *given_beta, *shard[OPERAND_COUNT];
  char *workspace;
  CUstream stream;
  Vote vote;
  Scalar alpha, beta;
  bool needed[OPERAND_COUNT];
  Mark last_use[SLOT_COUNT];
} Run;

static Status check_shard(const Run *run, OperandIndex operand) {
  static const char *const names[][OPERAND_COUNT] = {{"src", "", "", "dst"}, {"A", "B", "C", "D"}};
  const char *name = names[run->kind == WORK_CONTRACTION][operand];
  const void *pointer = run->shard[operand];
  Dtype type = run->plan->type[operand];
  unsigned alignment =
      (unsigned)dtype_bytes(type) >> (dtype_is_complex(type) && run->handle->kind == RICCI_DEVICE_CPU);
  TRY(check_not_null(pointer, name));
  if ((uintptr_t)pointer % alignment)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is %p, which is not aligned to %u bytes", name, pointer,
                alignment);
  bool may_be_output = operand == OPERAND_D || (operand == OPERAND_C && run->plan->c_lies_as_d);
  if (pointer == run->shard[OPERAND_D] && run->plan->shard_bytes[OPERAND_D] && !may_be_output)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "%s is also the output; only a C that is laid out like D may be", name);
  return CUTENSOR_STATUS_SUCCESS;
}

/* All that can be refused is, before anything is written. */
static Status bind(Run *run) {
  cutensorMpPlan_t plan = run->plan;
  TRY(mp_check_object(run->handle, plan, OBJECT_MP_PLAN, "plan"));
  if (plan->has_stream) run->stream = plan->stream;
  if (plan->kind != run->kind)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "plan is for another kind of operation");
  run->needed[OPERAND_A] = run->needed[OPERAND_D] = true;
  if (run->kind == WORK_CONTRACTION) {
    TRY(check_not_null(run->given_alpha, "alpha"));
    TRY(check_not_null(run->given_beta, "beta"));
    run->alpha = scalar_read(plan->scalar_type, run->given_alpha);
    run->beta = scalar_read(plan->scalar_type, run->given_beta);
    run->needed[OPERAND_A] = run->needed[OPERAND_B] = !scalar_is_zero(run->alpha);
    run->needed[OPERAND_C] = !scalar_is_zero(run->beta);
  }
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (run->needed[i] && plan->shard_bytes[i]) TRY(check_shard(run, i));
  if (script_workspace_bytes(&plan->script, 0)) TRY(check_not_null(run->workspace, "deviceWorkspace"));
  run->vote.fingerprint =
      plan->fingerprint << 2 | (uint64_t)(run->needed[OPERAND_A] << 1 | run->needed[OPERAND_C]);
  if (run->workspace) run->workspace += -(uintptr_t)run->workspace % SLOT_ALIGNMENT;
  return CUTENSOR_STATUS_SUCCESS;
}

/* NULL for what will not be touched, and so need not exist. */
static void *memory_at(const Run *run, Address address) {
  if (address.slot == SLOT_NONE)
    return run->needed[address.operand] ? (char *)run->shard[address.operand] + address.offset_bytes
                                        : nullptr;
  return run->workspace
             ? run->workspace + script_slot_offset(&run->plan->script, 0, address.slot) + address.offset_bytes
             : nullptr;
}

static Status perform(const Run *run, const Action *action, CUstream stream) {
  void *memory[OPERAND_COUNT] = {nullptr};
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (action_uses(action, i)) memory[i] = memory_at(run, action->address[i]);
  if (action->kind == ACTION_SEND)
    return run->handle->link->exchange(run->handle, action, memory[OPERAND_A], memory[OPERAND_D], stream);
  /* A partial product has no term in C. */
  Scalar beta = action->serves == OPERAND_D ? run->beta : (Scalar){};
  return action_run(action, run->handle->core, memory, run->alpha, beta,
                    memory_at(run, (Address){.slot = SLOT_SCRATCH}), stream);
}

static Mark *tile_use(Run *run, const Action *action, OperandIndex operand) {
  Slot slot = action->address[operand].slot;
  return action_uses(action, operand) && slot >= SLOT_TILE ? &run->last_use[slot] : nullptr;
}

/* Only tiles pass from one stream to the other. The action follows the last one that used each of its own. */
static Status perform_in_turn(Run *run, const Action *action) {
  Queue *queue = &run->handle->lanes.queue[action->lane];
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    const Mark *use = tile_use(run, action, i);
    if (use) TRY(queue_wait(queue, *use));
  }
  TRY(perform(run, action, queue->stream));
  Mark done = {nullptr, nullptr};
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    Mark *use = tile_use(run, action, i);
    if (use && !done.queue) TRY(queue_mark(queue, &done));
    if (use) *use = done;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status perform_all(Run *run, bool overlaps, CUstream stream) {
  const Script *script = &run->plan->script;
  for (int i = 0; i < script->action_count; i++) {
    const Action *action = &script->action[i];
    if (run->needed[action->serves])
      TRY(overlaps ? perform_in_turn(run, action) : perform(run, action, stream));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status run_on_gpu(Run *run) {
  Lanes *lanes = &run->handle->lanes;
  CUstream stream = lanes->queue[LANE_COMPUTE].stream = run->stream;
  if (!run->plan->script.sends || run->kind != WORK_CONTRACTION) return perform_all(run, false, stream);
  Mark meeting;
  TRY(lanes_meet(lanes, 1, LANE_IN + 1, &meeting));
  Status status = perform_all(run, true, stream), ending = lanes_meet(lanes, 1, LANE_IN + 1, &meeting);
  return status ? status : ending;
}

static Status cast_vote(void *argument) {
  const Run *run = argument;
  return mp_agree(run->handle, run->vote, "the plan, or on whether alpha or beta is 0");
}

/* A rank that left alone would leave the others waiting for its messages. */
static Status agree_to_run(Run *run) {
  cutensorMpHandle_t handle = run->handle;
  if (handle->member.size == 1) return run->vote.status;
  if (handle->link != &nccl_link) return cast_vote(run);
  /* A vote waits for the GPU, which a capture cannot. NCCL requires that all ranks capture or none. */
  bool voted = false;
  TRY(context_call_unless_capturing(&(Device){.ordinal = handle->lanes.ordinal}, run->stream, cast_vote, run,
                                    &voted));
  return run->vote.status;
}

static Status execute(Run *run) {
  cutensorMpHandle_t handle = run->handle;
  TRY(check_object(handle, OBJECT_MP_HANDLE, "handle"));
  if (handle->link == &model_link)
    return fail(CUTENSOR_STATUS_ARCH_MISMATCH, "the handle is only a model: it can plan, but not run");
  run->stream = handle->stream;
  run->vote.status = bind(run);
  TRY(agree_to_run(run));
  if (handle->kind == RICCI_DEVICE_CPU) return perform_all(run, false, nullptr);
  bool borrowed = false;
  TRY(lanes_enter(&handle->lanes, &borrowed));
  Status status = run_on_gpu(run);
  context_leave(borrowed);
  return status;
}

Status cutensorMpContract(cutensorMpHandle_t handle, cutensorMpPlan_t plan, const void *alpha, const void *A,
                          const void *B, const void *beta, const void *C, void *D, void *deviceWorkspace,
                          void *) {
  return execute(
      &(Run){handle, plan, WORK_CONTRACTION, alpha, beta, {A, B, C, D}, .workspace = deviceWorkspace});
}

static Status copy(cutensorMpHandle_t handle, cutensorMpPlan_t plan, WorkKind kind, const void *from,
                   void *to, void *workspace) {
  return execute(
      &(Run){handle, plan, kind, .shard = {[OPERAND_A] = from, [OPERAND_D] = to}, .workspace = workspace});
}

Status cutensorMpRedistribute(cutensorMpHandle_t handle, cutensorMpPlan_t plan, void *dst, const void *src,
                              void *deviceWorkspace, void *) {
  return copy(handle, plan, WORK_REDISTRIBUTION, src, dst, deviceWorkspace);
}

Status cutensorMpUnfold(cutensorMpHandle_t handle, cutensorMpPlan_t plan, const void *src, void *dst,
                        void *deviceWorkspace, void *) {
  return copy(handle, plan, WORK_UNFOLDING, src, dst, deviceWorkspace);
}

Status cutensorMpFold(cutensorMpHandle_t handle, cutensorMpPlan_t plan, const void *src, void *dst,
                      void *deviceWorkspace, void *) {
  return copy(handle, plan, WORK_FOLDING, src, dst, deviceWorkspace);
}
