/* Copying the vector that an operand ends in. */
#pragma once

#include "hardware.cuh"

/* Like copy_async_part, but at once. That one counts as a read of all 16 bytes for compute-sanitizer, so it
 * may not be used where they could pass the end of an allocation. */
DEVICE void copy_last_vector(char *to, const char *from, int bytes) {
  *reinterpret_cast<uint4 *>(to) = {};
#pragma unroll 1
  for (int i = 0; i < bytes; i++) to[i] = from[i];
}

DEVICE void copy_vector_before(const char *end, char *to, const char *from, int bytes) {
  if (bytes > 0 && from + 16 > end) return copy_last_vector(to, from, bytes);
  copy_async_part(to, from, bytes);
}
