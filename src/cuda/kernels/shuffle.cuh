/* Wider values between the lanes of a warp. */
#pragma once

#include "hardware.cuh"

DEVICE int64_t shuffle_offset(int64_t value, int lane) {
  return (int64_t)((uint64_t)shuffle_word((uint32_t)(value >> 32), lane) << 32 |
                   shuffle_word((uint32_t)value, lane));
}

/* The shuffle tells the compiler that all lanes agree, which saves registers and instructions. */
DEVICE int warp_index() { return (int)shuffle_word(thread_index() / 32, 0); }
