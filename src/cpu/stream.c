#include "cpu/stream.h"

enum {
  MOST_PART_BYTES = 2048,
  LEAST_RUN_BYTES = 192,
  LONG_RUN_BYTES = 1024 /* in both layouts, and so not worth gathering */
};

static_assert(OUTBOX_BYTES / LEAST_RUN_BYTES <= PATTERN_CAPACITY, "a pattern lists a parcel's runs");

/* For each vector. Memory is not what holds up a slower gather, whose work would only be added to the
 * stores'. */
enum { MOST_GATHER_INSTRUCTIONS = 28 };

typedef struct {
  const MoveLoop *loop;
  int count;
  int64_t step[MAX_LOOPS];
  int64_t room; /* or half as much again, to hold a whole loop */
  int64_t bytes, run_bytes;
  int run_loops; /* the first so many */
  int split;     /* the loop after them that a parcel holds a part of, or -1 */
} Parcel;

static void set_step(Parcel *parcel, int loop, int64_t step) {
  parcel->bytes = parcel->bytes / parcel->step[loop] * step;
  parcel->step[loop] = step;
}

static int64_t room_for(const Parcel *parcel, int loop) {
  return max_i64(parcel->step[loop], parcel->room / (parcel->bytes / parcel->step[loop]));
}

/* The source's contiguous loops: about as many bytes as are wanted, and enough to fill a vector. */
static void take_source_run(Parcel *parcel, int element_bytes, int64_t wanted) {
  int64_t vector = min_i64(LINE_BYTES, (int64_t)MAX_SIDE * element_bytes);
  for (int i = 0; i < parcel->count; i++) {
    if (parcel->loop[i].from != parcel->bytes) continue;
    int64_t extent = parcel->loop[i].extent, least = ceil_div(vector, parcel->bytes);
    int64_t step = max_i64(least, wanted / parcel->bytes);
    if (step == 1) return;
    /* Steps that cannot be whole vectors may as well be even. */
    if (vector % parcel->bytes != 0)
      step = extent < 2 * step ? extent : max_i64(least, even_part(extent, step));
    set_step(parcel, i, min_i64(step, extent));
    if (parcel->step[i] < extent) {
      parcel->split = i;
      return;
    }
    i = -1; /* the loop that continues the run may be any */
  }
}

static void take_destination_run(Parcel *parcel) {
  for (int i = 0; i < parcel->count && parcel->loop[i].to == parcel->run_bytes; i++) {
    int64_t extent = parcel->loop[i].extent, room = room_for(parcel, i);
    bool whole = extent <= room + room / 2;
    int64_t step = whole ? extent : even_part(extent, room);
    if (!whole && step > MAX_SIDE) step = min_i64(room, round_up(step, MAX_SIDE));
    set_step(parcel, i, max_i64(step, parcel->step[i]));
    parcel->run_bytes *= parcel->step[i];
    parcel->run_loops++;
    if (parcel->split == i) parcel->split = -1;
    if (!whole) return;
  }
}

/* More runs spread the cost of a parcel. */
static void fill_up(Parcel *parcel) {
  const MoveLoop *loop = parcel->loop;
  for (int i = parcel->run_loops; i < parcel->count; i++) {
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

static Parcel shape_parcel(const MoveLoop *loop, int count, int element_bytes, ParcelSize size) {
  Parcel parcel = {.loop = loop,
                   .count = count,
                   .room = size.bytes,
                   .bytes = element_bytes,
                   .run_bytes = element_bytes,
                   .split = -1};
  for (int i = 0; i < count; i++) parcel.step[i] = 1;
  take_source_run(&parcel, element_bytes, size.source_run_bytes);
  take_destination_run(&parcel);
  if (parcel.run_loops > 0 && loop[0].from == element_bytes &&
      parcel.step[0] * element_bytes >= LONG_RUN_BYTES) {
    parcel.run_loops = 1;
    parcel.run_bytes = parcel.step[0] * element_bytes;
    parcel.split = -1;
    for (int i = 1; i < count; i++) set_step(&parcel, i, 1);
  }
  fill_up(&parcel);
  return parcel;
}

bool stream_plan(Stream *stream, const InstructionSet *isa, const MoveLoop *loop, int count,
                 int element_bytes, ParcelSize size) {
  Parcel parcel = shape_parcel(loop, count, element_bytes, size);
  if (!isa->move->drain || parcel.run_bytes < LEAST_RUN_BYTES) return false;
  /* An odd number of lines keeps the runs out of each other's cache sets. */
  int64_t pitch = (ceil_div(parcel.run_bytes, LINE_BYTES) | 1) * LINE_BYTES;
  if (parcel.bytes / parcel.run_bytes * pitch > OUTBOX_BYTES) return false;

  stream->kernels = isa->move;
  stream->gathers = loop[0].from != element_bytes || parcel.run_loops > 1;
  stream->count = stream->parcel.count = 0;
  stream->parcels = 1;
  stream->runs.piece_bytes = parcel.run_bytes;
  stream->runs.to_count = stream->runs.from_count = 1;
  stream->runs.to[0] = stream->runs.from[0] = 0;
  for (int i = 0; i <= count; i++) {
    int index = i < count ? i : parcel.split; /* which comes last, so that it skips the first runs */
    if (index < 0 || i == parcel.split) continue;
    MoveLoop whole = loop[index], part = {parcel.step[index], whole.to, whole.from};
    Skip skip = index < parcel.run_loops ? (Skip){.bytes = whole.to} : (Skip){.runs = stream->runs.to_count};
    if (index >= parcel.run_loops) part.to = list_runs(stream, part, pitch);
    move_nest_add(&stream->parcel, part);
    int64_t steps = ceil_div(whole.extent, part.extent);
    if (steps > 1) stream->outer[stream->count++] = (ParcelLoop){whole, part.extent, steps, skip};
    stream->parcels *= steps;
  }
  if (stream->gathers) move_plan(&stream->gather, isa, &stream->parcel, element_bytes);
  return !stream->gathers || stream->gather.cost * isa->move->vector_bytes <= MOST_GATHER_INSTRUCTIONS;
}

static void set_index(const Stream *stream, ParcelCursor *cursor, int depth, int64_t index) {
  const ParcelLoop *outer = &stream->outer[depth];
  int64_t last = outer->loop.extent - outer->step;
  int64_t before = cursor->index[depth] * outer->step, after = index * outer->step;
  int64_t moved = min_i64(after, last) - min_i64(before, last), repeated = after - before - moved;
  cursor->index[depth] = index;
  cursor->place.to += moved * outer->loop.to;
  cursor->place.from += moved * outer->loop.from;
  cursor->place.skip.runs += repeated * outer->skip.runs;
  cursor->place.skip.bytes += repeated * outer->skip.bytes;
}

void stream_seek(const Stream *stream, ParcelCursor *cursor, int64_t parcel) {
  cursor->place = (ParcelPlace){};
  for (int depth = 0; depth < stream->count; parcel /= stream->outer[depth++].steps) {
    cursor->index[depth] = 0;
    set_index(stream, cursor, depth, parcel % stream->outer[depth].steps);
  }
}

int stream_advance(const Stream *stream, ParcelCursor *cursor) {
  int depth = 0;
  for (; depth < stream->count && cursor->index[depth] + 1 == stream->outer[depth].steps; depth++)
    set_index(stream, cursor, depth, 0);
  if (depth < stream->count) set_index(stream, cursor, depth, cursor->index[depth] + 1);
  return depth;
}

Backlog stream_gather(const Stream *stream, ParcelPlace place, char *to, const char *from, char *outbox,
                      Lookahead *ahead) {
  if (stream->gathers) move_run(&stream->gather, outbox, from + place.from, ahead);
  int part_bits = ceil_log2(ceil_div(stream->runs.piece_bytes, MOST_PART_BYTES));
  return (Backlog){.pattern = &stream->runs,
                   .to = to + place.to + place.skip.bytes,
                   .from = (stream->gathers ? outbox : from + place.from) + place.skip.bytes,
                   .bytes = stream->runs.piece_bytes - place.skip.bytes,
                   .part_bits = part_bits,
                   .part = place.skip.runs << part_bits,
                   .parts = (int64_t)stream->runs.to_count << part_bits,
                   .next_to = to + place.to};
}

void stream_run(const Stream *stream, char *to, const char *from, Lookahead *ahead) {
  alignas(LINE_BYTES) char outbox[OUTBOX_BYTES];
  ParcelCursor cursor;
  stream_seek(stream, &cursor, 0);
  for (int i = 0; i < stream->runs.to_count; i++)
    prefetch_ends(to + stream->runs.to[i], stream->runs.piece_bytes);
  for (bool more = true; more;) {
    Backlog backlog = stream_gather(stream, cursor.place, to, from, outbox, ahead);
    more = stream_advance(stream, &cursor) < stream->count;
    if (more) backlog.next_to = to + cursor.place.to;
    stream->kernels->drain(&backlog, ahead);
  }
}
