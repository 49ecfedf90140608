/* A fold in one pass over its terms. Where the outputs are too few to occupy the chip, several blocks split
 * the terms of each, and a second, tiny fold joins their results from the workspace. */
#include "base/arithmetic.h"
#include "cuda/strategies.h"
#include "cuda/stream/fold_layout.h"
#include "cuda/stream/knob.h"

enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

static const double launch_microseconds = 2, second_launch_microseconds = 1.5;
/* One block is held back by the latency of memory. */
static const double block_bytes_per_microsecond = 20e3;

typedef struct {
  Problem problem;
  int splits;
  Box box;
  FoldLayout layout; /* for aligned pointers */
  GpuKernel kernel;
} Pass;

typedef struct {
  const Device *device;
  Pass terms, join; /* the second only if the first is split */
} FoldState;

static double pass_microseconds(const Box *box, const Device *device, int64_t blocks) {
  double rate = (double)blocks * block_bytes_per_microsecond;
  double run = box_run_bytes(box, OPERAND_A), peak = device->bytes_per_microsecond * run / (run + 16);
  return problem_bytes(box->problem) / (rate < peak ? rate : peak);
}

/* The variant is the number of splits. */
static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_FOLD) return;
  Box box;
  FoldTiles tiles = fold_choose_box(problem, device, false, &box);
  double microseconds = launch_microseconds + pass_microseconds(&box, device, tiles.kept);
  if (knob("SPLIT", -1) == 1) microseconds = 1e9;
  ranking_offer(ranking, (Candidate){&gpu_fold_strategy, 1, microseconds, 0});
  if (tiles.folded == 1 && knob("SPLIT", -1) != 1) return;
  if (knob("SPLIT", -1) == 0) return;

  tiles = fold_choose_box(problem, device, true, &box);
  int64_t split_bytes = problem_elements(problem, OPERAND_D) * dtype_bytes(problem->arithmetic);
  int64_t splits = min_i64(tiles.folded, (int64_t)knob("BLOCKS", BLOCKS_PER_MULTIPROCESSOR) *
                                             device->gpu.multiprocessors / tiles.kept);
  if (splits < 2) return;
  if ((uint64_t)(splits * split_bytes) > ranking_workspace_limit(ranking))
    splits = (int64_t)ranking_workspace_limit(ranking) / split_bytes;
  if (splits < 2) return;
  microseconds =
      launch_microseconds + second_launch_microseconds + pass_microseconds(&box, device, tiles.kept * splits);
  ranking_offer(ranking, (Candidate){&gpu_fold_strategy, splits, microseconds, splits * split_bytes});
}

/* The terms go to packed partial results in the arithmetic type, which the join folds into D. */
static void split_problem(int splits, Problem *terms, Problem *join) {
  Operand partials = {true, terms->arithmetic, CUTENSOR_OP_IDENTITY};
  int64_t outputs = 1;
  int kept = 0;
  *join = *terms;
  for (; terms->loop[kept].stride[OPERAND_D] != 0; kept++) {
    terms->loop[kept].stride[OPERAND_C] = join->loop[kept].stride[OPERAND_B] = 0;
    terms->loop[kept].stride[OPERAND_D] = join->loop[kept].stride[OPERAND_A] = outputs;
    outputs *= terms->loop[kept].extent;
  }
  join->loop[kept] = (Loop){splits, {[OPERAND_A] = outputs}};
  join->loop_count = kept + 1;
  terms->operand[OPERAND_C].present = join->operand[OPERAND_B].present = false;
  terms->operand[OPERAND_D] = join->operand[OPERAND_A] = partials;
  problem_simplify(join);
}

static Status build_pass(const Device *device, int splits, Pass *pass) {
  static const char *const images[DTYPE_COUNT] = {
      [DTYPE_F32] = "fold_f32",     [DTYPE_F64] = "fold_f64",     [DTYPE_C32] = "fold_c32",
      [DTYPE_C64] = "fold_c64",     [DTYPE_I32] = "fold_integer", [DTYPE_U32] = "fold_integer",
      [DTYPE_I64] = "fold_integer", [DTYPE_U64] = "fold_integer"};
  const Problem *problem = &pass->problem;
  pass->splits = splits;
  TRY(fold_lay_out(problem, device, splits, full_alignment, &pass->box, &pass->layout));
  return gpu_kernel_load(device, images[problem->arithmetic],
                         problem->operand[OPERAND_B].present ? "fold_products" : "fold_values",
                         &pass->kernel);
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *state) {
  FoldState *fold = state;
  int splits = (int)candidate->variant;
  fold->device = device;
  fold->terms.problem = *problem;
  if (splits > 1) {
    split_problem(splits, &fold->terms.problem, &fold->join.problem);
    TRY(build_pass(device, 1, &fold->join));
  }
  return build_pass(device, splits, &fold->terms);
}

static Status run_pass(const Pass *pass, const Device *device, const Invocation *call) {
  FoldLayout layout = pass->layout;
  Alignment alignment;
  if (!call_is_aligned(call, layout.needs, &alignment)) {
    Box box;
    TRY(fold_lay_out(&pass->problem, device, pass->splits, alignment, &box, &layout));
  }
  FoldArguments *arguments = &layout.arguments;
  arguments->input[0].stage.data = call->input[OPERAND_A];
  arguments->input[1].stage.data = call->input[OPERAND_B];
  arguments->c.data = pass->problem.operand[OPERAND_C].present ? (char *)call->input[OPERAND_C] : NULL;
  arguments->d.data = call->output;
  arguments->alpha = factor_of(call->scalar[OPERAND_A]);
  arguments->beta = factor_of(call->scalar[OPERAND_C]);
  return gpu_launch(&pass->kernel, layout.grid, arguments, call->stream);
}

static Status run(const void *state, const Invocation *call) {
  const FoldState *fold = state;
  if (fold->terms.splits == 1) return run_pass(&fold->terms, fold->device, call);
  Invocation terms = *call, join = *call;
  if (call->input[OPERAND_A]) {
    terms.scalar[OPERAND_A] = (Scalar){.re = 1};
    terms.output = call->workspace;
    join.input[OPERAND_A] = call->workspace;
    join.input[OPERAND_B] = NULL;
    TRY(run_pass(&fold->terms, fold->device, &terms));
  }
  return run_pass(&fold->join, fold->device, &join);
}

static void describe(const void *state, Text *text) {
  const Pass *pass = &((const FoldState *)state)->terms;
  const GpuGrid *grid = &pass->layout.grid;
  box_describe(&pass->box, text);
  text_append(text, ", %u blocks of %u threads, %u bytes shared, loads of %d bytes", grid->blocks,
              grid->threads, grid->shared_bytes, pass->layout.needs.bytes[OPERAND_A]);
  if (pass->splits > 1) text_append(text, ", terms split %d ways", pass->splits);
}

const Strategy gpu_fold_strategy = {"fold", sizeof(FoldState), propose, build, run, describe, NULL};
