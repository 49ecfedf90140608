/* A handle's most recently used block-sparse plans, found by their product's content. A zeroed one with a
 * lock is empty. */
#ifndef RICCI_SPARSE_CACHE_H
#define RICCI_SPARSE_CACHE_H

#include <pthread.h>

#include "sparse/plan.h"

enum { MOST_SPARSE_PLANS = 32 };

typedef struct {
  pthread_mutex_t lock;
  int count;
  SparsePlan *plan[MOST_SPARSE_PLANS]; /* the latest last */
} SparseCache;

void sparse_cache_clear(SparseCache *cache);

/* Gives a reference to an equal product whose blocks are matched already, or NULL. */
SparseProduct *sparse_cache_find_product(SparseCache *cache, const SparseProduct *product);

/* Finds the plan, or makes and keeps it. The caller gets a reference. */
Status sparse_cache_obtain(SparseCache *cache, const SparseRequest *request, SparsePlan **plan);

#endif
