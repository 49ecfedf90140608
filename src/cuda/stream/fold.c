/* A fold in one pass over its terms, through tiles in shared memory. */
#include <math.h>

#include "base/arithmetic.h"
#include "cuda/split.h"
#include "cuda/strategies.h"
#include "cuda/stream/fold_layout.h"

enum { FULL_PERCENT = 85, MANY_WAVES = 6, LEAST_TILES_A_BLOCK = 4 };

/* One block is held back by the latency of memory. */
constexpr double block_bytes_per_microsecond = 12e3;

typedef struct {
  Problem problem;
  const Device *device;
  Box box;
  FoldLayout layout; /* for aligned pointers */
  GpuKernel kernel;
  Split split;
} FoldState;

static int64_t resident_blocks(const Problem *problem, const Device *device) {
  return (int64_t)device->gpu.multiprocessors *
         (needs_general_image(problem) ? FOLD_GENERAL_BLOCKS : FOLD_PLAIN_BLOCKS);
}

/* Too few blocks cannot keep memory busy, and nor can the last of a few waves. */
static double pass_microseconds(const Box *box, const Device *device, int64_t blocks) {
  double waves = (double)blocks / (double)resident_blocks(box->problem, device),
         run = box_leading_run(box, OPERAND_A, 0).bytes;
  double share = waves > 1 ? waves / (waves + 0.15) : 0.7 + 0.3 * waves;
  double rate = fmin(device->bytes_per_microsecond * share, (double)blocks * block_bytes_per_microsecond);
  const double starting = (box->problem->operand[OPERAND_B].present ? 0.401 : 0.251) * (double)blocks /
                          device->gpu.multiprocessors;
  return 2.46 + fmax(starting, problem_bytes(box->problem) / rate * (run + 16) / run);
}

/* Either the blocks fill the chip once, or they are so many that the last wave does not matter. */
static int64_t splits_wanted(const Problem *problem, const Device *device, FoldTiles tiles) {
  int64_t resident = resident_blocks(problem, device), once = resident / tiles.kept;
  if (100 * once * tiles.kept >= FULL_PERCENT * resident) return min_i64(tiles.folded, once);
  return min_i64(tiles.folded, max_i64(once, min_i64(tiles.folded / LEAST_TILES_A_BLOCK,
                                                     MANY_WAVES * resident / tiles.kept)));
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_FOLD) return;
  Box box;
  FoldTiles tiles = fold_choose_box(problem, device, false, &box);
  double microseconds = pass_microseconds(&box, device, tiles.kept);

  ranking_offer(ranking, (Candidate){&gpu_fold_strategy, 1, microseconds, 0});
  if (tiles.folded == 1) return;

  tiles = fold_choose_box(problem, device, true, &box);
  int64_t splits = splits_wanted(problem, device, tiles);
  if (splits > 1)
    split_offer(&gpu_fold_strategy, problem, device, splits,
                pass_microseconds(&box, device, tiles.kept * splits), ranking);
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *state) {
  FoldState *fold = state;
  fold->problem = *problem;
  fold->device = device;
  TRY(split_build(&fold->problem, device, (int)candidate->variant, &fold->split));
  TRY(fold_lay_out(&fold->problem, device, fold->split.count, full_alignment, &fold->box, &fold->layout));
  const char *name = problem->operand[OPERAND_B].present ? "fold_products" : "fold_values";
  return load_typed_kernel(device, "fold", needs_general_image(&fold->problem), problem->arithmetic, name,
                           &fold->kernel);
}

static Status launch(const void *state, const Invocation *call) {
  const FoldState *fold = state;
  FoldLayout layout = fold->layout;
  Alignment alignment;
  if (!call_is_aligned(call, layout.needs, &alignment)) {
    Box box;
    TRY(fold_lay_out(&fold->problem, fold->device, fold->split.count, alignment, &box, &layout));
  }
  for (OperandIndex i = 0; i < OPERAND_C; i++) layout.arguments.input[i].stage.data = call->input[i];
  fold_result_bind(call, &layout.arguments.result);
  return gpu_launch(&fold->kernel, layout.grid, &layout.arguments, call->stream);
}

static Status run(const void *state, const Invocation *call) {
  return split_run(&((const FoldState *)state)->split, launch, state, call);
}

static void describe(const void *state, Text *text) {
  const FoldState *fold = state;
  box_describe(&fold->box, text);
  grid_describe(fold->layout.grid, text);
  for (OperandIndex i = 0; i < OPERAND_C && fold->problem.operand[i].present; i++)
    stage_describe(&fold->layout.arguments.input[i].stage, text);
  split_describe(&fold->split, text);
}

static void release(void *state) { step_release(&((FoldState *)state)->split.join); }

const Strategy gpu_fold_strategy = {"fold", sizeof(FoldState), propose, build, run, describe, release};
