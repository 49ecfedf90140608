/* A contraction cut into tiles of the output's shards, and each tile's sum into chunks. */
#ifndef RICCI_DISTRIBUTED_TILING_H
#define RICCI_DISTRIBUTED_TILING_H

#include "distributed/job.h"
#include "distributed/patch.h"

enum { MAX_CUTS = 3 * MAX_MODES };

/* One label. The output's come first. It is spread as in the anchor, or else whole. */
typedef struct {
  int32_t label;
  Spread spread;
  unsigned operands; /* a bit for each of A, B and D that has it */
  int64_t step;      /* local indices in a tile */
  int anchor_mode;   /* or -1 if it is whole */
} Cut;

typedef struct {
  const Job *job;
  OperandIndex anchor; /* the operand whose shards divide the work */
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

/* Its two halves, for any anchor: one tile for each shard, and then cuts until those operands' tiles fit. */
void tiling_start(Tiling *tiling, const Job *job, OperandIndex anchor);
void tiling_fit(Tiling *tiling, const bool tiled[OPERAND_COUNT], int64_t tile_bytes);

double tiling_tile_elements(const Tiling *tiling, OperandIndex operand);

/* How many steps the cuts from `begin` up to `end` have in that shard, and the position at one of them. */
int64_t tiling_steps(const Tiling *tiling, int shard, int begin, int end);
void tiling_seek(const Tiling *tiling, Position *position, int begin, int end, int64_t step);

/* Steps the cuts from `begin` up to `end` on. Returns false when they have come round to the start. */
bool tiling_advance(const Tiling *tiling, Position *position, int begin, int end);

/* What the position needs of an operand. The near side is a dense tile, ordered as the operand is. */
void tiling_window(const Tiling *tiling, const Position *position, OperandIndex operand, Window *window);

/* Whether a place can use an operand's window where it lies, and if so, as what. */
Status tiling_find_view(const Tiling *tiling, const Window *window, OperandIndex operand, int place,
                        bool *found, View *view);

#endif
