/* A set of keys, each a row of integers, numbered in the order in which they first came. A zeroed one is
 * empty. */
#ifndef RICCI_SPARSE_CATALOG_H
#define RICCI_SPARSE_CATALOG_H

#include <stdint.h>

#include "sparse/list.h"

#define NOT_LISTED UINT32_MAX

typedef struct {
  size_t start;
  uint32_t length, hash;
} CatalogEntry;

typedef struct {
  List words, entries;
  uint32_t *slot; /* 0, or 1 more than a key's number */
  size_t slot_count;
} Catalog;

/* A key is new if its number is the count before the call. */
Status catalog_add(Catalog *catalog, const int64_t *key, int length, uint32_t *number);
uint32_t catalog_find(const Catalog *catalog, const int64_t *key, int length);
void catalog_release(Catalog *catalog);

static inline uint32_t catalog_count(const Catalog *catalog) { return (uint32_t)catalog->entries.count; }

static inline const int64_t *catalog_key(const Catalog *catalog, uint32_t number) {
  return (const int64_t *)catalog->words.items + ((const CatalogEntry *)catalog->entries.items)[number].start;
}

#endif
