#include "distributed/job.h"

#include <inttypes.h>

#include "base/arithmetic.h"
#include "distributed/move.h"

/* Of a tile, in bytes. The larger it is, the fewer times a factor is fetched. */
enum { LEAST_TILE = 64, MIN_TILE = 16 << 20, DEFAULT_TILE = 256 << 20, MAX_TILE = 1 << 30 };
enum { MAX_MESSAGE = 16 << 20 };

int operand_find_mode(const JobOperand *operand, int32_t label, int start) {
  for (int i = start; i < operand->layout.rank; i++)
    if (operand->label[i] == label && operand->layout.mode[i].extent != 1) return i;
  return -1;
}

/* The core library judges the modes and types, as those of the whole tensors. */
static Status check_whole(Job *job, cutensorHandle_t handle) {
  View view[OPERAND_COUNT];
  for (OperandIndex i = 0; i < OPERAND_COUNT; i++) {
    const Layout *layout = &job->operand[i].layout;
    view[i] = (View){.tensor = {layout->type, .packed = true, .rank = layout->rank},
                     .labels = job->operand[i].label,
                     .unary = job->operand[i].unary};
    for (int m = 0; m < layout->rank; m++) view[i].tensor.axis[m].extent = layout->mode[m].extent;
  }
  cutensorOperationDescriptor_t operation = nullptr;
  Status status = describe_views(handle, job->contracts ? ACTION_CONTRACT : ACTION_PERMUTE, view,
                                 job->compute, &operation, &job->scalar_type);
  cutensorDestroyOperationDescriptor(operation);
  return status;
}

Status job_check_modes(Job *job, cutensorHandle_t handle) {
  const JobOperand *source = &job->operand[OPERAND_A];
  TRY(check_whole(job, handle));
  for (int i = 0; !job->contracts && i < source->layout.rank; i++)
    if (source->layout.mode[i].extent != 1 && operand_find_mode(source, source->label[i], i + 1) >= 0)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "mode %" PRId32 " is repeated in the source of a copy",
                  source->label[i]);
  return CUTENSOR_STATUS_SUCCESS;
}

Status job_complete(Job *job, const Places *places) {
  const Layout *output = &job->operand[OPERAND_D].layout;
  TRY(job_check_modes(job, places->handle[0]));
  if (job->contracts && output->shard_count > output->grid)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "D has %d replicas; a contraction's output may have only one",
                output->shard_count / output->grid);
  return layout_check_writable(output);
}

/* Each shard of the output is a window onto the source. */
static Status copy_schedule(const Job *job, Script *script) {
  const JobOperand *from = &job->operand[OPERAND_A], *to = &job->operand[OPERAND_D];
  for (int shard = 0; shard < to->layout.shard_count; shard++) {
    Window window = {.rank = to->layout.rank};
    for (int i = 0; i < window.rank; i++) {
      const Spread *spread = &to->layout.mode[i];
      int coordinate = layout_coordinate(&to->layout, shard, i),
          mode = operand_find_mode(from, to->label[i], 0);
      window.mode[i] =
          (WindowMode){{*spread, mode < 0 ? spread_whole(spread->extent, 0) : from->layout.mode[mode]},
                       coordinate,
                       0,
                       spread_count(spread, coordinate),
                       layout_shard_step(&from->layout, mode)};
    }
    Holder holder = {shard_address(&to->layout, OPERAND_D, shard, 0), to->layout.type, to->layout.pageable};
    TRY(move_window(script, &window, holder, &from->layout, OPERAND_A));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status schedule(const Job *job, Script *script) {
  return job->contracts ? contraction_schedule(job, script) : copy_schedule(job, script);
}

static Status measure(const Job *job, const Places *places, int64_t tile_bytes, Script *script) {
  Grain grain = {tile_bytes, min_i64(tile_bytes, MAX_MESSAGE), 0};
  if (tile_bytes >= MIN_TILE)
    grain.scratch = tile_bytes == MIN_TILE ? CUTENSOR_WORKSPACE_MIN : CUTENSOR_WORKSPACE_DEFAULT;
  TRY(script_init(script, places, grain, true));
  return schedule(job, script);
}

Status job_estimate(const Job *job, const Places *places, cutensorWorksizePreference_t preference,
                    int64_t bytes[]) {
  if (preference < CUTENSOR_WORKSPACE_MIN || preference > CUTENSOR_WORKSPACE_MAX)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "preference is %d; it must be MIN, DEFAULT or MAX",
                (int)preference);
  const int64_t tile_bytes[] = {MIN_TILE, DEFAULT_TILE, MAX_TILE};
  Script script;
  Status status = measure(job, places, tile_bytes[preference - CUTENSOR_WORKSPACE_MIN], &script);
  for (int place = 0; !status && place <= host_place(places); place++)
    bytes[place] = script_workspace_bytes(&script, place);
  script_release(&script);
  return status;
}

/* The first place whose workspace is too small, or -1. */
static int cramped_place(const Script *script, const int64_t limit[]) {
  for (int place = 0; place <= host_place(&script->places); place++)
    if (script_workspace_bytes(script, place) > limit[place]) return place;
  return -1;
}

static Status measure_to_fit(const Job *job, const Places *places, const int64_t limit[], Script *measured) {
  for (int64_t tile_bytes = MAX_TILE;; tile_bytes /= 2) {
    TRY(measure(job, places, tile_bytes, measured));
    int place = cramped_place(measured, limit);
    if (place < 0) return CUTENSOR_STATUS_SUCCESS;
    int64_t needed = script_workspace_bytes(measured, place);
    /* Smaller pieces cannot help a place that has no room for any. */
    bool hopeless =
        script_slot_offset(measured, place, SLOT_SCRATCH) > 0 && limit[place] < 2 * SLOT_ALIGNMENT;
    if (hopeless || tile_bytes == LEAST_TILE)
      return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE,
                  "the %s workspace of %" PRId64 " bytes is too small; %" PRId64 " would do",
                  place == host_place(places) ? "host" : "device", limit[place], needed);
    script_release(measured);
  }
}

static Status build(const Job *job, const Script *measured, const int64_t limit[], Script *script) {
  TRY(script_init(script, &measured->places, measured->grain, false));
  for (int place = 0; place < script->places.worker_count; place++) {
    int64_t spare = limit[place] - script_slot_offset(measured, place, SLOT_SCRATCH) - SLOT_ALIGNMENT;
    script->workspace[place].scratch_limit = max_i64(spare, 0) / SLOT_ALIGNMENT * SLOT_ALIGNMENT;
  }
  return schedule(job, script);
}

Status job_plan(const Job *job, const Places *places, const int64_t limit[], Script *script) {
  Script measured = *script = (Script){};
  Status status = measure_to_fit(job, places, limit, &measured);
  if (!status) status = build(job, &measured, limit, script);
  script_release(&measured);
  return status;
}
