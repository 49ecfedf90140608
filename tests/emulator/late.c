#include "late.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A copy, a wait, or both. */
typedef struct Work {
  struct Work *next;
  StreamPoint point, awaited;
  void *to;
  const void *from;
  size_t bytes;
} Work;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static Work *oldest;
static _Atomic uint64_t given;

StreamPoint late_point(CUstream stream) { return (StreamPoint){stream, given}; }

static void perform(const Work *work) {
  late_finish(work->awaited);
  if (work->bytes) memcpy(work->to, work->from, work->bytes);
}

static CUresult enqueue(CUstream stream, Work work) {
  const char *copies = getenv("RICCI_EMULATOR_COPIES");
  if (!copies || strcmp(copies, "late") != 0) {
    perform(&work);
    return CUDA_SUCCESS;
  }
  Work *kept = malloc(sizeof *kept), **end = &oldest;
  if (!kept) return refuse(CUDA_ERROR_OUT_OF_MEMORY, "out of memory");
  pthread_mutex_lock(&lock);
  *kept = work;
  kept->point = (StreamPoint){stream, ++given};
  while (*end) end = &(*end)->next;
  *end = kept;
  pthread_mutex_unlock(&lock);
  return CUDA_SUCCESS;
}

CUresult late_copy(CUstream stream, void *to, const void *from, size_t bytes) {
  return enqueue(stream, (Work){.to = to, .from = from, .bytes = bytes});
}

CUresult late_wait(CUstream stream, StreamPoint point) { return enqueue(stream, (Work){.awaited = point}); }

static Work *take_next(StreamPoint point) {
  Work **link = &oldest;
  while (*link && (*link)->point.stream != point.stream) link = &(*link)->next;
  Work *work = *link;
  if (!work || work->point.given > point.given) return nullptr;
  *link = work->next;
  return work;
}

void late_finish(StreamPoint point) {
  pthread_mutex_lock(&lock);
  for (Work *work; (work = take_next(point)); free(work)) perform(work);
  pthread_mutex_unlock(&lock);
}

void late_finish_all(void) {
  pthread_mutex_lock(&lock);
  while (oldest) late_finish(oldest->point);
  pthread_mutex_unlock(&lock);
}
