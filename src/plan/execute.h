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

/* Checks every argument before it writes anything. The candidate has been built. */
Status plan_execute(Plan *plan, Choice choice, const Arguments *arguments);

#endif
