#include "sparse/catalog.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SLOTS = 256, MOST_KEYS = 1 << 29 };

static uint32_t hash_of(const int64_t *key, int length) {
  const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  uint64_t hash = (uint64_t)length;
  for (int i = 0; i < length; i++) hash = (hash ^ hash >> 29 ^ (uint64_t)key[i]) * golden_ratio;
  return (uint32_t)(hash >> 32);
}

static int length_of(const Catalog *catalog, uint32_t number) {
  return (int)(catalog_key(catalog, number + 1) - catalog_key(catalog, number));
}

static bool is_key(const Catalog *catalog, uint32_t number, const int64_t *key, int length) {
  if (length_of(catalog, number) != length) return false;
  const int64_t *own = catalog_key(catalog, number);
  for (int i = 0; i < length; i++)
    if (own[i] != key[i]) return false;
  return true;
}

/* The key's slot, or the empty one that it would take. */
static uint32_t *slot_of(const Catalog *catalog, const int64_t *key, int length, uint32_t hash) {
  const uint32_t mask = catalog->slot_count - 1;
  for (uint32_t at = hash;; at++) {
    uint32_t *slot = &catalog->slot[at & mask];
    if (*slot == 0 || ((*slot ^ hash) <= mask && is_key(catalog, (*slot & mask) - 1, key, length)))
      return slot;
  }
}

static void fill_slot(const Catalog *catalog, uint32_t *slot, uint32_t hash, uint32_t number) {
  *slot = (hash & ~(catalog->slot_count - 1)) | (number + 1);
}

static uint32_t number_in(const Catalog *catalog, uint32_t slot) {
  return slot ? (slot & (catalog->slot_count - 1)) - 1 : NOT_LISTED;
}

static Status fail_for_memory(void) { return fail_to_allocate("an index of blocks"); }

Status catalog_reserve(Catalog *catalog, size_t keys, int length) {
  if (keys > MOST_KEYS) return fail_for_memory();
  TRY(list_reserve(&catalog->words, keys * (size_t)length, sizeof(int64_t)));
  TRY(list_reserve(&catalog->starts, keys + 1, sizeof(uint32_t)));
  if (catalog->starts.count == 0) TRY(list_append(&catalog->starts, nullptr, 1, sizeof(uint32_t)));
  uint32_t count = FIRST_SLOTS;
  while (count < 2 * keys) count *= 2;
  if (count <= catalog->slot_count) return CUTENSOR_STATUS_SUCCESS;
  uint32_t *slot = calloc(count, sizeof *slot);
  if (!slot) return fail_for_memory();
  free(catalog->slot);
  catalog->slot = slot;
  catalog->slot_count = count;
  for (uint32_t number = 0; number < catalog->count; number++) {
    const int64_t *key = catalog_key(catalog, number);
    const uint32_t hash = hash_of(key, length_of(catalog, number));
    fill_slot(catalog, slot_of(catalog, key, length_of(catalog, number), hash), hash, number);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status catalog_add(Catalog *catalog, const int64_t *key, int length, uint32_t *number) {
  if (2 * catalog->count >= catalog->slot_count) TRY(catalog_reserve(catalog, 4 * (size_t)catalog->count, 0));
  const uint32_t hash = hash_of(key, length);
  uint32_t *slot = slot_of(catalog, key, length, hash);
  if (*slot == 0) {
    if (catalog->words.count + (size_t)length > UINT32_MAX) return fail_for_memory();
    TRY(list_append(&catalog->words, key, (size_t)length, sizeof *key));
    TRY(list_append(&catalog->starts, &(uint32_t){(uint32_t)catalog->words.count}, 1, sizeof(uint32_t)));
    fill_slot(catalog, slot, hash, catalog->count++);
  }
  *number = number_in(catalog, *slot);
  return CUTENSOR_STATUS_SUCCESS;
}

uint32_t catalog_find(const Catalog *catalog, const int64_t *key, int length) {
  return number_in(catalog, catalog->slot ? *slot_of(catalog, key, length, hash_of(key, length)) : 0);
}

bool catalogs_equal(const Catalog *x, const Catalog *y) {
  return x->count == y->count && x->words.count == y->words.count &&
         (x->words.count == 0 ||
          memcmp(x->words.items, y->words.items, x->words.count * sizeof(int64_t)) == 0);
}

void catalog_release(Catalog *catalog) {
  free(catalog->words.items);
  free(catalog->starts.items);
  free(catalog->slot);
}
