/* Prefetching of the next tile, spread over the work on this one. The processor cannot guess where the next
 * run of a tile starts, and fetches nothing while a kernel works in the cache. */
#ifndef RICCI_CPU_KERNELS_LOOKAHEAD_H
#define RICCI_CPU_KERNELS_LOOKAHEAD_H

#include "base/arithmetic.h"

enum { LINE_BYTES = 64, LOOKAHEAD_LISTS = 4 };

/* Cache lines, as offsets from a base. */
typedef struct {
  const char *base;
  const int64_t *next, *end;
} LineList;

typedef struct {
  int count;
  LineList list[LOOKAHEAD_LISTS];
} Lookahead;

/* Kernels ask for about as many lines as memory delivers in the time of the work that they do next. */
static inline __attribute__((always_inline)) void look_ahead(Lookahead *ahead, int64_t lines) {
  if (ahead->count == 0) return;
  LineList *list = &ahead->list[ahead->count - 1];
  const int64_t *stop = list->next + min_i64(lines, list->end - list->next);
  for (const int64_t *line = list->next; line < stop; line++) __builtin_prefetch(list->base + *line, 0, 2);
  list->next = stop;
  if (stop == list->end) ahead->count--;
}

#endif
