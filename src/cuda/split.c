#include "cuda/split.h"

#include <math.h>

#include "base/arithmetic.h"

static double copy_bytes(const Problem *problem) {
  return (double)problem_elements(problem, OPERAND_D) * dtype_bytes(problem->arithmetic);
}

void split_charge(Candidate *candidate, const Problem *problem, const Device *device, int64_t count) {
  if (count == 1) return;
  const double one = copy_bytes(problem), bytes = one * (double)count;
  candidate->microseconds +=
      1.18 + 0.0303 * log2((double)count) + 1.55 * (bytes + one) / device->bytes_per_microsecond;
  candidate->workspace_bytes += (uint64_t)round_up((int64_t)fmin(bytes, 0x1p62), WORKSPACE_ALIGNMENT);
}

void split_offer(const Strategy *strategy, const Problem *problem, const Device *device, int64_t wanted,
                 double microseconds, Ranking *ranking) {
  const uint64_t limit = ranking_workspace_limit(ranking) & -(uint64_t)WORKSPACE_ALIGNMENT;
  const int64_t count = (int64_t)fmin((double)limit / copy_bytes(problem), (double)wanted);
  if (count < 2) return;
  Candidate candidate = {strategy, count, microseconds * (double)wanted / (double)count, 0};
  split_charge(&candidate, problem, device, count);
  ranking_offer(ranking, candidate);
}

Status split_build(Problem *problem, const Device *device, int count, Split *split) {
  split->count = count;
  if (count == 1) return CUTENSOR_STATUS_SUCCESS;
  Problem join = *problem;
  join.kind = PROBLEM_FOLD;
  int64_t outputs = 1;
  int kept = 0;
  for (; problem->loop[kept].stride[OPERAND_D] != 0; kept++) {
    problem->loop[kept].stride[OPERAND_C] = join.loop[kept].stride[OPERAND_B] = 0;
    problem->loop[kept].stride[OPERAND_D] = join.loop[kept].stride[OPERAND_A] = outputs;
    outputs *= problem->loop[kept].extent;
  }
  join.loop[kept] = (Loop){count, {[OPERAND_A] = outputs}};
  join.loop_count = kept + 1;
  problem->operand[OPERAND_C].present = join.operand[OPERAND_B].present = false;
  problem->operand[OPERAND_D] = join.operand[OPERAND_A] =
      (Operand){true, problem->arithmetic, CUTENSOR_OP_IDENTITY};
  problem_simplify(&join);
  return step_build_best(&join, device, &split->join);
}

Status split_run(const Split *split, Status (*run_first)(const void *, const Invocation *), const void *state,
                 const Invocation *call) {
  if (split->count == 1) return run_first(state, call);
  Invocation first = *call, join = *call;
  if (call->input[OPERAND_A]) {
    first.scalar[OPERAND_A] = (Scalar){.re = 1, .integer = 1};
    first.input[OPERAND_C] = join.input[OPERAND_B] = nullptr;
    join.input[OPERAND_A] = first.output = call->workspace;
    TRY(run_first(state, &first));
  }
  return step_run(&split->join, &join);
}

void split_describe(const Split *split, Text *text) {
  if (split->count > 1) text_append(text, ", terms split %d ways", split->count);
}
