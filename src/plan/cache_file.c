#include "plan/cache_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"

/* Raise it with any change to the structures here, or to Operation. */
enum { FORMAT_VERSION = 1 };

static const char MAGIC[8] = "RicciPC";

/* A file is a header, then each record followed by its operation, oldest first. */
typedef struct {
  char magic[sizeof MAGIC];
  uint64_t checksum; /* of all that follows it */
  uint32_t format, count;
  char origin[160];
} Header;

typedef struct {
  uint64_t lowest_limit, highest_limit;
  int32_t first, count, tuning;
  uint32_t operation_bytes;
  Winner winner;
} Record;

/* FNV-1a. */
static uint64_t checksum_of(const Header *header, size_t file_bytes) {
  uint64_t sum = 0xcbf29ce484222325;
  for (size_t i = offsetof(Header, format); i < file_bytes; i++)
    sum = (sum ^ ((const unsigned char *)header)[i]) * 0x100000001b3;
  return sum;
}

static Header header_for(CacheOwner owner) {
  Header header = {.format = FORMAT_VERSION};
  const Device *device = owner.device;
  memcpy(header.magic, MAGIC, sizeof MAGIC);
  text_append(&(Text){header.origin, sizeof header.origin, 0}, "%s; %s; %d; %d", owner.release, device->name,
              device->gpu.architecture, device->gpu.multiprocessors);
  return header;
}

static Status check_attached(const PlanCache *cache) {
  if (cache->capacity > 0) return CUTENSOR_STATUS_SUCCESS;
  return fail(CUTENSOR_STATUS_INVALID_VALUE, "the handle's plan cache is turned off");
}

static char *put_entry(char *place, const CacheEntry *entry) {
  Selection selection = entry->key.selection;
  Record record = {entry->key.lowest_limit,
                   entry->key.highest_limit,
                   selection.first,
                   selection.count,
                   (int32_t)selection.tuning,
                   (uint32_t)operation_bytes(entry->operation),
                   entry->plan ? tuning_winner(entry->plan) : entry->winner};
  return mempcpy(mempcpy(place, &record, sizeof record), entry->operation, record.operation_bytes);
}

/* Plans for another GPU than the handle's are left out. The caller holds the lock. */
static Header *encode(PlanCache *cache, CacheOwner owner, size_t *bytes) {
  const CacheEntry *entry = NULL;
  size_t most = sizeof(Header);
  TAILQ_FOREACH(entry, &cache->oldest_first, by_age) {
    most += sizeof(Record) + operation_bytes(entry->operation);
  }
  Header *header = malloc(most);
  if (!header) return NULL;
  *header = header_for(owner);
  char *end = (char *)(header + 1);
  TAILQ_FOREACH(entry, &cache->oldest_first, by_age) {
    if (entry->device != owner.device) continue;
    end = put_entry(end, entry);
    header->count++;
  }
  *bytes = (size_t)(end - (char *)header);
  header->checksum = checksum_of(header, *bytes);
  return header;
}

Status cache_file_write(PlanCache *cache, CacheOwner owner, const char *path) {
  TRY(check_attached(cache));
  size_t bytes = 0;
  pthread_mutex_lock(&cache->lock);
  Header *contents = encode(cache, owner, &bytes);
  pthread_mutex_unlock(&cache->lock);
  if (!contents) return fail_to_allocate("the plan cache's file");
  Status status = file_write_atomically(path, contents, bytes);
  free(contents);
  return status;
}

static Status fail_as_damaged(const char *path) {
  return fail(CUTENSOR_STATUS_IO_ERROR, "the plan cache '%s' is truncated or corrupt", path);
}

static Status check_header(const Header *header, size_t bytes, const char *path) {
  if (bytes < sizeof MAGIC || memcmp(header->magic, MAGIC, sizeof MAGIC) != 0)
    return fail(CUTENSOR_STATUS_IO_ERROR, "'%s' is not one of Ricci's plan caches", path);
  return bytes < sizeof(Header) ? fail_as_damaged(path) : CUTENSOR_STATUS_SUCCESS;
}

/* Returns the operation that follows the record, or NULL unless both are whole. */
static const Operation *operation_after(const Record *record, const char *end) {
  size_t room = (size_t)(end - (const char *)record);
  if (room < sizeof(Record) || room - sizeof(Record) < record->operation_bytes ||
      record->operation_bytes < sizeof(Operation))
    return NULL;
  const Operation *operation = (const Operation *)(record + 1);
  return operation->mode_count >= 0 && operation_bytes(operation) == record->operation_bytes ? operation
                                                                                             : NULL;
}

static Status decode(const Header *header, size_t bytes, CacheOwner owner, const char *path,
                     CacheQueue *entries) {
  TRY(check_header(header, bytes, path));
  if (header->checksum != checksum_of(header, bytes)) return fail_as_damaged(path);
  if (header->format != FORMAT_VERSION)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "the plan cache '%s' has format %u; this release reads %d",
                path, header->format, FORMAT_VERSION);
  Header own = header_for(owner);
  bool same_origin = memcmp(header->origin, own.origin, sizeof own.origin) == 0;

  const char *place = (const char *)(header + 1), *end = (const char *)header + bytes;
  for (uint32_t i = 0; i < header->count; i++) {
    const Record *record = (const Record *)place;
    const Operation *operation = operation_after(record, end);
    if (!operation) return fail_as_damaged(path);
    CacheKey key = {{record->first, record->count, (TuningMode)record->tuning},
                    record->lowest_limit,
                    record->highest_limit};
    CacheEntry *entry = cache_entry_create(owner.device, key, operation);
    if (!entry) return fail_to_allocate("the plan cache");
    if (same_origin) entry->winner = record->winner;
    TAILQ_INSERT_TAIL(entries, entry, by_age);
    place += sizeof(Record) + record->operation_bytes;
  }
  return place == end ? CUTENSOR_STATUS_SUCCESS : fail_as_damaged(path);
}

static Status load(PlanCache *cache, CacheOwner owner, const char *path, uint32_t *count,
                   CacheQueue *entries) {
  /* The header comes first, as a foreign file may be huge. */
  void *contents = NULL;
  size_t bytes = 0;
  TRY(file_read(path, sizeof(Header), &contents, &bytes));
  Status status = check_header(contents, bytes, path);
  free(contents);
  TRY(status);

  TRY(file_read(path, SIZE_MAX, &contents, &bytes));
  status = decode(contents, bytes, owner, path, entries);
  if (status == CUTENSOR_STATUS_SUCCESS) *count = ((const Header *)contents)->count;
  free(contents);
  TRY(status);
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
