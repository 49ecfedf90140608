/* Planning an input's way through shared memory. */
#ifndef RICCI_CUDA_STREAM_STAGE_H
#define RICCI_CUDA_STREAM_STAGE_H

#include "cuda/stream/common.h"
#include "cuda/stream/grid.h"

enum { BEARABLE_CONFLICTS = 4 };

/* The sweep that reads a staged tile. Neighbouring threads are `width` lanes apart. */
typedef struct {
  const Partition *partition;
  int width;
  bool in_vectors; /* a thread reads its `width` lanes in one access, unless rows are shifted */
} Reader;

typedef struct {
  OperandIndex input;
  Access access;
  int row_loops, row_elements; /* the leading loops that make up a shifted row; 0 if chunks are aligned */
  Partition partition;
  Strides pitches; /* in shared memory, in bytes */
  int shared_bytes;
  int conflicts; /* passes over the banks for one read by a warp */
} Staging;

/* Chooses how to copy an input whose pointer has that alignment. Returns false if the threads are too few. */
bool staging_choose(const Box *box, OperandIndex input, int alignment, int threads, Reader reader,
                    Staging *staging);

/* The alignment that the input's pointer must have. */
int staging_alignment(const Box *box, const Staging *staging);

/* Fills in all but the stage's data and its place in shared memory. */
void stage_fill(const Box *box, const Staging *staging, const EdgeFields *edge, Stage *stage);

void stage_describe(const Stage *stage, Text *text);

#endif
