/* The plan cache in a file.
 *
 * An entry is its operation, and the candidate that won its tuning, if any. Nothing read is ever run as it
 * is: the operation is only compared with the caller's, and the winner only looked up in a fresh ranking. */
#ifndef RICCI_PLAN_CACHE_FILE_H
#define RICCI_PLAN_CACHE_FILE_H

#include "plan/cache.h"

/* Winners hold only for the release and the kind of device that timed them. */
typedef struct {
  const char *release;
  const Device *device;
} CacheOwner;

Status cache_file_write(PlanCache *cache, CacheOwner owner, const char *path);

/* Replaces the cache's entries, or fails and leaves them. The count is also set if there are too many. */
Status cache_file_read(PlanCache *cache, CacheOwner owner, const char *path, uint32_t *count);

#endif
