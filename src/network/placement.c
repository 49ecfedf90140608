#include "network/placement.h"

#include <stdlib.h>
#include <string.h>

#include "plan/plan.h"

typedef struct {
  int node;
  uint64_t start, end;
} Lodger;

typedef struct {
  Schedule *schedule;
  Lodger *live; /* by address */
  int count;
} Arena;

/* Takes the first gap that is wide enough. Addresses stop at the limit, which no workspace reaches. */
static void place(Arena *arena, int node) {
  Schedule *schedule = arena->schedule;
  const uint64_t bytes =
      (schedule_pack(schedule, node) + WORKSPACE_ALIGNMENT - 1) & -(uint64_t)WORKSPACE_ALIGNMENT;
  uint64_t start = 0;
  int at = 0;
  for (; at < arena->count && arena->live[at].start - start < bytes; at++) start = arena->live[at].end;
  memmove(arena->live + at + 1, arena->live + at, (size_t)(arena->count++ - at) * sizeof(Lodger));
  const uint64_t end = start + bytes < WORKSPACE_UNLIMITED ? start + bytes : WORKSPACE_UNLIMITED;
  arena->live[at] = (Lodger){node, start, end};
  schedule->node[node].offset = start;
  if (end > schedule->bytes) schedule->bytes = end;
}

/* A result that is made once stays for all the slices that use it. */
static void evict_factors(Arena *arena, int step) {
  const Node *node = arena->schedule->node;
  int kept = 0;
  for (int i = 0; i < arena->count; i++) {
    const Node *lodger = &node[arena->live[i].node];
    if (lodger->consumer != step || lodger->per_slice != node[step].per_slice)
      arena->live[kept++] = arena->live[i];
  }
  arena->count = kept;
}

static void place_steps(Arena *arena, bool per_slice) {
  const Schedule *schedule = arena->schedule;
  for (int step = schedule_first_step(schedule); step < schedule->summing; step++) {
    if (schedule->node[step].per_slice != per_slice || step == schedule->fused) continue;
    place(arena, step);
    evict_factors(arena, step);
  }
}

Status placement_assign(Schedule *schedule) {
  Arena arena = {schedule, calloc((size_t)schedule->node_count, sizeof(Lodger)), 0};
  if (!arena.live) return fail_to_allocate("a plan");
  schedule->bytes = 0;
  place_steps(&arena, false);
  if (schedule_is_intermediate(schedule, schedule->summing)) place(&arena, schedule->summing);
  place_steps(&arena, true);
  free(arena.live);
  return CUTENSOR_STATUS_SUCCESS;
}
