#include "sparse/list.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 64 };

Status list_reserve(List *list, size_t count, size_t item_bytes) {
  if (list->items && count <= list->capacity) return CUTENSOR_STATUS_SUCCESS;
  const size_t capacity = (count > 2 * list->capacity ? count : 2 * list->capacity) + FIRST_CAPACITY;
  void *grown = capacity <= SIZE_MAX / item_bytes ? realloc(list->items, capacity * item_bytes) : nullptr;
  if (!grown) return fail_to_allocate("the tables of a block-sparse tensor or plan");
  list->items = grown;
  list->capacity = capacity;
  return CUTENSOR_STATUS_SUCCESS;
}
