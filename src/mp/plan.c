/* Collective planning. The ranks vote on their arguments, share their strides, plan alone, and vote again. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "base/text.h"
#include "mp/objects.h"

#define DEFAULT_LIMIT (INT64_C(4) << 30)

Status cutensorMpCreatePlanPreference(cutensorMpHandle_t handle, cutensorMpPlanPreference_t *pref,
                                      cutensorMpAlgo_t algo, uint64_t deviceLimit, uint64_t) {
  TRY(check_object(handle, OBJECT_MP_HANDLE, "handle"));
  TRY(check_not_null(pref, "pref"));
  if (algo != CUTENSORMP_ALGO_DEFAULT)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "algo is %d; it must be CUTENSORMP_ALGO_DEFAULT", (int)algo);
  *pref = mp_object_create(&handle->member, OBJECT_MP_PREFERENCE, sizeof **pref);
  if (!*pref) return CUTENSOR_STATUS_ALLOC_FAILED;
  (*pref)->limit = deviceLimit > (uint64_t)SIZE_LIMIT ? SIZE_LIMIT : (int64_t)deviceLimit;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMpDestroyPlanPreference(cutensorMpPlanPreference_t pref) {
  return object_destroy(pref, OBJECT_MP_PREFERENCE, "pref", nullptr);
}

static void mix(uint64_t *hash, const int64_t *values, int count) {
  for (int i = 0; i < count; i++) {
    *hash = (*hash ^ (uint64_t)values[i]) * 0x9E3779B97F4A7C15;
    *hash ^= *hash >> 29;
  }
}

static void mix_operand(uint64_t *hash, const JobOperand *operand) {
  const Layout *layout = &operand->layout;
  mix(hash, (int64_t[]){layout->type, layout->rank, layout->shard_count}, 3);
  for (int m = 0; m < layout->rank; m++) {
    const Spread *mode = &layout->mode[m];
    mix(hash, (int64_t[]){operand->label[m], mode->extent, mode->block, mode->ways, mode->full_blocks}, 5);
  }
  for (int shard = 0; shard < layout->shard_count; shard++) mix(hash, &(int64_t){layout->place[shard]}, 1);
}

/* A compute descriptor's address differs from one process to the next. */
static int compute_number(cutensorComputeDescriptor_t compute) {
  const cutensorComputeDescriptor_t known[] = {
      CUTENSOR_COMPUTE_DESC_16F,    CUTENSOR_COMPUTE_DESC_16BF,  CUTENSOR_COMPUTE_DESC_TF32,
      CUTENSOR_COMPUTE_DESC_3XTF32, CUTENSOR_COMPUTE_DESC_32F,   CUTENSOR_COMPUTE_DESC_64F,
      CUTENSOR_COMPUTE_DESC_9X16BF, CUTENSOR_COMPUTE_DESC_4X16F, CUTENSOR_COMPUTE_DESC_8XINT8};
  int number = 0;
  while (number < COUNT_OF(known) && known[number] != compute) number++;
  return number;
}

static uint64_t fingerprint(const Work *work) {
  uint64_t hash = 1;
  mix(&hash, (int64_t[]){work->kind, compute_number(work->job.compute)}, 2);
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    mix(&hash, &(int64_t){work->job.operand[i].unary}, 1);
    mix_operand(&hash, &work->job.operand[i]);
  }
  return hash;
}

/* Of all that the ranks' scripts depend on: the work, and each rank's limit and strides. */
static uint64_t plan_fingerprint(cutensorMpHandle_t handle) {
  uint64_t hash = handle->votes[0].fingerprint;
  for (int rank = 0; rank < handle->member.size; rank++) {
    mix(&hash, &handle->votes[rank].limit, 1);
    for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
      mix(&hash, handle->strides[rank].operand[i].element, MAX_MODES);
      mix(&hash, handle->strides[rank].operand[i].block, MAX_MODES);
    }
  }
  return hash;
}

static bool c_lies_as_d(cutensorMpOperationDescriptor_t desc) {
  uint64_t c = 1, d = 1;
  mix_operand(&c, &desc->work.job.operand[OPERAND_C]);
  mix_operand(&d, &desc->work.job.operand[OPERAND_D]);
  return c == d && memcmp(&desc->shard[OPERAND_C], &desc->shard[OPERAND_D], sizeof(Shard)) == 0;
}

static Status write_script(cutensorMpHandle_t handle, const Work *work, int64_t limit,
                           cutensorMpPlan_t plan) {
  TRY(script_init(&plan->script, &(Places){.worker_count = 1, .handle = &handle->core}, (Grain){}, false));
  Planner *planner = malloc(sizeof *planner);
  if (!planner) return fail_to_allocate("a distributed plan");
  *planner =
      (Planner){work->job,      handle->member.rank, handle->member.size,     handle->strides,
                .limit = limit, .own_limit = limit,  .script = &plan->script, .summary = &plan->summary};
  for (int rank = 0; rank < planner->size; rank++)
    planner->limit = min_i64(planner->limit, handle->votes[rank].limit);
  Status status = planner_run(planner, work->kind);
  int64_t needed = script_workspace_bytes(&plan->script, 0);
  if (!status && needed > limit) status = planner_fail_for_room(planner, (double)needed);
  free(planner);
  return status;
}

static Status plan_alone(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t desc, int64_t limit,
                         cutensorMpPlan_t plan) {
  TRY(write_script(handle, &desc->work, limit, plan));
  plan->kind = desc->work.kind;
  plan->fingerprint = plan_fingerprint(handle);
  plan->scalar_type = desc->work.job.scalar_type;
  plan->c_lies_as_d = c_lies_as_d(desc);
  plan->peak_bytes = script_workspace_bytes(&plan->script, 0);
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    plan->type[i] = desc->work.job.operand[i].layout.type;
    plan->shard_bytes[i] = desc->shard[i].bytes;
    if (i != OPERAND_C || !plan->c_lies_as_d)
      plan->peak_bytes = min_i64(plan->peak_bytes, SIZE_LIMIT - 1) + desc->shard[i].bytes;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_arguments(cutensorMpHandle_t handle, cutensorMpPlan_t *plan,
                              cutensorMpOperationDescriptor_t desc, cutensorMpPlanPreference_t pref) {
  TRY(check_not_null(plan, "plan"));
  TRY(mp_check_object(handle, desc, OBJECT_MP_OPERATION, "desc"));
  return pref ? check_object(pref, OBJECT_MP_PREFERENCE, "pref") : CUTENSOR_STATUS_SUCCESS;
}

static Status plan_together(cutensorMpHandle_t handle, cutensorMpOperationDescriptor_t desc, int64_t limit,
                            cutensorMpPlan_t plan) {
  RankStrides strides;
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) strides.operand[i] = desc->shard[i].strides;
  TRY(handle->link->all_gather(handle, &strides, handle->strides, sizeof strides));
  Status status = plan_alone(handle, desc, limit, plan);
  TRY(mp_agree(handle, (Vote){status, .sent_bytes = plan->summary.sent_bytes, .peak_bytes = plan->peak_bytes},
               "which call this is"));
  for (const Vote *vote = handle->votes; vote < handle->votes + handle->member.size; vote++) {
    plan->all_sent_bytes += (double)vote->sent_bytes;
    plan->most_sent_bytes = max_i64(plan->most_sent_bytes, vote->sent_bytes);
    plan->most_peak_bytes = max_i64(plan->most_peak_bytes, vote->peak_bytes);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMpCreatePlan(cutensorMpHandle_t handle, cutensorMpPlan_t *plan,
                            cutensorMpOperationDescriptor_t desc, cutensorMpPlanPreference_t pref) {
  TRY(check_object(handle, OBJECT_MP_HANDLE, "handle"));
  cutensorMpPlan_t made = mp_object_create(&handle->member, OBJECT_MP_PLAN, sizeof *made);
  Vote vote = {.status = made ? check_arguments(handle, plan, desc, pref) : CUTENSOR_STATUS_ALLOC_FAILED};
  if (!vote.status) {
    vote.fingerprint = fingerprint(&desc->work);
    vote.limit = pref ? pref->limit : DEFAULT_LIMIT;
  }
  Status status = mp_agree(handle, vote, "the operation: its modes, types, extents, blocks or ranks");
  if (!status && !vote.status) status = plan_together(handle, desc, vote.limit, made);
  if (status || vote.status)
    cutensorMpDestroyPlan(made);
  else
    *plan = made;
  return status;
}

static void release_plan(void *plan) { script_release(&((cutensorMpPlan_t)plan)->script); }

Status cutensorMpDestroyPlan(cutensorMpPlan_t plan) {
  return object_destroy(plan, OBJECT_MP_PLAN, "plan", release_plan);
}

Status cutensorMpPlanGetAttribute(cutensorMpHandle_t handle, cutensorMpPlan_t plan,
                                  cutensorMpPlanAttribute_t attribute, void *buf, size_t sizeInBytes) {
  TRY(mp_check_object(handle, plan, OBJECT_MP_PLAN, "plan"));
  bool on_device = attribute == CUTENSORMP_PLAN_REQUIRED_WORKSPACE_DEVICE;
  if (!on_device && attribute != CUTENSORMP_PLAN_REQUIRED_WORKSPACE_HOST)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "attribute is %d, which no plan has", (int)attribute);
  int64_t bytes = on_device ? script_workspace_bytes(&plan->script, 0) : 0;
  return attribute_copy(buf, &bytes, sizeInBytes, sizeof bytes);
}

Status cutensorMpSetStream(cutensorMpHandle_t handle, cutensorMpPlan_t plan, cudaStream_t stream) {
  TRY(mp_check_object(handle, plan, OBJECT_MP_PLAN, "plan"));
  plan->has_stream = true;
  plan->stream = stream;
  return CUTENSOR_STATUS_SUCCESS;
}

Status ricciMpDescribePlan(cutensorMpPlan_t plan, char *buffer, size_t capacity, size_t *length) {
  static const char *const kinds[] = {"contraction", "redistribution", "unfolding", "folding"};
  TRY(check_object(plan, OBJECT_MP_PLAN, "plan"));
  if (capacity) TRY(check_not_null(buffer, "buffer"));
  const Summary *summary = &plan->summary;
  Text text = {buffer, capacity, 0};
  text_append(&text, "%s on rank %d of %d", kinds[plan->kind], plan->member.rank, plan->member.size);
  if (plan->kind == WORK_CONTRACTION) text_append(&text, "; %c stays in place", "ABCD"[summary->anchor]);
  text_append(&text, "\nrounds: %" PRId64 "\n", summary->rounds);
  text_append(&text,
              "sent: %" PRId64 " bytes in %" PRId64 " messages; at most %" PRId64 " by a rank, %.0f by all\n",
              summary->sent_bytes, summary->messages, plan->most_sent_bytes, plan->all_sent_bytes);
  text_append(
      &text, "peak memory: %" PRId64 " bytes, %" PRId64 " of them workspace; at most %" PRId64 " on a rank\n",
      plan->peak_bytes, script_workspace_bytes(&plan->script, 0), plan->most_peak_bytes);
  if (length) *length = text.length;
  return CUTENSOR_STATUS_SUCCESS;
}
