/* A handle's recent plans, found by their operation's content. The least recently used goes first. */
#ifndef RICCI_PLAN_CACHE_H
#define RICCI_PLAN_CACHE_H

#include <sys/queue.h>

#include "plan/plan.h"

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
  Plan *plan;
  Operation *operation; /* in the entry's own allocation */
} CacheEntry;

typedef LIST_HEAD(CacheBucket, CacheEntry) CacheBucket;

enum { CACHE_BUCKETS = 256 };

typedef struct {
  pthread_mutex_t lock;
  uint32_t capacity, count;
  TAILQ_HEAD(CacheQueue, CacheEntry) oldest_first;
  CacheBucket bucket[CACHE_BUCKETS];
} PlanCache;

void cache_init(PlanCache *cache, uint32_t capacity);
void cache_destroy(PlanCache *cache);

/* Empties it too. */
void cache_resize(PlanCache *cache, uint32_t capacity);

/* Finds the plan, or makes and keeps it. The caller gets a reference. */
Status cache_obtain(PlanCache *cache, const PlanRequest *request, Plan **plan);

#endif
