#include "cuda/jit/kernel_cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/container.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cuda/gpu.h"
#include "cuda/jit/sources.h"

/* In the file, each entry is its sizes and then its bytes. */
typedef struct {
  uint64_t code_bytes, recipe_bytes;
} Sizes;

typedef struct Entry {
  struct Entry *next;
  GpuImage image;
  Sizes sizes;
  alignas(16) unsigned char bytes[]; /* the code, then the recipe with its terminator */
} Entry;

static const ContainerKind kind = {"RicciKC", "kernel cache", 1};

/* The list only grows, at the head. A search costs nothing beside the timing that follows it. */
static _Atomic(Entry *) newest;
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static const char *recipe_of(const Entry *entry) { return (const char *)entry->image.end; }
static size_t total(Sizes sizes) { return sizes.code_bytes + sizes.recipe_bytes; }

GpuImage *kernel_cache_find(const char *recipe) {
  for (Entry *entry = newest; entry; entry = entry->next)
    if (strcmp(recipe_of(entry), recipe) == 0) return &entry->image;
  return nullptr;
}

static Entry *entry_create(const char *recipe, const char *code, size_t code_bytes) {
  const Sizes sizes = {code_bytes, strlen(recipe) + 1};
  Entry *entry = malloc(sizeof(Entry) + total(sizes));
  if (!entry) return nullptr;
  *entry = (Entry){.image = {.name = "jit", .begin = entry->bytes, .end = entry->bytes + code_bytes},
                   .sizes = sizes};
  memcpy(mempcpy(entry->bytes, code, code_bytes), recipe, sizes.recipe_bytes);
  return entry;
}

/* Takes the entry over, and gives the image that serves its recipe. */
static GpuImage *insert(Entry *entry) {
  pthread_mutex_lock(&adding);
  GpuImage *image = kernel_cache_find(recipe_of(entry));
  if (image) {
    free(entry);
  } else {
    entry->next = newest;
    newest = entry;
    image = &entry->image;
  }
  pthread_mutex_unlock(&adding);
  return image;
}

GpuImage *kernel_cache_add(const char *recipe, const char *code, size_t code_bytes) {
  Entry *entry = entry_create(recipe, code, code_bytes);
  return entry ? insert(entry) : nullptr;
}

/* A recipe names its architecture, so the origin need not. */
static Origin origin_of(const char *release) {
  Origin origin = {};
  text_append(&(Text){origin.text, sizeof origin.text, 0}, "%s; %s", release, jit_sources_fingerprint);
  return origin;
}

Status gpu_kernel_cache_write(const char *release, const char *path) {
  const Entry *first = newest;
  size_t bytes = 0;
  for (const Entry *entry = first; entry; entry = entry->next) bytes += sizeof(Sizes) + total(entry->sizes);
  Container file;
  TRY(container_create(&kind, origin_of(release), bytes, &file));
  for (const Entry *entry = first; entry; entry = entry->next)
    container_add(&file, &entry->sizes, sizeof(Sizes), entry->bytes, total(entry->sizes));
  const Status status = container_write(&file, path);
  container_release(&file);
  return status;
}

/* Adds the file's entries to a list of the caller's. */
static Status decode(Container *file, const char *path, Entry **entries) {
  for (uint32_t i = 0; i < file->count; i++) {
    Sizes sizes = {};
    const char *head = container_take(file, sizeof sizes);
    if (head) memcpy(&sizes, head, sizeof sizes);
    const char *code = container_take(file, sizes.code_bytes);
    const char *recipe = container_take(file, sizes.recipe_bytes);
    if (!code || !recipe || strnlen(recipe, sizes.recipe_bytes) + 1 != sizes.recipe_bytes)
      return container_fail_as_damaged(&kind, path);
    Entry *entry = entry_create(recipe, code, sizes.code_bytes);
    if (!entry) return fail_to_allocate("the kernel cache");
    entry->next = *entries;
    *entries = entry;
  }
  return file->place == file->end ? CUTENSOR_STATUS_SUCCESS : container_fail_as_damaged(&kind, path);
}

Status gpu_kernel_cache_read(const char *release, const char *path) {
  if (file_is_empty(path)) return CUTENSOR_STATUS_SUCCESS;
  Container file;
  TRY(container_read(&kind, path, &file));
  Entry *entries = nullptr;
  Status status = CUTENSOR_STATUS_SUCCESS;
  if (container_is_from(&file, origin_of(release)))
    status = decode(&file, path, &entries);
  else
    LOG(LOG_HINT, "'%s' is from another release, so its kernels will be compiled afresh", path);
  container_release(&file);
  for (Entry *entry = entries, *next; entry; entry = next) {
    next = entry->next;
    if (status == CUTENSOR_STATUS_SUCCESS)
      insert(entry);
    else
      free(entry);
  }
  return status;
}
