/* The mock driver's contexts, memory and events. Work is done as soon as it is enqueued, but see late.h. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "block.h"
#include "card.h"
#include "late.h"

enum { MAX_NESTED_CONTEXTS = 8, MEMORY_ALIGNMENT = 256 };

/* An allocation so large is not poisoned, so that its unused pages cost nothing. */
enum { UNTOUCHED_BYTES = 1 << 28 };

/* A context is the address of its device's ordinal. */
static CUdevice primary_contexts[CARD_COUNT] = {0, 1};
static thread_local CUcontext stack[MAX_NESTED_CONTEXTS];
static thread_local int depth;

typedef struct {
  double milliseconds;
  StreamPoint point;
} Event;

static CUresult no_event(void) { return refuse(CUDA_ERROR_INVALID_VALUE, "a NULL event"); }
static CUresult no_context(void) { return refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current"); }

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  if (device < 0 || device >= CARD_COUNT) return refuse(CUDA_ERROR_INVALID_VALUE, "no device %d", device);
  *context = &primary_contexts[device];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = depth ? stack[depth - 1] : nullptr;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  if (!depth) return no_context();
  *device = *(CUdevice *)stack[depth - 1];
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  if (depth == MAX_NESTED_CONTEXTS)
    return refuse(CUDA_ERROR_INVALID_VALUE, "contexts are pushed and not popped");
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
  if (!depth) return no_context();
  *context = stack[--depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  late_finish_all();
  return depth ? CUDA_SUCCESS : no_context();
}

CUresult cuMemAlloc_v2(void **memory, size_t bytes) {
  if (!depth) return no_context();
  if (bytes == 0) return refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of 0 bytes");
  if (posix_memalign(memory, MEMORY_ALIGNMENT, bytes) != 0)
    return refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  if (bytes < UNTOUCHED_BYTES) memset(*memory, POISON_BYTE, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(void *memory) {
  if (!depth) return no_context();
  late_finish_all();
  free(memory);
  return CUDA_SUCCESS;
}

/* No context is ever destroyed, so an address identifies its allocation. */
CUresult cuPointerGetAttribute(void *value, int attribute, void *memory) {
  if (attribute != CU_POINTER_ATTRIBUTE_BUFFER_ID)
    return refuse(CUDA_ERROR_INVALID_VALUE, "no pointer attribute %d", attribute);
  *(unsigned long long *)value = (uintptr_t)memory;
  return CUDA_SUCCESS;
}

CUresult cuMemcpy(void *to, const void *from, size_t bytes) {
  if (!depth) return no_context();
  memcpy(to, from, bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsync(void *to, const void *from, size_t bytes, CUstream stream) {
  return depth ? late_copy(stream, to, from, bytes) : no_context();
}

static char *row_at(const CopyEnd *end, size_t row) {
  char *start = end->memory_type == CU_MEMORYTYPE_HOST ? end->host : end->device;
  return start + (end->first_row + row) * end->pitch + end->first_byte;
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *copy, CUstream stream) {
  size_t from = copy->from.pitch, to = copy->to.pitch;
  if (from < copy->row_bytes || to < copy->row_bytes || from > INT32_MAX || to > INT32_MAX)
    return refuse(CUDA_ERROR_INVALID_VALUE, "rows of %zu bytes have pitches %zu and %zu", copy->row_bytes,
                  from, to);
  CUresult result = CUDA_SUCCESS;
  for (size_t row = 0; row < copy->rows && result == CUDA_SUCCESS; row++)
    result = cuMemcpyAsync(row_at(&copy->to, row), row_at(&copy->from, row), copy->row_bytes, stream);
  return result;
}

CUresult cuStreamCreate(CUstream *stream, unsigned) {
  if (!depth) return no_context();
  *stream = malloc(1);
  return *stream ? CUDA_SUCCESS : refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
}

CUresult cuStreamSynchronize(CUstream stream) {
  late_finish(late_point(stream));
  return depth ? CUDA_SUCCESS : no_context();
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  late_finish(late_point(stream));
  free(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  if (!event) return no_event();
  return stream || depth ? late_wait(stream, ((Event *)event)->point) : no_context();
}

static thread_local double clock_skew;

double clock_milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec + clock_skew;
}

void clock_advance(double milliseconds) { clock_skew += milliseconds; }

CUresult cuEventCreate(CUevent *event, unsigned) {
  if (!depth) return no_context();
  *event = calloc(1, sizeof(Event));
  return *event ? CUDA_SUCCESS : refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  *(Event *)event = (Event){clock_milliseconds(), late_point(stream)};
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  if (!event) return no_event();
  late_finish(((Event *)event)->point);
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  *milliseconds = (float)(((Event *)end)->milliseconds - ((Event *)start)->milliseconds);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event) {
  free(event);
  return CUDA_SUCCESS;
}
