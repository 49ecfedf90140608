/* Block-sparse contractions. Threads claim tiles of the output's blocks. A tile gathers the factors of each
 * of its pairs in turn, sums their products with the dense kernel, and is written once. */
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/order.h"
#include "cpu/device.h"
#include "cpu/pool.h"
#include "sparse/engine.h"

enum {
  MOST_LINES = 256, /* rows or columns */
  DEPTH = 128,
  SHORTEST_RUN = 8,
  WIDEST_ELEMENT = 16,
  FLOPS_PER_MICROSECOND = 40000,
  CLAIMS_PER_THREAD = 256
};

/* Vectors run along the rows, which may be either factor's. */
typedef struct {
  int64_t first_tile, row_tiles, column_tiles;
  int rows, columns;
  bool exchanged;
} Tiling;

typedef struct {
  const SparseProduct *product;
  const ArithmeticKernels *kernels;
  Dtype arithmetic;
  int bytes, parts, threads;
  Tiling *tiling; /* for each output, and one more that holds the count of tiles */
} CpuSparse;

/* Where some consecutive indices of a role lie in one operand, in bytes: each alone, or as contiguous runs.
 */
typedef struct {
  int count, runs; /* no runs if each is listed */
  int64_t at[MOST_LINES];
  int run_bytes[MOST_LINES];
} Offsets;

typedef enum { LIST_EACH, LIST_RUNS_IF_LONG } Listing;

typedef struct {
  alignas(LINE_BYTES) char line[2][MOST_LINES * WIDEST_ELEMENT];
  Offsets rows, columns, steps, addend_rows, addend_columns;
  int64_t packed_step[DEPTH], packed_line[MOST_LINES], sums_line[MOST_LINES];
  alignas(LINE_BYTES) char packed[2][(MOST_LINES * WIDEST_ELEMENT + LINE_BYTES) * DEPTH];
  char sums[(MOST_LINES * WIDEST_ELEMENT + LINE_BYTES) * MOST_LINES];
} Buffers;

typedef struct {
  const CpuSparse *plan;
  const SparseCall *call;
  _Atomic int64_t claimed;
} Execution;

typedef struct {
  const CpuSparse *plan;
  const SparseCall *call;
  Buffers *buffers;
  Lookahead ahead; /* stays empty */
  const OutputBlock *output;
  LoopRole row_role, column_role;
  int64_t first_row, first_column, batch;
  int rows, columns;
  Loop loop[MAX_SPARSE_MODES];
} Tile;

/* Output modes are counted in the order of D's strides, so all of a tile's pairs agree on them. */
static int list_axes(const Tile *tile, LoopRole role, OperandIndex operand, Axis *axis) {
  const SparseProduct *product = tile->plan->product;
  double key[MAX_SPARSE_MODES];
  int order[MAX_SPARSE_MODES], count = 0;
  for (int m = 0; m < product->mode_count; m++) {
    const Loop *loop = &tile->loop[m];
    if (product->mode[m].role != role || loop->extent == 1) continue;
    key[m] = (double)abs_i64(loop->stride[role != ROLE_K ? OPERAND_D : tile->row_role == ROLE_M]);
    count = insert_by_key(order, count, m, key);
  }
  for (int i = 0; i < count; i++) {
    const Loop *loop = &tile->loop[order[i]];
    axis[i] = (Axis){loop->extent, loop->stride[operand] * dtype_bytes(product->tensor[operand]->type)};
  }
  return count;
}

static int merge_axes(Axis *axis, int count) {
  int last = 0;
  for (int i = 1; i < count; i++)
    if (axis[i].stride == axis[last].stride * axis[last].extent)
      axis[last].extent *= axis[i].extent;
    else
      axis[++last] = axis[i];
  return last + 1;
}

/* Moves the index to the start of the next run along the first axis, and returns how far that is. */
static int64_t step_to_next_run(const Axis *axis, int count, int64_t *index) {
  int64_t step = 0;
  for (int i = 0; i < count; i++) {
    if (i > 0 && index[i] + 1 < axis[i].extent) {
      index[i]++;
      return step + axis[i].stride;
    }
    step -= index[i] * axis[i].stride;
    index[i] = 0;
  }
  return step;
}

static void tabulate(const Tile *tile, LoopRole role, OperandIndex operand, int64_t first, int count,
                     Listing listing, Offsets *offsets) {
  Axis axis[MAX_LOOPS];
  axis[0] = (Axis){1, 0};
  const int axes = merge_axes(axis, list_axes(tile, role, operand, axis)),
            bytes = dtype_bytes(tile->plan->product->tensor[operand]->type);
  const bool as_runs =
      listing == LIST_RUNS_IF_LONG && axis[0].stride == bytes && axis[0].extent >= SHORTEST_RUN;
  int64_t index[MAX_LOOPS], offset = 0;
  index[0] = 0;
  for (int i = 0; i < axes; i++) {
    index[i] = first % axis[i].extent;
    first /= axis[i].extent;
    offset += index[i] * axis[i].stride;
  }
  offsets->count = count;
  offsets->runs = 0;
  for (int done = 0; done < count;) {
    const int run = (int)min_i64(count - done, axis[0].extent - index[0]);
    if (as_runs) {
      offsets->at[offsets->runs] = offset;
      offsets->run_bytes[offsets->runs++] = run * bytes;
    } else {
      for (int i = 0; i < run; i++) offsets->at[done + i] = offset + i * axis[0].stride;
    }
    done += run;
    offset += step_to_next_run(axis, axes, index);
  }
}

/* The tile's plane of the batch, in a block that is there. */
static char *plane_of(const Tile *tile, OperandIndex operand, uint32_t block) {
  char *address = present_block_address(tile->plan->product, tile->call, operand, block);
  Offsets plane;
  plane.at[0] = 0;
  if (tile->batch > 0) tabulate(tile, ROLE_BATCH, operand, tile->batch, 1, LIST_EACH, &plane);
  return address + plane.at[0];
}

static inline __attribute__((always_inline)) void
move_elements(char *line, char *tensor, const Offsets *offsets, size_t bytes, bool stores) {
  for (int i = 0, count = offsets->count; i < count; i++, line += bytes)
    if (stores)
      memcpy(tensor + offsets->at[i], line, bytes);
    else
      memcpy(line, tensor + offsets->at[i], bytes);
}

/* The next tile's runs mostly lie as far on as these reach. */
static void move_runs(char *line, char *tensor, const Offsets *offsets, bool stores) {
  const int last = offsets->runs - 1;
  const int64_t reach = offsets->at[last] + offsets->run_bytes[last] - offsets->at[0];
  for (int i = 0; i <= last; line += offsets->run_bytes[i++]) {
    char *run = tensor + offsets->at[i];
    for (int at = 0; at < offsets->run_bytes[i]; at += LINE_BYTES) __builtin_prefetch(run + reach + at);
    memcpy(stores ? run : line, stores ? line : run, (size_t)offsets->run_bytes[i]);
  }
}

static inline __attribute__((always_inline)) void move_line(char *line, char *tensor, const Offsets *offsets,
                                                            Dtype type, bool stores) {
  const size_t bytes = (size_t)dtype_bytes(type);
  if (offsets->runs > 0) {
    move_runs(line, tensor, offsets, stores);
    return;
  }
  switch (bytes) {
  case sizeof(uint16_t): move_elements(line, tensor, offsets, sizeof(uint16_t), stores); break;
  case sizeof(float): move_elements(line, tensor, offsets, sizeof(float), stores); break;
  case sizeof(double): move_elements(line, tensor, offsets, sizeof(double), stores); break;
  default: move_elements(line, tensor, offsets, WIDEST_ELEMENT, stores);
  }
}

/* Brings elements of an input into the arithmetic type, with its operator applied. */
static void read_line(const Tile *tile, OperandIndex input, char *from, const Offsets *offsets, char *to) {
  const CpuSparse *plan = tile->plan;
  const Operand *operand = &plan->product->expression.operand[input];
  const bool widens = lane_type(operand->type) != lane_type(plan->arithmetic);
  const int64_t lanes = (int64_t)offsets->count << dtype_is_complex(operand->type);
  char *raw = widens ? tile->buffers->line[1] : to;
  move_line(raw, from, offsets, operand->type, false);
  if (widens) plan->kernels->widen(to, raw, lane_type(operand->type), lanes);
  if (operand->unary == CUTENSOR_OP_CONJ) plan->kernels->unary(CUTENSOR_OP_CONJ, to, to, lanes);
  if (plan->parts == 2 && !dtype_is_complex(operand->type)) plan->kernels->complexify(to, to, lanes);
}

/* An odd number of cache lines, so that a column's elements do not collide in the cache. */
static int64_t pitch_of(const Tile *tile, int count) {
  return (ceil_div((int64_t)count * tile->plan->bytes, LINE_BYTES) | 1) * LINE_BYTES;
}

static void pack_left(const Tile *tile, OperandIndex factor, char *data, int64_t first_step, int depth) {
  Buffers *buffers = tile->buffers;
  const int64_t pitch = pitch_of(tile, tile->rows), used = (int64_t)tile->rows * tile->plan->bytes;
  tabulate(tile, ROLE_K, factor, first_step, depth, LIST_EACH, &buffers->steps);
  for (int k = 0; k < depth; k++) {
    char *line = buffers->packed[0] + (buffers->packed_step[k] = k * pitch);
    /* What pads the last vector must not be slow to multiply. */
    memset(line + (used - 1) / LINE_BYTES * LINE_BYTES, 0, LINE_BYTES);
    read_line(tile, factor, data + buffers->steps.at[k], &buffers->rows, line);
  }
}

/* It is used where it lies unless it needs a conversion. */
static void place_right(const Tile *tile, OperandIndex factor, char *data, int64_t first_step,
                        ProductTask *task) {
  Buffers *buffers = tile->buffers;
  const Operand *operand = &tile->plan->product->expression.operand[factor];
  const bool converts = operand->type != tile->plan->arithmetic || operand->unary != CUTENSOR_OP_IDENTITY;
  tabulate(tile, ROLE_K, factor, first_step, (int)task->depth, converts ? LIST_RUNS_IF_LONG : LIST_EACH,
           &buffers->steps);
  task->b = data;
  task->b_depth = buffers->steps.at;
  task->b_column = buffers->columns.at;
  if (!converts) return;
  for (int j = 0; j < tile->columns; j++) {
    buffers->packed_line[j] = (int64_t)j * DEPTH * tile->plan->bytes;
    read_line(tile, factor, data + buffers->columns.at[j], &buffers->steps,
              buffers->packed[1] + buffers->packed_line[j]);
  }
  for (int k = 0; k < task->depth; k++) buffers->steps.at[k] = (int64_t)k * tile->plan->bytes;
  task->b = buffers->packed[1];
  task->b_column = buffers->packed_line;
}

static void add_pair(Tile *tile, const BlockPair *pair, ProductTask *task) {
  const OperandIndex left = tile->row_role == ROLE_M ? OPERAND_A : OPERAND_B, right = OPERAND_B - left;
  sparse_loops(tile->plan->product, tile->output, pair, tile->loop);
  tabulate(tile, tile->row_role, left, tile->first_row, tile->rows, LIST_RUNS_IF_LONG, &tile->buffers->rows);
  tabulate(tile, tile->column_role, right, tile->first_column, tile->columns, LIST_EACH,
           &tile->buffers->columns);
  char *left_data = plane_of(tile, left, pair->block[left]),
       *right_data = plane_of(tile, right, pair->block[right]);
  const int64_t depth = even_part(pair->depth, DEPTH);
  for (int64_t step = 0; step < pair->depth; step += depth) {
    task->depth = min_i64(depth, pair->depth - step);
    pack_left(tile, left, left_data, step, (int)task->depth);
    place_right(tile, right, right_data, step, task);
    tile->plan->kernels->multiply(task, &tile->ahead);
    task->accumulate = true;
  }
}

static void scale_line(Tile *tile, char *line, Scalar factor) {
  if (!scalar_is_one(factor))
    tile->plan->kernels->scale(line, line, factor, (int64_t)tile->rows * tile->plan->parts, &tile->ahead);
}

static void write_tile(Tile *tile, bool has_sums) {
  const CpuSparse *plan = tile->plan;
  Buffers *buffers = tile->buffers;
  const Dtype type = plan->product->tensor[OPERAND_D]->type;
  const int64_t lanes = (int64_t)tile->rows * plan->parts;
  if (!has_sums) sparse_loops(plan->product, tile->output, nullptr, tile->loop);
  const bool adds = tile->call->data[OPERAND_C] && tile->output->addend != NOT_LISTED;
  char *c = adds ? plane_of(tile, OPERAND_C, tile->output->addend) : nullptr,
       *d = plane_of(tile, OPERAND_D, tile->output->block);
  tabulate(tile, tile->row_role, OPERAND_D, tile->first_row, tile->rows, LIST_RUNS_IF_LONG, &buffers->rows);
  tabulate(tile, tile->column_role, OPERAND_D, tile->first_column, tile->columns, LIST_EACH,
           &buffers->columns);
  if (c) {
    tabulate(tile, tile->row_role, OPERAND_C, tile->first_row, tile->rows, LIST_RUNS_IF_LONG,
             &buffers->addend_rows);
    tabulate(tile, tile->column_role, OPERAND_C, tile->first_column, tile->columns, LIST_EACH,
             &buffers->addend_columns);
  }
  for (int j = 0; j < tile->columns; j++) {
    char *line = buffers->sums + buffers->sums_line[j], *spare = buffers->line[0];
    if (has_sums)
      scale_line(tile, line, tile->call->alpha);
    else
      memset(line, 0, (size_t)tile->rows * (size_t)plan->bytes);
    if (c) {
      read_line(tile, OPERAND_C, c + buffers->addend_columns.at[j], &buffers->addend_rows, spare);
      scale_line(tile, spare, tile->call->beta);
      plan->kernels->combine(COMBINE_ADD, line, line, spare, lanes, &tile->ahead);
    }
    if (type != plan->arithmetic) plan->kernels->narrow(spare, lane_type(type), line, lanes);
    move_line(type != plan->arithmetic ? spare : line, d + buffers->columns.at[j], &buffers->rows, type,
              true);
  }
}

static void compute_tile(Tile *tile, const Tiling *tiling, int64_t index) {
  const CpuSparse *plan = tile->plan;
  const OutputBlock *output = tile->output = &plan->product->output[tiling - plan->tiling];
  tile->row_role = tiling->exchanged ? ROLE_N : ROLE_M;
  tile->column_role = tiling->exchanged ? ROLE_M : ROLE_N;
  tile->first_row = index % tiling->row_tiles * tiling->rows;
  tile->first_column = index / tiling->row_tiles % tiling->column_tiles * tiling->columns;
  tile->batch = index / tiling->row_tiles / tiling->column_tiles;
  tile->rows = (int)min_i64(tiling->rows, output->extent[tile->row_role] - tile->first_row);
  tile->columns = (int)min_i64(tiling->columns, output->extent[tile->column_role] - tile->first_column);
  Buffers *buffers = tile->buffers;
  for (int j = 0; j < tile->columns; j++) buffers->sums_line[j] = j * pitch_of(tile, tile->rows);
  ProductTask task = {.is_complex = plan->parts == 2,
                      .vectors = ceil_div((int64_t)tile->rows * plan->bytes, plan->kernels->vector_bytes),
                      .columns = tile->columns,
                      .a = {buffers->packed[0], buffers->packed_step},
                      .sums = buffers->sums,
                      .sums_column = buffers->sums_line};
  for (uint32_t i = 0; tile->call->data[OPERAND_A] && i < output->pair_count; i++)
    add_pair(tile, &plan->product->pair[output->first_pair + i], &task);
  write_tile(tile, task.accumulate);
}

static void work(void *argument, char *own, char *) {
  Execution *execution = argument;
  const CpuSparse *plan = execution->plan;
  Tile tile = {.plan = plan, .call = execution->call, .buffers = (Buffers *)own};
  const int64_t count = plan->tiling[plan->product->output_count].first_tile;
  const int64_t claim = ceil_div(count, (int64_t)plan->threads * CLAIMS_PER_THREAD);
  const Tiling *tiling = plan->tiling;
  for (int64_t first; (first = atomic_fetch_add(&execution->claimed, claim)) < count;)
    for (int64_t index = first; index < min_i64(first + claim, count); index++) {
      while (tiling[1].first_tile <= index) tiling++;
      compute_tile(&tile, tiling, index - tiling->first_tile);
    }
}

static Status run(const void *state, const SparseCall *call) {
  Execution execution = {state, call, 0};
  return pool_run(&(Job){work, &execution, execution.plan->threads, sizeof(Buffers), 0});
}

/* Rows follow D's contiguous mode, unless that would leave the vectors mostly empty. */
static bool prefers_exchange(const CpuSparse *plan, const OutputBlock *output) {
  const int64_t m = output->extent[ROLE_M], n = output->extent[ROLE_N];
  if (min_i64(m, n) * plan->bytes < 2 * (int64_t)LINE_BYTES) return n > m;
  return sparse_fastest_role(plan->product, output) == ROLE_N;
}

static Status build(const SparseRequest *request, void *state) {
  const SparseProduct *product = request->product;
  const Device *device = request->device;
  CpuSparse *plan = state;
  const Dtype arithmetic = product->expression.arithmetic;
  *plan = (CpuSparse){.product = product,
                      .kernels = isa_arithmetic(cpu_device(device)->isa, arithmetic),
                      .arithmetic = arithmetic,
                      .bytes = dtype_bytes(arithmetic),
                      .parts = 1 + dtype_is_complex(arithmetic),
                      .tiling = calloc((size_t)product->output_count + 1, sizeof(Tiling))};
  if (!plan->tiling) return fail_to_allocate("a plan");
  const int64_t most = plan->bytes == WIDEST_ELEMENT ? MOST_LINES / 2 : MOST_LINES;
  for (uint32_t i = 0; i < product->output_count; i++) {
    const int64_t *extent = product->output[i].extent;
    Tiling *tiling = &plan->tiling[i];
    tiling->exchanged = prefers_exchange(plan, &product->output[i]);
    const int64_t rows = extent[tiling->exchanged ? ROLE_N : ROLE_M],
                  columns = extent[tiling->exchanged ? ROLE_M : ROLE_N];
    tiling->rows = (int)round_up(even_part(rows, most), LINE_BYTES / plan->bytes);
    tiling->columns = (int)even_part(columns, most);
    tiling->row_tiles = ceil_div(rows, tiling->rows);
    tiling->column_tiles = ceil_div(columns, tiling->columns);
    if (ckd_add(&tiling[1].first_tile, tiling->first_tile,
                tiling->row_tiles * tiling->column_tiles * extent[ROLE_BATCH]) ||
        tiling[1].first_tile > SIZE_LIMIT)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "the output has over 2^62 elements");
  }
  const double microseconds = product->flops / FLOPS_PER_MICROSECOND + product->pair_count / 4.0 +
                              2 * sparse_bytes(product, OPERAND_D) / CORE_BYTES_PER_MICROSECOND;
  plan->threads =
      (int)min_i64(cpu_threads_for(device, microseconds), plan->tiling[product->output_count].first_tile);
  return CUTENSOR_STATUS_SUCCESS;
}

static void describe(const void *state, Text *text) {
  const CpuSparse *plan = state;
  text_append(text, "cpu-sparse: %lld tiles, %d thread%s",
              (long long)plan->tiling[plan->product->output_count].first_tile, plan->threads,
              plan->threads == 1 ? "" : "s");
}

static void release(void *state) { free(((CpuSparse *)state)->tiling); }

const SparseEngine cpu_sparse_engine = {sizeof(CpuSparse), build, run, describe, release, nullptr, nullptr};
