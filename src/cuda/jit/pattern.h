/* What stays the same in a kernel's launch from one call of a plan to the next. */
#ifndef RICCI_CUDA_JIT_PATTERN_H
#define RICCI_CUDA_JIT_PATTERN_H

#include "cuda/launch.h"
#include "plan/strategy.h"

enum { MAX_PATTERNS = 8, MAX_PARAMETER_BYTES = 8192 };

typedef struct {
  GpuKernel kernel;
  GpuGrid grid;
  size_t bytes;
  /* A byte is fixed, varies with the call, or was never set. Only a fixed one has a value and a mask. */
  uint8_t value[MAX_PARAMETER_BYTES], mask[MAX_PARAMETER_BYTES];
  bool varies[MAX_PARAMETER_BYTES];
} Pattern;

typedef struct {
  int count;
  Pattern pattern[MAX_PATTERNS];
} Patterns;

/* Rehearses the step with several sets of arguments, and notes the launches that could be specialised.
 * The patterns start out zeroed. */
Status patterns_find(const Problem *problem, const Step *step, Patterns *patterns);

bool pattern_matches(const Pattern *pattern, const GpuLaunch *launch);

/* The name of the kernel that is specialised to it, and the source text that makes it. */
void pattern_write_name(const Pattern *pattern, Text *text);
void pattern_write_recipe(const Pattern *pattern, Text *text);

#endif
