/* A handle's most recently used block-sparse plans, found by their product's content. */
#ifndef RICCI_SPARSE_CACHE_H
#define RICCI_SPARSE_CACHE_H

#include "base/recent.h"
#include "sparse/plan.h"

extern const RecentKind recent_sparse_plans;

/* Gives a reference to an equal product whose blocks are matched already, or NULL. */
SparseProduct *sparse_cache_find_product(Recent *cache, const SparseProduct *product);

/* Finds the plan, or makes and keeps it. The caller gets a reference. */
Status sparse_cache_obtain(Recent *cache, const SparseRequest *request, SparsePlan **plan);

#endif
