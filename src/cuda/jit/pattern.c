#include "cuda/jit/pattern.h"

#include <inttypes.h>
#include <string.h>

#include "base/scalar.h"

/* Padding holds whatever was on the stack. To know it, the stack is painted first, in two colours. */
enum { FIRST_PAINT = 0xA5, LATER_PAINT = 0x3C, PAINTED_BYTES = 32 << 10 };

static __attribute__((noinline)) void paint_stack(int paint) {
  char below[PAINTED_BYTES];
  memset(below, paint, sizeof below);
  __asm__ volatile("" : : "r"(below) : "memory");
}

typedef struct {
  Patterns *patterns;
  int paint;
  int launches;
} Rehearsal;

static bool has_same_shape(const Pattern *pattern, const GpuLaunch *launch) {
  return pattern->kernel.handle == launch->kernel->handle && pattern->bytes == launch->parameter_bytes &&
         pattern->grid.blocks == launch->grid.blocks && pattern->grid.threads == launch->grid.threads;
}

bool pattern_matches(const Pattern *pattern, const GpuLaunch *launch) {
  if (!has_same_shape(pattern, launch)) return false;
  const uint8_t *given = launch->parameters;
  uint8_t difference = 0;
  for (size_t i = 0; i < pattern->bytes; i++) difference |= (given[i] & pattern->mask[i]) ^ pattern->value[i];
  return difference == 0;
}

static void begin_pattern(Pattern *pattern, const GpuLaunch *launch) {
  pattern->kernel = *launch->kernel;
  pattern->grid = launch->grid;
  pattern->bytes = launch->parameter_bytes;
  memcpy(pattern->value, launch->parameters, pattern->bytes);
  memset(pattern->mask, UINT8_MAX, pattern->bytes);
}

static void widen_pattern(Pattern *pattern, const uint8_t *given) {
  for (size_t i = 0; i < pattern->bytes; i++) {
    if (!pattern->mask[i] || given[i] == pattern->value[i]) continue;
    pattern->varies[i] = pattern->value[i] != FIRST_PAINT || given[i] != LATER_PAINT;
    pattern->value[i] = pattern->mask[i] = 0;
  }
}

static void note_launch(Rehearsal *rehearsal, const GpuLaunch *launch) {
  Pattern *pattern = &rehearsal->patterns->pattern[rehearsal->launches++];
  if (rehearsal->paint == FIRST_PAINT) {
    begin_pattern(pattern, launch);
    rehearsal->patterns->count++;
  } else if (has_same_shape(pattern, launch)) {
    widen_pattern(pattern, launch->parameters);
  }
}

static const GpuKernel *launch_nothing(void *context, const GpuLaunch *launch) {
  Rehearsal *rehearsal = context;
  if (gpu_kernel_image(launch->kernel)->source && launch->parameter_bytes <= MAX_PARAMETER_BYTES &&
      rehearsal->launches < MAX_PATTERNS)
    note_launch(rehearsal, launch);
  paint_stack(rehearsal->paint);
  return nullptr;
}

static Status rehearse(const Step *step, const Invocation *call, int paint, Patterns *patterns) {
  Rehearsal rehearsal = {patterns, paint, 0};
  gpu_intercept(&(GpuInterceptor){launch_nothing, &rehearsal, .rehearses = true});
  paint_stack(paint);
  const Status status = step_run(step, call);
  gpu_intercept(nullptr);
  return status;
}

/* With tensors at made-up addresses, a page apart. Every input is there, so that no launch is left out. */
static Invocation call_at(const Problem *problem, uintptr_t address, Scalar scalar) {
  enum { PAGE = 4096 };
  Invocation call = {.output = (void *)(address + OPERAND_D * PAGE),
                     .workspace = (void *)(address + OPERAND_COUNT * PAGE)};
  for (int x = 0; x < INPUT_COUNT; x++) {
    if (!problem->operand[x].present) continue;
    call.input[x] = (void *)(address + x * PAGE);
    call.scalar[x] = scalar;
  }
  return call;
}

/* The two addresses differ in every byte, as the second scalar does from 0 and 1. Other scalars may take
 * another kernel, so the addresses are first changed alone. */
Status patterns_find(const Problem *problem, const Step *step, Patterns *patterns) {
  const uintptr_t here = 0x1010101010100000, there = 0x2222222222222280;
  const Scalar one = scalar_one(problem->arithmetic);
  const Scalar other = {-0x1.5555555555555p-3, -0x1.5555555555555p-3, -1};
  const Invocation usual = call_at(problem, here, one);
  const Invocation moved = call_at(problem, there, one), scaled = call_at(problem, there, other);
  TRY(rehearse(step, &usual, FIRST_PAINT, patterns));
  TRY(rehearse(step, &moved, LATER_PAINT, patterns));
  return rehearse(step, &scaled, LATER_PAINT, patterns);
}

void pattern_write_name(const Pattern *pattern, Text *text) {
  text_append(text, "%s__%s", gpu_kernel_image(&pattern->kernel)->name, gpu_kernel_name(&pattern->kernel));
}

void pattern_write_recipe(const Pattern *pattern, Text *text) {
  const GpuImage *image = gpu_kernel_image(&pattern->kernel);
  text_append(text, "/* For sm_%d. */\n%s#define SOURCE \"%s\"\n#define WANTED %s\n#define NAME ",
              pattern->kernel.device->gpu.architecture, image->definitions, image->source,
              gpu_kernel_name(&pattern->kernel));
  pattern_write_name(pattern, text);
  text_append(text, "\n#define THREADS %u\n#define BLOCKS %u\n#define WORDS ", pattern->grid.threads,
              pattern->grid.blocks);
  for (size_t i = 0; i < pattern->bytes; i += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, &pattern->value[i], sizeof word);
    text_append(text, "%#" PRIx64 ",", word);
  }
  text_append(text, "\n#define VARYING_BYTES");
  for (size_t i = 0, listed = 0; i < pattern->bytes; i++)
    if (pattern->varies[i]) text_append(text, "%s %zu", listed++ ? "," : "", i);
  text_append(text, "\n#include \"specialise.cuh\"\n");
}
