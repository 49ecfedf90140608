/* How blocks share out a box, and how long that takes.  */
#include "base/arithmetic.h"
#include "cuda/contract/box.h"
#include "cuda/cost.h"

enum { MOST_SLICES = 16 };

/* Boxes keep the arithmetic units busy for two thirds of the time at best. */
constexpr double BEST_SLOWDOWN = 1.5;

int core_depth(const BoxProblem *context, BoxCore core) {
  if (core == CORE_PLAIN) return 1;
  return core == CORE_HALF ? 16 : dtype_is_complex(context->stored) ? 4 : 8;
}

static int64_t row_unit(BoxCore core) { return core == CORE_PLAIN ? 1 : 16; }
static int64_t column_unit(BoxCore core) { return core == CORE_PLAIN ? 1 : 8; }
static int workers(const BoxSchedule *s) { return s->core == CORE_PLAIN ? s->threads : s->threads / 32; }

int64_t box_padded_size(const BoxProblem *context, const Box *box, const BoxSchedule *s, LoopRole role) {
  if (role == ROLE_K) return round_up(box->size[ROLE_K], core_depth(context, s->core));
  if (role == ROLE_M) return (int64_t)s->row_tasks * s->task_rows * row_unit(s->core);
  /* 16-bit fragments are read two at a time. */
  return (int64_t)s->column_tasks * s->task_columns * column_unit(s->core) + 8;
}

int box_sum_words(const BoxProblem *context, BoxCore core) {
  return (core == CORE_DOUBLE ? 8 : 4) * (core != CORE_PLAIN && dtype_is_complex(context->stored) ? 2 : 1);
}

/* The largest tasks that still give every worker one. A deep box may be cut into slices instead. */
static void choose_tasks(const BoxProblem *context, const Box *box, BoxSchedule *s) {
  const int rows = (int)ceil_div(box->size[ROLE_M], row_unit(s->core));
  const int columns = (int)ceil_div(box->size[ROLE_N], column_unit(s->core));
  const int depth_units = (int)ceil_div(box->size[ROLE_K], core_depth(context, s->core));
  const int wanted = workers(s) >> s->coarse, batch = (int)box->size[ROLE_BATCH];
  const int sum_words = box_sum_words(context, s->core);
  const int most_slices =
      s->steps_per_item > 2 ? (int)min_i64(MOST_SLICES, depth_units / 4) : depth_units / 16;
  static const struct {
    int rows, columns;
  } shapes[] = {{2, 4}, {1, 4}, {1, 2}, {1, 1}};
  int tasks = 0;
  for (int i = 0; i < COUNT_OF(shapes); i++) {
    s->column_tasks = (int)ceil_div(columns, shapes[i].columns);
    s->task_columns = (int)ceil_div(columns, s->column_tasks);
    s->task_rows = shapes[i].rows;
    if (s->task_rows * s->task_columns * sum_words > BOX_MAX_TASK_WORDS || (rows % s->task_rows && rows < 5))
      continue;
    s->row_tasks = (int)ceil_div(rows, s->task_rows);
    tasks = s->row_tasks * s->column_tasks * batch;
    if (4 * tasks * max_i64(1, min_i64(most_slices, 2)) >= 3 * (int64_t)wanted) break;
  }
  s->slices = (int)max_i64(1, min_i64(min_i64(most_slices, MOST_SLICES), wanted / tasks));
}

bool box_share_out(const BoxProblem *context, const Box *box, BoxSchedule *s) {
  const GpuModel *gpu = &context->device->gpu;
  s->steps_per_item = ceil_div(box->count[ROLE_K], s->splits);
  const int64_t items = box_tiles(box) * s->splits,
                slots = (int64_t)gpu->multiprocessors * s->blocks_per_multiprocessor;
  if (items > INT32_MAX / 2 || box->count[ROLE_K] > INT32_MAX / 2) return false;
  s->blocks = min_i64(items, slots);
  if (ceil_div(items, s->blocks) * s->steps_per_item > INT32_MAX / 2) return false;
  /* A block keeps its box of B if the blocks are a multiple of the boxes across. */
  const int64_t keeping = s->blocks / box->count[ROLE_N] * box->count[ROLE_N];
  s->b_stays = box_b_may_stay(box) && 10 * keeping >= 9 * s->blocks;
  if (s->b_stays) s->blocks = keeping;
  s->shared_limit =
      min_i64(gpu->shared_bytes_per_block,
              gpu->shared_bytes_per_multiprocessor / s->blocks_per_multiprocessor - RESERVED_SHARED_BYTES);
  return true;
}

double box_stages_that_fit(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                           const BoxSchedule *s, int64_t extra_bytes) {
  const BoxTraffic *a = &traffic[OPERAND_A], *b = &traffic[OPERAND_B], *d = &traffic[OPERAND_D];
  double entries = a->elements / a->granule + b->elements / b->granule + 2 * (double)box->size[ROLE_BATCH] +
                   d->elements / d->granule * (1 + context->c_apart);
  for (LoopRole role = ROLE_M; role <= ROLE_K; role++)
    entries += (double)box_padded_size(context, box, s, role);
  const double b_bytes = b->staged_elements * context->stored_bytes;
  const double fixed =
      d->staged_elements * context->sum_bytes * s->slices * s->outputs + (s->b_stays ? b_bytes : 0);
  const double stage = a->staged_elements * context->stored_bytes + (s->b_stays ? 0 : b_bytes);
  const double room =
      ((double)(s->shared_limit - extra_bytes) - BOX_HEADER_BYTES - 8 * entries - BOX_ALIGNMENT_BYTES) /
          BOX_PADDING_GROWTH -
      fixed;
  return room / stage;
}

bool box_schedule(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                  BoxSchedule *s) {
  if (!box_share_out(context, box, s)) return false;
  choose_tasks(context, box, s);
  s->outputs = 1;
  s->stages = (int)fmin(box_stages_that_fit(context, box, traffic, s, 0), BOX_MAX_STAGES);
  if (s->stages > 2 && box_tiles(box) * s->splits * s->steps_per_item <= 2 * s->blocks) s->stages = 2;
  return s->stages >= 2;
}

double box_instruction_cycles(const BoxProblem *context, BoxCore core) {
  const Device *device = context->device;
  const double parts = dtype_is_complex(context->stored) ? 2 : 1;
  const bool is_double = context->stored == DTYPE_F64 || context->stored == DTYPE_C64;
  switch (core) {
  case CORE_DOUBLE: return 1024 * parts * cycles_per_product(device, device->gpu.f64_tensor_rate);
  case CORE_TF32: return 1536 * parts * cycles_per_product(device, device->gpu.tf32_tensor_rate);
  case CORE_HALF: return 3072 * cycles_per_product(device, device->gpu.half_tensor_rate);
  default:
    return 32 * parts * parts *
           cycles_per_product(device, is_double ? device->gpu.f64_rate : device->gpu.f32_rate);
  }
}

double box_least_microseconds(const BoxProblem *context, BoxCore core) {
  const double parts = dtype_is_complex(context->stored) ? 2 : 1;
  const double flops_an_instruction =
      2 * parts * parts * (core == CORE_PLAIN ? 32 : 16 * 8 * core_depth(context, core));
  const double cycles =
      problem_flops(context->problem) / flops_an_instruction * box_instruction_cycles(context, core);
  return (context->conveys ? 1 : BEST_SLOWDOWN) * cycles / context->device->gpu.multiprocessors /
         CYCLES_PER_MICROSECOND;
}

/* The instructions of a warp that move an operand's box. */
static double moves_of(const BoxTraffic *traffic) {
  return traffic->staged_elements / traffic->vector / 32 * (traffic->is_shifted ? 2.04 : 1);
}

/* Each run costs some bytes beyond its own: more if it ends inside a sector, and more the shorter it is. */
double box_memory_microseconds(const BoxProblem *context, const BoxTraffic traffic[OPERAND_COUNT]) {
  const BoxTraffic *a = &traffic[OPERAND_A], *b = &traffic[OPERAND_B], *d = &traffic[OPERAND_D];
  const double *bytes = context->operand_bytes;
  const double a_run = 17.9 + 7.49 * a->is_partial + 107 * a->runs / bytes[OPERAND_A];
  const double d_run =
      2.35 + 87.2 * d->is_partial + (79.5 + 158 * d->is_partial) * d->runs / bytes[OPERAND_D];
  const double moved = bytes[OPERAND_A] + bytes[OPERAND_B] + 0.946 * bytes[OPERAND_D] + a_run * a->runs +
                       34.8 * b->runs + d_run * d->runs;
  return 1.03 * moved / context->device->bytes_per_microsecond;
}

double box_microseconds(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                        const BoxSchedule *s) {
  const Device *device = context->device;
  const BoxTraffic *a = &traffic[OPERAND_A], *b = &traffic[OPERAND_B], *d = &traffic[OPERAND_D];
  const bool plain = s->core == CORE_PLAIN;
  const double warps = s->threads / 32.0, per_item = (double)s->steps_per_item;
  const double rounds = (double)ceil_div(box_tiles(box) * s->splits, s->blocks) * per_item;
  const double together = (double)ceil_div(s->blocks, device->gpu.multiprocessors);

  /* What one step asks of a block, in instructions of a warp. */
  const int64_t tasks = box_task_count(box, s);
  const double warp_tasks = (double)(plain ? ceil_div(tasks, 32) : tasks);
  const double turns = (double)ceil_div(tasks, workers(s));
  const double depths =
      (double)ceil_div(box->size[ROLE_K], (int64_t)core_depth(context, s->core) * s->slices);
  const double area = s->task_rows * s->task_columns,
               results = (plain ? 1 : 4) * area * (per_item > 1 ? 2 : 1);
  const double reads =
      plain ? s->task_rows + s->task_columns
            : (2 * s->task_rows + s->task_columns) * (dtype_is_complex(context->stored) ? 1 : 2);
  const bool reads_elements =
      s->core == CORE_HALF && (a->is_shifted || a->vector < 8 || b->is_shifted || b->vector < 8);
  const double words = s->core == CORE_HALF ? (reads_elements ? 5.31 : 2.38) : context->stored_bytes / 4.0,
               sum_words = context->sum_bytes / 4.0;
  const double loads = moves_of(a) + (s->b_stays ? 0 : moves_of(b));
  const double stores = (moves_of(d) + (s->slices > 1 ? 0.295 * d->elements * s->slices / 32 : 0)) / per_item;
  const bool widens = s->core == CORE_DOUBLE && context->stored_bytes * core_depth(context, s->core) == 32;
  const double per_word = plain ? 0.622 : 0.363;
  const double multiply = depths * (area * box_instruction_cycles(context, s->core) * 2.08 +
                                    (widens ? 0.499 * reads * words : 0));

  /* A step is bound by issue, arithmetic, one warp's chain of latencies, memory's latency, or requests. */
  const double issue =
      warps * 76.3 + loads * 3.38 + stores * 2.97 +
      warp_tasks * (13.3 + depths * (5.04 + reads * words * per_word) + results * (0.809 + sum_words * 0.77));
  const double requests =
      a->requests + (s->b_stays ? 0 : b->requests) + (0.605 + 0.455 * d->is_partial) * d->requests / per_item;
  const double needed = context->operand_bytes[OPERAND_A] + context->operand_bytes[OPERAND_B];
  const double latency = needed > 4e6 ? 1210 : 563;
  const bool waits = context->converts[OPERAND_A] || a->vector * context->stored_bytes < 4;
  const double chain = 459 + (loads * (64 + waits * 0.116 * latency) + stores * 32.6) / warps +
                       0.6 * requests + 0.0669 * d->elements * context->stored_bytes / per_item +
                       turns * (255 + depths * (36.4 + reads * 1.64) + 2.33 * multiply + results * 28.6);
  const double step = fourth_root(
      fourth_power(together * issue) + fourth_power(together * warp_tasks * multiply) + fourth_power(chain) +
      fourth_power(latency / (s->stages - 1)) + fourth_power(together * requests * 1.3));

  const double entries = a->elements / a->granule + b->elements / b->granule + d->elements / d->granule;
  const double start = 0.315 + 0.11 * entries / s->threads + 0.00252 * (double)s->blocks + 0.0542 * warps +
                       (1.25 * chain + s->b_stays * 2.88 * b->requests) / CYCLES_PER_MICROSECOND;
  return start +
         smooth_max(rounds * step / CYCLES_PER_MICROSECOND, box_memory_microseconds(context, traffic));
}
