#include "cuda/sparse/launch_plan.h"

#include <string.h>

enum { MOST_QUADS = 1 << 28 };

void oriented_loops(const LaunchPlan *plan, const OutputBlock *output, const BlockPair *pair, Loop *loop) {
  sparse_loops(plan->product, output, pair, loop);
  for (int m = 0; plan->swapped && m < plan->product->mode_count; m++) {
    const int64_t first = loop[m].stride[OPERAND_A];
    loop[m].stride[OPERAND_A] = loop[m].stride[OPERAND_B];
    loop[m].stride[OPERAND_B] = first;
  }
}

Status append_table(LaunchPlan *plan, const void *data, size_t bytes, uint32_t *first) {
  const size_t quads = (bytes + sizeof(Quad) - 1) / sizeof(Quad);
  if (plan->tables.count + quads > MOST_QUADS)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the plan's list of tiles would take over 4 GiB");
  *first = (uint32_t)plan->tables.count;
  TRY(list_append(&plan->tables, NULL, quads, sizeof(Quad)));
  if (data) memcpy((Quad *)plan->tables.items + *first, data, bytes);
  return CUTENSOR_STATUS_SUCCESS;
}
