/* The repack strategy: copies the operands that the matrix kernels cannot take as they are, for their layout,
 * type or operator, into plain matrices in the workspace. It pays where the copies are cheap beside the
 * product. */
#include "base/arithmetic.h"
#include "cuda/contract/lines.h"
#include "cuda/contract/product.h"
#include "cuda/cost.h"
#include "cuda/strategies.h"

enum { LEAST_FLOPS_A_MULTIPROCESSOR = 1 << 21 };

/* A variant has a bit for each operand that is copied, C going with D, one for the copy of D having its
 * shorter side contiguous, and above those the product's strategy. */
enum {
  COPIES_A = 1 << OPERAND_A,
  COPIES_B = 1 << OPERAND_B,
  COPIES_OUTPUT = 1 << OPERAND_C | 1 << OPERAND_D,
  SHORTER_FIRST = 1 << OPERAND_COUNT,
  STRATEGY_SHIFT = OPERAND_COUNT + 1
};

static const Strategy *const product_strategies[][2] = {{&gpu_tiled_strategy},  {&gpu_half_strategy},
                                                        {&gpu_packed_strategy}, {&gpu_blas_strategy},
                                                        {&gpu_box_strategy},    {&gpu_conveyor_strategy}};

typedef struct {
  Step copy[OPERAND_COUNT], product;
  uint64_t offset[OPERAND_COUNT], product_offset;
} State;

static bool is_copied(int64_t variant, int operand) { return variant >> operand & 1; }

static bool is_plain(const Problem *problem, OperandIndex operand, Dtype type) {
  if (operand < OPERAND_C) return factor_is_plain(&problem->operand[operand], type);
  return problem->operand[OPERAND_D].type == type && addend_is_plain(problem);
}

/* A 16-bit type serves only if nothing is rounded on the way into it. */
static Dtype working_type(const Problem *problem) {
  const Dtype type = problem->operand[OPERAND_D].type;
  bool stays = dtype_is_half(type) && problem->arithmetic == DTYPE_F32;
  for (int x = 0; x < INPUT_COUNT; x++) stays &= is_plain(problem, (OperandIndex)x, type);
  return stays ? type : problem->arithmetic;
}

/* Packs the role's loops in the model's order, from `stride` on. Returns the stride after them. */
static int64_t lay_role(const Problem *problem, LoopRole role, OperandIndex model, OperandIndex operand,
                        int64_t stride, Problem *inner) {
  uint8_t order[MAX_LOOPS];
  const int count = loops_in_memory_order(problem, model, order);
  for (int i = 0; i < count; i++) {
    if (loop_role(&problem->loop[order[i]]) != role) continue;
    inner->loop[order[i]].stride[operand] = stride;
    stride *= problem->loop[order[i]].extent;
  }
  return stride;
}

/* The product on the copies, with its loops as in `problem`. Each role follows an operand that stays, if
 * there is one. Returns the workspace that the copies take. */
static uint64_t derive_product(const Problem *problem, int64_t variant, Problem *inner,
                               uint64_t offset[OPERAND_COUNT]) {
  const Dtype type = working_type(problem);
  const bool output_stays = !is_copied(variant, OPERAND_D);
  const OperandIndex models[ROLE_COUNT] = {[ROLE_M] = output_stays ? OPERAND_D : OPERAND_A,
                                           [ROLE_N] = output_stays ? OPERAND_D : OPERAND_B,
                                           [ROLE_K] = is_copied(variant, OPERAND_B) ? OPERAND_A : OPERAND_B,
                                           [ROLE_BATCH] = OPERAND_D};
  const bool rows_first =
      (problem_extent(problem, ROLE_M) > problem_extent(problem, ROLE_N)) != !!(variant & SHORTER_FIRST);
  const LoopRole first = rows_first ? ROLE_M : ROLE_N, second = rows_first ? ROLE_N : ROLE_M;
  const LoopRole roles[OPERAND_COUNT][2] = {
      {ROLE_K, ROLE_M}, {ROLE_K, ROLE_N}, {first, second}, {first, second}};
  product_orient(problem, false, inner);
  uint64_t end = 0;
  for (OperandIndex x = OPERAND_A; x < OPERAND_COUNT; x++) {
    if (!is_copied(variant, x)) continue;
    int64_t size = lay_role(problem, roles[x][0], models[roles[x][0]], x, 1, inner);
    size =
        round_up(size, (size * dtype_bytes(type) >= 4 * (int64_t)CACHE_LINE_BYTES ? CACHE_LINE_BYTES : 16) /
                           dtype_bytes(type));
    size = lay_role(problem, roles[x][1], models[roles[x][1]], x, size, inner);
    size = lay_role(problem, ROLE_BATCH, models[ROLE_BATCH], x, size, inner);
    inner->operand[x] = (Operand){problem->operand[x].present, type, CUTENSOR_OP_IDENTITY};
    offset[x] = end;
    if (x != OPERAND_C) end += (uint64_t)round_up(size * dtype_bytes(type), WORKSPACE_ALIGNMENT);
  }
  return end;
}

static void derive_copy(const Problem *problem, const Problem *inner, OperandIndex operand, Problem *copy) {
  const Problem *from = operand == OPERAND_D ? inner : problem, *to = operand == OPERAND_D ? problem : inner;
  product_orient(problem, false, copy);
  copy->kind = PROBLEM_MAP;
  copy->operand[OPERAND_A] = from->operand[operand];
  copy->operand[OPERAND_D] = to->operand[operand];
  copy->operand[OPERAND_B].present = copy->operand[OPERAND_C].present = false;
  for (int i = 0; i < problem->loop_count; i++) {
    const int64_t stride = to->loop[i].stride[operand];
    copy->loop[i] =
        (Loop){stride ? problem->loop[i].extent : 1, {from->loop[i].stride[operand], 0, 0, stride}};
  }
  problem_simplify(copy);
}

static void offer(const Problem *problem, const Device *device, int64_t copied, Ranking *ranking) {
  const Dtype type = working_type(problem);
  double bytes = problem_bytes(problem);
  for (OperandIndex x = OPERAND_A; x < OPERAND_COUNT; x++) {
    if (!is_copied(copied, x) && !is_plain(problem, x, type)) return;
    if (is_copied(copied, x) && x != OPERAND_C)
      bytes += 2 * (double)problem_elements(problem, x) * dtype_bytes(type);
  }
  if (bytes / device->bytes_per_microsecond > ranking_best_microseconds(ranking)) return;
  Problem inner, copy;
  Candidate pass;
  uint64_t offset[OPERAND_COUNT];
  const uint64_t copies = derive_product(problem, copied, &inner, offset),
                 limit = ranking_workspace_limit(ranking);
  if (copies > limit) return;
  double microseconds = 0;
  for (OperandIndex x = OPERAND_A; x < OPERAND_COUNT; x++) {
    if (!is_copied(copied, x) || x == OPERAND_C) continue;
    derive_copy(problem, &inner, x, &copy);
    if (!step_best_candidate(&copy, device, 0, &pass)) return;
    microseconds +=
        0.35 * pass.microseconds + 3.17 +
        1.79 * (double)problem_elements(problem, x) * dtype_bytes(type) / device->bytes_per_microsecond;
  }
  problem_simplify(&inner);
  for (int64_t i = 0; i < COUNT_OF(product_strategies); i++)
    if (best_of(product_strategies[i], &inner, device, limit - copies, &pass))
      ranking_offer(ranking, (Candidate){&gpu_repack_strategy, copied | i << STRATEGY_SHIFT,
                                         microseconds + pass.microseconds, copies + pass.workspace_bytes});
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_CONTRACT || dtype_is_integer(problem->arithmetic) || !lines_fit(problem))
    return;
  const double flops = problem_flops(problem);
  /* The upper bound keeps the copies' sizes far from overflow. */
  if (flops < (double)LEAST_FLOPS_A_MULTIPROCESSOR * device->gpu.multiprocessors || flops > 0x1p54) return;
  for (int factors = 0; factors <= (COPIES_A | COPIES_B); factors++) {
    if (factors) offer(problem, device, factors, ranking);
    offer(problem, device, factors | COPIES_OUTPUT, ranking);
    if (dtype_is_half(working_type(problem)))
      offer(problem, device, factors | COPIES_OUTPUT | SHORTER_FIRST, ranking);
  }
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  Problem inner, copy;
  state->product_offset = derive_product(problem, candidate->variant, &inner, state->offset);
  for (OperandIndex x = OPERAND_A; x < OPERAND_COUNT; x++) {
    if (!is_copied(candidate->variant, x) || !problem->operand[x].present) continue;
    derive_copy(problem, &inner, x, &copy);
    TRY(step_build_best(&copy, device, &state->copy[x]));
  }
  problem_simplify(&inner);
  return build_best_of(product_strategies[candidate->variant >> STRATEGY_SHIFT], &inner, device,
                       candidate->workspace_bytes - state->product_offset, &state->product);
}

static Status run_copy(const Step *copy, const void *from, void *to, void *stream) {
  return step_run(copy,
                  &(Invocation){.input = {from}, .scalar = {{.re = 1}}, .output = to, .stream = stream});
}

static Status run(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  char *workspace = call->workspace;
  Invocation product = *call;
  for (int x = 0; x < INPUT_COUNT; x++) {
    if (!state->copy[x].state || !call->input[x]) continue;
    TRY(run_copy(&state->copy[x], call->input[x], workspace + state->offset[x], call->stream));
    product.input[x] = workspace + state->offset[x];
  }
  const Step *copy_out = &state->copy[OPERAND_D];
  if (copy_out->state) product.output = workspace + state->offset[OPERAND_D];
  product.workspace = workspace + state->product_offset;
  TRY(step_run(&state->product, &product));
  return copy_out->state ? run_copy(copy_out, product.output, call->output, call->stream)
                         : CUTENSOR_STATUS_SUCCESS;
}

static void describe(const void *opaque, Text *text) {
  const State *state = opaque;
  text_append(text, "copies of");
  for (int x = 0; x < OPERAND_COUNT; x++)
    if (state->copy[x].state) text_append(text, " %c", 'A' + x);
  text_append(text, ", and ");
  step_describe(&state->product, text);
}

static void release(void *opaque) {
  State *state = opaque;
  for (int x = 0; x < OPERAND_COUNT; x++) step_release(&state->copy[x]);
  step_release(&state->product);
}

const Strategy gpu_repack_strategy = {"repack", sizeof(State), propose, build, run, describe, release};
