/* The direct product strategy: small products on the double-precision tensor cores, straight from memory. */
#include "cuda/kernels/contract/direct.h"

#include "base/arithmetic.h"
#include "cuda/contract/lines.h"
#include "cuda/contract/product.h"
#include "cuda/cost.h"
#include "cuda/direct.h"
#include "cuda/launch.h"
#include "cuda/strategies.h"
#include "cuda/stream/common.h"

enum { MOST_FLOPS = 1 << 28, MOST_ROUNDS = 64 };

typedef struct {
  int layers, groups, instructions, slices;
  const char *kernel;
} Form;

#define FORM(layers, groups, instructions, slices)                                                           \
  {layers, groups, instructions, slices, "direct_" #layers "_" #groups "_" #instructions "_" #slices},
static const Form forms[] = {DIRECT_PRODUCT_FORMS(FORM)};

typedef union {
  int64_t variant;
  struct {
    bool swapped;
    uint8_t form, tiles_a_block;
  };
} Choice;

typedef struct {
  Product product;
  const Form *form;
  GpuKernel kernel;
  GpuGrid grid;
  DirectProductParameters parameters;
} State;

static int parts_of(const Problem *problem) { return 1 + dtype_is_complex(problem->arithmetic); }
static int rows_of(const Form *form, const Problem *problem) { return 16 * form->layers / parts_of(problem); }
static int columns_of(const Form *form) { return 8 * form->groups; }
static int depth_of(const Form *form, const Problem *problem) {
  return 8 * form->instructions * form->slices / parts_of(problem);
}

/* What one access touches, with the threads spread 8 ways along one role and 4 along another. */
static Touched touched_in(const Lines *lines, Dtype type, OperandIndex operand, LoopRole wide,
                          LoopRole narrow) {
  Spread spread = {};
  for (int side = 0; side < 2; side++) {
    const LineGroup *group = &lines->group[side ? narrow : wide];
    double threads = side ? 4 : 8;
    for (const LineLoop *loop = lines->loop + group->first_loop; loop < lines->loop + group->end_loop; loop++)
      spread_along(&spread, loop->extent.value, loop->stride[operand], &threads);
  }
  return touched_by(&spread, type);
}

/* The product, one way round. */
typedef struct {
  int64_t rows, columns, terms, batch;
  Touched row_access, column_access, output_access;
} Sides;

static Sides sides_of(const Lines *lines, Dtype type, bool swapped) {
  const LoopRole down = swapped ? ROLE_N : ROLE_M, across = swapped ? ROLE_M : ROLE_N;
  const LineGroup *group = lines->group;
  return (Sides){group[down].size,
                 group[across].size,
                 group[ROLE_K].size,
                 group[ROLE_BATCH].size,
                 touched_in(lines, type, swapped ? OPERAND_B : OPERAND_A, down, ROLE_K),
                 touched_in(lines, type, swapped ? OPERAND_A : OPERAND_B, across, ROLE_K),
                 touched_in(lines, type, OPERAND_D, down, across)};
}

static DirectWork work_of(const Problem *problem, const Sides *sides, const Form *form,
                          int64_t multiprocessors) {
  const int64_t tiles = ceil_div(sides->rows, rows_of(form, problem)) *
                        ceil_div(sides->columns, columns_of(form)) * sides->batch;
  const int64_t tiles_a_block =
      min_i64(DIRECT_PRODUCT_MAX_WARPS / form->slices, ceil_div(tiles, multiprocessors));
  const int parts = parts_of(problem), lines = rows_of(form, problem) / 8,
            steps = 2 * form->instructions / parts;
  const int64_t rounds = ceil_div(sides->terms, depth_of(form, problem));
  const int loads = steps * (lines + form->groups);
  const double stores = 2.0 * lines * form->groups / form->slices,
               steps_read = ceil((double)sides->terms / 4) / form->slices;
  DirectWork work = {
      .blocks = ceil_div(tiles, tiles_a_block),
      .warps_a_block = tiles_a_block * form->slices,
      .rounds = rounds,
      .registers = 24 + 2 * parts * loads + 8 * form->layers * form->groups + 4 * (int)ceil(stores),
      .set_up = 100 + 25 * problem->loop_count + 20 * ceil(stores) + (double)rounds * (40 + 6 * loads),
      .loads = (double)(rounds * loads),
      .products = (double)(rounds * form->instructions * form->layers * form->groups),
      .conversions = dtype_has_doubles(problem->arithmetic) ? 0 : (double)(rounds * loads * parts),
      .has_barrier = form->slices > 1,
      .partials = form->slices > 1 ? 2 * lines * form->groups * dtype_bytes(problem->arithmetic) / 4 : 0};
  add_accesses(&work.read, steps_read * lines, sides->row_access);
  add_accesses(&work.read, steps_read * form->groups, sides->column_access);
  add_accesses(&work.written, stores, sides->output_access);
  return work;
}

/* A form is not tried if half its depth would do, nor on a sum that more slices would shorten. */
static bool suits(const Form *form, const Problem *problem, int64_t terms) {
  const int64_t depth = depth_of(form, problem),
                most_rounds = form->slices == DIRECT_PRODUCT_MAX_WARPS ? MOST_ROUNDS : 1;
  return (depth < 2 * terms || form->instructions == 1) && terms <= most_rounds * depth;
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  const Dtype type = problem->arithmetic;
  if (problem->kind != PROBLEM_CONTRACT || dtype_is_integer(type) || !has_fast_doubles(device) ||
      problem_flops(problem) > MOST_FLOPS || !product_is_plain(problem, type) || !lines_fit(problem) ||
      !has_short_offsets(problem))
    return;
  Lines lines;
  lines_arrange(problem, problem, (LineRuns){.keeps_vectors = true}, &lines);
  Ranking shortlist;
  shortlist_begin(&shortlist, ranking);
  for (int swapped = 0; swapped < 2; swapped++) {
    const Sides sides = sides_of(&lines, type, swapped);
    for (int i = 0; i < COUNT_OF(forms); i++) {
      if (!suits(&forms[i], problem, sides.terms)) continue;
      const DirectWork work = work_of(problem, &sides, &forms[i], device->gpu.multiprocessors);
      Choice choice = {};
      choice.swapped = swapped, choice.form = (uint8_t)i,
      choice.tiles_a_block = (uint8_t)(work.warps_a_block / forms[i].slices);
      ranking_offer(&shortlist, (Candidate){&gpu_direct_product_strategy, choice.variant,
                                            direct_microseconds(problem, device, &work), 0});
    }
  }
  shortlist_end(&shortlist, ranking);
}

static Status build(const Problem *whole, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  DirectProductParameters *p = &state->parameters;
  const Choice choice = {candidate->variant};
  const Form *form = state->form = &forms[choice.form];
  Problem problem;
  TRY(product_build(whole, device, choice.swapped, 1, &state->product, &problem));
  lines_arrange(&problem, &problem, (LineRuns){.keeps_vectors = true}, &p->lines);
  const LineGroup *group = p->lines.group;
  p->row_tiles = divisor_of((uint32_t)ceil_div(group[ROLE_M].size, rows_of(form, &problem)));
  p->column_tiles = divisor_of((uint32_t)ceil_div(group[ROLE_N].size, columns_of(form)));
  p->tiles_a_block = choice.tiles_a_block;
  p->terms = (int)group[ROLE_K].size;
  const int warps = form->slices * choice.tiles_a_block;
  const int64_t tiles = (int64_t)p->row_tiles.value * p->column_tiles.value * group[ROLE_BATCH].size;
  const int tile_bytes = rows_of(form, &problem) * columns_of(form) * dtype_bytes(problem.arithmetic);
  state->grid = (GpuGrid){(uint32_t)ceil_div(tiles, choice.tiles_a_block), 32 * (uint32_t)warps,
                          form->slices > 1 ? (uint32_t)(warps * tile_bytes) : 0, true};
  return load_typed_kernel(device, "direct_product", false, problem.arithmetic, form->kernel, &state->kernel);
}

static Status run(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  DirectProductParameters p = state->parameters;
  p.arguments = product_arguments(&state->product, call);
  if (!p.arguments.a) p.terms = 0;
  if (!p.arguments.c) p.arguments.beta = (Scalar){};
  return gpu_launch(&state->kernel, state->grid, &p, call->stream);
}

static void describe(const void *opaque, Text *text) {
  const State *state = opaque;
  const Form *form = state->form;
  text_append(text,
              "%d warp%s for each tile of %d x %d reals on f64 tensor cores, %d instructions at a time, %u "
              "blocks of %u threads",
              form->slices, form->slices > 1 ? "s" : "", 16 * form->layers, columns_of(form),
              form->instructions, state->grid.blocks, state->grid.threads);
  product_describe(&state->product, text);
}

const Strategy gpu_direct_product_strategy = {"direct product", sizeof(State), propose, build, run,
                                              describe,         nullptr};
