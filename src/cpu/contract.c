/* Contractions. Tiles of A and B become matrices, their products are summed over all of K in a buffer of the
 * arithmetic type, and that is written to D once. Vectors run along M; variant 1 exchanges A and B first. */
#include <fenv.h>
#include <math.h>

#include "cpu/sweep.h"

enum {
  PRODUCTS_PER_MICROSECOND = 6000, /* of whole vectors, on one core */
  /* The usual tile. A strip of A, one block high, stays in the first-level cache. */
  ROW_BYTES = 1024,
  COLUMNS = 96,
  DEPTH = 144,
  /* With few columns or little depth, memory sets the pace. */
  THIN_DEPTH = 64,
  THIN_TILE_BYTES = 32 << 10,
  STRETCHED_TILE_BYTES = 192 << 10,
  SHORT_RUN_BYTES = 256,
  BORROWING_COLUMNS = 24,
  MANY_READS = 4,
  BATCH_TILE_BYTES = 512 << 10,
  /* A block. */
  BLOCK_ROWS = 1536,
  PACKED_B_BYTES = 4 << 20,
  SUMS_BYTES = 8 << 20,
  SHARES_PER_THREAD = 2, /* with fewer, a core at half speed would hold up the rest */
  TERMS_PER_SPLIT = 512,
  /* With AMX. */
  LEAST_SQUARE_SIDE = 8,
  SQUARES_DEPTH = 512
};

typedef struct {
  Sweep sweep;
  bool exchanged;
} Contraction;

typedef struct {
  int64_t m, n, k, batch;
} Extents;

static bool takes_squares(const PairKernels *pairs) { return pairs && pairs->square > 1; }

static Extents extents_of(const Problem *problem) {
  return (Extents){problem_extent(problem, ROLE_M), problem_extent(problem, ROLE_N),
                   problem_extent(problem, ROLE_K), problem_extent(problem, ROLE_BATCH)};
}

static bool is_contiguous_in(const Problem *problem, OperandIndex operand, LoopRole role) {
  for (const Loop *loop = problem->loop; loop < problem->loop + problem->loop_count; loop++)
    if (loop->stride[operand] == 1) return loop_role(loop) == role;
  return false;
}

/* Squares that are mostly padding gain nothing. */
static bool gains_from_pairs(const Problem *problem, const InstructionSet *isa) {
  for (const Operand *factor = problem->operand; factor <= &problem->operand[OPERAND_B]; factor++)
    if (factor->type != DTYPE_BF16 || factor->unary != CUTENSOR_OP_IDENTITY) return false;
  if (!isa->pairs || problem->arithmetic != DTYPE_F32) return false;
  Extents extent = extents_of(problem);
  return !takes_squares(isa->pairs) || min_i64(min_i64(extent.m, extent.n), extent.k) >= LEAST_SQUARE_SIDE;
}

/* With vectors along `rows`, which is M or N. Transposing a vector costs about as much as 8 products. */
static double core_microseconds(const Problem *problem, const Device *device, LoopRole rows) {
  Extents extent = extents_of(problem);
  double lanes = (double)isa_arithmetic(cpu_device(device)->isa, problem->arithmetic)->vector_bytes /
                 dtype_bytes(problem->arithmetic);
  double vectors = ceil((double)(rows == ROLE_M ? extent.m : extent.n) / lanes), k = (double)extent.k;
  double columns = (double)(rows == ROLE_M ? extent.n : extent.m);
  double real_columns = dtype_is_complex(problem->arithmetic) ? 2 * columns : columns;
  double products =
      (vectors + (vectors < 3 ? 0.5 : 0)) * (real_columns + 1) * k + (4 * vectors + 8) * columns;
  if (!is_contiguous_in(problem, rows == ROLE_M ? OPERAND_A : OPERAND_B, rows)) products += 8 * vectors * k;
  if (!is_contiguous_in(problem, OPERAND_D, rows)) products += 8 * vectors * columns;
  return products * (double)extent.batch / PRODUCTS_PER_MICROSECOND +
         problem_bytes(problem) / CORE_BYTES_PER_MICROSECOND;
}

static void propose(const Problem *problem, const Device *device, Ranking *ranking) {
  if (problem->kind != PROBLEM_CONTRACT) return;
  sweep_offer(&cpu_contract_strategy, 0, device, core_microseconds(problem, device, ROLE_M), ranking);
  sweep_offer(&cpu_contract_strategy, 1, device, core_microseconds(problem, device, ROLE_N), ranking);
}

static void visit_tile(Worker *worker, const Visit *visit) {
  const Sweep *sweep = worker->sweep;
  const ArithmeticKernels *kernels = sweep->tiling.kernels;
  const Channel *d = &worker->channel[OPERAND_D];
  View a = channel_read(&worker->channel[OPERAND_A], &visit->tile, 0);
  View b = channel_read(&worker->channel[OPERAND_B], &visit->tile, sweep_buffer_of_b(sweep, visit));
  View layout = channel_layout(d, &visit->tile);
  char *sums = channel_buffer(d, d->port->buffers > 1 ? (int)(visit->m * sweep->block_n + visit->n) : 0);
  bool b_runs_along_k = sweep->port[OPERAND_B].role[AXIS_LANES] == ROLE_K;
  ProductTask task = {
      .is_complex = dtype_is_complex(sweep->tiling.arithmetic),
      .accumulate = visit->k > 0,
      .vectors = ceil_div(a.count[AXIS_LANES] * dtype_bytes(sweep->tiling.arithmetic), kernels->vector_bytes),
      .columns = layout.count[AXIS_LINES],
      .depth = a.count[AXIS_LINES],
      .a.line = a.offset[AXIS_LINES],
      .b_depth = b.offset[b_runs_along_k ? AXIS_LANES : AXIS_LINES],
      .b_column = b.offset[b_runs_along_k ? AXIS_LINES : AXIS_LANES],
      .sums_column = layout.offset[AXIS_LINES],
      .a_pitch = a.pitch,
      .b_pitch = b.pitch,
      .sums_pitch = layout.pitch};
  const PairKernels *pairs = sweep->tiling.pairs;
  if (pairs) {
    task.depth = ceil_div(task.depth, 2);
    task.widens = a.has_tiny_pairs || b.has_tiny_pairs || fegetround() != FE_TONEAREST;
  }
  AmxConfig callers;
  if (pairs && pairs->enter) pairs->enter(&callers);
  for (int64_t plane = 0; plane < layout.count[AXIS_PLANES]; plane++) {
    task.a.data = a.data + a.offset[AXIS_PLANES][plane];
    task.b = b.data + b.offset[AXIS_PLANES][plane];
    task.sums = sums + layout.offset[AXIS_PLANES][plane];
    (pairs ? pairs->multiply : kernels->multiply)(&task, &worker->ahead);
  }
  if (pairs && pairs->leave) pairs->leave(&callers);
  if (visit->last) sweep_deliver(worker, visit, sums);
}

static bool runs_along(const Box *box, LoopRole role) {
  return box_fastest_role(box, OPERAND_A) == role || box_fastest_role(box, OPERAND_B) == role ||
         box_fastest_role(box, OPERAND_D) == role;
}

/* The lengths of a tile of one plane. With few rows, it has room for more columns. */
static Extents usual_tile(const Tiling *tiling, Extents extent) {
  const Box *box = &tiling->box;
  int element = dtype_bytes(tiling->arithmetic);
  bool thin = extent.n <= COLUMNS / 2;
  Extents tile = {.n = min_i64(extent.n, COLUMNS), .batch = 1};
  int64_t depth = takes_squares(tiling->pairs) ? SQUARES_DEPTH : tiling->pairs ? 2 * DEPTH : DEPTH;
  tile.k = min_i64(extent.k, thin && box_fastest_role(box, OPERAND_A) != ROLE_K ? THIN_DEPTH : depth);
  int64_t row_bytes = THIN_TILE_BYTES / max_i64(tile.k, tile.n) / SHORT_RUN_BYTES * SHORT_RUN_BYTES;
  tile.m = min_i64(extent.m, max_i64(row_bytes, thin ? SHORT_RUN_BYTES : ROW_BYTES) / element);
  tile.m = round_up(tile.m, LINE_BYTES / element);
  tile.n = min_i64(extent.n, max_i64(tile.n, THIN_TILE_BYTES / element / max_i64(tile.m, tile.k)));
  return tile;
}

/* Of the largest operand. */
static int64_t tile_bytes(Extents tile, int element) {
  return max_i64(max_i64(tile.m, tile.n) * tile.k, tile.m * tile.n) * tile.batch * element;
}

/* Where an operand is contiguous along the batch, a tile holds whole cache lines of planes, and so smaller
 * planes. */
static Extents with_planes(Extents tile, int64_t batch, int element) {
  int64_t line = LINE_BYTES / element;
  tile.batch = min_i64(batch, 2 * line);
  while (tile_bytes(tile, element) > BATCH_TILE_BYTES) {
    if (tile.k >= tile.m && tile.k >= tile.n)
      tile.k = ceil_div(tile.k, 2);
    else if (tile.n >= tile.m)
      tile.n = ceil_div(tile.n, 2);
    else
      tile.m = round_up(tile.m / 2, line);
  }
  return tile;
}

static void choose_limits(TileLimit limit[ROLE_COUNT], const Tiling *tiling, Extents extent) {
  const Box *box = &tiling->box;
  int element = dtype_bytes(tiling->arithmetic);
  Extents tile = usual_tile(tiling, extent);
  LoopRole stretching = extent.m >= extent.n ? ROLE_M : ROLE_N;
  if (runs_along(box, ROLE_BATCH)) {
    int steps = tiling->pairs ? 2 : 1; /* of K, in one element's room */
    tile.k = ceil_div(tile.k, steps);
    tile = with_planes(tile, extent.batch, element);
    tile.k *= steps;
    stretching = ROLE_BATCH;
  }
  tile.batch = min_i64(extent.batch, tile.batch * max_i64(1, THIN_TILE_BYTES / tile_bytes(tile, element)));
  limit[ROLE_M] = (TileLimit){tile.m, tile.m};
  limit[ROLE_N] = (TileLimit){tile.n, tile.n};
  limit[ROLE_K] = (TileLimit){tile.k, tile.k};
  limit[ROLE_BATCH] = (TileLimit){tile.batch, tile.batch};
  limit[stretching].stretched *= max_i64(1, STRETCHED_TILE_BYTES / tile_bytes(tile, element));
}

/* Loops are ordered for the operand that has more to gain from contiguous lines. */
static void choose_tile(Tiling *tiling, const Problem *problem, Extents extent) {
  Box *box = &tiling->box;
  box_start(box, problem, (LoopRole[]){ROLE_M, ROLE_N, ROLE_K, ROLE_BATCH});
  bool a_has_rows = box_fastest_role(box, OPERAND_A) == ROLE_M,
       d_has_rows = box_fastest_role(box, OPERAND_D) == ROLE_M;
  if (a_has_rows && (!d_has_rows || extent.k > extent.n)) box_order(box, ROLE_M, OPERAND_A);
  if (box_fastest_role(box, OPERAND_B) == ROLE_N &&
      (box_fastest_role(box, OPERAND_D) != ROLE_N || extent.k > extent.m))
    box_order(box, ROLE_N, OPERAND_B);
  if (box_fastest_role(box, OPERAND_B) == ROLE_K &&
      (box_fastest_role(box, OPERAND_A) != ROLE_K || extent.n > extent.m))
    box_order(box, ROLE_K, OPERAND_B);

  TileLimit limit[ROLE_COUNT];
  choose_limits(limit, tiling, extent);
  double m = (double)extent.m, n = (double)extent.n, k = (double)extent.k;
  box_grow(box, dtype_bytes(problem->arithmetic), limit,
           (double[]){[OPERAND_A] = m * k, [OPERAND_B] = k * n, [OPERAND_D] = m * n});
}

/* With its padding, which may be most of it. */
static int64_t buffer_bytes(const Sweep *sweep, const Problem *problem, OperandIndex operand) {
  Port port = sweep->port[operand];
  port_plan(&port, &sweep->tiling, operand, problem->operand[operand]);
  return (int64_t)port.buffer_bytes;
}

/* Each block packs its own tiles, so blocks are as large as memory and a thread's first claim allow, and
 * about square. */
static void choose_blocks(Sweep *sweep, const Problem *problem) {
  const Box *box = &sweep->tiling.box;
  const int64_t *size = box->size, *tiles = box->tiles;
  int64_t sums_tiles = SUMS_BYTES / buffer_bytes(sweep, problem, OPERAND_D);
  int64_t most_m = 1, most_n = PACKED_B_BYTES / buffer_bytes(sweep, problem, OPERAND_B);
  if (tiles[ROLE_K] > 1) most_n = min_i64(most_n, sums_tiles / min_i64(tiles[ROLE_M], 8));
  if (sweep->threads > 1) {
    sweep->shares = (int64_t)SHARES_PER_THREAD * sweep->threads;
    double claim = (double)sweep_tasks(sweep) / (double)sweep->shares;
    double square = sqrt(claim * (double)size[ROLE_M] / (double)size[ROLE_N]);
    most_n = min_i64(most_n, llround(fmax(square, claim / (double)tiles[ROLE_M])));
  }
  sweep->block_n = even_part(tiles[ROLE_N], max_i64(most_n, 1));
  if (tiles[ROLE_K] > 1) most_m = min_i64(sums_tiles / sweep->block_n, BLOCK_ROWS / size[ROLE_M]);
  sweep->block_m = even_part(tiles[ROLE_M], max_i64(most_m, 1));
  if (tiles[ROLE_M] > 1) sweep->port[OPERAND_B].buffers = (int)sweep->block_n;
  if (tiles[ROLE_K] > 1) sweep->port[OPERAND_D].buffers = (int)(sweep->block_m * sweep->block_n);
}

/* A tile that is used only a few times is not worth packing. */
static void choose_ports(Sweep *sweep, Extents extent) {
  const Box *box = &sweep->tiling.box;
  int element = dtype_bytes(sweep->tiling.arithmetic);
  bool squares = takes_squares(sweep->tiling.pairs);
  /* Along K, a block of B is a few plain streams. That repays a transposition if B is read often. */
  bool b_turns = squares || (box->tiles[ROLE_M] >= MANY_READS && box->size[ROLE_K] >= THIN_DEPTH);
  LoopRole b_run = b_turns ? ROLE_K : box_fastest_role(box, OPERAND_B);
  bool b_is_compact = extent.n * extent.k * extent.batch <= THIN_TILE_BYTES / element ||
                      (b_run != ROLE_BATCH && box_run(box, b_run, OPERAND_B) * element >= SHORT_RUN_BYTES);
  bool b_is_reused = box->tiles[ROLE_M] > 1;
  sweep->port[OPERAND_A] = (Port){.role = {ROLE_M, ROLE_K, ROLE_BATCH},
                                  .borrowing = extent.n <= BORROWING_COLUMNS ? BORROW_LINES : BORROW_NEVER,
                                  .padded = true,
                                  .skewed = true,
                                  .buffers = 1};
  sweep->port[OPERAND_B] =
      (Port){.role = {b_run == ROLE_K ? ROLE_K : ROLE_N, b_run == ROLE_K ? ROLE_N : ROLE_K, ROLE_BATCH},
             .borrowing = b_is_reused || !b_is_compact ? BORROW_NEVER : BORROW_ALWAYS,
             .padded = squares,
             .skewed = true,
             .lists_lanes = true,
             .buffers = 1};
  sweep->port[OPERAND_A].paired = sweep->port[OPERAND_B].paired = sweep->tiling.pairs != nullptr;
  sweep->port[OPERAND_C] = sweep->port[OPERAND_D] =
      (Port){.role = {ROLE_M, ROLE_N, ROLE_BATCH}, .padded = true, .scaled = true, .buffers = 1};
}

static Status build(const Problem *original, const Device *device, const Candidate *candidate, void *state) {
  Contraction *contraction = state;
  Sweep *sweep = &contraction->sweep;
  Problem problem = *original;
  contraction->exchanged = candidate->variant == 1;
  if (contraction->exchanged) problem_swap_factors(&problem);
  Extents extent = extents_of(&problem);
  double microseconds = core_microseconds(&problem, device, ROLE_M);
  sweep_start(sweep, &problem, device, microseconds);
  if (gains_from_pairs(&problem, sweep->tiling.isa)) sweep->tiling.pairs = isa_pairs(sweep->tiling.isa);
  choose_tile(&sweep->tiling, &problem, extent);
  sweep_split(sweep, microseconds, ceil_div(TERMS_PER_SPLIT, sweep->tiling.box.size[ROLE_K]));
  choose_ports(sweep, extent);
  choose_blocks(sweep, &problem);
  sweep_finish_plan(sweep, &problem);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status run(const void *state, const Invocation *call) {
  const Contraction *contraction = state;
  Invocation arranged = *call;
  if (contraction->exchanged) {
    arranged.input[OPERAND_A] = call->input[OPERAND_B];
    arranged.input[OPERAND_B] = call->input[OPERAND_A];
  }
  return sweep_run_sum(&contraction->sweep, &arranged, visit_tile);
}

static void describe(const void *state, Text *text) {
  const Contraction *contraction = state;
  sweep_describe(&contraction->sweep, text);
  if (takes_squares(contraction->sweep.tiling.pairs)) text_append(text, ", in AMX registers");
  if (contraction->exchanged) text_append(text, ", A and B exchanged");
}

const Strategy cpu_contract_strategy = {.name = "cpu-contract",
                                        .state_bytes = sizeof(Contraction),
                                        .propose = propose,
                                        .build = build,
                                        .run = run,
                                        .describe = describe};
