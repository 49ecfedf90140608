#include "cpu/move.h"

#include <string.h>

#include "cpu/braid.h"
#include "cpu/butterfly.h"

enum {
  CALL_COST = 40,
  LEAST_BRAIDED_ELEMENTS = 384 /* fewer are copied sooner than a braid is planned */
};

static void remove_loop(MoveNest *nest, int index) {
  nest->count--;
  memmove(&nest->loop[index], &nest->loop[index + 1], (nest->count - index) * sizeof(MoveLoop));
}

static void merge_with_next(MoveNest *nest, int index) {
  if (index < 0 || index + 1 >= nest->count) return;
  MoveLoop *loop = &nest->loop[index];
  if (loop[1].to != loop->to * loop->extent || loop[1].from != loop->from * loop->extent) return;
  loop->extent *= loop[1].extent;
  remove_loop(nest, index + 1);
}

void move_nest_add(MoveNest *nest, MoveLoop loop) {
  if (loop.extent == 1) return;
  int at = nest->count++;
  for (; at > 0 && abs_i64(nest->loop[at - 1].to) > abs_i64(loop.to); at--)
    nest->loop[at] = nest->loop[at - 1];
  nest->loop[at] = loop;
  merge_with_next(nest, at);
  merge_with_next(nest, at - 1);
}

bool move_nest_take_repeats(MoveNest *nest, int element_bytes, MoveNest *repeats) {
  int first = 0;
  while (first < nest->count && (nest->loop[first].from != 0 || nest->loop[first].to < LINE_BYTES)) first++;
  bool is_one_run = first == 1 && (nest->loop[0].from == element_bytes || nest->loop[0].from == 0);
  if (first == nest->count || is_one_run) return false;
  MoveNest whole = *nest;
  nest->count = repeats->count = 0;
  for (int i = 0; i < whole.count; i++) {
    MoveLoop loop = whole.loop[i];
    bool repeated = i >= first && loop.from == 0;
    if (!repeated) move_nest_add(nest, loop);
    move_nest_add(repeats, (MoveLoop){loop.extent, loop.to, repeated ? 0 : loop.to});
  }
  return true;
}

int64_t repeat_offsets(int64_t *offsets, int64_t count, int64_t extent, int64_t stride) {
  for (int64_t j = 0; j < count; j++) {
    int64_t first = offsets[j];
    for (int64_t i = 1; i < extent; i++) offsets[i * count + j] = first + i * stride;
  }
  return count * extent;
}

/* Loops, or parts of loops, that a table lists. */
typedef struct {
  int count, loop[MOVE_MAX_LOOPS];
  int64_t length;
  bool closed;
} Side;

/* A way to do the innermost loops. */
typedef struct {
  MoveKernel *kernel;
  double cost; /* in instructions an element */
  int64_t step[MOVE_MAX_LOOPS];
} Choice;

static void start_choice(Choice *choice, const MoveNest *nest) {
  choice->kernel = nullptr;
  for (int i = 0; i < nest->count; i++) choice->step[i] = 1;
}

/* Adds the loop that continues the side in the source or in the destination, unless it is taken. */
static void extend_side(Side *side, bool in_source, const MoveNest *nest, int64_t width, int64_t capacity,
                        int64_t *step) {
  side->closed = true;
  for (int i = 0; i < nest->count; i++) {
    const MoveLoop *loop = &nest->loop[i];
    if (step[i] > 1 || (in_source ? loop->from : loop->to) != side->length * width) continue;
    step[i] = even_part(loop->extent, capacity / side->length);
    side->loop[side->count++] = i;
    side->length *= step[i];
    side->closed = step[i] < loop->extent || 2 * side->length > capacity;
    return;
  }
}

static int list_side(int64_t *offsets, const Side *side, bool in_source, const MoveNest *nest,
                     const int64_t *step) {
  int64_t count = 1;
  offsets[0] = 0;
  for (const int *i = side->loop; i < side->loop + side->count; i++)
    count = repeat_offsets(offsets, count, step[*i], in_source ? nest->loop[*i].from : nest->loop[*i].to);
  return (int)count;
}

/* Blocks overlap at the edges, so a narrower vector may waste less. */
static void try_transposition(Choice *choice, Side *rows, Side *columns, const MoveNest *nest,
                              const InstructionSet *isa, int64_t width) {
  start_choice(choice, nest);
  *rows = *columns = (Side){.length = 1};
  while (!rows->closed || !columns->closed) {
    bool in_source = rows->closed || (!columns->closed && columns->length < rows->length);
    extend_side(in_source ? columns : rows, in_source, nest, width, PATTERN_CAPACITY, choice->step);
  }
  for (; isa; isa = isa->narrower) {
    MoveKernel *kernel = isa->move->transpose[__builtin_ctzll(width)];
    int64_t height = isa->move->vector_bytes >> __builtin_ctzll(width), side = min_i64(height, MAX_SIDE);
    if (!kernel || height > rows->length || side > columns->length) continue;
    int64_t loads = ceil_div(columns->length, side) * (2 * height + 8);
    int64_t rest = round_up(columns->length, max_i64(side / 2, 1)) * (2 + __builtin_ctzll(height));
    int64_t instructions = ceil_div(rows->length, height) * (loads + rest) + CALL_COST;
    double cost = (double)instructions / (double)(rows->length * columns->length);
    if (choice->kernel && cost >= choice->cost) continue;
    choice->kernel = kernel;
    choice->cost = cost;
  }
}

/* Covers the offsets with as few vectors as it can. Returns false if that is too many. */
static bool place_windows(Shuffle *shuffle, const int64_t *offsets, int count, int64_t width) {
  int lanes = (int)width / SHUFFLED_LANE_BYTES;
  uint32_t element = UINT32_MAX >> (MAX_SHUFFLED_LANES - lanes);
  uint64_t left = (UINT64_C(1) << count) - 1;
  for (shuffle->count = 0; left; shuffle->count++) {
    if (shuffle->count == MAX_WINDOWS) return false;
    int64_t start = INT64_MAX;
    uint32_t read = 0, supplied = 0;
    for (uint64_t rest = left; rest; rest &= rest - 1) start = min_i64(start, offsets[__builtin_ctzll(rest)]);
    for (uint64_t rest = left; rest; rest &= rest - 1) {
      int i = __builtin_ctzll(rest);
      int64_t place = (offsets[i] - start) / SHUFFLED_LANE_BYTES;
      if (place + lanes > MAX_SHUFFLED_LANES) continue;
      left -= UINT64_C(1) << i;
      read |= element << place;
      supplied |= element << i * lanes;
      for (int lane = 0; lane < lanes; lane++) shuffle->place[i * lanes + lane] = (uint16_t)(place + lane);
    }
    shuffle->window[shuffle->count] = (Window){start, read, supplied};
  }
  return true;
}

/* For layouts whose runs are too short to transpose, or share their loops. Returns the elements in a piece.
 */
static int64_t try_shuffle(Choice *choice, Shuffle *shuffle, const MoveNest *nest, const InstructionSet *isa,
                           int64_t width) {
  start_choice(choice, nest);
  int64_t capacity = isa->move->vector_bytes / width, offsets[MAX_SHUFFLED_LANES];
  if (!isa->move->shuffle || capacity < 2) return 0;
  Side piece = {.length = 1};
  while (!piece.closed) extend_side(&piece, false, nest, width, capacity, choice->step);
  if (!place_windows(shuffle, offsets, list_side(offsets, &piece, true, nest, choice->step), width)) return 0;
  choice->kernel = isa->move->shuffle;
  choice->cost = (4.0 * shuffle->count + 6) / (double)piece.length;
  return piece.length;
}

/* A last step that would be short does some of its work again. */
static void count_overlaps(Choice *choice, const MoveNest *nest) {
  for (int i = 0; i < nest->count; i++)
    choice->cost *= (double)round_up(nest->loop[i].extent, choice->step[i]) / (double)nest->loop[i].extent;
}

static void try_braid(Choice *choice, const MoveNest *nest, const InstructionSet *isa, int64_t width) {
  start_choice(choice, nest);
  int strands = isa->move->braid ? braid_choose_block(nest, width, choice->step) : 0;
  if (strands == 0) return;
  double in_block = 1, in_nest = 1;
  for (int i = 0; i < nest->count; i++) {
    in_block *= (double)choice->step[i];
    in_nest *= (double)nest->loop[i].extent;
  }
  if (in_nest < LEAST_BRAIDED_ELEMENTS) return;
  choice->kernel = isa->move->braid;
  choice->cost = (strands * (strands + 3) + 4) / in_block;
  count_overlaps(choice, nest);
}

static void try_butterfly(Choice *choice, Butterfly *butterfly, const MoveNest *nest,
                          const InstructionSet *isa, int64_t width) {
  start_choice(choice, nest);
  if (!isa->move->butterfly || !butterfly_plan(butterfly, nest, width, choice->step)) return;
  choice->kernel = isa->move->butterfly;
  choice->cost = (1.5 * butterfly->rounds + 4 + 4.0 / (1 << butterfly->rounds)) * (double)width /
                 isa->move->vector_bytes;
  count_overlaps(choice, nest);
}

/* Lists the pieces over as many of the remaining steps as fit. */
static void list_pieces(Move *move) {
  Pattern *pattern = &move->pattern;
  int64_t count = 1;
  pattern->from[0] = pattern->to[0] = 0;
  for (int i = 0; i < move->outer.count; i++) {
    const MoveLoop *loop = &move->outer.loop[i];
    int64_t step = move->step[i];
    if (step == loop->extent) continue;
    int64_t steps = even_part(ceil_div(loop->extent, step), PATTERN_CAPACITY / count);
    move->step[i] = min_i64(steps * step, loop->extent);
    repeat_offsets(pattern->from, count, steps, step * loop->from);
    repeat_offsets(pattern->to, count, steps, step * loop->to);
    /* A last step that would be short overlaps the one before it. */
    int64_t excess = steps * step - move->step[i];
    for (int64_t j = (steps - 1) * count; j < steps * count && excess > 0; j++) {
      pattern->from[j] -= excess * loop->from;
      pattern->to[j] -= excess * loop->to;
    }
    count *= steps;
  }
  pattern->from_count = pattern->to_count = (int)count;
}

/* Takes the first loop out of the nest if it is contiguous in the destination and has that stride in the
 * source. */
static int64_t take_run(MoveNest *nest, int64_t element_bytes, int64_t from, int64_t least_bytes) {
  if (nest->count == 0) return element_bytes;
  MoveLoop first = nest->loop[0];
  if (first.to != element_bytes || first.from != from || first.extent * element_bytes < least_bytes)
    return element_bytes;
  remove_loop(nest, 0);
  return first.extent * element_bytes;
}

static bool improves(Choice *best, const Choice *other) {
  if (!other->kernel || other->cost >= best->cost) return false;
  *best = *other;
  return true;
}

/* A run that both layouts share counts as one wide element. */
static void plan_kernel(Move *move, const InstructionSet *isa, int element_bytes) {
  MoveNest *nest = &move->outer;
  Pattern *pattern = &move->pattern;
  int64_t width = take_run(nest, element_bytes, element_bytes, 0);
  bool power_of_two = (width & (width - 1)) == 0,
       is_word = power_of_two && width <= (int64_t)sizeof(uint64_t);
  pattern->piece_bytes = is_word ? take_run(nest, width, 0, isa->move->vector_bytes) : width;

  int64_t unit_bytes = pattern->piece_bytes;
  Choice best, other;
  Side rows, columns;
  bool transposes = false;
  start_choice(&best, nest);
  best.kernel = pattern->piece_bytes > width ? isa->move->fill[__builtin_ctzll(width)] : isa->move->copy;
  best.cost = power_of_two ? 3 : 6;
  if (pattern->piece_bytes == width && is_word) {
    try_transposition(&other, &rows, &columns, nest, isa, width);
    transposes = improves(&best, &other);
  }
  if (pattern->piece_bytes == width && element_bytes >= SHUFFLED_LANE_BYTES) {
    int64_t elements = try_shuffle(&other, &pattern->shuffle, nest, isa, width);
    if (improves(&best, &other)) {
      pattern->piece_bytes *= elements;
      transposes = false;
    }
  }
  if (unit_bytes == width && element_bytes >= SHUFFLED_LANE_BYTES) {
    Butterfly butterfly;
    try_butterfly(&other, &butterfly, nest, isa, width);
    if (improves(&best, &other)) {
      pattern->butterfly = butterfly;
      transposes = false;
    }
  }
  if (unit_bytes == width) {
    try_braid(&other, nest, isa, width);
    if (improves(&best, &other)) {
      braid_plan(&pattern->braid, nest, width, best.step);
      transposes = false;
    }
  }
  move->kernel = best.kernel;
  move->cost = best.cost / (double)unit_bytes;
  memcpy(move->step, best.step, nest->count * sizeof *move->step);
  if (transposes) {
    pattern->from_count = list_side(pattern->from, &rows, true, nest, move->step);
    pattern->to_count = list_side(pattern->to, &columns, false, nest, move->step);
  } else {
    list_pieces(move);
  }
}

void move_plan(Move *move, const InstructionSet *isa, const MoveNest *nest, int element_bytes) {
  move->outer = *nest;
  plan_kernel(move, isa, element_bytes);
  int kept = 0;
  for (int i = 0; i < move->outer.count; i++) {
    if (move->step[i] == move->outer.loop[i].extent) continue;
    move->outer.loop[kept] = move->outer.loop[i];
    move->step[kept++] = move->step[i];
  }
  move->outer.count = kept;
}

/* A last step that would be short overlaps the one before it. */
static void run_loops(const Move *move, int depth, char *to, const char *from, Lookahead *ahead) {
  const MoveLoop *loop = &move->outer.loop[depth - 1];
  int64_t step = move->step[depth - 1];
  for (int64_t next = 0; next < loop->extent; next += step) {
    int64_t i = min_i64(next, loop->extent - step);
    if (depth == 1)
      move->kernel(&move->pattern, to + i * loop->to, from + i * loop->from, ahead);
    else
      run_loops(move, depth - 1, to + i * loop->to, from + i * loop->from, ahead);
  }
}

void move_run(const Move *move, char *to, const char *from, Lookahead *ahead) {
  if (move->outer.count == 0)
    move->kernel(&move->pattern, to, from, ahead);
  else
    run_loops(move, move->outer.count, to, from, ahead);
}

int64_t move_list_lines(const MoveNest *nest, int element_bytes, int64_t step, int64_t *lines,
                        int64_t capacity) {
  int64_t span = element_bytes, count = 0;
  const MoveLoop *loop = nest->loop, *end = loop + nest->count;
  int64_t start = 0;
  for (; loop < end && abs_i64(loop->to) < span + LINE_BYTES; loop++) {
    span += (loop->extent - 1) * abs_i64(loop->to);
    start += (loop->extent - 1) * min_i64(loop->to, 0);
  }

  /* The last byte of each 64 finds every line but the first of a run that does not start on one. */
  if (step != span && span > element_bytes) lines[count++] = start;
  for (int64_t at = 0; at < span && count < capacity; at += LINE_BYTES)
    lines[count++] = start + min_i64(at + LINE_BYTES, span) - 1;
  for (; loop < end && count > 0; loop++)
    count = repeat_offsets(lines, count, min_i64(loop->extent, capacity / count), loop->to);
  return count;
}
