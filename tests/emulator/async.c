/* A copy spoils its destination at once, and fills it as late as the hardware might. */
#include "async.h"

#include <stdlib.h>
#include <string.h>

#include "block.h"

enum { MAX_COPY_BYTES = 16, MAX_BARRIERS = 256 };

typedef struct {
  void *to;
  const void *from; /* or NULL if the data is here */
  char data[MAX_COPY_BYTES];
  int bytes, group;
} Copy;

/* A thread's copies, as a ring. Both counts run from the start of the block. */
typedef struct {
  Copy *ring;
  size_t capacity, issued, landed;
  int committed_groups;
} CopyQueue;

/* An arrival that is due once a thread's first `issued` copies have landed. */
typedef struct {
  CopyQueue *queue;
  size_t issued;
} LateArrival;

typedef struct {
  const uint64_t *state;
  int expected, missing;
  uint32_t phase;
  Sleepers sleepers;
  int late_count;
  LateArrival late[MAX_THREADS];
} SharedBarrier;

/* A barrier's word in shared memory holds this plus its index, so that an overwritten one is noticed. */
static const uint64_t BARRIER_MARK = 0xBA221E2000000000;

static CopyQueue queues[MAX_THREADS], store_queues[MAX_THREADS];
static SharedBarrier barriers[MAX_BARRIERS];
static int barrier_count;

static void empty(CopyQueue *queue) { *queue = (CopyQueue){queue->ring, queue->capacity, 0, 0, 0}; }

void async_reset(int threads) {
  for (int i = 0; i < threads; i++) empty(&queues[i]), empty(&store_queues[i]);
  barrier_count = 0;
}

static CopyQueue *own_queue(void) { return &queues[emulator_place.thread]; }
static Copy *copy_at(const CopyQueue *queue, size_t index) {
  return &queue->ring[index & (queue->capacity - 1)];
}

static void grow(CopyQueue *queue) {
  CopyQueue old = *queue;
  size_t capacity = old.capacity ? 2 * old.capacity : 16;
  Copy *ring = malloc(capacity * sizeof(Copy));
  if (!ring) emulator_fault("there is no memory for the copies in flight");
  queue->ring = ring;
  queue->capacity = capacity;
  for (size_t i = old.landed; i < old.issued; i++) *copy_at(queue, i) = *copy_at(&old, i);
  free(old.ring);
}

static void land_oldest(CopyQueue *queue) {
  const Copy *copy = copy_at(queue, queue->landed++);
  memcpy(copy->to, copy->from ? copy->from : copy->data, (size_t)copy->bytes);
}

static Copy *issue(CopyQueue *queue, void *to, int bytes) {
  if (queue->issued - queue->landed == queue->capacity) grow(queue);
  Copy *copy = copy_at(queue, queue->issued++);
  *copy = (Copy){.to = to, .bytes = bytes, .group = queue->committed_groups};
  return copy;
}

static void land_groups(CopyQueue *queue, int pending_groups) {
  while (queue->landed < queue->issued &&
         copy_at(queue, queue->landed)->group < queue->committed_groups - pending_groups)
    land_oldest(queue);
}

void emulator_copy_async(void *to, const void *from, int bytes, bool wanted) {
  size_t size = (size_t)bytes;
  emulator_check_global_access("copy_async");
  emulator_check_shared(to, size, size, "copy_async");
  if ((uintptr_t)from % size != 0) emulator_fault("copy_async from %p is not aligned to %d", from, bytes);
  Copy *copy = issue(own_queue(), to, bytes);
  if (wanted) memcpy(copy->data, from, size);
  memset(to, POISON_BYTE, size);
}

void emulator_copy_commit(void) { own_queue()->committed_groups++; }

void emulator_copy_wait(int pending_groups) { land_groups(own_queue(), pending_groups); }

void emulator_store_bulk(void *to, const void *from, uint32_t bytes) {
  emulator_check_global_access("store_bulk");
  emulator_check_shared(from, bytes, MAX_COPY_BYTES, "store_bulk");
  if (!bytes || ((uintptr_t)to | bytes) % MAX_COPY_BYTES)
    emulator_fault("store_bulk of %u bytes to %p is not in whole vectors", bytes, to);
  issue(&store_queues[emulator_place.thread], to, (int)bytes)->from = from;
}

void emulator_store_commit(void) { store_queues[emulator_place.thread].committed_groups++; }

void emulator_store_wait(int pending_groups) {
  land_groups(&store_queues[emulator_place.thread], pending_groups);
}

void emulator_barrier_init(uint64_t *state, int arrivals) {
  emulator_check_shared(state, sizeof *state, sizeof *state, "barrier_init");
  int index = 0;
  while (index < barrier_count && barriers[index].state != state) index++;
  if (index == MAX_BARRIERS || arrivals < 1)
    emulator_fault("barrier %d expects %d arrivals", index, arrivals);
  if (index == barrier_count) barrier_count++;
  memset(&barriers[index], 0, offsetof(SharedBarrier, late));
  barriers[index].state = state;
  barriers[index].expected = barriers[index].missing = arrivals;
  *state = BARRIER_MARK + (uint64_t)index;
}

static SharedBarrier *barrier_at(const uint64_t *state) {
  uint64_t index = *state - BARRIER_MARK;
  if (index >= (uint64_t)barrier_count || barriers[index].state != state)
    emulator_fault("a barrier is used before barrier_init, or was overwritten");
  return &barriers[index];
}

static void arrive(SharedBarrier *barrier) {
  if (--barrier->missing > 0) return;
  barrier->missing = barrier->expected;
  barrier->phase++;
  block_wake(&barrier->sleepers);
}

void emulator_barrier_arrive(const uint64_t *state) { arrive(barrier_at(state)); }

static void deliver_late_arrivals(SharedBarrier *barrier) {
  for (int i = 0; i < barrier->late_count; i++) {
    LateArrival late = barrier->late[i];
    while (late.queue->landed < late.issued) land_oldest(late.queue);
    arrive(barrier);
  }
  barrier->late_count = 0;
}

void emulator_barrier_arrive_after_copies(const uint64_t *state) {
  SharedBarrier *barrier = barrier_at(state);
  if (barrier->late_count == MAX_THREADS) deliver_late_arrivals(barrier);
  barrier->late[barrier->late_count++] = (LateArrival){own_queue(), own_queue()->issued};
  block_wake(&barrier->sleepers);
}

void emulator_barrier_wait(const uint64_t *state, uint32_t parity) {
  if (parity > 1) emulator_fault("barrier_wait with parity %u", parity);
  SharedBarrier *barrier = barrier_at(state);
  while (barrier->phase % 2 == parity) {
    if (barrier->late_count)
      deliver_late_arrivals(barrier);
    else
      block_sleep(&barrier->sleepers, "barrier_wait");
  }
}
