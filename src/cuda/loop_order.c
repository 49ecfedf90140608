#include "cuda/loop_order.h"

#include "base/arithmetic.h"

int loops_in_memory_order(const Problem *problem, OperandIndex operand, uint8_t order[MAX_LOOPS]) {
  static const LoopRole lacks[OPERAND_COUNT] = {ROLE_N, ROLE_M, ROLE_K, ROLE_K};
  uint64_t keys[MAX_LOOPS];
  int count = 0;
  for (int i = 0; i < problem->loop_count; i++) {
    if (loop_role(&problem->loop[i]) == lacks[operand]) continue;
    uint64_t key = (uint64_t)abs_i64(problem->loop[i].stride[operand]) - 1;
    int at = count++;
    for (; at > 0 && keys[at - 1] > key; at--) keys[at] = keys[at - 1], order[at] = order[at - 1];
    keys[at] = key, order[at] = (uint8_t)i;
  }
  return count;
}
