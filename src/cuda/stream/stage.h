/* Planning an input's way through shared memory. */
#ifndef RICCI_CUDA_STREAM_STAGE_H
#define RICCI_CUDA_STREAM_STAGE_H

#include "cuda/stream/sweep.h"
#include "plan/strategy.h"

/* The bytes, up to MAX_CHUNK_BYTES, to which each operand's pointer is aligned. */
typedef struct {
  int bytes[OPERAND_COUNT];
} Alignment;

extern const Alignment full_alignment;

/* Finds the alignment of the call's pointers, and returns whether it meets the needs. */
bool call_is_aligned(const Invocation *call, Alignment needs, Alignment *actual);

static inline Factor factor_of(Scalar value) { return (Factor){value, scalar_is_one(value)}; }

/* The sweep that reads a staged tile. Neighbouring threads are `width` lanes apart. */
typedef struct {
  const Partition *partition;
  int width;
  bool in_vectors; /* a thread reads its `width` lanes in one access */
} Reader;

/* The chunks in which an input is copied. */
Access stage_access(const Box *box, OperandIndex input, Alignment alignment, bool transposed);

/* Fills in the stage but for its data and its place in shared memory, and the reader's track. Returns the
 * bytes of shared memory that the tile takes. */
int stage_fill(const Box *box, const Tiling *tiling, OperandIndex input, Access access,
               const Partition *partition, Reader reader, Stage *stage, Track *read);

#endif
