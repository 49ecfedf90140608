/* A nest of loops cut into tiles. A tile is a box that holds a contiguous run of every large operand. */
#ifndef RICCI_CPU_BOX_H
#define RICCI_CPU_BOX_H

#include "problem/problem.h"

typedef struct {
  int64_t extent, stride[OPERAND_COUNT];
  int64_t tile, tiles;      /* the last tile may be shorter */
  LoopRole role, walked_as; /* within a tile, and between tiles */
} BoxLoop;

typedef struct {
  int count;
  BoxLoop loop[MAX_LOOPS];  /* within a role, the fastest comes first */
  int64_t size[ROLE_COUNT]; /* of a whole tile */
  int64_t tiles[ROLE_COUNT];
  int cut_count, cut[MAX_LOOPS]; /* the loops that have several tiles, in the order of the walk */
} Box;

typedef struct {
  int64_t offset[OPERAND_COUNT];
  uint64_t short_loops; /* a bit for each loop along which this tile is shorter than the rest */
} Tile;

typedef struct {
  int64_t usual;
  int64_t stretched; /* if a large operand's runs would otherwise be short */
} TileLimit;

/* Starts with tiles of one element. A loop with the role r in the problem takes the role roles[r]. */
void box_start(Box *box, const Problem *problem, const LoopRole roles[ROLE_COUNT]);
/* Puts the loops of one role in the order that they have in the operand. */
void box_order(Box *box, LoopRole role, OperandIndex operand);
/* Grows the tile to about the limit in each role, lengthening the runs of the operands with most traffic. */
void box_grow(Box *box, int element_bytes, const TileLimit limit[ROLE_COUNT],
              const double traffic[OPERAND_COUNT]);

/* In a box of one role, gives ROLE_N to the loops of a tile beyond the output's run, if that is long enough.
 */
void box_cut_into_lines(Box *box, int64_t least_run);

/* The role of the loop with the operand's least stride, or ROLE_COUNT if it has no loop. */
LoopRole box_fastest_role(const Box *box, OperandIndex operand);
/* How many contiguous elements of the operand the loops in that role span, if they are in its order.
 * It stops at 2^31, so that callers may multiply it. */
int64_t box_run(const Box *box, LoopRole role, OperandIndex operand);

/* Where the tiles with that index in one role lie. A tile is the sum of one such part for each role. */
Tile box_locate(const Box *box, LoopRole role, int64_t index);

static inline int64_t box_tile_extent(const Box *box, int index, uint64_t short_loops) {
  const BoxLoop *loop = &box->loop[index];
  return short_loops >> index & 1 ? loop->extent - (loop->tiles - 1) * loop->tile : loop->tile;
}

#endif
