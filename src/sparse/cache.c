#include "sparse/cache.h"

/* In all the plans but the latest. A plan's tables grow with its blocks and pairs. */
enum { MOST_CACHED_BLOCKS = 1 << 19 };

static void retain(void *plan) { sparse_plan_retain(plan); }
static void release(void *plan) { sparse_plan_release(plan); }

static double share_of_blocks(const void *plan) {
  const SparseProduct *product = ((const SparsePlan *)plan)->product;
  double blocks = product->pair_count;
  for (int x = 0; x < OPERAND_COUNT; x++) blocks += product->tensor[x]->block_count;
  return blocks / MOST_CACHED_BLOCKS;
}

const RecentKind recent_sparse_plans = {retain, release, MOST_RECENT, share_of_blocks};

static bool has_product(const void *plan, const void *product) {
  return sparse_products_equal(((const SparsePlan *)plan)->product, product);
}

SparseProduct *sparse_cache_find_product(Recent *cache, const SparseProduct *product) {
  SparsePlan *plan = recent_find(cache, has_product, product);
  if (!plan) return nullptr;
  SparseProduct *found = sparse_product_retain(plan->product);
  sparse_plan_release(plan);
  return found;
}

/* A plan serves every limit between the one that it was made under and what it needs. */
static bool serves(const void *object, const void *need) {
  const SparsePlan *plan = object;
  const SparseRequest *request = need;
  const uint64_t limit = request->workspace_limit;
  const SparseEngine *engine = plan->device->sparse;
  return (limit >= plan->workspace_limit || limit >= plan->workspace_bytes) &&
         (limit <= plan->workspace_limit || limit <= plan->workspace_bytes) &&
         sparse_products_equal(plan->product, request->product) &&
         (!plan->state || !engine->is_reusable || engine->is_reusable(plan->state));
}

Status sparse_cache_obtain(Recent *cache, const SparseRequest *request, SparsePlan **plan) {
  *plan = recent_find(cache, serves, request);
  if (*plan) return CUTENSOR_STATUS_SUCCESS;
  TRY(sparse_plan_create(request, plan));
  recent_add(cache, *plan);
  return CUTENSOR_STATUS_SUCCESS;
}
