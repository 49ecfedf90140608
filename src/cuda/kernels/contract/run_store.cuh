/* Stores of a contiguous run from shared memory, where it lies as far from a vector's boundary as in global
 * memory. The L2 cache takes about as long over part of a sector as over four whole ones, so the whole
 * sectors go in one bulk copy, and the loose elements at the two ends in one instruction. */
#pragma once

#include "cuda/kernels/memory.h"
#include "hardware.cuh"

template <typename Element>
struct RunStore {
  static constexpr int SECTOR = SECTOR_BYTES / sizeof(Element), LOOSE_THREADS = 2 * SECTOR;
  Element *const to;
  const Element *const from;
  const int length;
  const int head = min((int)(-(uint32_t)(uintptr_t)to % SECTOR_BYTES / sizeof(Element)), length);
  const int body = (length - head) & -SECTOR;

  DEVICE void start_body() const {
    if (body) store_bulk(to + head, from + head, body * sizeof(Element));
  }

  /* Each of LOOSE_THREADS threads has one of the loose elements, or none: then this is not under `length`. */
  DEVICE int loose_position(int thread) const {
    return thread >= SECTOR ? head + body + thread - SECTOR : thread < head ? thread : length;
  }
};

/* Calls run(i) for COUNT runs, and stores the thread's loose element of each. The loads overlap. */
template <typename Element, int COUNT, typename Runs>
DEVICE void store_loose_elements(int thread, Runs run) {
  Element value[COUNT] = {}, *to[COUNT];
#pragma unroll
  for (int i = 0; i < COUNT; i++) {
    const RunStore<Element> store = run(i);
    const int position = store.loose_position(thread);
    to[i] = position < store.length ? store.to + position : nullptr;
    if (to[i]) value[i] = store.from[position];
  }
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    if (to[i]) *global_element(to[i], 0) = value[i];
}
