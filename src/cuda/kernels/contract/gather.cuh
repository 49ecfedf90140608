/* Gathers lines of elements, 4 bytes or wider and of any layout, into rows of 128 bytes in shared memory. */
#pragma once

#include "cuda/kernels/contract/lines.cuh"
#include "cuda/kernels/contract/tile.h"

constexpr int GATHERERS = 128, GATHERED_AT_ONCE = 8;

/* Reversing the line's low bits spreads any patch of 2^i lines by 2^j steps over all the banks. Vectors
 * stay whole if the highest of those bits is masked out. */
template <typename Element>
DEVICE int gathered_offset(int line, int step, int mask = 15) {
  constexpr int DEPTH = TILE_LINE_BYTES / sizeof(Element);
  const int reversed = (line & 1) << 3 | (line & 2) << 1 | (line & 4) >> 1 | (line & mask & 8) >> 3;
  return line * TILE_LINE_BYTES + (step ^ reversed * DEPTH / 16) * (int)sizeof(Element);
}

/* One step of every 16th line, BATCH at a time and then fewer. */
template <int BYTES, bool BYPASSES_L1, int BATCH = GATHERED_AT_ONCE>
DEVICE void gather_step(const char *const *source, int count, char *to, int64_t offset, bool exists) {
#pragma unroll 1
  while (count > 16 * (BATCH - 1)) {
    const char *from[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) from[i] = source[16 * i];
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      copy_async<BYTES, BYPASSES_L1>(to + 16 * i * TILE_LINE_BYTES, from[i] + offset, exists);
    count -= 16 * BATCH, source += 16 * BATCH, to += 16 * BATCH * TILE_LINE_BYTES;
    if (BATCH < GATHERED_AT_ONCE) break;
  }
  if constexpr (BATCH > 1) gather_step<BYTES, BYPASSES_L1, BATCH / 2>(source, count, to, offset, exists);
}

/* Lane `first_lane` + i brings the offset of step i. A thread keeps its place in each patch of 16 lines, so
 * `count` is rounded up to whole patches. Steps that do not exist become zeros. */
template <typename Element>
DEVICE void gather_lines(const char *const *source, int count, char *to, int depth_lanes_log2,
                         int64_t step_offset, uint32_t steps_that_exist, int first_lane = 0, int mask = 15) {
#pragma unroll
  for (int pass = 0; pass < 16 * TILE_LINE_BYTES / (int)sizeof(Element) / GATHERERS; pass++) {
    const int place = thread_index() % GATHERERS + pass * GATHERERS, first = place >> depth_lanes_log2 & 15;
    const int step = (place & ((1 << depth_lanes_log2) - 1)) | place >> (depth_lanes_log2 + 4)
                                                                            << depth_lanes_log2;
    gather_step<sizeof(Element), false>(
        source + first, count, to + gathered_offset<Element>(first, step, mask),
        shuffle_offset(step_offset * (int64_t)sizeof(Element), first_lane + step),
        steps_that_exist >> (first_lane + step) & 1);
  }
}
