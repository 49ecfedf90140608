/* Rings of buffers in shared memory, which barriers guard. */
#pragma once

#include "hardware.cuh"

struct RingCursor {
  int slot = 0;
  uint32_t parity = 0;

  DEVICE void advance(int slots) {
    if (++slot == slots) slot = 0, parity ^= 1;
  }
};

DEVICE void warp_arrive(Barrier *barrier) {
  sync_warp();
  if (thread_index() % 32 == 0) barrier_arrive(barrier);
}

/* An arrival after copies does not publish ordinary stores, so the warp arrives once more. */
DEVICE void arrive_after_copies_and_stores(Barrier *barrier) {
  barrier_arrive_after_copies(barrier);
  warp_arrive(barrier);
}
DEVICE int copy_and_store_arrivals(int threads) { return threads + threads / 32; }
