/* A handle's recent plans, found by their operation's content. The least recently used goes first. */
#ifndef RICCI_PLAN_CACHE_H
#define RICCI_PLAN_CACHE_H

#include <sys/queue.h>

#include "plan/tuning.h"

/* An entry serves every workspace limit in a range: its plan was ranked under the highest, and picks nothing
 * that needs more than the lowest. That is how an estimate and the plan made within it share one ranking. */
typedef struct {
  Selection selection;
  uint64_t lowest_limit, highest_limit;
} CacheKey;

typedef struct CacheEntry {
  LIST_ENTRY(CacheEntry) in_bucket;
  TAILQ_ENTRY(CacheEntry) by_age;
  uint64_t hash;
  const Device *device;
  CacheKey key;
  Plan *plan;           /* NULL from when the entry is read from a file until it is asked for */
  Winner winner;        /* the file's */
  Operation *operation; /* in the entry's own allocation */
} CacheEntry;

typedef LIST_HEAD(CacheBucket, CacheEntry) CacheBucket;
typedef TAILQ_HEAD(CacheQueue, CacheEntry) CacheQueue;

enum { CACHE_BUCKETS = 256 };

typedef struct {
  pthread_mutex_t lock;
  _Atomic uint32_t capacity; /* it may be read without the lock */
  uint32_t count;
  CacheQueue oldest_first;
  CacheBucket bucket[CACHE_BUCKETS];
} PlanCache;

void cache_init(PlanCache *cache, uint32_t capacity);
void cache_destroy(PlanCache *cache);

/* Empties it too. */
void cache_resize(PlanCache *cache, uint32_t capacity);

/* Finds the plan, or makes and keeps it. The caller gets a reference. */
Status cache_obtain(PlanCache *cache, const PlanRequest *request, Plan **plan);

/* An entry with no plan, in no cache, which `free` releases; NULL if there is no memory. */
CacheEntry *cache_entry_create(const Device *device, CacheKey key, const Operation *operation);

/* Empties the cache, and moves the queue's entries into it. */
void cache_replace(PlanCache *cache, CacheQueue *entries);

#endif
