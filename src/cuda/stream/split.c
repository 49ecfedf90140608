#include "cuda/stream/split.h"

#include "base/scalar.h"
#include "cuda/strategies.h"

#include "cuda/tune.h"

void split_offer(const Strategy *strategy, const Problem *problem, int64_t wanted, double microseconds, Ranking *ranking) {
  if (wanted < 2) return;
  uint64_t bytes = problem_elements(problem, OPERAND_D) * dtype_bytes(problem->arithmetic);
  uint64_t room = ranking_workspace_limit(ranking) / bytes;
  int64_t count = room < (uint64_t)wanted ? (int64_t)room : wanted;
  if (count < 2) return;
  microseconds = TUNE(123, 1.1) + microseconds * (double)wanted / (double)count;
  ranking_offer(ranking, (Candidate){strategy, count, microseconds, count * bytes});
}

Status split_build(Problem *problem, const Device *device, int count, Split *split) {
  split->count = count;
  if (count == 1) return CUTENSOR_STATUS_SUCCESS;
  Problem join = *problem;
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
  problem->operand[OPERAND_D] = join.operand[OPERAND_A] = (Operand){true, problem->arithmetic, CUTENSOR_OP_IDENTITY};
  problem_simplify(&join);
  return step_build(&join, device, &(Candidate){.strategy = &gpu_direct_fold_strategy, .variant = 1}, &split->join);
}

Status split_run(const Split *split, Status (*run_first)(const void *, const Invocation *), const void *state, const Invocation *call) {
  if (split->count == 1) return run_first(state, call);
  Invocation first = *call, join = *call;
  if (call->input[OPERAND_A]) {
    first.scalar[OPERAND_A] = scalar_one(DTYPE_F64);
    first.input[OPERAND_C] = join.input[OPERAND_B] = NULL;
    join.input[OPERAND_A] = first.output = call->workspace;
    TRY(run_first(state, &first));
  }
  return step_run(&split->join, &join);
}

void split_describe(const Split *split, Text *text) {
  if (split->count > 1) text_append(text, ", terms split %d ways", split->count);
}
