#include "cuda/sparse/table_memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/arithmetic.h"
#include "cuda/context.h"
#include "cuda/driver.h"

enum { SLAB_BYTES = 2 << 20, TABLE_ALIGNMENT = 256 };

typedef struct Slab {
  LIST_ENTRY(Slab) link;
  const Device *device;
  CUcontext context;
  CUstream stream; /* so that a copy neither waits for the caller's work nor disturbs a capture */
  char *memory;
  unsigned long long buffer_id;
  size_t bytes, used, users;
} Slab;

typedef struct {
  const Device *device;
  const void *data;
  size_t bytes;
  StoredTables *stored;
} Request;

static LIST_HEAD(, Slab) slabs;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static Status call_on_device(const Device *device, Status (*work)(void *), void *argument) {
  bool borrowed = false;
  TRY(context_enter(device, &borrowed));
  const Status status = context_call_beside_captures(work, argument);
  context_leave(borrowed);
  return status;
}

/* Memory goes with its context, and a later context may have the same handle and the same addresses. */
static bool is_gone(const Slab *slab) {
  unsigned long long id = slab->buffer_id;
  const CUresult result = driver.cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID, slab->memory);
  return result == CUDA_ERROR_INVALID_VALUE || id != slab->buffer_id;
}

static void free_slab(Slab *slab) {
  if (slab->stream) driver.cuStreamDestroy_v2(slab->stream);
  if (slab->memory) driver.cuMemFree_v2(slab->memory);
}

static Status open_slab(Slab *slab) {
  TRY(DRIVER_CALL(cuMemAlloc_v2, (void **)&slab->memory, slab->bytes));
  TRY(DRIVER_CALL(cuPointerGetAttribute, &slab->buffer_id, CU_POINTER_ATTRIBUTE_BUFFER_ID, slab->memory));
  return DRIVER_CALL(cuStreamCreate, &slab->stream, CU_STREAM_NON_BLOCKING);
}

/* The caller holds the lock. */
static Status take_room(const Request *request, CUcontext context) {
  const size_t bytes = (size_t)round_up((int64_t)request->bytes, TABLE_ALIGNMENT);
  Slab *slab = LIST_FIRST(&slabs);
  while (slab && (slab->context != context || slab->used + bytes > slab->bytes || is_gone(slab)))
    slab = LIST_NEXT(slab, link);
  if (!slab) {
    slab = malloc(sizeof *slab);
    if (!slab) return fail_to_allocate("a plan");
    *slab = (Slab){
        .device = request->device, .context = context, .bytes = bytes > SLAB_BYTES ? bytes : SLAB_BYTES};
    const Status status = open_slab(slab);
    if (status != CUTENSOR_STATUS_SUCCESS) {
      free_slab(slab);
      free(slab);
      return status;
    }
    LIST_INSERT_HEAD(&slabs, slab, link);
  }
  *request->stored = (StoredTables){slab, slab->memory + slab->used};
  slab->used += bytes;
  slab->users++;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status store(void *argument) {
  const Request *request = argument;
  CUcontext context = nullptr;
  TRY(DRIVER_CALL(cuCtxGetCurrent, &context));
  pthread_mutex_lock(&lock);
  const Status status = take_room(request, context);
  pthread_mutex_unlock(&lock);
  TRY(status);
  CUstream stream = request->stored->slab->stream;
  TRY(DRIVER_CALL(cuMemcpyAsync, request->stored->address, request->data, request->bytes, stream));
  return DRIVER_CALL(cuStreamSynchronize, stream);
}

Status tables_store(const Device *device, const void *data, size_t bytes, StoredTables *stored) {
  return call_on_device(device, store, &(Request){device, data, bytes, stored});
}

/* Freeing waits for the work in flight. */
static Status close_slab(void *slab) {
  if (!is_gone(slab)) free_slab(slab);
  return CUTENSOR_STATUS_SUCCESS;
}

void tables_release(const StoredTables *stored) {
  Slab *slab = stored->slab;
  if (!slab) return;
  pthread_mutex_lock(&lock);
  const bool is_last = --slab->users == 0;
  if (is_last) LIST_REMOVE(slab, link);
  pthread_mutex_unlock(&lock);
  if (!is_last) return;
  (void)call_on_device(slab->device, close_slab, slab);
  free(slab);
}

bool tables_are_at_hand(const StoredTables *stored) {
  const Slab *slab = stored->slab;
  bool borrowed = false;
  if (!slab || context_enter(slab->device, &borrowed) != CUTENSOR_STATUS_SUCCESS) return !slab;
  CUcontext context = nullptr;
  driver.cuCtxGetCurrent(&context);
  const bool at_hand = context == slab->context && !is_gone(slab);
  context_leave(borrowed);
  return at_hand;
}
