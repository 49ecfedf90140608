/* Device memory for the plans' tables. Allocating is slow and freeing waits for the device, so small tables
 * share a slab, which goes with the last of them. No part of a slab is used twice, since work in flight may
 * still read it. */
#ifndef RICCI_CUDA_SPARSE_TABLE_MEMORY_H
#define RICCI_CUDA_SPARSE_TABLE_MEMORY_H

#include "plan/device.h"

typedef struct {
  struct Slab *slab;
  char *address;
} StoredTables;

/* Copies them to the current context, or else the device's primary one. Zeroed `stored` tables are to be
 * released after a failure too. */
Status tables_store(const Device *device, const void *data, size_t bytes, StoredTables *stored);
void tables_release(const StoredTables *stored);

/* Whether they are still there, and where tables_store would put them now. */
bool tables_are_at_hand(const StoredTables *stored);

#endif
