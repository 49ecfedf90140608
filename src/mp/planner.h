/* One rank's script for an operation. Work goes in rounds: in each, every rank fetches the tiles that it
 * needs, works on them, and sends results home. All ranks work out the same rounds, and keep their own
 * actions. */
#ifndef RICCI_MP_PLANNER_H
#define RICCI_MP_PLANNER_H

#include "distributed/job.h"

typedef struct {
  int64_t element[MAX_MODES], block[MAX_MODES];
} Strides;

typedef struct {
  Strides operand[OPERAND_COUNT];
} RankStrides;

/* This rank's part of a tensor. */
typedef struct {
  int64_t extent[MAX_MODES], block[MAX_MODES], bytes;
  Strides strides;
} Shard;

typedef enum { WORK_CONTRACTION, WORK_REDISTRIBUTION, WORK_UNFOLDING, WORK_FOLDING } WorkKind;

/* What is the same on every rank. In a folding or unfolding, the tensor's label is its mode's position in the
 * list of the groups' modes, and the matrix's is the size of its mode's group. */
typedef struct {
  WorkKind kind;
  Job job;
} Work;

typedef struct {
  OperandIndex anchor;
  int64_t rounds, sent_bytes, messages;
} Summary;

enum { NO_SHARD = -1 };

typedef struct {
  Job job;
  int rank, size;
  const RankStrides *strides;                  /* of each rank */
  int16_t shard_of[OPERAND_COUNT][MAX_SHARDS]; /* each rank's, or NO_SHARD if it holds no element */
  int64_t limit, own_limit;                    /* the least of any rank, and this one's */
  Script *script;                              /* whose only place is this rank */
  Summary *summary;
} Planner;

/* Of a tile, in bytes. */
enum { LEAST_TILE = 64, MAX_TILE = 1 << 30 };

/* Given all but `shard_of`, and the job with no strides. */
Status planner_run(Planner *planner, WorkKind kind);

/* A mode as that rank stores it. */
Spread planner_spread(const Planner *planner, OperandIndex operand, int rank, int mode);

/* The workspace that this many slots of that size take at most. */
double planner_room(int slot_count, double bytes);
/* The largest tile that leaves room for that many. */
Status planner_tile_bytes(const Planner *planner, int slot_count, int64_t *bytes);
Status planner_fail_for_room(const Planner *planner, double needed);
/* Counts rounds, and refuses too many. */
Status planner_add_rounds(Planner *planner, int64_t rounds);

/* Fills D from A, from C times beta, or from its own first replica. With 0 bytes, messages are as large as
 * the limit allows. */
Status plan_copy(Planner *planner, OperandIndex source, int64_t message_bytes);
Status plan_contraction(Planner *planner);
Status plan_folding(Planner *planner, OperandIndex tensor, OperandIndex matrix);

#endif
