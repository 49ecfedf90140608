/* A set of keys, each a row of integers, numbered in the order in which they first came. A zeroed one is
 * empty. */
#ifndef RICCI_SPARSE_CATALOG_H
#define RICCI_SPARSE_CATALOG_H

#include <stdint.h>

#include "sparse/list.h"

#define NOT_LISTED UINT32_MAX

typedef struct {
  List words;
  List starts;    /* of each key among the words, and then their end */
  uint32_t *slot; /* 0, or 1 more than a key's number; the bits that no number needs are its hash's */
  uint32_t count, slot_count;
} Catalog;

/* Makes room for that many keys in all, if they are of that length. */
Status catalog_reserve(Catalog *catalog, size_t keys, int length);
/* A key is new if its number is the count before the call. */
Status catalog_add(Catalog *catalog, const int64_t *key, int length, uint32_t *number);
uint32_t catalog_find(const Catalog *catalog, const int64_t *key, int length);
/* For keys of one length. */
bool catalogs_equal(const Catalog *x, const Catalog *y);
void catalog_release(Catalog *catalog);

static inline const int64_t *catalog_key(const Catalog *catalog, uint32_t number) {
  return (const int64_t *)catalog->words.items + ((const uint32_t *)catalog->starts.items)[number];
}

#endif
