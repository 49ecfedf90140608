/* A warp runs for as long as it can before the next gets a turn, so that a missing barrier shows. */
#include "block.h"

#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "async.h"
#include "fiber.h"

enum { HARDWARE_BARRIERS = 16, GUARD_BYTES = 8192, MAILBOX_BYTES = 16384 };

typedef struct {
  uint32_t live, ready, arrived;
  WarpOperation *operation;
  void *arguments[WARP_LANES];
} Warp;

typedef struct {
  int arrived, expected;
  Sleepers sleepers;
} HardwareBarrier;

typedef struct {
  int warp_count, live_threads;
  bool backwards, waited_for_earlier;
  Warp warps[MAX_WARPS];
  HardwareBarrier barriers[HARDWARE_BARRIERS];
} Block;

/* What has been sent to the first block of the running cluster. */
typedef struct {
  size_t bytes;
  bool is_sent[MAILBOX_BYTES];
  char byte[MAILBOX_BYTES];
} Mail;

EmulatorPlace emulator_place;

static const Grid *running;
static Block block;
static Mail mail;
static Fiber host, fibers[MAX_THREADS];
static const char *sleep_reasons[MAX_THREADS];
static char fault[1024];
static alignas(1024) char guarded_shared[GUARD_BYTES + MAX_SHARED_BYTES + GUARD_BYTES];

static Warp *own_warp(void) { return &block.warps[emulator_place.thread / WARP_LANES]; }
static uint32_t own_lane_bit(void) { return 1U << emulator_place.thread % WARP_LANES; }

void emulator_fault(const char *format, ...) {
  int used =
      snprintf(fault, sizeof fault, "block %u, thread %d: ", emulator_place.block, emulator_place.thread);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(fault + used, sizeof fault - (size_t)used, format, arguments);
  va_end(arguments);
  fiber_switch(&fibers[emulator_place.thread], &host, true);
  unreachable();
}

/* Makes a ready thread the current one. With none, the host takes over. */
static Fiber *pick_next(void) {
  int warp = emulator_place.thread / WARP_LANES;
  for (int tried = 1; !block.warps[warp].ready; tried++) {
    if (tried == block.warp_count) return &host;
    warp = (warp + (block.backwards ? block.warp_count - 1 : 1)) % block.warp_count;
  }
  uint32_t *ready = &block.warps[warp].ready;
  int lane = block.backwards ? WARP_LANES - 1 - __builtin_clz(*ready) : __builtin_ctz(*ready);
  *ready &= ~(1U << lane);
  emulator_place.thread = warp * WARP_LANES + lane;
  return &fibers[emulator_place.thread];
}

/* No reason means that the thread has exited. */
static void yield(const char *reason) {
  sleep_reasons[emulator_place.thread] = reason;
  Fiber *self = &fibers[emulator_place.thread], *next = pick_next();
  if (next != self) fiber_switch(self, next, !reason);
}

static void join(Sleepers *sleepers) {
  sleepers->lanes[emulator_place.thread / WARP_LANES] |= own_lane_bit();
}

void block_sleep(Sleepers *sleepers, const char *reason) {
  join(sleepers);
  yield(reason);
}

void block_wake(Sleepers *sleepers) {
  for (int warp = 0; warp < block.warp_count; warp++) {
    block.warps[warp].ready |= sleepers->lanes[warp];
    sleepers->lanes[warp] = 0;
  }
}

static void release_if_complete(HardwareBarrier *barrier, int expected) {
  if (barrier->arrived < expected) return;
  barrier->arrived = 0;
  block_wake(&barrier->sleepers);
}

static void meet(HardwareBarrier *barrier, int expected, const char *reason) {
  join(&barrier->sleepers);
  barrier->arrived++;
  release_if_complete(barrier, expected);
  yield(reason);
}

void emulator_sync_block(void) { meet(&block.barriers[0], block.live_threads, "sync_block"); }

static HardwareBarrier *group_barrier(int barrier, int threads) {
  if (barrier < 1 || barrier >= HARDWARE_BARRIERS || threads <= 0 || threads % WARP_LANES != 0)
    emulator_fault("sync_group(%d, %d) is out of range", barrier, threads);
  HardwareBarrier *group = &block.barriers[barrier];
  if (group->arrived && group->expected != threads)
    emulator_fault("sync_group(%d, %d) meets threads that expect %d", barrier, threads, group->expected);
  group->expected = threads;
  return group;
}

void emulator_sync_group(int barrier, int threads) {
  meet(group_barrier(barrier, threads), threads, "sync_group");
}

void emulator_arrive_at_group(int barrier, int threads) {
  HardwareBarrier *group = group_barrier(barrier, threads);
  group->arrived++;
  release_if_complete(group, threads);
}

static void operate_if_complete(Warp *warp) {
  if (!warp->arrived || warp->arrived != warp->live) return;
  warp->operation(warp->arguments);
  warp->ready = warp->arrived;
  warp->arrived = 0;
}

void emulator_warp_operation(WarpOperation *operation, void *arguments) {
  Warp *warp = own_warp();
  if (warp->arrived && warp->operation != operation)
    emulator_fault("the lanes of a warp are at different warp-wide instructions");
  warp->operation = operation;
  warp->arguments[emulator_place.thread % WARP_LANES] = arguments;
  warp->arrived |= own_lane_bit();
  operate_if_complete(warp);
  yield("a warp-wide instruction");
}

void emulator_wait_for_earlier_kernels(void) { block.waited_for_earlier = true; }

void emulator_check_global_access(const char *instruction) {
  if (running->overlaps_earlier && !block.waited_for_earlier)
    emulator_fault("%s comes before wait_for_earlier_kernels", instruction);
}

void emulator_check_shared(const void *pointer, size_t bytes, size_t alignment, const char *instruction) {
  intptr_t offset = (intptr_t)pointer - (intptr_t)emulator_place.shared;
  if (offset < 0 || (size_t)offset + bytes > running->shared_bytes)
    emulator_fault("%s at offset %td is outside the %u bytes of shared memory", instruction, offset,
                   running->shared_bytes);
  if ((size_t)offset % alignment != 0)
    emulator_fault("%s at offset %td of shared memory is not aligned to %zu", instruction, offset, alignment);
}

void emulator_send_to_first_block(void *to, const void *value, size_t bytes) {
  emulator_check_shared(to, bytes, bytes, "send_to_first_block");
  const size_t offset = (size_t)((char *)to - emulator_place.shared);
  if (running->cluster_blocks < 2) emulator_fault("send_to_first_block needs a cluster");
  if (offset + bytes > MAILBOX_BYTES)
    emulator_fault("the emulator takes mail only up to offset %d", MAILBOX_BYTES);
  memcpy(mail.byte + offset, value, bytes);
  memset(mail.is_sent + offset, true, bytes);
  mail.bytes += bytes;
}

void emulator_deliver_mail(size_t bytes) {
  if (emulator_place.block % running->cluster_blocks != 0 || mail.bytes != bytes)
    emulator_fault("await_mailbox expects %zu bytes in a cluster's first block, and %zu were sent", bytes,
                   mail.bytes);
  for (size_t i = 0; i < MAILBOX_BYTES; i++)
    if (mail.is_sent[i]) emulator_place.shared[i] = mail.byte[i];
}

/* As on the hardware, nobody waits for a thread that has exited. */
static void thread_main(void) {
  running->kernel->enter(running->parameters);
  Warp *warp = own_warp();
  warp->live &= ~own_lane_bit();
  warp->arguments[emulator_place.thread % WARP_LANES] = nullptr;
  operate_if_complete(warp);
  release_if_complete(&block.barriers[0], --block.live_threads);
  yield(nullptr);
}

static void report_deadlock(void) {
  size_t used = (size_t)snprintf(fault, sizeof fault, "block %u is in deadlock:", emulator_place.block);
  for (int first = 0, end = 0; first < emulator_place.threads && used < sizeof fault; first = end) {
    const char *reason = sleep_reasons[first];
    while (end < emulator_place.threads && sleep_reasons[end] == reason) end++;
    used += (size_t)snprintf(fault + used, sizeof fault - used, " threads %d to %d %s%s;", first, end - 1,
                             reason ? "wait at " : "have exited", reason ? reason : "");
  }
}

static bool is_poison(const char *guard) {
  return (unsigned char)guard[0] == POISON_BYTE && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

static void run_threads(void) {
  for (int thread = 0; thread < emulator_place.threads; thread++) {
    Warp *warp = &block.warps[thread / WARP_LANES];
    warp->ready = warp->live |= 1U << thread % WARP_LANES;
    if (!fiber_start(&fibers[thread], thread_main)) {
      snprintf(fault, sizeof fault, "there is no memory for the threads' stacks");
      return;
    }
  }
  emulator_place.thread = block.backwards ? emulator_place.threads - 1 : 0;
  fiber_switch(&host, pick_next(), false);
  if (!fault[0] && block.live_threads) report_deadlock();
}

/* Returns whether the block waited for the earlier kernel. */
static bool run_block(uint32_t index) {
  int threads = (int)running->threads;
  char *shared = guarded_shared + GUARD_BYTES, *end = shared + running->shared_bytes;
  emulator_place = (EmulatorPlace){0, threads, index, running->blocks, shared};
  block = (Block){.warp_count = (threads + WARP_LANES - 1) / WARP_LANES,
                  .live_threads = threads,
                  .backwards = running->backwards != index % 2};
  async_reset(threads);
  memset(guarded_shared, POISON_BYTE, GUARD_BYTES + running->shared_bytes + GUARD_BYTES);
  ASAN_POISON_MEMORY_REGION(guarded_shared, GUARD_BYTES);
  ASAN_POISON_MEMORY_REGION(end, GUARD_BYTES);
  run_threads();
  ASAN_UNPOISON_MEMORY_REGION(guarded_shared, GUARD_BYTES);
  ASAN_UNPOISON_MEMORY_REGION(end, GUARD_BYTES);
  if (!fault[0] && !(is_poison(guarded_shared) && is_poison(end)))
    snprintf(fault, sizeof fault, "block %u wrote outside its %u bytes of shared memory", index,
             running->shared_bytes);
  return block.waited_for_earlier;
}

const char *grid_run(const Grid *grid) {
  running = grid;
  fault[0] = '\0';
  bool waited = false;
  const uint32_t cluster = grid->cluster_blocks;
  for (uint32_t i = 0; i < grid->blocks && !fault[0]; i++) {
    if (cluster > 1 && i % cluster == 0) memset(&mail, 0, sizeof mail);
    waited |= run_block(grid->backwards ? grid->blocks - 1 - i : i - i % cluster + (i + 1) % cluster);
  }
  if (fault[0]) return fault;
  return grid->overlaps_earlier && !waited ? "it overlaps earlier kernels, but never waits for them"
                                           : nullptr;
}
