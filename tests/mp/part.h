/* This rank's part of a tensor in a random layout, placed element by element from the interface's definition.
 */
#ifndef RICCI_TESTS_MP_PART_H
#define RICCI_TESTS_MP_PART_H

#include "mp/world.h"

typedef struct {
  Tensor tensor; /* the same elements, undistributed */
  int64_t block[MAX_RANK], ways[MAX_RANK];
  int grid, shard;                                               /* -1 if this rank has none */
  int64_t count[MAX_RANK], *global[MAX_RANK], *offset[MAX_RANK]; /* of each local index */
  int64_t elements, origin, bytes;
  void *memory, *pointer;
  cutensorMpTensorDescriptor_t desc;
} Part;

void part_create(Part *part, const Tensor *tensor, Random *random);
void part_destroy(Part *part);

/* `whole` addresses element (0, ..., 0) of the undistributed tensor. The gaps get poison; with NULL, all
 * does. */
void part_fill(const Part *part, const char *whole);
/* Whether it has those elements, and its gaps still have poison. */
bool part_holds(const Part *part, const char *whole);
/* Collective, from the first replica, but with this rank's own elements: replicas may round differently. */
void part_collect(const Part *part, char *whole);

#endif
