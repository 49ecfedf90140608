/* Running a plan on the caller's arguments. */
#ifndef RICCI_PLAN_EXECUTE_H
#define RICCI_PLAN_EXECUTE_H

#include "plan/tuning.h"

/* As the caller passed them. A contraction's B has no scalar of its own. */
typedef struct {
  const void *scalar[INPUT_COUNT], *input[INPUT_COUNT];
  void *output, *workspace;
  uint64_t workspace_bytes;
  void *stream;
} Arguments;

/* A misaligned access would end a GPU's whole context. On the host, C aligns a complex number as its parts.
 */
static inline unsigned element_alignment(const Device *device, Dtype type) {
  return (unsigned)dtype_bytes(type) >> (dtype_is_complex(type) && !device->is_gpu);
}

static inline bool pointer_is_usable(const Device *device, Dtype type, const void *pointer) {
  return pointer && !((uintptr_t)pointer & (element_alignment(device, type) - 1));
}

Status check_pointer(const Device *device, const char *name, Dtype type, const void *pointer);
Status fail_for_overlap(const char *name, const void *output);

/* Checks the caller's workspace, and gives its aligned start, or NULL if none is required. */
Status workspace_bind(uint64_t required, void *workspace, uint64_t bytes, void **aligned);

/* Checks every argument before it writes anything. The candidate has been built. */
Status plan_execute(Plan *plan, Choice choice, const Arguments *arguments);

#endif
