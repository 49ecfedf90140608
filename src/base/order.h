/* Sorting of the few loops or modes of a problem. */
#ifndef RICCI_BASE_ORDER_H
#define RICCI_BASE_ORDER_H

/* Adds an item to the `count` that are in order of key[item], after its equals. Returns the new count. */
static inline int insert_by_key(int *order, int count, int item, const double *key) {
  int at = count;
  for (; at > 0 && key[order[at - 1]] > key[item]; at--) order[at] = order[at - 1];
  order[at] = item;
  return count + 1;
}

#endif
