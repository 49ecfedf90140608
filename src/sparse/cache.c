#include "sparse/cache.h"

/* In all the plans but the latest. A plan's tables grow with its blocks and pairs. */
enum { MOST_CACHED_BLOCKS = 1 << 19 };

/* The caller holds the lock. */
static SparsePlan *take_out(SparseCache *cache, int place) {
  SparsePlan *plan = cache->plan[place];
  for (cache->count--; place < cache->count; place++) cache->plan[place] = cache->plan[place + 1];
  return plan;
}

static uint64_t blocks_in(const SparseCache *cache) {
  uint64_t blocks = 0;
  for (int i = 0; i < cache->count; i++) {
    const SparseProduct *product = cache->plan[i]->product;
    blocks += product->pair_count;
    for (int x = 0; x < OPERAND_COUNT; x++) blocks += product->tensor[x]->block_count;
  }
  return blocks;
}

/* Drops the oldest plans to make room for `newest`, or all for NULL. That may wait for the device, and so is
 * done without the lock. */
static void make_way(SparseCache *cache, SparsePlan *newest) {
  SparsePlan *dropped[MOST_SPARSE_PLANS];
  int count = 0;
  pthread_mutex_lock(&cache->lock);
  while (cache->count >= (newest ? MOST_SPARSE_PLANS : 1) || blocks_in(cache) > MOST_CACHED_BLOCKS)
    dropped[count++] = take_out(cache, 0);
  if (newest) cache->plan[cache->count++] = sparse_plan_retain(newest);
  pthread_mutex_unlock(&cache->lock);
  while (count > 0) sparse_plan_release(dropped[--count]);
}

void sparse_cache_clear(SparseCache *cache) { make_way(cache, NULL); }

SparseProduct *sparse_cache_find_product(SparseCache *cache, const SparseProduct *product) {
  SparseProduct *found = NULL;
  pthread_mutex_lock(&cache->lock);
  for (int i = cache->count - 1; i >= 0 && !found; i--)
    if (sparse_products_equal(cache->plan[i]->product, product))
      found = sparse_product_retain(cache->plan[i]->product);
  pthread_mutex_unlock(&cache->lock);
  return found;
}

/* A plan serves every limit between the one that it was made under and what it needs. */
static bool serves(const SparsePlan *plan, const SparseRequest *request) {
  const uint64_t limit = request->workspace_limit;
  const SparseEngine *engine = plan->device->sparse;
  return (limit >= plan->workspace_limit || limit >= plan->workspace_bytes) &&
         (limit <= plan->workspace_limit || limit <= plan->workspace_bytes) &&
         sparse_products_equal(plan->product, request->product) &&
         (!plan->state || !engine->is_reusable || engine->is_reusable(plan->state));
}

Status sparse_cache_obtain(SparseCache *cache, const SparseRequest *request, SparsePlan **plan) {
  pthread_mutex_lock(&cache->lock);
  int place = cache->count - 1;
  while (place >= 0 && !serves(cache->plan[place], request)) place--;
  if (place >= 0) {
    *plan = sparse_plan_retain(take_out(cache, place));
    cache->plan[cache->count++] = *plan;
  }
  pthread_mutex_unlock(&cache->lock);
  if (place >= 0) return CUTENSOR_STATUS_SUCCESS;
  TRY(sparse_plan_create(request, plan));
  make_way(cache, *plan);
  return CUTENSOR_STATUS_SUCCESS;
}
