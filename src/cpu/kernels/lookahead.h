/* Prefetching of the next tile, spread over the work on this one. The processor cannot guess where the next
 * run of a tile starts, and fetches nothing while a kernel works in the cache. */
#ifndef RICCI_CPU_KERNELS_LOOKAHEAD_H
#define RICCI_CPU_KERNELS_LOOKAHEAD_H

#include "base/arithmetic.h"

enum { LINE_BYTES = 64, LOOKAHEAD_LISTS = 4, LINES_AT_ONCE = 4, PACE_BITS = 16 };

/* Cache lines, as offsets from a base. */
typedef struct {
  const char *base;
  const int64_t *next, *end;
} LineList;

typedef struct Backlog Backlog;

typedef struct {
  int count;
  LineList list[LOOKAHEAD_LISTS];
  int64_t cycles; /* of work on this tile so far */
  int64_t pace;   /* lines a cycle, with PACE_BITS bits of fraction */
  int64_t fetched;
  Backlog *backlog; /* if any, moves spread its stores over their work too */
} Lookahead;

/* Into the first-level cache: Zen 5 gains much less from requests for the second. */
static inline __attribute__((always_inline)) void fetch_group(const char *base, const int64_t *line) {
#pragma GCC unroll 4
  for (int i = 0; i < LINES_AT_ONCE; i++) __builtin_prefetch(base + line[i]);
}

/* Fetches that many lines or a few more, if the list has them. */
static inline __attribute__((always_inline)) void fetch_lines(Lookahead *ahead, int64_t lines) {
  LineList *list = &ahead->list[ahead->count - 1];
  const int64_t *line = list->next, *stop = line + min_i64(lines, list->end - line - (LINES_AT_ONCE - 1));
  for (; line < stop; line += LINES_AT_ONCE) fetch_group(list->base, line);
  if (list->end - line < LINES_AT_ONCE) {
    for (; line < list->end; line++) __builtin_prefetch(list->base + *line);
    ahead->count--;
  }
  ahead->fetched += line - list->next;
  list->next = line;
}

static inline int64_t lines_due(const Lookahead *ahead) {
  return (ahead->cycles * ahead->pace >> PACE_BITS) - ahead->fetched;
}

/* Kernels report roughly how many cycles their next piece of work takes. */
static inline __attribute__((always_inline)) void look_ahead(Lookahead *ahead, int64_t cycles) {
  ahead->cycles += cycles;
  if (ahead->count > 0) fetch_lines(ahead, lines_due(ahead));
}

/* The same for a kernel that has no time to spare for this arithmetic between its steps. It gets at most that
 * many groups of lines to fetch by itself. */
static inline __attribute__((always_inline)) LineList take_lines(Lookahead *ahead, int64_t cycles,
                                                                 int64_t groups) {
  ahead->cycles += cycles;
  if (ahead->count == 0) return (LineList){};
  LineList *list = &ahead->list[ahead->count - 1], taken = *list;
  int64_t lines =
      min_i64(min_i64(lines_due(ahead) + LINES_AT_ONCE - 1, groups * LINES_AT_ONCE), list->end - list->next);
  lines = max_i64(lines, 0) & -LINES_AT_ONCE;
  taken.end = list->next += lines;
  ahead->fetched += lines;
  fetch_lines(ahead, lines_due(ahead));
  return taken;
}

/* Spreads the queued lines over as much work as the last tile took. */
static inline void lookahead_start(Lookahead *ahead) {
  int64_t lines = 0;
  for (int i = 0; i < ahead->count; i++) lines += ahead->list[i].end - ahead->list[i].next;
  if (lines > 0) ahead->pace = (lines << PACE_BITS) / max_i64(ahead->cycles, lines) + 1;
  ahead->cycles = ahead->fetched = 0;
}

static inline void lookahead_finish(Lookahead *ahead) {
  while (ahead->count > 0) fetch_lines(ahead, INT64_MAX);
}

#endif
