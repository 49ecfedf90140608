/* An array that grows. A zeroed one is empty, and its owner frees `items`. */
#ifndef RICCI_SPARSE_LIST_H
#define RICCI_SPARSE_LIST_H

#include <stdint.h>
#include <string.h>

#include "base/status.h"

typedef struct {
  void *items;
  size_t count, capacity;
} List;

/* Makes room for `count` items in all. */
Status list_reserve(List *list, size_t count, size_t item_bytes);

/* Adds `count` items, which are zero if `items` is NULL. */
static inline Status list_append(List *list, const void *items, size_t count, size_t item_bytes) {
  if (list->count + count >= list->capacity) TRY(list_reserve(list, list->count + count, item_bytes));
  char *end = (char *)list->items + list->count * item_bytes;
  if (items)
    memcpy(end, items, count * item_bytes);
  else
    memset(end, 0, count * item_bytes);
  list->count += count;
  return CUTENSOR_STATUS_SUCCESS;
}

#endif
