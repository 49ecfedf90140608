/* A large permutation that only moves bits. The whole tensor is one stream, whose parcels are gathered
 * straight from the source. Fetching runs ahead of gathering, and writing may lag behind it. */
#ifndef RICCI_CPU_PERMUTE_H
#define RICCI_CPU_PERMUTE_H

#include "cpu/stream.h"

enum { PARCEL_LINES = 1024 };

typedef struct {
  int64_t count, offset[PARCEL_LINES];
} ParcelLines;

typedef struct {
  const InstructionSet *isa;
  Stream stream;
  /* Whether a parcel is written while the next is gathered, which needs room for both in the cache. */
  bool defers_stores;
  /* The innermost loops follow the source for `row` parcels, which are cut into `bands` even parts. */
  int64_t row, bands;
  /* A parcel's lines of the source: all, and those that are new after a step of the innermost loop. */
  ParcelLines lines, new_lines;
} Permutation;

/* The loops are in the output's order. Returns false if they do not suit streaming. */
bool permutation_plan(Permutation *permutation, const InstructionSet *isa, bool defers_stores,
                      const MoveLoop *loop, int count, int element_bytes);
Status permutation_run(const Permutation *permutation, int threads, void *to, const void *from);
void permutation_describe(const Permutation *permutation, Text *text);

#endif
