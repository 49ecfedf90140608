#include "sparse/catalog.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOTS = 256 };

static uint32_t hash_of(const int64_t *key, int length) {
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  uint64_t hash = (uint64_t)length;
  for (int i = 0; i < length; i++) hash = (hash ^ hash >> 29 ^ (uint64_t)key[i]) * golden_ratio;
  return (uint32_t)(hash >> 32);
}

/* The key's slot, or the empty one that it would take. */
static uint32_t *slot_of(const Catalog *catalog, const int64_t *key, int length, uint32_t hash) {
  const CatalogEntry *entries = catalog->entries.items;
  for (size_t at = hash;; at++) {
    uint32_t *slot = &catalog->slot[at & (catalog->slot_count - 1)];
    if (*slot == 0) return slot;
    const CatalogEntry *entry = &entries[*slot - 1];
    if (entry->hash == hash && entry->length == (uint32_t)length &&
        memcmp(catalog_key(catalog, *slot - 1), key, (size_t)length * sizeof *key) == 0)
      return slot;
  }
}

static Status grow(Catalog *catalog) {
  const size_t count = catalog->slot_count ? 4 * catalog->slot_count : FIRST_SLOTS;
  uint32_t *slot = calloc(count, sizeof *slot);
  if (!slot) return fail_to_allocate("an index of blocks");
  const CatalogEntry *entries = catalog->entries.items;
  for (uint32_t number = 0; number < catalog_count(catalog); number++) {
    size_t at = entries[number].hash;
    while (slot[at & (count - 1)]) at++;
    slot[at & (count - 1)] = number + 1;
  }
  free(catalog->slot);
  catalog->slot = slot;
  catalog->slot_count = count;
  return CUTENSOR_STATUS_SUCCESS;
}

Status catalog_add(Catalog *catalog, const int64_t *key, int length, uint32_t *number) {
  if (2 * catalog->entries.count >= catalog->slot_count) TRY(grow(catalog));
  const CatalogEntry entry = {catalog->words.count, (uint32_t)length, hash_of(key, length)};
  uint32_t *slot = slot_of(catalog, key, length, entry.hash);
  if (*slot == 0) {
    TRY(list_append(&catalog->words, key, entry.length, sizeof *key));
    TRY(list_append(&catalog->entries, &entry, 1, sizeof entry));
    *slot = catalog_count(catalog);
  }
  *number = *slot - 1;
  return CUTENSOR_STATUS_SUCCESS;
}

uint32_t catalog_find(const Catalog *catalog, const int64_t *key, int length) {
  const uint32_t slot = catalog->slot ? *slot_of(catalog, key, length, hash_of(key, length)) : 0;
  return slot ? slot - 1 : NOT_LISTED;
}

void catalog_release(Catalog *catalog) {
  free(catalog->words.items);
  free(catalog->entries.items);
  free(catalog->slot);
}
