/* The split blas strategy: cuBLASLt may not split a sum itself, so a deep product with few outputs goes to it
 * as a batch of shallower ones, which a fold then joins. */
#include "base/arithmetic.h"
#include "cuda/blas/gemm.h"
#include "cuda/contract/product.h"
#include "cuda/strategies.h"

enum { MOST_SPLITS = 16 };

/* The library is ahead of our kernels by enough to pay for the join only in long products of complex doubles.
 */
static const double LEAST_MICROSECONDS = 200;

static const Strategy *const blas[] = {&gpu_blas_strategy, NULL};

typedef struct {
  Split split;
  Step parts;
  uint64_t parts_bytes; /* in the workspace, before the library's own */
} State;

/* Makes the parts of the one summed loop a batch, whose outputs follow each other. */
static void batch_parts(Problem *problem, int64_t count) {
  const int64_t outputs = problem_elements(problem, OPERAND_D);
  Loop *sum = &problem->loop[problem->loop_count++];
  *sum = sum[-1];
  sum->extent /= count;
  sum[-1] =
      (Loop){count, {sum->stride[OPERAND_A] * sum->extent, sum->stride[OPERAND_B] * sum->extent, 0, outputs}};
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  Gemm gemm;
  if (problem->arithmetic != DTYPE_C64 ||
      problem_flops(problem) < LEAST_MICROSECONDS * device->gpu.f64_tensor_rate ||
      !gemm_from_problem(problem, &gemm) || problem->loop_count != 3)
    return;
  Candidate best = {.microseconds = ranking_best_microseconds(ranking)};
  const uint64_t limit = ranking_workspace_limit(ranking);
  for (int count = 2; count <= MOST_SPLITS && gemm.k >= count * max_i64(gemm.m, gemm.n); count++) {
    Candidate candidate = {&gpu_split_blas_strategy, count, 0, 0}, product;
    split_charge(&candidate, problem, device, count);
    if (gemm.k % count != 0 || candidate.workspace_bytes > limit) continue;
    Problem parts = *problem;
    batch_parts(&parts, count);
    if (!best_of(blas, &parts, device, limit - candidate.workspace_bytes, &product)) continue;
    candidate.microseconds += product.microseconds;
    candidate.workspace_bytes += product.workspace_bytes;
    if (candidate.microseconds < best.microseconds) best = candidate;
  }
  if (best.strategy) ranking_offer(ranking, best);
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  Candidate join = {0};
  split_charge(&join, problem, device, candidate->variant);
  state->parts_bytes = join.workspace_bytes;
  Problem parts = *problem;
  TRY(split_build(&parts, device, (int)candidate->variant, &state->split));
  batch_parts(&parts, candidate->variant);
  return build_best_of(blas, &parts, device, candidate->workspace_bytes - state->parts_bytes, &state->parts);
}

static Status run_parts(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  Invocation parts = *call;
  parts.workspace = (char *)call->workspace + state->parts_bytes;
  return step_run(&state->parts, &parts);
}

static Status run(const void *state, const Invocation *call) {
  return split_run(&((const State *)state)->split, run_parts, state, call);
}

static void describe(const void *opaque, Text *text) {
  const State *state = opaque;
  step_describe(&state->parts, text);
  split_describe(&state->split, text);
}

static void release(void *opaque) {
  State *state = opaque;
  step_release(&state->parts);
  step_release(&state->split.join);
}

const Strategy gpu_split_blas_strategy = {"split blas", sizeof(State), propose, build,
                                          run,          describe,      release};
