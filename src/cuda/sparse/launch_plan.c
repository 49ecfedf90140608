#include "cuda/sparse/launch_plan.h"

#include <string.h>

#include "base/arithmetic.h"
#include "cuda/cost.h"
#include "cuda/kernels/contract/tile.h"
#include "plan/strategy.h"

enum { MOST_QUADS = 1 << 28, MOST_TILES = 1 << 26, SAMPLED_OUTPUTS = 600 };

Status check_tile_count(double tiles) {
  if (tiles <= MOST_TILES) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the blocks make over %d tiles", MOST_TILES);
}

double sample_weight(const SparseProduct *product, uint32_t output) {
  const int64_t *extent = product->output[output].extent;
  const double products =
      (double)extent[ROLE_M] * (double)extent[ROLE_N] * (double)extent[ROLE_K] * (double)extent[ROLE_BATCH];
  const uint32_t apart = 1 + product->output_count / SAMPLED_OUTPUTS;
  return 2 * SAMPLED_OUTPUTS * products > product->flops ? 1 : output % apart == 0 ? apart : 0;
}

uint64_t workspace_take(LaunchPlan *plan, uint64_t bytes) {
  const uint64_t offset = plan->workspace.end;
  plan->workspace.end += (uint64_t)round_up((int64_t)bytes, WORKSPACE_ALIGNMENT);
  return offset;
}

int stage_depth(const LaunchPlan *plan) { return TILE_LINE_BYTES / dtype_bytes(plan->element); }

bool kernel_converts(const SparseProduct *product) {
  for (int x = 0; x < OPERAND_COUNT; x++)
    if (product->expression.operand[x].type != product->expression.arithmetic) return true;
  return false;
}

bool multiplies_plainly(const LaunchPlan *plan) {
  return !dtype_has_doubles(plan->element) && !has_fast_doubles(plan->device);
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
  TRY(list_append(&plan->tables, nullptr, quads, sizeof(Quad)));
  if (data) memcpy((Quad *)plan->tables.items + *first, data, bytes);
  return CUTENSOR_STATUS_SUCCESS;
}
