#include "plan/cache_file.h"

#include <stdlib.h>

#include "base/container.h"

/* The format covers Record and Operation. */
static const ContainerKind kind = {"RicciPC", "plan cache", 2};

/* Each entry is a record followed by its operation. The oldest comes first. */
typedef struct {
  CacheKey key;
  uint64_t operation_bytes;
  Winner winner;
} Record;

static Origin origin_of(CacheOwner owner) {
  Origin origin = {};
  const Device *device = owner.device;
  text_append(&(Text){origin.text, sizeof origin.text, 0}, "%s; %s; %d; %d", owner.release, device->name,
              device->gpu.architecture, device->gpu.multiprocessors);
  return origin;
}

static Status check_attached(const PlanCache *cache) {
  if (cache->capacity > 0) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "the handle's plan cache is turned off");
}

/* Plans for another GPU than the handle's are left out. The caller holds the lock. */
static Status encode(PlanCache *cache, CacheOwner owner, Container *file) {
  const CacheEntry *entry = nullptr;
  size_t most = 0;
  TAILQ_FOREACH(entry, &cache->oldest_first, by_age) {
    most += sizeof(Record) + operation_bytes(entry->operation);
  }
  TRY(container_create(&kind, origin_of(owner), most, file));
  TAILQ_FOREACH(entry, &cache->oldest_first, by_age) {
    if (entry->device != owner.device) continue;
    Record record = {entry->key, operation_bytes(entry->operation),
                     entry->plan ? tuning_winner(entry->plan) : entry->winner};
    container_add(file, &record, sizeof record, entry->operation, record.operation_bytes);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status cache_file_write(PlanCache *cache, CacheOwner owner, const char *path) {
  TRY(check_attached(cache));
  Container file;
  pthread_mutex_lock(&cache->lock);
  Status status = encode(cache, owner, &file);
  pthread_mutex_unlock(&cache->lock);
  TRY(status);
  status = container_write(&file, path);
  container_release(&file);
  return status;
}

/* Returns the operation that follows the record, or NULL unless both are whole. */
static const Operation *take_operation(Container *file, const Record *record) {
  if (!record || record->operation_bytes < sizeof(Operation)) return nullptr;
  const Operation *operation = container_take(file, record->operation_bytes);
  return operation && operation->mode_count >= 0 && operation_bytes(operation) == record->operation_bytes
             ? operation
             : nullptr;
}

static Status decode(Container *file, CacheOwner owner, const char *path, CacheQueue *entries) {
  bool same_origin = container_is_from(file, origin_of(owner));
  for (uint32_t i = 0; i < file->count; i++) {
    const Record *record = container_take(file, sizeof(Record));
    const Operation *operation = take_operation(file, record);
    if (!operation) return container_fail_as_damaged(&kind, path);
    CacheEntry *entry = cache_entry_create(owner.device, record->key, operation);
    if (!entry) return fail_to_allocate("the plan cache");
    if (same_origin) entry->winner = record->winner;
    TAILQ_INSERT_TAIL(entries, entry, by_age);
  }
  return file->place == file->end ? CUTENSOR_STATUS_SUCCESS : container_fail_as_damaged(&kind, path);
}

static Status load(PlanCache *cache, CacheOwner owner, const char *path, uint32_t *count,
                   CacheQueue *entries) {
  Container file;
  TRY(container_read(&kind, path, &file));
  Status status = decode(&file, owner, path, entries);
  container_release(&file);
  TRY(status);
  *count = file.count;
  if (*count <= cache->capacity) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INSUFFICIENT_WORKSPACE, "'%s' has %u entries, but the plan cache holds %u",
              path, *count, cache->capacity);
}

Status cache_file_read(PlanCache *cache, CacheOwner owner, const char *path, uint32_t *count) {
  *count = 0;
  TRY(check_attached(cache));
  CacheQueue entries = TAILQ_HEAD_INITIALIZER(entries);
  Status status = load(cache, owner, path, count, &entries);
  if (status == CUTENSOR_STATUS_SUCCESS) cache_replace(cache, &entries);
  for (CacheEntry *entry = TAILQ_FIRST(&entries), *next; entry; entry = next) {
    next = TAILQ_NEXT(entry, by_age);
    free(entry);
  }
  return status;
}
