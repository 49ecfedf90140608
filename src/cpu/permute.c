#include "cpu/permute.h"

#include <math.h>

#include "base/order.h"
#include "cpu/pool.h"

enum {
  BAND_RUNS = 1024,
  LEAST_LEAD_BYTES = 7 << 10, /* of fetching over gathering, to cover the latency of memory */
  CACHE_SETS = 64,
  CACHE_WAYS = 12
};

static void sort_by_step(ParcelLoop *outer, int count, bool in_source) {
  ParcelLoop unsorted[MAX_LOOPS];
  double step_bytes[MAX_LOOPS];
  int order[MAX_LOOPS];
  for (int i = 0; i < count; i++) {
    unsorted[i] = outer[i];
    step_bytes[i] = (double)(abs_i64(in_source ? outer[i].loop.from : outer[i].loop.to) * outer[i].step);
    insert_by_key(order, i, i, step_bytes);
  }
  for (int i = 0; i < count; i++) outer[i] = unsorted[order[i]];
}

/* Reading sets the pace, so the walk follows the source for a band, whose pages of the output fit in the TLB.
 * Then it moves the band on through those pages. */
static void order_walk(Permutation *permutation) {
  Stream *stream = &permutation->stream;
  int64_t most = max_i64(1, BAND_RUNS / stream->runs.to_count);
  int inner = 0;
  sort_by_step(stream->outer, stream->count, true);
  for (permutation->row = 1; inner < stream->count && 2 * permutation->row <= most + 1; inner++)
    permutation->row *= stream->outer[inner].steps;
  sort_by_step(stream->outer + inner, stream->count - inner, false);
  permutation->bands = ceil_div(permutation->row, most);
}

static void list_lines(ParcelLines *lines, const Stream *stream, int element_bytes, int64_t step) {
  MoveNest source = {};
  for (const MoveLoop *loop = stream->parcel.loop; loop < stream->parcel.loop + stream->parcel.count; loop++)
    move_nest_add(&source, (MoveLoop){loop->extent, loop->from, loop->from});
  lines->count = move_list_lines(&source, element_bytes, step, lines->offset, PARCEL_LINES);
}

static bool plan_parcels(Permutation *permutation, const MoveLoop *loop, int count, int element_bytes,
                         ParcelSize size) {
  Stream *stream = &permutation->stream;
  if (!stream_plan(stream, permutation->isa, loop, count, element_bytes, size) || stream->count == 0)
    return false;
  order_walk(permutation);
  list_lines(&permutation->lines, stream, element_bytes, 0);
  list_lines(&permutation->new_lines, stream, element_bytes,
             stream->outer[0].loop.from * stream->outer[0].step);
  return true;
}

static int64_t parcel_bytes(const Stream *stream) { return stream->runs.piece_bytes * stream->runs.to_count; }

static int fullest_cache_set(const ParcelLines *lines) {
  int in_set[CACHE_SETS] = {}, most = 0;
  for (int64_t i = 0; i < lines->count; i++)
    most = (int)max_i64(most, ++in_set[(uint64_t)lines->offset[i] / LINE_BYTES % CACHE_SETS]);
  return most;
}

/* The time of a line, less a constant, in units of a plain copy's. The weights are fitted on a Zen 5 core,
 * and that for stores that are not deferred on a Zen 3. */
static double line_cost(const Permutation *permutation) {
  constexpr double per_line = 0.3;
  constexpr double per_instruction = 0.9;
  constexpr double per_run = 0.7;
  constexpr double per_fetch = 0.25;
  const double per_cached_line = permutation->defers_stores ? 0.0018 : 0.0005;
  const Stream *stream = &permutation->stream;
  /* Lines that crowd one set, as they do if strides are powers of two, are gone before they are used. */
  if (fullest_cache_set(&permutation->new_lines) > CACHE_WAYS) return INFINITY;
  double repetition = 1;
  for (const ParcelLoop *outer = stream->outer; outer < stream->outer + stream->count; outer++)
    repetition *= (double)(outer->steps * outer->step) / (double)outer->loop.extent;
  double lines = (double)parcel_bytes(stream) / LINE_BYTES, fresh = 1 / (double)stream->outer[0].steps;
  double fetches =
      fresh * (double)permutation->lines.count + (1 - fresh) * (double)permutation->new_lines.count;
  double gather = stream->gathers ? stream->gather.cost : 0;
  return repetition * (per_line + per_instruction * gather +
                       (per_run * stream->runs.to_count + per_fetch * fetches) / lines) +
         per_cached_line * lines;
}

bool permutation_plan(Permutation *permutation, const InstructionSet *isa, bool defers_stores,
                      const MoveLoop *loop, int count, int element_bytes) {
  static const int64_t source_runs[] = {64, 128, 256, 512};
  static const int64_t sizes[] = {4 << 10, 6 << 10, 8 << 10, 12 << 10, 16 << 10};
  permutation->isa = isa;
  permutation->defers_stores = defers_stores;
  ParcelSize best = {};
  double least = INFINITY;
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    for (int j = 0; j < COUNT_OF(source_runs); j++) {
      ParcelSize size = {source_runs[j], sizes[i]};
      double cost =
          plan_parcels(permutation, loop, count, element_bytes, size) ? line_cost(permutation) : INFINITY;
      if (cost >= least) continue;
      least = cost;
      best = size;
    }
  }
  return least < INFINITY && plan_parcels(permutation, loop, count, element_bytes, best);
}

typedef struct {
  const Permutation *permutation;
  char *to;
  const char *from;
  Tasks segments;
} Transfer;

/* A segment is one band of one row. */
typedef struct {
  ParcelCursor cursor;
  int64_t segment, left;
} Walker;

static void enter_segment(Walker *walker, const Permutation *permutation, int64_t segment) {
  int64_t row = permutation->row, rows = permutation->stream.parcels / row, band = segment / rows;
  int64_t first = row * band / permutation->bands;
  walker->segment = segment;
  walker->left = row * (band + 1) / permutation->bands - first;
  stream_seek(&permutation->stream, &walker->cursor, segment % rows * row + first);
}

/* Returns whether only the innermost loop moved. */
static bool walk_on(Walker *walker, const Permutation *permutation) {
  if (--walker->left > 0) return stream_advance(&permutation->stream, &walker->cursor) == 0;
  enter_segment(walker, permutation, walker->segment + 1);
  return false;
}

/* A scout fetches one parcel while another is gathered. With deferred stores, a third is being written. */
static void move_segments(const Transfer *transfer, int64_t first, int64_t end, char *outboxes) {
  const Permutation *permutation = transfer->permutation;
  const Stream *stream = &permutation->stream;
  Backlog backlog = {.pattern = &stream->runs};
  Lookahead ahead = {.backlog = permutation->defers_stores ? &backlog : nullptr};
  Walker walker, scout;
  enter_segment(&walker, permutation, first);
  enter_segment(&scout, permutation, first);
  if (parcel_bytes(stream) < LEAST_LEAD_BYTES) walk_on(&scout, permutation);
  for (int side = 0; walker.segment < end; side ^= OUTBOX_BYTES, walk_on(&walker, permutation)) {
    const ParcelLines *lines = walk_on(&scout, permutation) ? &permutation->new_lines : &permutation->lines;
    ahead.list[ahead.count++] =
        (LineList){transfer->from + scout.cursor.place.from, lines->offset, lines->offset + lines->count};
    lookahead_start(&ahead);
    backlog.next_to = transfer->to + walker.cursor.place.to;
    Backlog next =
        stream_gather(stream, walker.cursor.place, transfer->to, transfer->from, outboxes + side, &ahead);
    next.pace = (next.parts << PACE_BITS) / max_i64(backlog.cycles, 1) + 1;
    if (!permutation->defers_stores) {
      next.next_to += stream->outer[0].loop.to * stream->outer[0].step;
      stream->kernels->drain(&next, &ahead);
    }
    stream->kernels->drain(&backlog, &ahead);
    backlog = next;
    lookahead_finish(&ahead);
  }
  stream->kernels->drain(&backlog, &ahead);
}

static void work(void *argument, char *own, char *) {
  Transfer *transfer = argument;
  for (int64_t first, end; tasks_claim(&transfer->segments, &first, &end);)
    move_segments(transfer, first, end, own);
  transfer->permutation->isa->move->fence();
}

Status permutation_run(const Permutation *permutation, int threads, void *to, const void *from) {
  int64_t segments = permutation->stream.parcels / permutation->row * permutation->bands;
  Transfer transfer = {permutation, to, from, {.count = segments, .shares = shares_for(threads)}};
  return pool_run(
      &(Job){.work = work, .argument = &transfer, .threads = threads, .own_bytes = (size_t)2 * OUTBOX_BYTES});
}

void permutation_describe(const Permutation *permutation, Text *text) {
  const Pattern *runs = &permutation->stream.runs;
  text_append(text, "; unscaled, in parcels of %d runs of %lld bytes", runs->to_count,
              (long long)runs->piece_bytes);
}
