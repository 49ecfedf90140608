/* A tensor in a random block-cyclic layout, placed element by element from the interface's definition. */
#ifndef RICCI_TESTS_MG_SHARDS_H
#define RICCI_TESTS_MG_SHARDS_H

#include "mg/machine.h"

enum { MOST_SHARDS = 24 };

typedef struct {
  Tensor tensor; /* the same elements, undistributed */
  int64_t block[MAX_RANK], element_stride[MAX_RANK], block_stride[MAX_RANK];
  int32_t ways[MAX_RANK], device[MOST_SHARDS];
  int grid, count;
  int64_t origin, elements; /* of a shard's memory */
  Memory memory[MOST_SHARDS];
  void *pointer[MOST_SHARDS];
  cutensorMgTensorDescriptor_t desc;
} Shards;

void shards_create(Shards *shards, const Machine *machine, const Tensor *tensor, bool may_replicate,
                   Random *random);
void shards_destroy(Shards *shards);

/* `whole` addresses element (0, ..., 0) of the undistributed tensor. The gaps get poison. */
void shards_fill(const Shards *shards, const char *whole);
/* Whether every replica has those elements, and its gaps still have poison. */
bool shards_hold(const Shards *shards, const char *whole);
/* From the first replica. */
void shards_collect(const Shards *shards, char *whole);

#endif
