#include "fake.h"

#include <stdlib.h>
#include <string.h>

#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "plan/strategy.h"

enum { FILL = -1 };

Fake fake;
static const Strategy strategy;

static void propose(const Problem *problem, const Device *, Ranking *ranking) {
  if (problem->kind == PROBLEM_MAP) {
    ranking_offer(ranking, (Candidate){&strategy, FILL, 1, 0});
    return;
  }
  fake.rankings++;
  for (int i = 0; i < FAKE_VARIANTS; i++) {
    int variant = i * 7 % FAKE_VARIANTS; /* out of order */
    uint64_t workspace = variant == 0 ? LARGE_WORKSPACE : variant == 1 ? SMALL_WORKSPACE : 0;
    ranking_offer(ranking, (Candidate){&strategy, variant, 200.0 + variant, workspace});
  }
}

static Status build(const Problem *, const Device *, const Candidate *candidate, void *state) {
  *(int *)state = (int)candidate->variant;
  fake.builds += candidate->variant != FILL;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status run(const void *state, const Invocation *call) {
  fake.last_variant = *(const int *)state;
  fake.last_workspace = call->workspace;
  fake.runs += fake.last_variant != FILL;
  return CUTENSOR_STATUS_SUCCESS;
}

static void describe(const void *state, Text *text) { text_append(text, "variant %d", *(const int *)state); }

static const Strategy strategy = {"fake", sizeof(int), propose, build, run, describe, nullptr};

static Status allocate(const Device *, size_t bytes, void **memory) {
  /* The first one succeeds, so that there is something to leak. */
  if (fake.out_of_memory && fake.live_allocations > 0) return CUTENSOR_STATUS_ALLOC_FAILED;
  fake.live_allocations++;
  *memory = malloc(bytes);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status release(const Device *, void *memory) {
  fake.live_allocations--;
  free(memory);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_work(const Device *, void *, Status (*work)(void *), void *argument,
                        double *microseconds) {
  TRY(work(argument));
  fake.timings++;
  *microseconds = 100 + abs(fake.last_variant - fake.fastest_variant);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status unless_capturing(const Device *, void *, Status (*work)(void *), void *argument, bool *called) {
  *called = !fake.capturing;
  return *called ? work(argument) : CUTENSOR_STATUS_SUCCESS;
}

static const Strategy *const strategies[] = {&strategy, nullptr};
static const DeviceServices services = {
    .allocate = allocate, .release = release, .time = time_work, .unless_capturing = unless_capturing};

#define BACK_END .strategies = strategies, .services = &services
static const Device cpu = {.name = "fake CPU", BACK_END};
static const Device gpus[] = {
    {.name = "first card", .is_gpu = true, .ordinal = 0, .gpu = {.architecture = 90}, BACK_END},
    {.name = "second card", .is_gpu = true, .ordinal = 1, .gpu = {.architecture = 90}, BACK_END}};
static const Device model = {.name = "imagined card",
                             .is_gpu = true,
                             .ordinal = DEVICE_ORDINAL_ABSENT,
                             .gpu = {.architecture = 80},
                             BACK_END};

Status cpu_open(const Device **device) {
  *device = &cpu;
  return CUTENSOR_STATUS_SUCCESS;
}

Status gpu_open(int ordinal, const Device **device) {
  *device = &gpus[ordinal == 1];
  return CUTENSOR_STATUS_SUCCESS;
}

Status gpu_imagine(const char *name, const Device **device) {
  *device = &model;
  if (strcmp(name, "sm_80") == 0 || strcmp(name, "sm_90") == 0) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "unknown GPU");
}

int gpu_toolkit_version(void) { return 0; }

Status gpu_kernel_cache_write(const char *release, const char *path) {
  return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the fake has no kernels of %s for '%s'", release, path);
}

Status gpu_kernel_cache_read(const char *release, const char *path) {
  return gpu_kernel_cache_write(release, path);
}
