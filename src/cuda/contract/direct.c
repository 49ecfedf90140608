/* The direct product strategy: small products on the double-precision tensor cores, straight from memory. */
#include "cuda/kernels/contract/direct.h"

#include "base/arithmetic.h"
#include "cuda/contract/lines.h"
#include "cuda/contract/product.h"
#include "cuda/cost.h"
#include "cuda/launch.h"
#include "cuda/strategies.h"

enum { MOST_FLOPS = 1 << 28, MOST_ROUNDS = 64 };

typedef union {
  int64_t variant;
  struct {
    bool swapped;
    uint8_t slices, tiles_a_block;
  };
} Choice;

typedef struct {
  Product product;
  GpuKernel kernel;
  GpuGrid grid;
  DirectProductParameters parameters;
} State;

static bool has_short_offsets(const Problem *problem) {
  double span = 0;
  for (int i = 0; i < problem->loop_count; i++)
    for (int x = 0; x < OPERAND_COUNT; x++)
      span += (double)(problem->loop[i].extent - 1) * (double)abs_i64(problem->loop[i].stride[x]);
  return span <= INT32_MAX;
}

static int64_t tile_count(int64_t rows, int64_t columns, int64_t batch) {
  return ceil_div(rows, DIRECT_PRODUCT_ROWS) * ceil_div(columns, DIRECT_PRODUCT_COLUMNS) * batch;
}

/* Of the 128-byte lines that a warp's access touches, 8 lines of one role by 4 of another. */
static double lines_touched(const Problem *problem, OperandIndex operand, LoopRole wide) {
  uint8_t order[MAX_LOOPS];
  loops_in_memory_order(problem, operand, order);
  const Loop *first = &problem->loop[order[0]];
  if (abs_i64(first->stride[operand]) > 1 || loop_role(first) == ROLE_BATCH) return 32;
  return 32.0 / (double)min_i64(first->extent, loop_role(first) == wide ? 8 : 4);
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  const Dtype type = problem->arithmetic;
  if (problem->kind != PROBLEM_CONTRACT || dtype_is_integer(type) || !has_fast_doubles(device) ||
      problem_flops(problem) > MOST_FLOPS || !product_is_plain(problem, type) || !lines_fit(problem) ||
      !has_short_offsets(problem))
    return;
  const int64_t m = problem_extent(problem, ROLE_M), n = problem_extent(problem, ROLE_N),
                batch = problem_extent(problem, ROLE_BATCH);
  const int64_t multiprocessors = device->gpu.multiprocessors,
                steps = (int64_t)DIRECT_PRODUCT_INSTRUCTIONS * (dtype_is_complex(type) ? 1 : 2);
  const int64_t chunks = ceil_div(problem_extent(problem, ROLE_K), 4 * steps);
  if (chunks > (int64_t)MOST_ROUNDS * DIRECT_PRODUCT_MAX_WARPS) return;
  Choice choice = {};
  choice.swapped = tile_count(n, m, 1) < tile_count(m, n, 1);
  const int64_t tiles = choice.swapped ? tile_count(n, m, batch) : tile_count(m, n, batch);
  const double loads = (double)steps * ((2 - choice.swapped) * lines_touched(problem, OPERAND_A, ROLE_M) +
                                        (1 + choice.swapped) * lines_touched(problem, OPERAND_B, ROLE_N));
  const double stores = 4 * lines_touched(problem, OPERAND_D, choice.swapped ? ROLE_N : ROLE_M);
  for (int64_t most = min_i64(chunks, DIRECT_PRODUCT_MAX_WARPS), tried = 0; most > 0 && tried < 3;
       most /= 2, tried++) {
    const int64_t rounds = ceil_div(chunks, most), slices = ceil_div(chunks, rounds);
    choice.slices = (uint8_t)slices;
    choice.tiles_a_block = (uint8_t)max_i64(1, min_i64(8 / slices, ceil_div(tiles, multiprocessors)));
    const double own =
        (double)(ceil_div(ceil_div(tiles, choice.tiles_a_block), multiprocessors) * choice.tiles_a_block);
    const double warps = own * (double)slices;
    const double cycles =
        own * ((double)chunks * (33.1 + 0.539 * loads + 1.98 * dtype_bytes(type)) + 1.33 * stores) +
        76.4 * warps;
    const double microseconds = 0.59 + 0.0457 * problem->loop_count +
                                0.318 * (double)rounds * fmax(1, warps / 32) + 0.0143 * (double)slices +
                                cycles / CYCLES_PER_MICROSECOND +
                                0.904 * problem_bytes(problem) / device->bytes_per_microsecond;
    ranking_offer(ranking, (Candidate){&gpu_direct_product_strategy, choice.variant, microseconds, 0});
  }
}

static Status build(const Problem *whole, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  DirectProductParameters *p = &state->parameters;
  const Choice choice = {candidate->variant};
  Problem problem;
  TRY(product_build(whole, device, choice.swapped, 1, &state->product, &problem));
  lines_arrange(&problem, &problem, (LineRuns){.keeps_vectors = true}, &p->lines);
  const LineGroup *group = p->lines.group;
  p->slices = divisor_of(choice.slices);
  p->row_tiles = divisor_of((uint32_t)ceil_div(group[ROLE_M].size, DIRECT_PRODUCT_ROWS));
  p->column_tiles = divisor_of((uint32_t)ceil_div(group[ROLE_N].size, DIRECT_PRODUCT_COLUMNS));
  p->tiles_a_block = choice.tiles_a_block;
  const uint32_t warps = (uint32_t)choice.slices * choice.tiles_a_block;
  state->grid =
      (GpuGrid){(uint32_t)ceil_div(tile_count(group[ROLE_M].size, group[ROLE_N].size, group[ROLE_BATCH].size),
                                   choice.tiles_a_block),
                32 * warps, choice.slices > 1 ? warps * DIRECT_PRODUCT_WARP_BYTES : 0, true};
  static const char *const names[] = {[DTYPE_F32] = "direct_f32", "direct_f64", "direct_c32", "direct_c64"};
  return gpu_kernel_load(device, "direct_product", names[problem.arithmetic], &state->kernel);
}

static Status run(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  DirectProductParameters p = state->parameters;
  p.arguments = product_arguments(&state->product, call);
  return gpu_launch(&state->kernel, state->grid, &p, call->stream);
}

static void describe(const void *opaque, Text *text) {
  const State *state = opaque;
  text_append(text, "%u warps for each tile of %d x %d on f64 tensor cores, %u blocks of %u threads",
              state->parameters.slices.value, DIRECT_PRODUCT_ROWS, DIRECT_PRODUCT_COLUMNS, state->grid.blocks,
              state->grid.threads);
  product_describe(&state->product, text);
}

const Strategy gpu_direct_product_strategy = {"direct product", sizeof(State), propose, build, run,
                                              describe,         nullptr};
