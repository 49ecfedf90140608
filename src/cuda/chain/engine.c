/* The GPU's chains, and the tall strategy: a chain with no last factor. */
#include "base/arithmetic.h"
#include "cuda/chain/layout.h"
#include "cuda/strategies.h"
#include "plan/chain.h"

typedef struct {
  ChainShape shape;
  ChainLayout layout;
  GpuKernel kernel, pack;
} ChainPlan;

static ChainRoles roles_of(int64_t variant) { return (ChainRoles){variant & 1, !(variant & 2)}; }

static bool propose(const Chain *chain, const Device *device, Candidate *best) {
  *best = (Candidate){.variant = -1};
  for (int variant = 0; variant < (chain->has_last ? 4 : 2); variant++) {
    ChainShape shape;
    ChainLayout layout;
    if (!chain_shape(chain, roles_of(variant), &shape) || !chain_layout(&shape, device, &layout)) continue;
    if (best->variant < 0 || layout.microseconds < best->microseconds)
      *best =
          (Candidate){nullptr, variant, layout.microseconds, layout.packed_bytes[0] + layout.packed_bytes[1]};
  }
  return best->variant >= 0;
}

static const char *kernel_family(const ChainPlan *plan) {
  return plan->layout.is_tiny ? "tiny" : plan->shape.roles.streams_rows ? "tall" : "sandwich";
}

static const char *image_of(const ChainShape *shape) {
  if (shape->on_doubles) return shape->type == DTYPE_F64 ? "chain_f64" : "chain_f32";
  return shape->type == DTYPE_F32 ? "chain_tf32" : shape->type == DTYPE_F16 ? "chain_f16" : "chain_bf16";
}

static Status build(const Chain *chain, const Device *device, const Candidate *candidate, void *state) {
  ChainPlan *plan = state;
  if (!chain_shape(chain, roles_of(candidate->variant), &plan->shape) ||
      !chain_layout(&plan->shape, device, &plan->layout))
    return fail(CUTENSOR_STATUS_INTERNAL_ERROR, "a chain's candidate does not fit it");
  char name[32];
  text_append(&(Text){name, sizeof name, 0}, "%s_%d", kernel_family(plan), plan->layout.kernel_width);
  TRY(gpu_kernel_load(device, image_of(&plan->shape), "chain_pack", &plan->pack));
  return gpu_kernel_load(device, image_of(&plan->shape), name, &plan->kernel);
}

static ChainMatrix bind_factor(const ChainShape *shape, ChainOperand factor, const ChainInvocation *call) {
  ChainMatrix matrix = shape->matrix[factor];
  matrix.data = call->factor[factor != CHAIN_H && shape->roles.swapped ? CHAIN_G - factor : factor];
  return matrix;
}

/* As the kernels' write_slab and write_first have it. */
static ChainWalk walk_of(const ChainPlan *plan, bool in_vectors, int64_t row_stride, int64_t column_stride) {
  const int bytes = dtype_bytes(plan->shape.type), spacing = plan->layout.is_tiny ? TINY_ROW_SPACING : 1;
  const int64_t row = row_stride * bytes, column = column_stride * bytes;
  if (!shape_has_last(&plan->shape)) return (ChainWalk){column, {8 * column, 8 * column}};
  return (ChainWalk){in_vectors ? column : 8 * column, {spacing * row, (8 - spacing) * row}};
}

static ChainResult bind_result(const ChainPlan *plan, const ChainInvocation *call) {
  const ChainShape *shape = &plan->shape;
  ChainResult result = shape->result;
  result.addend = call->addend;
  result.output = call->output;
  result.alpha = call->alpha;
  result.beta = call->beta;
  result.scales = call->alpha.re != 1;
  result.in_vectors = shape_stores_vectors(shape) &&
                      (uintptr_t)call->output % (unsigned)(shape_run(shape) * dtype_bytes(shape->type)) == 0;
  const ChainOffsets row = result.rows.stride[0], column = result.column_stride;
  result.addend_walk = walk_of(plan, result.in_vectors, row.addend, column.addend);
  result.output_walk = walk_of(plan, result.in_vectors, row.output, column.output);
  return result;
}

static Status run_tiny(const ChainPlan *plan, const ChainInvocation *call) {
  const ChainShape *shape = &plan->shape;
  const ChainTinyParameters parameters = {bind_factor(shape, CHAIN_F, call),
                                          bind_factor(shape, CHAIN_G, call),
                                          bind_factor(shape, CHAIN_H, call), bind_result(plan, call)};
  return gpu_launch(&plan->kernel, plan->layout.grid, &parameters, call->stream);
}

static Status run_staged(const ChainPlan *plan, const ChainInvocation *call) {
  const ChainShape *shape = &plan->shape;
  ChainParameters p = plan->layout.parameters;
  p.streamed = bind_factor(shape, shape_streamed(shape), call);
  p.result = bind_result(plan, call);
  p.copy =
      layout_copy(shape, &plan->layout, shape_loads_vectors(shape) && (uintptr_t)p.streamed.data % 16 == 0);

  /* With no product to add, the kernel takes no steps, and reads nothing of the factor. */
  if (!p.streamed.data) {
    p.streamed.data = call->output;
    p.steps = 0;
    p.result.scales = false;
    return gpu_launch(&plan->kernel, plan->layout.grid, &p, call->stream);
  }

  ChainPackParameters pack = plan->layout.pack;
  pack.matrix[0].from = bind_factor(shape, shape_packed(shape), call);
  p.packed = pack.matrix[0].to = call->workspace;
  if (shape_has_last(shape)) {
    pack.matrix[1].from = bind_factor(shape, CHAIN_H, call);
    pack.matrix[1].interleaves = p.result.in_vectors;
    p.last = pack.matrix[1].to = (char *)call->workspace + plan->layout.packed_bytes[0];
  }
  const uint32_t fragments = pack.matrix[0].fragments + pack.matrix[1].fragments;
  const GpuGrid grid = {(uint32_t)ceil_div(fragments, CHAIN_PACK_THREADS / 32), CHAIN_PACK_THREADS, 0, true};
  TRY(gpu_launch(&plan->pack, grid, &pack, call->stream));
  return gpu_launch(&plan->kernel, plan->layout.grid, &p, call->stream);
}

static Status run(const void *state, const ChainInvocation *call) {
  const ChainPlan *plan = state;
  return plan->layout.is_tiny ? run_tiny(plan, call) : run_staged(plan, call);
}

static void describe(const void *state, Text *text) {
  const ChainPlan *plan = state;
  const ChainShape *shape = &plan->shape;
  const ChainLayout *layout = &plan->layout;
  text_append(text, "%s kernel of width %d on %s tensor cores, %u blocks of %u threads", kernel_family(plan),
              layout->kernel_width,
              shape->on_doubles          ? "f64"
              : shape->type == DTYPE_F32 ? "tf32"
                                         : dtype_name(shape->type),
              layout->grid.blocks, layout->grid.threads);
  if (!layout->is_tiny)
    text_append(text, ", %d stages, %u shared bytes", layout->parameters.stages, layout->grid.shared_bytes);
  if (shape->roles.swapped) text_append(text, ", factors exchanged");
}

const ChainEngine gpu_chain_engine = {sizeof(ChainPlan), propose, build, run, describe};

static bool chain_of(const Problem *problem, Chain *chain) {
  const Dtype type = problem->operand[OPERAND_D].type;
  for (OperandIndex i = 0; i < OPERAND_D; i++) {
    const Operand *input = &problem->operand[i];
    if (input->present && (input->type != type || input->unary != CUTENSOR_OP_IDENTITY)) return false;
  }
  chain->type = type;
  chain->arithmetic = problem->arithmetic;
  chain->precision = problem->precision;
  chain->has_last = false;
  chain->loop_count = problem->loop_count;
  for (int i = 0; i < problem->loop_count; i++) {
    const int64_t *stride = problem->loop[i].stride;
    chain->loop[i] =
        (ChainLoop){problem->loop[i].extent,
                    {stride[OPERAND_A], stride[OPERAND_B], 0, stride[OPERAND_C], stride[OPERAND_D]}};
  }
  return problem->kind == PROBLEM_CONTRACT;
}

static void propose_tall(const Problem *problem, const Device *device, Ranking *ranking) {
  Chain chain;
  Candidate candidate;
  if (!chain_of(problem, &chain) || !propose(&chain, device, &candidate)) return;
  candidate.strategy = &gpu_tall_strategy;
  ranking_offer(ranking, candidate);
}

static Status build_tall(const Problem *problem, const Device *device, const Candidate *candidate,
                         void *state) {
  Chain chain;
  chain_of(problem, &chain);
  return build(&chain, device, candidate, state);
}

static Status run_tall(const void *state, const Invocation *call) {
  return run(state, &(ChainInvocation){{call->input[OPERAND_A], call->input[OPERAND_B]},
                                       call->input[OPERAND_C],
                                       call->scalar[OPERAND_A],
                                       call->scalar[OPERAND_C],
                                       call->output,
                                       call->workspace,
                                       call->stream});
}

const Strategy gpu_tall_strategy = {"tall",   sizeof(ChainPlan), propose_tall, build_tall,
                                    run_tall, describe,          nullptr};
