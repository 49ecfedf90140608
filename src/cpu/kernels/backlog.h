/* Writing pieces past the caches. */
#ifndef RICCI_CPU_KERNELS_BACKLOG_H
#define RICCI_CPU_KERNELS_BACKLOG_H

#include "cpu/kernels/kernels.h"
#include "cpu/kernels/simd.h"

#ifdef __SSE2__
enum { BYTES_PER_CYCLE = 8, SHORT_PIECE_BYTES = 12 * LINE_BYTES };

INLINE void stream_line(char *to, const char *from) {
  UNROLLED
  for (int at = 0; at < LINE_BYTES; at += VECTOR_BYTES) stream_bytes(to + at, load_bytes(from + at));
}

/* From one to four chunks, which overlap in the place of a loop that would be hard to predict. */
INLINE void copy_four_chunks(char *to, const char *from, int64_t bytes, int64_t chunk) {
  UNROLLED
  for (int i = 0; i < 4; i++) {
    int64_t at = min_i64(i * chunk, bytes - chunk);
    memcpy(to + at, from + at, chunk);
  }
}

/* The bytes of one line from that place on, or those before it. */
INLINE void copy_part_of_line(char *to, const char *from, int64_t place, bool from_there_on) {
#if VECTOR_BYTES == 64
  __mmask64 part = from_there_on ? UINT64_MAX << place : ~(UINT64_MAX << place);
  _mm512_mask_storeu_epi8(to, part, _mm512_maskz_loadu_epi8(part, from));
#else
  int64_t start = from_there_on ? place : 0, bytes = from_there_on ? LINE_BYTES - place : place;
  if (bytes >= 16)
    copy_four_chunks(to + start, from + start, bytes, 16);
  else if (bytes >= 4)
    copy_four_chunks(to + start, from + start, bytes, 4);
  else
    copy_four_chunks(to + start, from + start, bytes, 1);
#endif
}

INLINE void stream_piece(char *to, const char *from, int64_t bytes) {
  int64_t head = place_in_line(to), tail = place_in_line(to + bytes), apart = from - to;
  char *line = to - head, *last = to + bytes - tail;
  if (line == last) {
    memcpy(to, from, bytes);
    return;
  }
  if (head) {
    copy_part_of_line(line, line + apart, head, true);
    line += LINE_BYTES;
  }
  for (; line < last; line += LINE_BYTES) stream_line(line, line + apart);
  if (tail) copy_part_of_line(last, last + apart, tail, false);
}

/* Where a part of a piece starts. Parts meet at the start of a line. */
INLINE int64_t start_of_part(const Backlog *backlog, const char *piece, int64_t part) {
  int64_t at = backlog->bytes * part >> backlog->part_bits;
  return at == backlog->bytes ? at : max_i64(0, at - place_in_line(piece + at));
}

static __attribute__((noinline)) void write_parts(Backlog *shared, int64_t end) {
  const Backlog backlog = *shared;
  const Pattern *pattern = backlog.pattern;
  int64_t whole = pattern->piece_bytes;
  shared->part = end;
  for (int64_t i = backlog.part; i < end; i++) {
    int64_t piece = i >> backlog.part_bits, part = i - (piece << backlog.part_bits);
    char *to = backlog.to + pattern->to[piece];
    int64_t start = 0, stop = backlog.bytes;
    if (backlog.part_bits > 0) {
      start = start_of_part(&backlog, to, part);
      stop = start_of_part(&backlog, to, part + 1);
    }
    if (part == 0) prefetch_ends(backlog.next_to + pattern->to[piece], whole);
    stream_piece(to + start, backlog.from + pattern->from[piece] + start, stop - start);
  }
}

/* Short pieces leave little time for more than their stores, so the pace is settled once for all. */
static void write_short_pieces(Backlog *shared, Lookahead *ahead) {
  const Backlog backlog = *shared;
  const Pattern *pattern = backlog.pattern;
  const int64_t pieces = backlog.parts - backlog.part, whole = pattern->piece_bytes;
  LineList lines = take_lines(ahead, pieces * backlog.bytes / BYTES_PER_CYCLE, pieces);
  shared->part = backlog.parts;
  for (int64_t i = backlog.part; i < backlog.parts; i++) {
    if (lines.next < lines.end) {
      fetch_group(lines.base, lines.next);
      lines.next += LINES_AT_ONCE;
    }
    prefetch_ends(backlog.next_to + pattern->to[i], whole);
    stream_piece(backlog.to + pattern->to[i], backlog.from + pattern->from[i], backlog.bytes);
  }
}

static void drain(Backlog *backlog, Lookahead *ahead) {
  if (backlog->part < backlog->parts && backlog->part_bits == 0 && backlog->bytes <= SHORT_PIECE_BYTES)
    write_short_pieces(backlog, ahead);
  for (; backlog->part < backlog->parts; write_parts(backlog, backlog->part + 1))
    look_ahead(ahead, (backlog->bytes >> backlog->part_bits) / BYTES_PER_CYCLE);
}

static void fence(void) { _mm_sfence(); }
#endif

/* A move reports roughly how many cycles its next piece of work takes. */
INLINE void keep_pace(Lookahead *ahead, int64_t cycles) {
  look_ahead(ahead, cycles);
#ifdef __SSE2__
  Backlog *backlog = ahead->backlog;
  if (!backlog) return;
  backlog->cycles += cycles;
  int64_t due = min_i64(backlog->parts, backlog->cycles * backlog->pace >> PACE_BITS);
  if (due > backlog->part) write_parts(backlog, due);
#endif
}

#endif
