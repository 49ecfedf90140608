/* Turns a box and its schedule into the kernel's parameters. */
#include <string.h>

#include "base/arithmetic.h"
#include "cuda/contract/box.h"

enum { BANK_BYTES = 128, LANES = 32 };

static const OperandIndex staged[] = {OPERAND_A, OPERAND_B, OPERAND_D};

static int shared_stride_of(OperandIndex operand) {
  return operand == OPERAND_D ? BOX_SHARED_D : BOX_SHARED_A + (int)operand;
}

typedef struct {
  const BoxProblem *context;
  const Box *box;
  const BoxSchedule *schedule;
  BoxParameters *p;
  int8_t inner_of[MAX_LOOPS]; /* -1 for a loop outside the box */
  uint8_t loop_of[BOX_MAX_INNER];
  int passes[OPERAND_COUNT]; /* that shared memory takes over a typical access */
} Layout;

static void list_inner_loops(Layout *layout) {
  const Problem *problem = layout->context->problem;
  int count = 0, edges = 0;
  for (int i = 0; i < problem->loop_count; i++) {
    const uint32_t extent = (uint32_t)layout->box->extent[i];
    layout->inner_of[i] = (int8_t)(extent > 1 ? count : -1);
    if (extent <= 1) continue;
    const uint32_t rest = (uint32_t)(problem->loop[i].extent % extent);
    BoxLoop *loop = &layout->p->inner[count];
    *loop = (BoxLoop){
        divisor_of(extent), rest ? rest : extent, rest ? 1U << (BOX_FIRST_EDGE_BIT + edges++) : 0, {}};
    for (int x = 0; x < OPERAND_COUNT; x++) loop->stride[x] = (int32_t)problem->loop[i].stride[x];
    layout->loop_of[count++] = (uint8_t)i;
  }
}

/* A table over the box's loops of one role, or of every role if ROLE_COUNT, in an operand's order. */
static void list_table(Layout *layout, BoxTableName name, OperandIndex operand, LoopRole role, int first,
                       int second) {
  const BoxProblem *context = layout->context;
  BoxTable *table = &layout->p->table[name];
  *table = (BoxTable){.size = 1, .granule = 1, .stride = {(uint8_t)first, (uint8_t)second}};
  for (int i = 0; i < context->order_count[operand]; i++) {
    const int at = context->order[operand][i];
    if (layout->inner_of[at] < 0 || (role != ROLE_COUNT && context->role[at] != role)) continue;
    table->loop[table->loop_count++] = (uint8_t)layout->inner_of[at];
    table->size = (uint16_t)(table->size * layout->box->extent[at]);
  }
  table->padded_size = table->size;
}

static LoopRole leading_role(const Layout *layout, OperandIndex operand) {
  const BoxTable *table = &layout->p->table[operand];
  return table->loop_count ? layout->context->role[layout->loop_of[table->loop[0]]] : ROLE_COUNT;
}

static OperandIndex model_of_lines(const Layout *layout, OperandIndex factor) {
  return layout->schedule->follows_output[factor] ? OPERAND_D : factor;
}

static void list_tables(Layout *layout) {
  for (int x = 0; x < OPERAND_COUNT; x++) {
    const OperandIndex owner = x == OPERAND_C ? OPERAND_D : (OperandIndex)x;
    list_table(layout, (BoxTableName)x, owner, ROLE_COUNT, x, shared_stride_of(owner));
  }
  if (!layout->p->c_apart) layout->p->table[BOX_MOVE_C].size = layout->p->table[BOX_MOVE_C].padded_size = 0;
  list_table(layout, BOX_ROWS, model_of_lines(layout, OPERAND_A), ROLE_M, BOX_SHARED_A, BOX_SHARED_D);
  list_table(layout, BOX_COLUMNS, model_of_lines(layout, OPERAND_B), ROLE_N, BOX_SHARED_B, BOX_SHARED_D);
  list_table(layout, BOX_DEPTHS, OPERAND_A, ROLE_K, BOX_SHARED_A, BOX_SHARED_B);
  list_table(layout, BOX_BATCH_AB, OPERAND_A, ROLE_BATCH, BOX_SHARED_A, BOX_SHARED_B);
  list_table(layout, BOX_BATCH_D, OPERAND_A, ROLE_BATCH, BOX_SHARED_D, BOX_SHARED_D);
  for (int role = ROLE_M; role <= ROLE_K; role++)
    layout->p->table[BOX_ROWS + role].padded_size =
        (uint16_t)box_padded_size(layout->context, layout->box, layout->schedule, (LoopRole)role);
}

/* Whole matrices can move where eight neighbouring steps, or lines, are neighbours in memory too. */
static BoxRead choose_read(const Layout *layout, OperandIndex operand) {
  const BoxTable *table = layout->p->table;
  const int first = table[operand].loop[0];
  const LoopRole role = leading_role(layout, operand);
  if (layout->schedule->core != CORE_HALF || layout->p->operand[operand].moves == BOX_MOVES_SHIFTED ||
      role >= ROLE_BATCH || layout->p->inner[first].extent.value % 8 ||
      table[BOX_ROWS + role].loop[0] != first || (operand == OPERAND_D && !layout->context->conveys))
    return BOX_READ_ELEMENTS;
  if (operand == OPERAND_D && role == ROLE_N) return BOX_READ_ALONG_COLUMNS;
  return role == ROLE_K ? BOX_READ_ALONG_DEPTH : BOX_READ_ALONG_LINES;
}

/* Of what one lane takes in one access. */
static int access_bytes(const BoxOperand *operand, int element_bytes) {
  return operand->read == BOX_READ_ELEMENTS ? element_bytes : 16;
}

/* The index, in each role, that a lane has in a typical access to the operand. */
static void lane_indices(const Layout *layout, OperandIndex operand, uint32_t lane,
                         uint32_t index[ROLE_COUNT]) {
  const LoopRole lines = operand == OPERAND_B ? ROLE_N : ROLE_M;
  const BoxTasks *tasks = &layout->p->tasks;
  memset(index, 0, ROLE_COUNT * sizeof *index);
  if (layout->schedule->core == CORE_PLAIN) {
    const uint32_t row = divide(lane, tasks->batch), strip = divide(row, tasks->row_tasks);
    index[ROLE_BATCH] = lane - row * tasks->batch.value;
    index[ROLE_M] = row - strip * tasks->row_tasks.value;
    index[ROLE_K] = divide(strip, tasks->column_tasks);
    index[ROLE_N] = (strip - index[ROLE_K] * tasks->column_tasks.value) * (uint32_t)tasks->columns;
  } else if (layout->p->operand[operand].read != BOX_READ_ELEMENTS) {
    const LoopRole across = operand == OPERAND_D ? ROLE_N : ROLE_K;
    index[layout->p->operand[operand].read == BOX_READ_ALONG_LINES ? across : lines] = lane;
  } else {
    index[lines] = lane / 4;
    index[ROLE_K] = lane % 4 << (layout->schedule->core == CORE_HALF);
    if (operand == OPERAND_D) index[ROLE_N] = lane % 4 * 2;
  }
}

/* The lanes that shared memory serves together, and the width of what each takes. */
typedef struct {
  int count, width_log2;
  uint8_t digit[BOX_MAX_INNER][LANES];
  bool varies[BOX_MAX_INNER];
  uint32_t address[LANES];
} Lanes;

static void find_lanes(const Layout *layout, OperandIndex operand, int bytes, Lanes *lanes) {
  const BoxParameters *p = layout->p;
  lanes->width_log2 = __builtin_ctz((unsigned)max_i64(access_bytes(&p->operand[operand], bytes), 4));
  lanes->count = BANK_BYTES >> lanes->width_log2;
  for (int lane = 0; lane < lanes->count; lane++) {
    uint32_t index[ROLE_COUNT];
    lane_indices(layout, operand, (uint32_t)lane, index);
    for (int role = 0; role < ROLE_COUNT; role++) {
      const BoxTable *table = &p->table[BOX_ROWS + role];
      index[role] = box_dealt(index[role], table->deal, table->size);
      for (int i = 0; i < table->loop_count && index[role]; i++) {
        const int loop = table->loop[i];
        const uint32_t rest = divide(index[role], p->inner[loop].extent);
        lanes->digit[loop][lane] = (uint8_t)(index[role] - rest * p->inner[loop].extent.value);
        lanes->varies[loop] = true;
        index[role] = rest;
      }
    }
  }
}

static int banks_used(const Lanes *lanes, int loop, uint32_t stride) {
  uint32_t banks = 0;
  for (int lane = 0; lane < lanes->count; lane++)
    banks |= 1U << (lanes->address[lane] + lanes->digit[loop][lane] * stride) % BANK_BYTES /
                       (1U << lanes->width_log2);
  return __builtin_popcount(banks);
}

/* Lanes that want the same word share a pass. */
static int passes_of(const Lanes *lanes) {
  uint32_t words[LANES][LANES];
  int count[LANES] = {}, most = 0;
  for (int lane = 0; lane < lanes->count; lane++) {
    const uint32_t word = lanes->address[lane] >> lanes->width_log2, bank = word % (uint32_t)lanes->count;
    int at = 0;
    while (at < count[bank] && words[bank][at] != word) at++;
    if (at == count[bank]) words[bank][count[bank]++] = word;
    most = (int)max_i64(most, count[bank]);
  }
  return most;
}

/* Gives each loop its stride in shared memory, padded against bank conflicts while the box grows by no more
 * than `growth`. Padding comes in whole vectors and only after whole granules. Returns the box's bytes. */
static uint32_t place_operand(Layout *layout, OperandIndex operand, double growth) {
  BoxParameters *p = layout->p;
  const BoxTable *table = &p->table[operand];
  const int bytes = operand == OPERAND_D ? layout->context->sum_bytes : layout->context->stored_bytes;
  const BoxOperand *moved = &p->operand[operand];
  const bool is_shifted = moved->moves == BOX_MOVES_SHIFTED;
  const uint32_t granule = table->granule, run_bytes = moved->vectors * 16U;
  const uint32_t unit =
      is_shifted ? 16 : (uint32_t)min_i64(max_i64((int64_t)granule * bytes, access_bytes(moved, bytes)), 16);
  Lanes lanes = {};
  find_lanes(layout, operand, bytes, &lanes);
  uint32_t span = (uint32_t)bytes, elements = 1;
  for (int i = 0; i < table->loop_count; i++) {
    const int loop = table->loop[i];
    if (is_shifted && elements >= granule) {
      span = (uint32_t)max_i64(span, run_bytes);
      span += ((uint32_t)p->inner[loop].stride[operand] * (uint32_t)bytes - span) % 16;
    }
    uint32_t stride = span;
    if (lanes.varies[loop] && elements % granule == 0 && (is_shifted || span % unit == 0)) {
      int most = banks_used(&lanes, loop, span);
      for (uint32_t pad = unit; pad < BANK_BYTES && most < lanes.count && span + pad <= span * growth;
           pad += unit) {
        const int banks = banks_used(&lanes, loop, span + pad);
        if (banks > most + most / 4) most = banks, stride = span + pad;
      }
      growth *= (double)span / stride;
    }
    for (int lane = 0; lane < lanes.count; lane++) lanes.address[lane] += lanes.digit[loop][lane] * stride;
    p->inner[loop].stride[shared_stride_of(operand)] = (int32_t)stride;
    span = stride * p->inner[loop].extent.value;
    elements *= p->inner[loop].extent.value;
  }
  layout->passes[operand] = passes_of(&lanes);
  return (uint32_t)round_up(is_shifted ? max_i64(span + 16, run_bytes) : span, 16);
}

/* Neighbouring boxes run at the same time. They should share what large operands they can, or else lie close.
 */
static int64_t outer_rank(const Layout *layout, int at) {
  const BoxProblem *context = layout->context;
  if (context->role[at] == ROLE_N && layout->schedule->b_stays) return -1;
  const double total = context->operand_bytes[OPERAND_A] + context->operand_bytes[OPERAND_B] +
                       context->operand_bytes[OPERAND_D];
  int64_t rank = INT64_MAX / 4;
  for (int i = 0; i < COUNT_OF(staged); i++) {
    if (8 * context->operand_bytes[staged[i]] < total ||
        (staged[i] == OPERAND_D && context->role[at] == ROLE_K))
      continue;
    rank = min_i64(rank, abs_i64(context->problem->loop[at].stride[staged[i]]) * layout->box->extent[at]);
  }
  return rank + (context->role[at] == ROLE_K ? INT64_MAX / 2 : 0);
}

static void list_outer_loops(Layout *layout) {
  const Problem *problem = layout->context->problem;
  BoxParameters *p = layout->p;
  int64_t ranks[BOX_MAX_OUTER];
  for (int i = 0; i < problem->loop_count; i++) {
    const int64_t piece = layout->box->extent[i], count = ceil_div(problem->loop[i].extent, piece);
    if (count == 1) continue;
    const int64_t rank = outer_rank(layout, i);
    int at = p->outer_loops++;
    for (; at > 0 && ranks[at - 1] > rank; at--) ranks[at] = ranks[at - 1], p->outer[at] = p->outer[at - 1];
    ranks[at] = rank;
    p->outer[at].count = divisor_of((uint32_t)count);
    p->outer[at].edge = piece > 1 ? p->inner[layout->inner_of[i]].edge : 0;
    for (int x = 0; x < OPERAND_COUNT; x++) p->outer[at].stride[x] = problem->loop[i].stride[x] * piece;
    p->tile_loops += layout->context->role[i] != ROLE_K;
  }
}

/* The widest vector that every granule's address allows. */
static uint8_t widest_vector_log2(const Layout *layout, OperandIndex operand, const BoxTraffic *traffic) {
  const Problem *problem = layout->context->problem;
  int64_t multiples =
      traffic->vector | (operand == OPERAND_D && layout->schedule->splits > 1 ? layout->p->split_stride : 0);
  int64_t run = 1;
  for (int i = 0; i < layout->context->order_count[operand]; i++) {
    const Loop *loop = &problem->loop[layout->context->order[operand][i]];
    if (run % traffic->granule == 0) multiples |= loop->stride[operand];
    run *= loop->extent;
  }
  return (uint8_t)__builtin_ctzll((uint64_t)multiples);
}

static void choose_moves(Layout *layout, OperandIndex which, const BoxTraffic *traffic) {
  BoxParameters *p = layout->p;
  BoxOperand *operand = &p->operand[which];
  if (!traffic->is_shifted) {
    operand->moves = layout->context->converts[which] ? BOX_MOVES_CONVERTED : BOX_MOVES_ALIGNED;
    operand->vector_log2 = widest_vector_log2(layout, which, traffic);
    operand->pieces_log2 = (uint8_t)(__builtin_ctz((unsigned)traffic->granule) - operand->vector_log2);
    return;
  }
  operand->moves = BOX_MOVES_SHIFTED;
  operand->end = problem_reach(layout->context->problem, which) * layout->context->stored_bytes;
  operand->vector_log2 = (uint8_t)__builtin_ctz((unsigned)traffic->vector);
  operand->vectors = (uint16_t)ceil_div(traffic->granule + traffic->vector - 1, traffic->vector);
  operand->vectors_reciprocal = UINT32_MAX / operand->vectors + 1;
  operand->first_offset_near_end =
      problem_reach(layout->context->problem, which) - layout->box->span[which] - traffic->vector;
  /* Only the run's outermost loop can be short. */
  for (uint32_t i = 0, run = 1; run < (uint32_t)traffic->granule; i++) {
    const BoxLoop *loop = &p->inner[p->table[which].loop[i]];
    operand->last_run = (uint16_t)(run * loop->last_extent);
    operand->run_edge = loop->edge;
    run *= loop->extent.value;
  }
}

static uint32_t place_tables(BoxParameters *p, const BoxTraffic traffic[OPERAND_COUNT]) {
  uint32_t address = BOX_HEADER_BYTES;
  for (int name = 0; name < BOX_TABLE_COUNT; name++) {
    BoxTable *table = &p->table[name];
    if (name < OPERAND_COUNT) {
      table->granule = (uint16_t)traffic[name == OPERAND_C ? OPERAND_D : name].granule;
      table->padded_size = table->size /= table->granule;
    }
    table->address = address;
    address += table->padded_size * 8U;
  }
  return (uint32_t)round_up(address, BANK_BYTES);
}

/* Each operand may pad by a tenth, and by more while room is left. Returns the address after the last. */
static uint32_t place_operands(Layout *layout, const BoxTraffic traffic[OPERAND_COUNT], uint32_t address) {
  const BoxSchedule *s = layout->schedule;
  const int copies[OPERAND_COUNT] = {s->stages, s->b_stays ? 1 : s->stages, 0, s->slices * s->outputs};
  double bytes[OPERAND_COUNT] = {}, promised = BOX_ALIGNMENT_BYTES - BANK_BYTES;
  if (layout->context->conveys) promised += (double)conveyor_extra_bytes(layout->context, layout->box, s);
  for (int i = 0; i < COUNT_OF(staged); i++) {
    const OperandIndex x = staged[i];
    bytes[x] = traffic[x].staged_elements * copies[x] *
               (x == OPERAND_D ? layout->context->sum_bytes : layout->context->stored_bytes);
    promised += BOX_PADDING_GROWTH * bytes[x];
  }
  for (int i = 0; i < COUNT_OF(staged); i++) {
    const OperandIndex x = staged[i];
    BoxOperand *operand = &layout->p->operand[x];
    promised -= BOX_PADDING_GROWTH * bytes[x];
    const double growth = ((double)s->shared_limit - address - promised) / bytes[x];
    choose_moves(layout, x, &traffic[x]);

    operand->read = choose_read(layout, x);
    operand->bytes = place_operand(layout, x, growth < 1.6 ? growth : 1.6);
    operand->address = address;
    address += operand->bytes * (uint32_t)copies[x];
  }
  return address;
}

/* For each step, in units of one element's access. */
static double wasted_passes(const Layout *layout) {
  const BoxSchedule *s = layout->schedule;
  const double uses[OPERAND_COUNT] = {s->column_tasks, layout->p->conveyor.matrix_pitch ? 0 : s->row_tasks, 0,
                                      1 / (double)s->steps_per_item};
  double passes = 0;
  for (int i = 0; i < COUNT_OF(staged); i++)
    passes +=
        uses[staged[i]] * (double)box_elements(layout->box, staged[i]) * (layout->passes[staged[i]] - 1);
  return passes;
}

/* Padding cannot part the lines of a run, nor give a shifted run any alignment but its own. Dealing the lines
 * out can, unless their fragments move as whole matrices. */
static uint32_t deal_and_place(Layout *layout, const BoxTraffic traffic[OPERAND_COUNT], uint32_t address) {
  static const BoxDeal deals[] = {{0, 0}, {4, 1}, {5, 2}, {3, 2}};
  BoxParameters *p = layout->p;
  const uint32_t end = place_operands(layout, traffic, address);
  double least = wasted_passes(layout);
  if (!layout->context->conveys || least == 0) return end;
  const BoxOperand *operand = p->operand;
  const bool keeps_rows =
      operand[OPERAND_A].read == BOX_READ_ALONG_LINES || operand[OPERAND_D].read == BOX_READ_ALONG_LINES;
  const bool keeps_columns = (operand[OPERAND_B].read == BOX_READ_ALONG_LINES && !p->conveyor.matrix_pitch) ||
                             operand[OPERAND_D].read == BOX_READ_ALONG_COLUMNS;
  BoxDeal *rows = &p->table[BOX_ROWS].deal, *columns = &p->table[BOX_COLUMNS].deal, best[2] = {{}};
  for (int i = 0; i < (keeps_rows ? 1 : COUNT_OF(deals) - 1); i++)
    for (int j = !i; j < (keeps_columns ? 1 : COUNT_OF(deals)) && least > 0; j++) {
      *rows = deals[i], *columns = deals[j];
      place_operands(layout, traffic, address);
      if (wasted_passes(layout) < least) least = wasted_passes(layout), best[0] = *rows, best[1] = *columns;
    }
  *rows = best[0], *columns = best[1];
  return place_operands(layout, traffic, address);
}

uint32_t box_lay_out(const BoxProblem *context, const Box *box, const BoxTraffic traffic[OPERAND_COUNT],
                     const BoxSchedule *s, BoxParameters *p) {
  const Problem *problem = context->problem;
  Layout layout = {.context = context, .box = box, .schedule = s, .p = p};
  p->stages = s->stages;
  p->b_stays = s->b_stays;
  p->c_apart = context->c_apart && problem->operand[OPERAND_C].present;
  p->item_count = (uint32_t)(box_tiles(box) * s->splits);
  p->depth_steps = (uint32_t)box->count[ROLE_K];
  p->tiles = divisor_of((uint32_t)box_tiles(box));
  p->steps_per_item = divisor_of((uint32_t)s->steps_per_item);
  p->split_stride = problem_elements(problem, OPERAND_D);
  p->tasks = (BoxTasks){.batch = divisor_of((uint32_t)box->size[ROLE_BATCH]),
                        .row_tasks = divisor_of((uint32_t)s->row_tasks),
                        .column_tasks = divisor_of((uint32_t)s->column_tasks),
                        .count = (int)box_task_count(box, s),
                        .slices = s->slices,
                        .rows = s->task_rows,
                        .columns = s->task_columns};
  /* A thread's rows are dealt out in turn; a warp's are neighbours. */
  const int rows = (int)box->size[ROLE_M], columns = (int)box->size[ROLE_N];
  const bool is_plain = s->core == CORE_PLAIN;
  p->tasks.whole_row_tasks = is_plain ? rows - (s->task_rows - 1) * s->row_tasks : rows / (16 * s->task_rows);
  p->tasks.whole_column_tasks = columns / (s->task_columns * (is_plain ? 1 : 8));
  if (context->conveys)
    p->conveyor =
        (BoxConveyor){s->loading_warps, s->outputs, .matrix_pitch = conveyor_matrix_pitch(context, box, s)};
  list_inner_loops(&layout);
  list_outer_loops(&layout);
  list_tables(&layout);
  for (int x = 0; x < OPERAND_COUNT; x++)
    p->operand[x] =
        (BoxOperand){.type = (uint8_t)problem->operand[x].type, .unary = (uint8_t)problem->operand[x].unary};
  p->conveyor.matrix_address = deal_and_place(&layout, traffic, place_tables(p, traffic));
  p->zeros_address =
      p->conveyor.matrix_address + p->conveyor.matrix_pitch * p->table[BOX_COLUMNS].padded_size;
  if (p->conveyor.matrix_pitch) p->operand[OPERAND_B].read = BOX_READ_ALONG_DEPTH;
  return p->zeros_address + BOX_ZERO_BYTES + (context->conveys ? CONVEYOR_SPARE_BYTES : 0);
}
