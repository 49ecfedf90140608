/* A contraction cut into tiles of the output's shards, and each tile's sum into chunks. */
#ifndef RICCI_DISTRIBUTED_TILING_H
#define RICCI_DISTRIBUTED_TILING_H

#include "distributed/job.h"
#include "distributed/patch.h"

enum { MAX_CUTS = 3 * MAX_MODES };

/* One label. The output's come first, spread as there; a summed one is whole. */
typedef struct {
  int32_t label;
  Spread spread;
  unsigned operands; /* a bit for each of A, B and D that has it */
  int64_t step;      /* local indices in a tile */
} Cut;

typedef struct {
  const Job *job;
  int count, output_count;
  Cut cut[MAX_CUTS];
  bool splits_sum;
  Dtype sum_type; /* wide enough that a split sum is rounded to the output's type only once */
} Tiling;

/* One chunk of one tile: the first local index of each cut. */
typedef struct {
  int shard;
  int64_t first[MAX_CUTS];
} Position;

/* Cuts until each operand that must be copied fits a tile, and a host's output has a tile for each worker. */
Status tiling_init(Tiling *tiling, const Job *job, const Places *places, int64_t tile_bytes);

/* Steps the cuts from `begin` up to `end` on. Returns false when they have come round to the start. */
bool tiling_advance(const Tiling *tiling, Position *position, int begin, int end);

/* What the position needs of an operand. The near side is a dense tile, ordered as the operand is. */
void tiling_window(const Tiling *tiling, const Position *position, OperandIndex operand, Window *window);

/* Whether a place can use an operand's window where it lies, and if so, as what. */
Status tiling_find_view(const Tiling *tiling, const Window *window, OperandIndex operand, int place,
                        bool *found, View *view);

#endif
