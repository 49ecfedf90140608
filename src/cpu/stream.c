#include "cpu/stream.h"

enum {
  PARCEL_BYTES = 12 << 10, /* or half as much again, to hold a whole loop */
  OUTBOX_BYTES = 32 << 10,
  WIDEST_SIDE = 16, /* of a transposition */
  LEAST_RUN_BYTES = 192,
  LONG_RUN_BYTES = 1024 /* in both layouts, and so not worth gathering */
};

_Static_assert(OUTBOX_BYTES / LEAST_RUN_BYTES <= PATTERN_CAPACITY, "a pattern lists a parcel's runs");

/* Memory is not what holds up a slower gather, whose work would only be added to the stores'. */
static const double most_gather_cost = 0.35;

typedef struct {
  const MoveNest *nest;
  int64_t step[MOVE_MAX_LOOPS];
  int64_t bytes, run_bytes;
  int run_loops; /* the first so many */
  int split;     /* the loop after them that a parcel holds a part of, or -1 */
} Parcel;

static void set_step(Parcel *parcel, int loop, int64_t step) {
  parcel->bytes = parcel->bytes / parcel->step[loop] * step;
  parcel->step[loop] = step;
}

static int64_t room_for(const Parcel *parcel, int loop) {
  return max_i64(parcel->step[loop], PARCEL_BYTES / (parcel->bytes / parcel->step[loop]));
}

/* Enough of the source's contiguous loops to fill a vector. */
static void take_source_run(Parcel *parcel, int element_bytes) {
  const MoveNest *nest = parcel->nest;
  int64_t wanted = min_i64(LINE_BYTES, (int64_t)WIDEST_SIDE * element_bytes);
  for (int i = 0; i < nest->count && parcel->bytes < wanted; i++) {
    if (nest->loop[i].from != parcel->bytes) continue;
    int64_t needed = ceil_div(wanted, parcel->bytes), extent = nest->loop[i].extent;
    bool fits_vectors = wanted % parcel->bytes == 0;
    set_step(parcel, i, extent < (fits_vectors ? needed : 2 * needed) ? extent : needed);
    if (parcel->step[i] < extent) parcel->split = i;
    i = -1; /* the loop that continues the run may be any */
  }
}

static void take_destination_run(Parcel *parcel) {
  const MoveNest *nest = parcel->nest;
  for (int i = 0; i < nest->count && nest->loop[i].to == parcel->run_bytes; i++) {
    int64_t extent = nest->loop[i].extent, room = room_for(parcel, i);
    bool whole = extent <= room + room / 2;
    int64_t step = whole ? extent : ceil_div(extent, ceil_div(extent, room));
    if (!whole && step > WIDEST_SIDE) step = min_i64(room, round_up(step, WIDEST_SIDE));
    set_step(parcel, i, max_i64(step, parcel->step[i]));
    parcel->run_bytes *= parcel->step[i];
    parcel->run_loops++;
    if (parcel->split == i) parcel->split = -1;
    if (!whole) return;
  }
}

/* More runs spread the cost of a parcel. */
static void fill_up(Parcel *parcel) {
  const MoveLoop *loop = parcel->nest->loop;
  for (int i = parcel->run_loops; i < parcel->nest->count; i++) {
    if (parcel->split >= 0 && i != parcel->split) continue;
    int64_t room = room_for(parcel, i), step = parcel->step[i];
    set_step(parcel, i, loop[i].extent <= room ? loop[i].extent : room / step * step);
    if (parcel->step[i] == loop[i].extent)
      parcel->split = -1;
    else if (parcel->step[i] > 1)
      parcel->split = i;
  }
}

/* Adds a loop to the table of runs, and returns its stride in the outbox. */
static int64_t list_runs(Stream *stream, MoveLoop loop, int64_t pitch) {
  Pattern *runs = &stream->runs;
  int64_t stride = runs->to_count * pitch;
  repeat_offsets(runs->from, runs->to_count, loop.extent, stream->gathers ? stride : loop.from);
  runs->to_count = runs->from_count = (int)repeat_offsets(runs->to, runs->to_count, loop.extent, loop.to);
  return stride;
}

bool stream_plan(Stream *stream, const InstructionSet *isa, const MoveNest *nest, int element_bytes) {
  Parcel parcel = {.nest = nest, .bytes = element_bytes, .run_bytes = element_bytes, .split = -1};
  for (int i = 0; i < nest->count; i++) parcel.step[i] = 1;
  take_source_run(&parcel, element_bytes);
  take_destination_run(&parcel);
  if (!isa->move->stream || parcel.run_bytes < LEAST_RUN_BYTES) return false;
  bool shares_run = nest->loop[0].from == element_bytes;
  if (shares_run && parcel.step[0] * element_bytes >= LONG_RUN_BYTES) {
    parcel.run_loops = 1;
    parcel.run_bytes = parcel.step[0] * element_bytes;
    for (int i = 1; i < nest->count; i++) set_step(&parcel, i, 1);
  }
  fill_up(&parcel);
  /* An odd number of lines keeps the runs out of each other's cache sets. */
  int64_t pitch = (ceil_div(parcel.run_bytes, LINE_BYTES) | 1) * LINE_BYTES;
  if (parcel.bytes / parcel.run_bytes * pitch > OUTBOX_BYTES) return false;

  stream->kernel = isa->move->stream;
  stream->gathers = !shares_run || parcel.run_loops > 1;
  stream->count = 0;
  stream->runs.piece_bytes = parcel.run_bytes;
  stream->runs.to_count = stream->runs.from_count = 1;
  stream->runs.to[0] = stream->runs.from[0] = 0;
  MoveNest inner = {0};
  for (int i = 0; i <= nest->count; i++) {
    int index = i < nest->count ? i : parcel.split; /* which comes last, so that it skips the first runs */
    if (index < 0 || i == parcel.split) continue;
    MoveLoop loop = nest->loop[index], part = {parcel.step[index], loop.to, loop.from};
    Skip skip = index < parcel.run_loops ? (Skip){.bytes = loop.to} : (Skip){.runs = stream->runs.to_count};
    if (index >= parcel.run_loops) part.to = list_runs(stream, part, pitch);
    move_nest_add(&inner, part);
    if (part.extent < loop.extent) stream->outer[stream->count++] = (ParcelLoop){loop, part.extent, skip};
  }
  if (stream->gathers) move_plan(&stream->gather, isa, &inner, element_bytes);
  return !stream->gathers || stream->gather.cost <= most_gather_cost;
}

static void run_loops(const Stream *stream, int depth, char *to, const char *from, Skip skip, char *outbox,
                      Lookahead *ahead) {
  if (depth == 0) {
    if (stream->gathers) move_run(&stream->gather, outbox, from, ahead);
    stream->kernel(&stream->runs, skip, to, stream->gathers ? outbox : from, ahead);
    return;
  }
  const ParcelLoop *outer = &stream->outer[depth - 1];
  for (int64_t next = 0; next < outer->loop.extent; next += outer->step) {
    int64_t i = min_i64(next, outer->loop.extent - outer->step);
    run_loops(stream, depth - 1, to + i * outer->loop.to, from + i * outer->loop.from,
              (Skip){skip.runs + (next - i) * outer->skip.runs, skip.bytes + (next - i) * outer->skip.bytes},
              outbox, ahead);
  }
}

void stream_run(const Stream *stream, char *to, const char *from, Lookahead *ahead) {
  _Alignas(LINE_BYTES) char outbox[OUTBOX_BYTES];
  run_loops(stream, stream->count, to, from, (Skip){0}, outbox, ahead);
}
