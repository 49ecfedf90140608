#include "network/path.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

static int32_t *list_inputs(int count) {
  int32_t *list = calloc((size_t)count, sizeof *list);
  for (int i = 0; list && i < count; i++) list[i] = i;
  return list;
}

static void take_step(int32_t *list, int length, const int32_t place[2], int32_t result) {
  int64_t low = min_i64(place[0], place[1]), high = max_i64(place[0], place[1]);
  memmove(list + low, list + low + 1, (size_t)(high - low - 1) * sizeof *list);
  memmove(list + high - 1, list + high + 1, (size_t)(length - high - 1) * sizeof *list);
  list[length - 2] = result;
}

Status path_to_order(const int32_t *path, int input_count, Pair *order) {
  for (int step = 0; step < input_count - 1; step++) {
    int32_t x = path[2 * step], y = path[2 * step + 1], length = input_count - step;
    if (x == y || min_i64(x, y) < 0 || max_i64(x, y) >= length)
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "step %d of the path is (%d, %d); it must be two different places from 0 to %d", step, x, y,
                  length - 1);
  }
  int32_t *list = list_inputs(input_count);
  if (!list) return fail_to_allocate("a path");
  for (int step = 0; step < input_count - 1; step++, path += 2) {
    order[step] = (Pair){{list[path[0]], list[path[1]]}};
    take_step(list, input_count - step, path, input_count + step);
  }
  free(list);
  return CUTENSOR_STATUS_SUCCESS;
}

/* The list is always sorted. */
static int32_t place_of(const int32_t *list, int length, int32_t number) {
  int32_t place = 0;
  for (; length > 1; length -= length / 2)
    if (list[place + length / 2] <= number) place += length / 2;
  return place;
}

Status path_from_order(const Pair *order, int input_count, int32_t *path) {
  int32_t *list = list_inputs(input_count);
  if (!list) return fail_to_allocate("a path");
  for (int step = 0; step < input_count - 1; step++, path += 2) {
    for (int i = 0; i < 2; i++) path[i] = place_of(list, input_count - step, order[step].factor[i]);
    take_step(list, input_count - step, path, input_count + step);
  }
  free(list);
  return CUTENSOR_STATUS_SUCCESS;
}
