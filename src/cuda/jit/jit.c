/* A specialised step runs the general one, and swaps in its own kernel for each launch that matches the
 * pattern that it was compiled for. So strategies need not know, and an unforeseen call is still right. */
#include "cuda/jit/jit.h"

#include <stdlib.h>
#include <time.h>

#include "base/log.h"
#include "cuda/jit/kernel_cache.h"
#include "cuda/jit/nvrtc.h"
#include "cuda/jit/pattern.h"

/* After this long, a step's other kernels stay as they are. The slowest takes over a second by itself. */
constexpr double COMPILING_SECONDS = 0.6;

typedef struct {
  Pattern pattern;
  GpuKernel kernel;
} Replacement;

typedef struct {
  const Step *general;
  int count;
  Replacement replacement[];
} State;

static const GpuKernel *choose_kernel(void *context, const GpuLaunch *launch) {
  const State *state = context;
  for (int i = 0; i < state->count; i++)
    if (pattern_matches(&state->replacement[i].pattern, launch)) return &state->replacement[i].kernel;
  return launch->kernel;
}

static Status run(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  gpu_intercept(&(GpuInterceptor){.choose = choose_kernel, .context = (void *)state});
  const Status status = step_run(state->general, call);
  gpu_intercept(nullptr);
  return status;
}

static void describe(const void *opaque, Text *text) {
  const State *state = opaque;
  step_describe(state->general, text);
  text_append(text, "; compiled for this problem:");
  for (int i = 0; i < state->count; i++)
    text_append(text, " %s", gpu_kernel_name(&state->replacement[i].pattern.kernel));
}

static const Strategy jit_strategy = {.name = "jit", .run = run, .describe = describe};

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static GpuImage *compile(const char *recipe, const char *name, int architecture) {
  const double start = seconds_now();
  size_t bytes = 0;
  char *code = nvrtc_compile(recipe, architecture, &bytes);
  if (!code) return nullptr;
  LOG(LOG_HEURISTICS, "compiled %s in %.2f s", name, seconds_now() - start);
  GpuImage *image = kernel_cache_add(recipe, code, bytes);
  free(code);
  return image;
}

static bool obtain_kernel(const Pattern *pattern, bool may_compile, GpuKernel *kernel) {
  const Device *device = pattern->kernel.device;
  char name[128];
  pattern_write_name(pattern, &(Text){name, sizeof name, 0});
  Text measured = {};
  pattern_write_recipe(pattern, &measured);
  char *recipe = malloc(measured.length + 1);
  if (!recipe) return false;
  pattern_write_recipe(pattern, &(Text){recipe, measured.length + 1, 0});
  GpuImage *image = kernel_cache_find(recipe);
  if (!image && may_compile) image = compile(recipe, name, device->gpu.architecture);
  free(recipe);
  return image && gpu_kernel_load_from(device, image, name, kernel) == CUTENSOR_STATUS_SUCCESS;
}

static Status build(const Patterns *patterns, const Step *step, Step *specialised) {
  State *state = calloc(1, sizeof(State) + (size_t)patterns->count * sizeof(Replacement));
  if (!state) return fail_to_allocate("a plan");
  state->general = step;
  const double deadline = seconds_now() + COMPILING_SECONDS;
  for (int i = 0; i < patterns->count; i++) {
    Replacement *next = &state->replacement[state->count];
    next->pattern = patterns->pattern[i];
    state->count += obtain_kernel(&next->pattern, seconds_now() < deadline, &next->kernel);
  }
  *specialised = (Step){step->candidate, state};
  specialised->candidate.strategy = &jit_strategy;
  if (state->count == 0) step_release(specialised);
  return CUTENSOR_STATUS_SUCCESS;
}

Status jit_specialise(const Problem *problem, const Step *step, Step *specialised) {
  Patterns *patterns = calloc(1, sizeof *patterns);
  if (!patterns) return fail_to_allocate("a plan");
  Status status = patterns_find(problem, step, patterns);
  if (status == CUTENSOR_STATUS_SUCCESS) status = build(patterns, step, specialised);
  free(patterns);
  return status;
}
