#include "plan/cache.h"

#include <stdlib.h>
#include <string.h>

static void evict(PlanCache *cache, CacheEntry *entry) {
  LIST_REMOVE(entry, in_bucket);
  TAILQ_REMOVE(&cache->oldest_first, entry, by_age);
  cache->count--;
  plan_release(entry->plan);
  free(entry);
}

static void evict_all(PlanCache *cache) {
  for (CacheEntry *entry = TAILQ_FIRST(&cache->oldest_first), *next; entry; entry = next) {
    next = TAILQ_NEXT(entry, by_age);
    evict(cache, entry);
  }
}

void cache_init(PlanCache *cache, uint32_t capacity) {
  *cache = (PlanCache){.lock = PTHREAD_MUTEX_INITIALIZER, .capacity = capacity};
  TAILQ_INIT(&cache->oldest_first);
}

void cache_resize(PlanCache *cache, uint32_t capacity) {
  pthread_mutex_lock(&cache->lock);
  evict_all(cache);
  cache->capacity = capacity;
  pthread_mutex_unlock(&cache->lock);
}

void cache_destroy(PlanCache *cache) {
  cache_resize(cache, 0);
  pthread_mutex_destroy(&cache->lock);
}

static bool serves(const CacheEntry *entry, const PlanRequest *request) {
  const CacheKey *key = &entry->key;
  return entry->device == request->device && key->lowest_limit <= request->workspace_limit &&
         request->workspace_limit <= key->highest_limit &&
         memcmp(&key->selection, &request->selection, sizeof(Selection)) == 0 &&
         operation_equals(entry->operation, request->operation);
}

static CacheEntry *find(PlanCache *cache, const PlanRequest *request) {
  uint64_t hash = operation_hash(request->operation);
  CacheEntry *entry = LIST_FIRST(&cache->bucket[hash % CACHE_BUCKETS]);
  while (entry && !(entry->hash == hash && serves(entry, request))) entry = LIST_NEXT(entry, in_bucket);
  return entry;
}

CacheEntry *cache_entry_create(const Device *device, CacheKey key, const Operation *operation) {
  CacheEntry *entry = malloc(sizeof(CacheEntry) + operation_bytes(operation));
  if (!entry) return nullptr;
  *entry = (CacheEntry){
      .hash = operation_hash(operation), .device = device, .key = key, .operation = (Operation *)(entry + 1)};
  memcpy(entry->operation, operation, operation_bytes(operation));
  return entry;
}

static void insert(PlanCache *cache, CacheEntry *entry) {
  if (cache->count == cache->capacity) evict(cache, TAILQ_FIRST(&cache->oldest_first));
  LIST_INSERT_HEAD(&cache->bucket[entry->hash % CACHE_BUCKETS], entry, in_bucket);
  TAILQ_INSERT_TAIL(&cache->oldest_first, entry, by_age);
  cache->count++;
}

void cache_replace(PlanCache *cache, CacheQueue *entries) {
  pthread_mutex_lock(&cache->lock);
  evict_all(cache);
  while (!TAILQ_EMPTY(entries)) {
    CacheEntry *entry = TAILQ_FIRST(entries);
    TAILQ_REMOVE(entries, entry, by_age);
    /* Another thread may have turned the cache off since the file was read. */
    if (cache->capacity > 0)
      insert(cache, entry);
    else
      free(entry);
  }
  pthread_mutex_unlock(&cache->lock);
}

static Status obtain(PlanCache *cache, const PlanRequest *request, Plan **plan) {
  CacheEntry *entry = find(cache, request);
  if (entry) {
    TAILQ_REMOVE(&cache->oldest_first, entry, by_age);
    TAILQ_INSERT_TAIL(&cache->oldest_first, entry, by_age);
  }
  if (entry && entry->plan) {
    *plan = plan_retain(entry->plan);
    return CUTENSOR_STATUS_SUCCESS;
  }

  TRY(plan_create(request, plan));
  CacheKey key = {request->selection, plan_workspace_estimate(*plan), request->workspace_limit};
  if (entry) {
    entry->key = key;
    tuning_adopt(*plan, &entry->winner);
  } else {
    entry = cache->capacity > 0 ? cache_entry_create(request->device, key, request->operation) : nullptr;
    if (!entry) return CUTENSOR_STATUS_SUCCESS;
    insert(cache, entry);
  }
  entry->plan = plan_retain(*plan);
  return CUTENSOR_STATUS_SUCCESS;
}

/* Ranking takes microseconds, so it is done under the lock, and no problem is ever ranked twice at once. */
Status cache_obtain(PlanCache *cache, const PlanRequest *request, Plan **plan) {
  pthread_mutex_lock(&cache->lock);
  Status status = obtain(cache, request, plan);
  pthread_mutex_unlock(&cache->lock);
  return status;
}
