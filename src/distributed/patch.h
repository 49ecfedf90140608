/* Redistribution: the elements of part of one layout's shard, as strided pieces of another layout's shards.
 */
#ifndef RICCI_DISTRIBUTED_PATCH_H
#define RICCI_DISTRIBUTED_PATCH_H

#include "distributed/layout.h"

/* The window is in one shard of the near layout, and its elements may be in any shards of the far one. */
typedef enum { NEAR, FAR, SIDE_COUNT } Side;

typedef struct {
  Spread spread[SIDE_COUNT];
  int coordinate;       /* on the near side */
  int64_t first, count; /* local indices there */
  int shard_step;       /* on the far side */
} WindowMode;

typedef struct {
  int rank;
  WindowMode mode[MAX_MODES];
} Window;

typedef struct {
  int64_t extent, stride[SIDE_COUNT];
} PatchLoop;

/* Offsets count elements: from the window's first one, and from the start of the far shard. */
typedef struct {
  int shard, loop_count;
  int64_t offset[SIDE_COUNT];
  PatchLoop loop[MAX_MODES];
} Patch;

/* Visits patches that hold each element of the window once. */
Status window_for_each_patch(const Window *window, Status (*visit)(void *, const Patch *), void *visitor);

/* The same, for the elements in one far shard or in any replica of it. */
Status window_for_each_patch_in(const Window *window, int shard, Status (*visit)(void *, const Patch *),
                                void *visitor);

/* Puts the loops in the order of that side's strides. */
void patch_sort_loops(Patch *patch, Side side);

/* Whether the window is an ordinary strided tensor within one far shard. If so, the patch has a loop for each
 * mode. */
Status window_find_view(const Window *window, bool *found, Patch *view);

#endif
