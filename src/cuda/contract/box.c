/* The box strategy: any contraction, in one coalesced pass over each operand. The conveyor strategy does the
 * same for large products on Hopper's tensor cores, with a team of warps for each job. */
#include "cuda/contract/box.h"

#include "base/arithmetic.h"
#include "cuda/contract/product.h"
#include "cuda/cost.h"
#include "cuda/launch.h"
#include "cuda/strategies.h"

/* The box is named by the way to grow it. */
typedef union {
  int64_t variant;
  struct {
    bool swapped;
    uint8_t seed, growths, core, blocks, shape;
    uint16_t splits;
  };
} Choice;

typedef struct {
  Product product;
  GpuKernel kernel;
  GpuGrid grid;
  BoxCore core;
  int element_bytes;
  int64_t size[ROLE_COUNT];
  BoxParameters parameters;
} State;

/* The 16-bit tensor cores truncate, which only a 16-bit result hides. */
static Dtype stored_type(const Problem *problem) {
  const Operand *operand = problem->operand;
  const Dtype type = operand[OPERAND_A].type;
  if (dtype_is_integer(problem->arithmetic)) return DTYPE_U64;
  bool stays_half = dtype_is_half(type) && problem->arithmetic == DTYPE_F32 &&
                    dtype_is_half(operand[OPERAND_D].type) && factor_is_plain(&operand[OPERAND_A], type) &&
                    factor_is_plain(&operand[OPERAND_B], type);
  return stays_half ? type : problem->arithmetic;
}

static void find_traffic(const BoxProblem *context, const Box *box, BoxTraffic traffic[OPERAND_COUNT]) {
  for (int x = 0; x < OPERAND_COUNT; x++)
    if (x != OPERAND_C) traffic[x] = box_traffic(context, box, (OperandIndex)x);
}

static bool find_schedule(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                          Choice choice, BoxSchedule *s) {
  *s = (BoxSchedule){
      .core = (BoxCore)choice.core, .blocks_per_multiprocessor = choice.blocks, .splits = choice.splits};
  if (context->conveys) {
    s->threads = CONVEYOR_THREADS, s->shape = choice.shape;
    return conveyor_schedule(context, box, traffic, s);
  }
  s->threads =
      (choice.core == CORE_PLAIN ? BOX_PLAIN_THREADS >> choice.shape : BOX_TENSOR_THREADS) / choice.blocks;
  s->coarse = choice.shape && choice.core != CORE_PLAIN;
  return box_schedule(context, box, traffic, s);
}

/* Offers the fastest of the conveyor's task shapes alone, so that the ranking has room for other boxes. */
static bool offer(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                  Choice choice, Ranking *ranking) {
  Candidate best = {context->conveys ? &gpu_conveyor_strategy : &gpu_box_strategy, 0, INFINITY, 0};
  do {
    BoxSchedule schedule;
    if (!find_schedule(context, box, traffic, choice, &schedule)) continue;
    const double microseconds =
        (context->conveys ? conveyor_microseconds : box_microseconds)(context, box, traffic, &schedule);
    if (microseconds < best.microseconds) best.variant = choice.variant, best.microseconds = microseconds;
  } while (context->conveys && ++choice.shape < CONVEYOR_TASK_SHAPES);
  if (isinf(best.microseconds)) return false;
  split_charge(&best, context->problem, context->device, choice.splits);
  ranking_offer(ranking, best);
  return true;
}

/* Returns whether the box fits. With few tiles, the sum is also split to fill one wave, or three. */
static bool offer_splits(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                         Choice choice, Ranking *ranking) {
  choice.splits = 1;
  if (!offer(context, box, traffic, choice, ranking)) return false;
  if (context->conveys && context->stored_bytes == 2)
    return true; /* its boxes of D cannot hold partial sums */
  const int64_t slots = (int64_t)context->device->gpu.multiprocessors * choice.blocks;
  for (int64_t waves = 1; waves <= 3; waves += 2) {
    const int64_t splits = min_i64(waves * slots / box_tiles(box), box->count[ROLE_K] / 2);
    if (splits <= choice.splits) continue;
    choice.splits = (uint16_t)splits;
    offer(context, box, traffic, choice, ranking);
  }
  return true;
}

/* A small problem is often planned for each call, and takes little longer than a launch however it is
 * planned. */
static bool is_small(const BoxProblem *context) {
  const double *bytes = context->operand_bytes, multiprocessors = context->device->gpu.multiprocessors;
  return bytes[OPERAND_A] + bytes[OPERAND_B] + bytes[OPERAND_D] < 16384 * multiprocessors &&
         problem_flops(context->problem) < 131072 * multiprocessors;
}

/* Returns whether the box fits in shared memory. */
static bool offer_schedules(const BoxProblem *context, const Box *box, bool hurries, Choice choice,
                            Ranking *ranking) {
  BoxTraffic traffic[OPERAND_COUNT];
  find_traffic(context, box, traffic);
  const bool fills_fragments = box->size[ROLE_M] >= 16 && box->size[ROLE_N] * box->size[ROLE_K] >= 512;
  const BoxCore cores[] = {context->tensor_core, CORE_PLAIN};
  if (context->conveys) {
    choice.core = (uint8_t)cores[0], choice.blocks = 1;
    return offer_splits(context, box, traffic, choice, ranking);
  }
  bool fits = false;
  for (int i = 0; i < (cores[0] == CORE_PLAIN || fills_fragments ? 1 : 2); i++) {
    choice.core = (uint8_t)cores[i];
    const int hurried = cores[i] == CORE_PLAIN ? 4 : 2;
    for (int blocks = hurries ? hurried : 1; blocks <= (hurries ? hurried : 8); blocks *= 2)
      for (int shape = 0; shape <= !hurries; shape++) {
        choice.blocks = (uint8_t)blocks, choice.shape = (uint8_t)shape;
        fits |= offer_splits(context, box, traffic, choice, ranking);
      }
  }
  return fits;
}

static bool has_few_outer_loops(const Problem *problem, const Box *box) {
  int count = 0;
  for (int i = 0; i < problem->loop_count; i++) count += box->extent[i] < problem->loop[i].extent;
  return count <= BOX_MAX_OUTER;
}

/* Tiny boxes are only for spreading a tiny problem over the chip. */
static bool is_worth_timing(const BoxProblem *context, const Box *box) {
  const int64_t elements =
      box_elements(box, OPERAND_A) + box_elements(box, OPERAND_B) + box_elements(box, OPERAND_D);
  return elements * context->stored_bytes >= 8192 ||
         box_tiles(box) * box->count[ROLE_K] <= 2 * (int64_t)context->device->gpu.multiprocessors;
}

/* Each is tried only if the one before finds no box that fits. */
typedef enum { SEARCH_HURRIED, SEARCH_USUAL, SEARCH_TINY_TOO } Search;

/* Offers the boxes that grow from one seed, and returns whether any fits. */
static bool offer_growths(const BoxProblem *context, Search search, Choice choice, Ranking *ranking) {
  const bool hurries = search == SEARCH_HURRIED;
  Box box;
  int offered = 0;
  for (bool grew = box_seed(context, (BoxSeed)choice.seed, &box); grew && !(hurries && offered == 3);
       choice.growths++) {
    const Box before = box;
    grew = box_enlarge(context, &box);
    if ((grew && search != SEARCH_TINY_TOO && !is_worth_timing(context, &before)) ||
        !has_few_outer_loops(context->problem, &before))
      continue;
    if (offer_schedules(context, &before, hurries, choice, ranking))
      offered++;
    else if (before.size[ROLE_M] > 64)
      break;
  }
  return offered > 0;
}

static const char *conveyor_image(const BoxProblem *context) {
  static const char *const images[DTYPE_COUNT] = {"conveyor_f16", "conveyor_bf16", "conveyor_f32",
                                                  "conveyor_f64", "conveyor_c32",  "conveyor_c64"};
  if (context->tensor_core == CORE_TF32) return context->stored == DTYPE_F32 ? "conveyor_tf32" : nullptr;
  return images[context->stored];
}

static bool conveyor_applies(const BoxProblem *context) {
  const bool *converts = context->converts;
  return has_warpgroups(context->device) && conveyor_image(context) && !is_small(context) &&
         !converts[OPERAND_A] && !converts[OPERAND_B] && !converts[OPERAND_D];
}

static void offer_boxes(const Problem *whole, const Device *device, bool swapped, bool conveys,
                        Ranking *ranking) {
  Problem problem;
  BoxProblem context;
  Choice choice = {};
  choice.swapped = swapped;
  product_orient(whole, swapped, &problem);
  box_problem_init(&problem, device, stored_type(&problem), conveys, &context);
  if (conveys && !conveyor_applies(&context)) return;
  if (box_least_microseconds(&context, context.tensor_core) > ranking_best_microseconds(ranking)) return;
  bool fits = false;
  for (Search search = is_small(&context) ? SEARCH_HURRIED : SEARCH_USUAL;
       search <= (conveys ? SEARCH_USUAL : SEARCH_TINY_TOO) && !fits; search++)
    for (choice.seed = 0; choice.seed < SEED_COUNT && !(fits && search == SEARCH_HURRIED); choice.seed++)
      fits |= offer_growths(&context, search, choice, ranking);
}

/* B is the factor that a block can keep: the narrower one, or either if both are wide. */
static void offer_orders(const Problem *problem, const Device *device, bool conveys, Ranking *ranking) {
  const int64_t m = problem_extent(problem, ROLE_M), n = problem_extent(problem, ROLE_N);
  offer_boxes(problem, device, n > m, conveys, ranking);
  if (min_i64(m, n) >= 128 && problem_extent(problem, ROLE_K) <= 128 && problem_bytes(problem) > 4e6)
    offer_boxes(problem, device, n <= m, conveys, ranking);
}

static void propose_boxes(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind == PROBLEM_CONTRACT) offer_orders(problem, device, false, ranking);
}

static void propose_conveyors(const Problem *problem, const Device *device, Ranking *ranking) {
  const bool has_matrices = problem->kind == PROBLEM_FOLD && problem->operand[OPERAND_B].present &&
                            problem_extent(problem, ROLE_M) >= 16;
  if (problem->kind == PROBLEM_CONTRACT || has_matrices) offer_orders(problem, device, true, ranking);
}

static Status build(const Problem *whole, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  const Choice choice = {candidate->variant};
  Problem problem, kernel_problem;
  BoxProblem context;
  Box box;
  BoxTraffic traffic[OPERAND_COUNT];
  BoxSchedule schedule;
  product_orient(whole, choice.swapped, &problem);
  box_problem_init(&problem, device, stored_type(&problem), candidate->strategy == &gpu_conveyor_strategy,
                   &context);
  box_seed(&context, (BoxSeed)choice.seed, &box);
  for (int i = 0; i < choice.growths; i++) box_enlarge(&context, &box);
  find_traffic(&context, &box, traffic);
  find_schedule(&context, &box, traffic, choice, &schedule);

  /* A packed output is at least as contiguous as the one that the box was grown for. */
  TRY(product_build(whole, device, choice.swapped, choice.splits, &state->product, &kernel_problem));
  context.problem = &kernel_problem;
  state->grid = (GpuGrid){(uint32_t)schedule.blocks, (uint32_t)schedule.threads,
                          box_lay_out(&context, &box, traffic, &schedule, &state->parameters), true};
  state->core = schedule.core;
  state->element_bytes = context.stored_bytes;
  for (int role = 0; role < ROLE_COUNT; role++) state->size[role] = box.size[role];
  if (context.conveys) return gpu_kernel_load(device, conveyor_image(&context), "conveyor", &state->kernel);
  static const char *const images[DTYPE_COUNT] = {
      "box_f16", "box_bf16", "box_f32", "box_f64", "box_c32", "box_c64", [DTYPE_U64] = "box_integer"};
  static const char *const names[CORE_COUNT] = {"box_plain", "box_double", "box_tf32", "box_half"};
  return gpu_kernel_load(device, images[context.stored], names[schedule.core], &state->kernel);
}

/* Shifted moves take any pointer as they are. */
static void narrow_to_pointer(BoxOperand *operand, const void *pointer, int element_bytes) {
  if (operand->moves == BOX_MOVES_SHIFTED) return;
  while (operand->vector_log2 &&
         (uintptr_t)pointer & (((uintptr_t)element_bytes << operand->vector_log2) - 1))
    operand->vector_log2--, operand->pieces_log2++;
}

static Status launch(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  BoxParameters p = state->parameters;
  p.arguments = product_arguments(&state->product, call);
  narrow_to_pointer(&p.operand[OPERAND_A], p.arguments.a, state->element_bytes);
  narrow_to_pointer(&p.operand[OPERAND_B], p.arguments.b, state->element_bytes);
  narrow_to_pointer(&p.operand[OPERAND_D], p.arguments.c, state->element_bytes);
  narrow_to_pointer(&p.operand[OPERAND_D], p.arguments.d, state->element_bytes);
  p.conveyor.is_one = scalar_is_one(p.arguments.alpha);
  if (!p.arguments.a) p.steps_per_item = divisor_of(1);
  return gpu_launch(&state->kernel, state->grid, &p, call->stream);
}

static Status run(const void *state, const Invocation *call) { return product_run(state, launch, call); }

static void describe(const void *opaque, Text *text) {
  static const char *const cores[CORE_COUNT] = {"plain arithmetic", "f64 tensor cores", "tf32 tensor cores",
                                                "16-bit tensor cores"};
  const State *state = opaque;
  const BoxParameters *p = &state->parameters;
  text_append(text, "boxes of m %d x n %d x k %d x batch %d on %s, %u blocks of %u threads, ",
              (int)state->size[ROLE_M], (int)state->size[ROLE_N], (int)state->size[ROLE_K],
              (int)state->size[ROLE_BATCH], cores[state->core], state->grid.blocks, state->grid.threads);
  text_append(text, "%d tasks of %d x %d in %d slices, %d stages, %u shared bytes%s", p->tasks.count,
              p->tasks.rows, p->tasks.columns, p->tasks.slices, p->stages, state->grid.shared_bytes,
              p->b_stays ? ", one factor kept" : "");
  if (p->conveyor.outputs)
    text_append(text, ", %d boxes of D, %d loading warps", p->conveyor.outputs, p->conveyor.loading_warps);
  product_describe(&state->product, text);
}

const Strategy gpu_box_strategy = {"box", sizeof(State), propose_boxes,  build,
                                   run,   describe,      product_release};
const Strategy gpu_conveyor_strategy = {"conveyor", sizeof(State), propose_conveyors, build,
                                        run,        describe,      product_release};
