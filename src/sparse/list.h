/* An array that grows. A zeroed one is empty, and its owner frees `items`. */
#ifndef RICCI_SPARSE_LIST_H
#define RICCI_SPARSE_LIST_H

#include <stddef.h>

#include "base/status.h"

typedef struct {
  void *items;
  size_t count, capacity;
} List;

/* Adds `count` items, which are zero if `items` is NULL. */
Status list_append(List *list, const void *items, size_t count, size_t item_bytes);

#endif
