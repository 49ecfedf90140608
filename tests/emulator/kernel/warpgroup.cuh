/* The host's twin of src/cuda/kernels/hardware/warpgroup.cuh. A product happens at once, each thread working
 * out its own sums, so only a real GPU shows a missing wait for one. */
#pragma once

#include "hardware.cuh"

DEVICE void copy_bulk(void *to, const void *from, uint32_t bytes, Barrier *barrier) {
  for (uint32_t at = 0; at < bytes; at += 16)
    copy_async<16>(static_cast<char *>(to) + at, static_cast<const char *>(from) + at, true);
  barrier_arrive_after_copies(barrier);
}

template <bool TRANSPOSED>
DEVICE void store_matrices(void *row, const uint32_t (&words)[4]) {
  emulator_store_matrices(row, words, TRANSPOSED);
}

DEVICE uint32_t floats_to_f16(float low, float high) {
  return float_to_f16(low) | (uint32_t)float_to_f16(high) << 16;
}
DEVICE uint32_t floats_to_bf16(float low, float high) {
  return float_to_bf16(low) | (uint32_t)float_to_bf16(high) << 16;
}

DEVICE uint64_t matrix_descriptor(const void *start) {
  emulator_check_shared(start, 1024, 1024, "matrix_descriptor");
  return shared_address(start) / 16;
}

enum class Factors { F16, BF16, TF32 };

template <Factors FACTORS>
constexpr int INSTRUCTION_DEPTH = FACTORS == Factors::TF32 ? 8 : 16;

template <Factors FACTORS, bool TRANSPOSED>
DEVICE void read_matrix_line(uint64_t descriptor, int line, double *values) {
  constexpr int BYTES = 32 / INSTRUCTION_DEPTH<FACTORS>;
  for (int step = 0; step < INSTRUCTION_DEPTH<FACTORS>; step++) {
    const int offset =
        TRANSPOSED ? (line / 64 * 64 + step) * 128 + line % 64 * BYTES : line * 128 + step * BYTES;
    const uint64_t address = descriptor * 16 + (uint64_t)offset;
    uint32_t bits = 0;
    memcpy(&bits, shared_memory() + (address ^ (address >> 3 & 0x70)), BYTES);
    if constexpr (FACTORS == Factors::TF32)
      values[step] = __uint_as_float(bits >> 13 << 13);
    else
      values[step] = FACTORS == Factors::F16 ? f16_to_float((uint16_t)bits) : bf16_to_float((uint16_t)bits);
  }
}

template <Factors FACTORS, bool A_TRANSPOSED = false, bool B_TRANSPOSED = false, int SUMS>
DEVICE void warpgroup_multiply(float (&d)[SUMS], uint64_t a, uint64_t b, bool adds) {
  double rows[2][16], column[16];
  for (int half = 0; half < 2; half++)
    read_matrix_line<FACTORS, A_TRANSPOSED>(
        a, thread_index() / 32 % 4 * 16 + thread_index() % 32 / 4 + 8 * half, rows[half]);
  for (int j = 0; j < SUMS / 2; j++) {
    read_matrix_line<FACTORS, B_TRANSPOSED>(b, j / 2 * 8 + thread_index() % 4 * 2 + j % 2, column);
    for (int half = 0; half < 2; half++) {
      float &sum = d[j / 2 * 4 + 2 * half + j % 2];
      sum = emulator_tensor_dot(adds ? sum : 0, rows[half], column, INSTRUCTION_DEPTH<FACTORS>);
    }
  }
}

DEVICE void warpgroup_begin() {}
DEVICE void warpgroup_commit() {}
template <int PENDING>
DEVICE void warpgroup_wait() {}
template <int SUMS>
DEVICE void pin_sums(float (&)[SUMS]) {}
