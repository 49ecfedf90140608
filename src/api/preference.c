/* Plan preferences, and what they ask of the planner. */
#include "api/objects.h"
#include "base/arithmetic.h"
#include "cuda/gpu.h"

typedef cutensorPlanPreferenceAttribute_t Attribute;

enum {
  OWN_ARCHITECTURE = -1,
  /* Values that clients pass, though the interface has no names for them. */
  LOWEST_ALGO = -7,
  HIGHEST_JIT_MODE = 2,
};

static const struct {
  const char *name;
  int32_t initial, lowest, highest;
} attributes[PREFERENCE_COUNT] = {
    [CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE] = {"AUTOTUNE_MODE", CUTENSOR_AUTOTUNE_MODE_NONE, 0, 1},
    [CUTENSOR_PLAN_PREFERENCE_CACHE_MODE] = {"CACHE_MODE", CUTENSOR_CACHE_MODE_PEDANTIC, 0, 1},
    [CUTENSOR_PLAN_PREFERENCE_INCREMENTAL_COUNT] = {"INCREMENTAL_COUNT", 4, 1, INT32_MAX},
    [CUTENSOR_PLAN_PREFERENCE_ALGO] = {"ALGO", CUTENSOR_ALGO_DEFAULT, LOWEST_ALGO, RANKING_CAPACITY - 1},
    [CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK] = {"KERNEL_RANK", 0, 0, INT32_MAX},
    [CUTENSOR_PLAN_PREFERENCE_JIT] = {"JIT", CUTENSOR_JIT_MODE_NONE, 0, HIGHEST_JIT_MODE},
    [CUTENSOR_PLAN_PREFERENCE_GPU_ARCH] = {"GPU_ARCH", OWN_ARCHITECTURE, OWN_ARCHITECTURE, INT32_MAX},
};

static Status imagine_architecture(int32_t architecture, const Device **device) {
  char name[16];
  text_append(&(Text){name, sizeof name, 0}, "sm_%d", architecture);
  if (gpu_imagine(name, device) == CUTENSOR_STATUS_SUCCESS) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "GPU_ARCH is %d: %s", architecture, last_error_message());
}

static Status check_value(Attribute attr, int32_t value) {
  if (value < attributes[attr].lowest || value > attributes[attr].highest)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "%s is %d; it must be from %d to %d", attributes[attr].name,
                value, attributes[attr].lowest, attributes[attr].highest);
  const Device *model = nullptr;
  if (attr == CUTENSOR_PLAN_PREFERENCE_GPU_ARCH && value != OWN_ARCHITECTURE)
    return imagine_architecture(value, &model);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_attribute(cutensorHandle_t handle, cutensorPlanPreference_t pref, Attribute attr) {
  TRY(check_handle(handle));
  TRY(check_object(pref, OBJECT_PREFERENCE, "pref"));
  if ((unsigned)attr < PREFERENCE_COUNT) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "attr is %d, which is no attribute of a plan preference",
              (int)attr);
}

struct cutensorPlanPreference preference_default(void) {
  struct cutensorPlanPreference pref = {.tag = OBJECT_PREFERENCE};
  for (int i = 0; i < PREFERENCE_COUNT; i++) pref.value[i] = attributes[i].initial;
  return pref;
}

Status cutensorCreatePlanPreference(cutensorHandle_t handle, cutensorPlanPreference_t *pref,
                                    cutensorAlgo_t algo, cutensorJitMode_t jitMode) {
  LOG_CALL("handle=%p algo=%d jitMode=%d", (void *)handle, (int)algo, (int)jitMode);
  TRY(check_handle(handle));
  TRY(check_not_null(pref, "pref"));
  TRY(check_value(CUTENSOR_PLAN_PREFERENCE_ALGO, algo));
  TRY(check_value(CUTENSOR_PLAN_PREFERENCE_JIT, (int32_t)jitMode));
  cutensorPlanPreference_t made = object_create(OBJECT_PREFERENCE, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  *made = preference_default();
  made->value[CUTENSOR_PLAN_PREFERENCE_ALGO] = algo;
  made->value[CUTENSOR_PLAN_PREFERENCE_JIT] = (int32_t)jitMode;
  *pref = made;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorDestroyPlanPreference(cutensorPlanPreference_t pref) {
  LOG_CALL("pref=%p", (void *)pref);
  return object_destroy(pref, OBJECT_PREFERENCE, "pref", nullptr);
}

Status cutensorPlanPreferenceSetAttribute(cutensorHandle_t handle, cutensorPlanPreference_t pref,
                                          Attribute attr, const void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p pref=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)pref, (int)attr, sizeInBytes);
  TRY(check_attribute(handle, pref, attr));
  int32_t value = 0;
  TRY(attribute_copy(&value, buf, sizeInBytes, sizeof value));
  TRY(check_value(attr, value));
  pref->value[attr] = value;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorPlanPreferenceGetAttribute(cutensorHandle_t handle, cutensorPlanPreference_t pref,
                                          Attribute attr, void *buf, size_t sizeInBytes) {
  LOG_CALL("handle=%p pref=%p attr=%d sizeInBytes=%zu", (void *)handle, (void *)pref, (int)attr, sizeInBytes);
  TRY(check_attribute(handle, pref, attr));
  return attribute_copy(buf, &pref->value[attr], sizeInBytes, sizeof(int32_t));
}

Status preference_apply(cutensorHandle_t handle, cutensorPlanPreference_t pref, PlanRequest *request,
                        bool *cached) {
  request->device = handle->device;
  request->selection = (Selection){.first = 0, .count = 1, .tuning = TUNING_NONE};
  *cached = true;
  if (!pref) return CUTENSOR_STATUS_SUCCESS;
  TRY(check_object(pref, OBJECT_PREFERENCE, "pref"));
  const int32_t *value = pref->value;
  *cached = value[CUTENSOR_PLAN_PREFERENCE_CACHE_MODE] == CUTENSOR_CACHE_MODE_PEDANTIC;
  request->selection.jit = value[CUTENSOR_PLAN_PREFERENCE_JIT] != CUTENSOR_JIT_MODE_NONE;

  /* A numbered algorithm is a place in the ranking, as the kernel rank is. */
  int64_t rank =
      max_i64(value[CUTENSOR_PLAN_PREFERENCE_ALGO], 0) + value[CUTENSOR_PLAN_PREFERENCE_KERNEL_RANK];
  request->selection.first = (int32_t)min_i64(rank, RANKING_CAPACITY - 1);

  /* Incremental tuning keeps its results in the cache, so it needs one. */
  if (value[CUTENSOR_PLAN_PREFERENCE_AUTOTUNE_MODE] == CUTENSOR_AUTOTUNE_MODE_INCREMENTAL && *cached &&
      handle->cache.capacity > 0) {
    request->selection.tuning = TUNING_INCREMENTAL;
    request->selection.count = value[CUTENSOR_PLAN_PREFERENCE_INCREMENTAL_COUNT];
  } else if (value[CUTENSOR_PLAN_PREFERENCE_ALGO] == CUTENSOR_ALGO_DEFAULT_PATIENT && rank == 0) {
    request->selection.tuning = TUNING_PATIENT;
    request->selection.count = RANKING_CAPACITY;
  }

  int32_t architecture = value[CUTENSOR_PLAN_PREFERENCE_GPU_ARCH];
  if (handle->device->is_gpu && architecture != OWN_ARCHITECTURE &&
      architecture != handle->device->gpu.architecture)
    return imagine_architecture(architecture, &request->device);
  return CUTENSOR_STATUS_SUCCESS;
}
