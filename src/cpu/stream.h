/* Moving a box of a large output past the caches, which saves reading each line before it is written.
 *
 * Such stores must fill whole lines, one after another. So the box goes in parcels: each is gathered in the
 * output's order in the first-level cache, unless it is in that order already, and is then written as runs.
 */
#ifndef RICCI_CPU_STREAM_H
#define RICCI_CPU_STREAM_H

#include "cpu/move.h"
#include "problem/problem.h"

enum { OUTBOX_BYTES = 32 << 10 };

/* What a parcel aims at. The rest of its room goes to the output's runs. */
typedef struct {
  int64_t source_run_bytes, bytes;
} ParcelSize;

/* The first runs, and the first bytes of each of the others, that are written already. */
typedef struct {
  int64_t runs, bytes;
} Skip;

/* A loop around the parcels. A last step that would be short starts early, and skips what it would repeat. */
typedef struct {
  MoveLoop loop;
  int64_t step, steps;
  Skip skip; /* for each iteration that is repeated */
} ParcelLoop;

typedef struct {
  const MoveKernels *kernels;
  bool gathers;
  MoveNest parcel; /* from the source to the outbox */
  Move gather;
  Pattern runs;
  int count;
  ParcelLoop outer[MAX_LOOPS];
  int64_t parcels;
} Stream;

/* Where a parcel lies. */
typedef struct {
  int64_t to, from;
  Skip skip;
} ParcelPlace;

typedef struct {
  ParcelPlace place;
  int64_t index[MAX_LOOPS];
} ParcelCursor;

/* The loops are in the output's order. Returns false if there is nothing to gain, or the instruction set has
 * no such stores. */
bool stream_plan(Stream *stream, const InstructionSet *isa, const MoveLoop *loop, int count,
                 int element_bytes, ParcelSize size);

void stream_seek(const Stream *stream, ParcelCursor *cursor, int64_t parcel);
/* Returns the outermost loop that moved. After the last parcel comes the first. */
int stream_advance(const Stream *stream, ParcelCursor *cursor);
/* Gathers a parcel in the outbox, if it needs that, and returns the stores that are left to make. */
Backlog stream_gather(const Stream *stream, ParcelPlace place, char *to, const char *from, char *outbox,
                      Lookahead *ahead);

/* Every parcel. Other threads see the result after the instruction set's fence. */
void stream_run(const Stream *stream, char *to, const char *from, Lookahead *ahead);

#endif
