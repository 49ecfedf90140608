/* Running a script in one process. This thread is the host's only lane, and with no GPU, every place's. */
#include <string.h>

#include "base/scalar.h"
#include "cuda/context.h"
#include "cuda/driver.h"
#include "mg/objects.h"

typedef struct {
  cutensorMgHandle_t handle;
  const Job *job;
  const Script *script;
  const RunArguments *arguments;
  Scalar alpha, beta;
  bool needed[OPERAND_COUNT];
  char *workspace[MAX_DEVICES + 1];
  Mark last_use[MAX_DEVICES + 1][SLOT_COUNT];
} Run;

static bool is_gpu(const Run *run, int place) {
  return run->handle->on_gpus && place != host_place(&run->handle->places);
}

static const char *pointers_name(const Job *job, OperandIndex operand) {
  static const char *const names[OPERAND_COUNT] = {"ptrA", "ptrB", "ptrC", "ptrD"};
  if (job->contracts) return names[operand];
  return operand == OPERAND_D ? "ptrDst" : "ptrSrc";
}

static bool lies_as_output(const Job *job, OperandIndex operand) {
  const JobOperand *input = &job->operand[operand], *output = &job->operand[OPERAND_D];
  /* Both were zeroed before they were filled. */
  return operand == OPERAND_C && memcmp((const void *)input, (const void *)output, sizeof *input) == 0;
}

static Status check_shard(const Run *run, OperandIndex operand, int shard) {
  const Layout *layout = &run->job->operand[operand].layout, *output = &run->job->operand[OPERAND_D].layout;
  const char *name = pointers_name(run->job, operand);
  TRY(check_not_null((const void *)run->arguments->shards[operand], name));
  const void *pointer = run->arguments->shards[operand][shard];
  unsigned alignment = (unsigned)dtype_bytes(layout->type) >>
                       (dtype_is_complex(layout->type) && !is_gpu(run, layout->place[shard]));
  if (!pointer) return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s[%d] is NULL", name, shard);
  if ((uintptr_t)pointer % alignment)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s[%d] is %p, which is not aligned to %u bytes", name, shard,
                pointer, alignment);
  for (int i = 0; i < output->shard_count; i++)
    if (pointer == run->arguments->shards[OPERAND_D][i] && !layout_shard_is_empty(output, i) &&
        !(i == shard && (operand == OPERAND_D || lies_as_output(run->job, operand))))
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "%s[%d] is also shard %d of the output; only a C that is laid out like D may be", name,
                  shard, i);
  return CUTENSOR_STATUS_SUCCESS;
}

/* All that can be refused is, before anything is written. */
static Status bind(Run *run) {
  const RunArguments *arguments = run->arguments;
  for (int i = OPERAND_D; i >= OPERAND_A; i--) {
    const Layout *layout = &run->job->operand[i].layout;
    for (int shard = 0; run->needed[i] && shard < layout->shard_count; shard++)
      if (!layout_shard_is_empty(layout, shard)) TRY(check_shard(run, i, shard));
  }
  for (int place = 0, host = host_place(&run->handle->places); place <= host; place++) {
    if (script_workspace_bytes(run->script, place) == 0) continue;
    if (place == host) TRY(check_not_null(arguments->host_workspace, "hostWorkspace"));
    if (place != host && !(arguments->device_workspace && arguments->device_workspace[place]))
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "deviceWorkspace[%d] is NULL", place);
    char *workspace = place == host ? arguments->host_workspace : arguments->device_workspace[place];
    run->workspace[place] = workspace + -(uintptr_t)workspace % SLOT_ALIGNMENT;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

/* NULL for what will not be touched, and so need not exist. */
static void *memory_at(const Run *run, Address address) {
  if (address.slot == SLOT_NONE)
    return run->needed[address.operand]
               ? (char *)run->arguments->shards[address.operand][address.shard] + address.offset_bytes
               : nullptr;
  char *workspace = run->workspace[address.place];
  return workspace
             ? workspace + script_slot_offset(run->script, address.place, address.slot) + address.offset_bytes
             : nullptr;
}

static CopyEnd copy_end(const Run *run, const Action *action, OperandIndex end, void *memory) {
  if (is_gpu(run, action->address[end].place))
    return (CopyEnd){
        .memory_type = CU_MEMORYTYPE_DEVICE, .device = memory, .pitch = (size_t)action->rows.bytes};
  return (CopyEnd){
      .memory_type = CU_MEMORYTYPE_HOST, .host = memory, .pitch = (size_t)action->rows.pitch_bytes};
}

static Status send(const Run *run, const Action *action, void *to, void *from, const Queue *queue) {
  if (!queue) return ricciCopy(run->handle->core[action->place], to, from, (size_t)action->bytes);
  if (!action->rows.pitch_bytes)
    return DRIVER_CALL(cuMemcpyAsync, to, from, (size_t)action->bytes, queue->stream);
  CUDA_MEMCPY2D copy = {copy_end(run, action, OPERAND_A, from), copy_end(run, action, OPERAND_D, to),
                        (size_t)action->rows.bytes, (size_t)(action->bytes / action->rows.bytes)};
  return DRIVER_CALL(cuMemcpy2DAsync_v2, &copy, queue->stream);
}

static Status perform(const Run *run, const Action *action, const Queue *queue) {
  void *memory[OPERAND_COUNT] = {nullptr};
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (action_uses(action, i)) memory[i] = memory_at(run, action->address[i]);
  if (action->kind == ACTION_SEND) return send(run, action, memory[OPERAND_D], memory[OPERAND_A], queue);
  void *scratch = memory_at(run, (Address){.place = action->place, .slot = SLOT_SCRATCH});
  return action_run(action, run->handle->core[action->place], memory, run->alpha, run->beta, scratch,
                    queue ? queue->stream : nullptr);
}

/* The action follows the last one that used each of its slots. */
static Status perform_in_turn(Run *run, const Action *action, Queue *queue) {
  Mark *slot_use[OPERAND_COUNT], done = {nullptr, nullptr};
  int slot_count = 0;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    const Address *address = &action->address[i];
    if (action_uses(action, i) && address->slot != SLOT_NONE)
      slot_use[slot_count++] = &run->last_use[address->place][address->slot];
  }
  for (int i = 0; i < slot_count; i++) TRY(queue_wait(queue, *slot_use[i]));
  TRY(perform(run, action, queue));
  if (queue && slot_count > 0) TRY(queue_mark(queue, &done));
  for (int i = 0; i < slot_count; i++) *slot_use[i] = done;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status perform_all(Run *run, int lane_count) {
  const Script *script = run->script;
  for (const Action *action = script->action; action < script->action + script->action_count; action++) {
    if (!run->needed[action->serves]) continue;
    Queue *queue = nullptr;
    bool borrowed = false;
    if (is_gpu(run, action->place)) {
      Lanes *lanes = &run->handle->lanes[action->place];
      queue = &lanes->queue[(int)action->lane < lane_count ? action->lane : LANE_COMPUTE];
      TRY(lanes_enter(lanes, &borrowed));
    }
    Status status = perform_in_turn(run, action, queue);
    context_leave(borrowed);
    TRY(status);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static bool uses_host(const Run *run) {
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++)
    if (run->needed[i] && run->job->operand[i].layout.place[0] == host_place(&run->handle->places))
      return true;
  return false;
}

static Status meet(const Run *run, int lane_count) {
  int gpu_count = run->handle->places.worker_count;
  if (!run->handle->on_gpus || (gpu_count * lane_count == 1 && !uses_host(run)))
    return CUTENSOR_STATUS_SUCCESS;
  Mark meeting;
  TRY(lanes_meet(run->handle->lanes, gpu_count, lane_count, &meeting));
  return uses_host(run) ? queue_wait(nullptr, meeting) : CUTENSOR_STATUS_SUCCESS;
}

Status mg_run(cutensorMgHandle_t handle, const JobPlan *plan, const RunArguments *arguments) {
  const Job *job = &plan->job;
  if (plan->script.action_count == 0) return CUTENSOR_STATUS_SUCCESS;
  Run run = {handle, job, &plan->script, arguments, .needed = {[OPERAND_A] = true, [OPERAND_D] = true}};
  if (job->contracts) {
    run.alpha = scalar_read(job->scalar_type, arguments->alpha);
    run.beta = scalar_read(job->scalar_type, arguments->beta);
    run.needed[OPERAND_A] = run.needed[OPERAND_B] = !scalar_is_zero(run.alpha);
    run.needed[OPERAND_C] = !scalar_is_zero(run.beta);
  }
  TRY(bind(&run));
  for (int i = 0; i < handle->places.worker_count; i++)
    handle->lanes[i].queue[LANE_COMPUTE].stream = arguments->streams ? arguments->streams[i] : nullptr;
  /* With no messages there is nothing to overlap, so all goes on the caller's streams. */
  int lane_count = plan->script.sends ? LANE_COUNT : 1;
  TRY(meet(&run, lane_count));
  Status status = perform_all(&run, lane_count), ending = meet(&run, lane_count);
  return status ? status : ending;
}
