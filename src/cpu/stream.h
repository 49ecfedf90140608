/* Moving a tile of a large output past the caches, which saves reading each line before it is written.
 *
 * Such stores must fill whole lines, one after another. So the tile goes in parcels: each is gathered in the
 * output's order in the first-level cache, unless it is in that order already, and is then written as runs.
 */
#ifndef RICCI_CPU_STREAM_H
#define RICCI_CPU_STREAM_H

#include "cpu/move.h"

/* A loop around the parcels. A last step that would be short starts early, and skips what it would repeat. */
typedef struct {
  MoveLoop loop;
  int64_t step;
  Skip skip; /* for each iteration that is repeated */
} ParcelLoop;

typedef struct {
  StreamKernel *kernel;
  bool gathers;
  Move gather;
  Pattern runs;
  int count;
  ParcelLoop outer[MOVE_MAX_LOOPS];
} Stream;

/* Returns false if there is nothing to gain, or the instruction set has no such stores. */
bool stream_plan(Stream *stream, const InstructionSet *isa, const MoveNest *nest, int element_bytes);
/* Other threads see the result after the instruction set's fence. */
void stream_run(const Stream *stream, char *to, const char *from, Lookahead *ahead);

#endif
