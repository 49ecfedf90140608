#include "sparse/list.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

Status list_append(List *list, const void *items, size_t count, size_t item_bytes) {
  if (!list->items || list->count + count > list->capacity) {
    const size_t capacity = 2 * list->capacity + count + FIRST_CAPACITY;
    void *grown = reallocarray(list->items, capacity, item_bytes);
    if (!grown) return fail_to_allocate("the tables of a block-sparse tensor or plan");
    list->items = grown;
    list->capacity = capacity;
  }
  char *end = (char *)list->items + list->count * item_bytes;
  if (items)
    memcpy(end, items, count * item_bytes);
  else
    memset(end, 0, count * item_bytes);
  list->count += count;
  return CUTENSOR_STATUS_SUCCESS;
}
