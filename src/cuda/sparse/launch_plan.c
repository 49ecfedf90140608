#include "cuda/sparse/launch_plan.h"

#include <string.h>

enum { MOST_QUADS = 1 << 28 };

bool kernel_converts(const SparseProduct *product) {
  for (int x = 0; x < OPERAND_COUNT; x++)
    if (product->expression.operand[x].type != product->expression.arithmetic) return true;
  return false;
}

Dtype kernel_element(const SparseProduct *product) {
  const Dtype arithmetic = product->expression.arithmetic;
  return !kernel_converts(product) ? arithmetic : dtype_is_complex(arithmetic) ? DTYPE_C64 : DTYPE_F64;
}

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
