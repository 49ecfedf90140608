/* Gathers lines of elements, 4 bytes or wider and of any layout, into rows of 128 bytes in shared memory. */
#pragma once

#include "cuda/kernels/contract/lines.cuh"
#include "cuda/kernels/contract/tile.h"

constexpr int GATHERERS = 128;

/* Reversing the line's low bits spreads any patch of 2^i lines by 2^j steps over all the banks. */
template <typename Element>
DEVICE int gathered_offset(int line, int step) {
  constexpr int DEPTH = TILE_LINE_BYTES / sizeof(Element);
  const int reversed = (line & 1) << 3 | (line & 2) << 1 | (line & 4) >> 1 | (line & 8) >> 3;
  return line * TILE_LINE_BYTES + (step ^ reversed * DEPTH / 16) * (int)sizeof(Element);
}

/* Lane i brings the offset of step i. A thread keeps its place in each patch of 16 lines, so `count` is
 * rounded up to whole patches. Steps that do not exist become zeros. */
template <typename Element>
DEVICE void gather_lines(const char *const *source, int count, char *to, int depth_lanes_log2,
                         int64_t step_offset, uint32_t steps_that_exist) {
#pragma unroll
  for (int pass = 0; pass < 16 * TILE_LINE_BYTES / (int)sizeof(Element) / GATHERERS; pass++) {
    const int place = thread_index() % GATHERERS + pass * GATHERERS, first = place >> depth_lanes_log2 & 15;
    const int step = (place & ((1 << depth_lanes_log2) - 1)) | place >> (depth_lanes_log2 + 4)
                                                                            << depth_lanes_log2;
    const int64_t offset = shuffle_offset(step_offset, step) * (int64_t)sizeof(Element);
    const bool exists = steps_that_exist >> step & 1;
    char *staged = to + gathered_offset<Element>(first, step);
#pragma unroll 1
    for (int line = 0; line < count; line += 64) {
      const char *from[4];
#pragma unroll
      for (int i = 0; i < 4; i++) from[i] = source[first + line + 16 * i];
#pragma unroll
      for (int i = 0; i < 4; i++)
        if (line + 16 * i < count)
          copy_async<sizeof(Element), false>(staged + (line + 16 * i) * TILE_LINE_BYTES, from[i] + offset,
                                             exists);
    }
  }
}
