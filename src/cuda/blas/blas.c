/* The blas strategy: large, aligned matrix products go to cuBLASLt, where that is there. */
#include <inttypes.h>

#include "base/arithmetic.h"
#include "cuda/blas/matmul.h"
#include "cuda/contract/product.h"
#include "cuda/cost.h"
#include "cuda/strategies.h"

/* Without it the library takes slower kernels for TF32. */
enum { WORKSPACE_BYTES = 1 << 20 };

/* Loading the library takes long, so it is left alone unless the arithmetic takes this long too, and it is
 * expected to come this near our own best kernel. */
constexpr double LEAST_MICROSECONDS = 15;
constexpr double NEAR_THE_BEST = 1.1;

static const Strategy *const own_strategies[] = {&gpu_conveyor_strategy, &gpu_box_strategy,
                                                 &gpu_tiled_strategy,    &gpu_half_strategy,
                                                 &gpu_packed_strategy,   nullptr};

typedef struct {
  Matmul matmul;
  bool prepared;
  Step own; /* for what the library cannot take */
} State;

/* The library's kernels for a type, at their best. */
typedef struct {
  double rate;        /* in real operations a microsecond */
  int rows, columns;  /* of a tile */
  double extra_depth; /* starting and storing a tile take as long as so many steps of its sum */
} Kernels;

static Kernels kernels_for(const Gemm *gemm, const GpuModel *gpu) {
  const Matrix *a = &gemm->matrix[OPERAND_A], *b = &gemm->matrix[OPERAND_B];
  /* Hopper's tensor cores take TF32 factors only with the sum contiguous; the others are turned on the way.
   */
  const double tf32_share[] = {0.981, 0.931, 0.669};
  const bool whole_sectors = (a->column_stride | b->column_stride) % 2 == 0;
  switch (gemm->type) {
  case DTYPE_F32:
    return (Kernels){tf32_share[!a->transposed + b->transposed] * gpu->tf32_tensor_rate, 128, 256, 126};
  case DTYPE_F64: return (Kernels){1.04 * gpu->f64_tensor_rate, 128, 128, 61.1};
  case DTYPE_C64: return (Kernels){(whole_sectors ? 0.98 : 0.848) * gpu->f64_tensor_rate, 64, 64, 74.6};
  default: return (Kernels){1.22 * gpu->half_tensor_rate, 128, 256, 277};
  }
}

/* The area that whole waves of such tiles cover in one call. */
static double covered_area(const Gemm *gemm, int multiprocessors, int rows, int columns) {
  const int64_t tiles = ceil_div(gemm->m, rows) * ceil_div(gemm->n, columns) * gemm->batch.extent;
  return (double)round_up(tiles, multiprocessors) * rows * columns;
}

static double predict(const Problem *problem, const Device *device, const Gemm *gemm, Kernels kernels) {
  const int multiprocessors = device->gpu.multiprocessors, rows = kernels.rows, columns = kernels.columns;
  const bool has_doubles = dtype_has_doubles(gemm->type);
  double area = INFINITY;
  /* Its smaller tiles are slower, but waste less at the edges. */
  for (int halvings = 0; halvings < (has_doubles ? 2 : 4); halvings++) {
    const int tall = rows >> halvings / 2, wide = columns >> (halvings + 1) / 2;
    area = fmin(area, (1 + (has_doubles ? 0.0621 : 0.0673) * halvings) *
                          fmin(covered_area(gemm, multiprocessors, tall, wide),
                               covered_area(gemm, multiprocessors, wide, tall)));
  }
  /* Sums may not be split, so with few tiles nothing hides a poor choice of them. */
  double slowdown = 1 + (gemm->type == DTYPE_F64) * 0.204 *
                            fourth_power(fmin(1, 2.0 * rows * columns * multiprocessors / area));
  /* Columns that start inside a sector are read slowly, most of all in a factor that a whole batch shares. */
  for (int x = OPERAND_A; x <= OPERAND_B; x++)
    if (dtype_is_half(gemm->type) && gemm->matrix[x].column_stride * 2 % SECTOR_BYTES)
      slowdown += gemm->batch.extent > 1 && gemm->batch.stride[x] == 0 ? 0.867 : 0.113;
  const double flops =
      slowdown * area * ((double)gemm->k + kernels.extra_depth) * (dtype_is_complex(gemm->type) ? 8 : 2);
  const bool is_ragged = gemm->matrix[OPERAND_D].column_stride * dtype_bytes(gemm->type) % SECTOR_BYTES;
  const double output_microseconds =
      (double)problem_elements(problem, OPERAND_D) * dtype_bytes(gemm->type) / device->bytes_per_microsecond;
  const double calls = (double)gemm->calls.extent;
  return calls * 4.45 + has_doubles * (0.135 + 0.623 * is_ragged) * output_microseconds +
         smooth_max(calls * flops / kernels.rate,
                    1.03 * problem_bytes(problem) / device->bytes_per_microsecond);
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  Gemm gemm;
  if (device_is_absent(device) || !gemm_from_problem(problem, &gemm)) return;
  const Kernels kernels = kernels_for(&gemm, &device->gpu);
  const uint64_t workspace_bytes = ranking_workspace_limit(ranking) >= WORKSPACE_BYTES ? WORKSPACE_BYTES : 0;
  if (problem_flops(problem) < LEAST_MICROSECONDS * kernels.rate ||
      (gemm.type == DTYPE_F32 && !workspace_bytes))
    return;
  const double microseconds = predict(problem, device, &gemm, kernels);
  if (microseconds > NEAR_THE_BEST * ranking_best_microseconds(ranking) || !matmul_is_available(gemm.type))
    return;
  ranking_offer(ranking, (Candidate){&gpu_blas_strategy, 0, microseconds, workspace_bytes});
}

static Status build(const Problem *problem, const Device *device, const Candidate *candidate, void *opaque) {
  State *state = opaque;
  state->matmul = (Matmul){.device = device, .workspace_bytes = candidate->workspace_bytes};
  state->prepared = gemm_from_problem(problem, &state->matmul.gemm) && matmul_prepare(&state->matmul);
  return build_best_of(own_strategies, problem, device, candidate->workspace_bytes, &state->own);
}

static Status run(const void *opaque, const Invocation *call) {
  const State *state = opaque;
  uintptr_t addresses = (uintptr_t)call->output;
  for (int x = 0; x < INPUT_COUNT; x++) addresses |= (uintptr_t)call->input[x];
  if (!state->prepared || !call->input[OPERAND_A] || addresses % GEMM_ALIGNMENT)
    return step_run(&state->own, call);
  return matmul_run(&state->matmul, call);
}

static void describe(const void *opaque, Text *text) {
  const State *state = opaque;
  const Gemm *gemm = &state->matmul.gemm;
  if (!state->prepared) {
    text_append(text, "cuBLASLt declined, so ");
    step_describe(&state->own, text);
    return;
  }
  text_append(text, "cuBLASLt, %" PRId64 " x %" PRId64 " x %" PRId64, gemm->m, gemm->n, gemm->k);
  if (gemm->batch.extent > 1) text_append(text, ", a batch of %" PRId64, gemm->batch.extent);
  if (gemm->calls.extent > 1) text_append(text, ", in each of %" PRId64 " calls", gemm->calls.extent);
}

static void release(void *opaque) {
  State *state = opaque;
  matmul_release(&state->matmul);
  step_release(&state->own);
}

const Strategy gpu_blas_strategy = {"blas", sizeof(State), propose, build, run, describe, release};
