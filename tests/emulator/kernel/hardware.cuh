/* The host's twin of src/cuda/kernels/hardware/hardware.cuh, which says what each function does. */
#pragma once

#include "builtins.cuh"
#include "emulator/emulator.h"
#include "support/narrow.h"

#define DEVICE inline
#define DEVICE_OUTLINED __attribute__((noinline))

template <typename Parameters, void (*BODY)(const Parameters &)>
void enter_kernel(const void *parameters) {
  BODY(*static_cast<const Parameters *>(parameters));
}

/* Two levels, so that a name made by a macro is expanded before it is pasted. */
#define KERNEL(name, Parameters, max_threads, min_blocks) EXPORT_KERNEL(name, Parameters, max_threads)
#define EXPORT_KERNEL(name, Parameters, max_threads)                                                         \
  static void name##_body(const Parameters &p);                                                              \
  extern "C" const EmulatedKernel name = {enter_kernel<Parameters, name##_body>, sizeof(Parameters),         \
                                          max_threads, IMAGE_IS_HOPPER_ONLY};                                \
  static void name##_body(const Parameters &p)

DEVICE int thread_index() { return emulator_place.thread; }
DEVICE int thread_count() { return emulator_place.threads; }
DEVICE uint32_t block_index() { return emulator_place.block; }
DEVICE uint32_t block_count() { return emulator_place.blocks; }

DEVICE char *shared_memory() { return emulator_place.shared; }
DEVICE uint32_t shared_address(const void *pointer) {
  return (uint32_t)((const char *)pointer - shared_memory());
}

DEVICE char *shared_pointer(uint32_t address) { return shared_memory() + address; }
template <typename T>
DEVICE T *global_element(T *base, int index) {
  return reinterpret_cast<T *>((uintptr_t)base + (uintptr_t)index * sizeof(T));
}

DEVICE void sync_block() { emulator_sync_block(); }
DEVICE void sync_warp() { emulator_sync_warp(); }
DEVICE void sync_group(int barrier, int threads) { emulator_sync_group(barrier, threads); }

DEVICE void arrive_at_group(int barrier, int threads) { emulator_arrive_at_group(barrier, threads); }

DEVICE uint32_t shuffle_word(uint32_t value, int lane) { return emulator_shuffle(value, lane); }
DEVICE uint32_t shuffle_xor_word(uint32_t value, int mask) {
  return emulator_shuffle(value, thread_index() ^ mask);
}
DEVICE uint32_t warp_ballot(bool vote) { return emulator_ballot(vote); }
DEVICE uint32_t warp_sum(uint32_t value) { return emulator_warp_sum(value); }
DEVICE uint32_t warp_or(uint32_t value) {
  for (int mask = 1; mask < WARP_LANES; mask *= 2) value |= shuffle_xor_word(value, mask);
  return value;
}

DEVICE void let_next_kernel_start() {}
DEVICE void wait_for_earlier_kernels() { emulator_wait_for_earlier_kernels(); }

template <int BYTES, bool BYPASSES_L1 = BYTES == 16>
DEVICE void copy_async(void *to, const void *from, bool wanted) {
  static_assert(BYTES == 4 || BYTES == 8 || BYTES == 16);
  emulator_copy_async(to, from, BYTES, wanted);
}
template <int BYTES>
DEVICE void copy_async_if(void *to, const void *from, bool wanted) {
  if (wanted) copy_async<BYTES>(to, from, true);
}
DEVICE void copy_async_part(void *to, const void *from, int bytes) {
  if ((uintptr_t)from % 16 && bytes) emulator_fault("copy_async_part from %p is not aligned", from);
  alignas(16) char padded[16] = {};
  if (bytes) memcpy(padded, from, sizeof padded); /* as compute-sanitizer counts it */
  memset(padded + bytes, 0, sizeof padded - (size_t)bytes);
  copy_async<16>(to, padded, true);
}
template <typename Bits>
DEVICE Bits load_if(const Bits *from, bool wanted) {
  return wanted ? *from : 0;
}
template <typename Bits>
DEVICE void store_shared_if(Bits *to, Bits bits, bool wanted) {
  if (wanted) *to = bits;
}
DEVICE void fence_for_async_readers() {}
DEVICE void store_bulk(void *to, const void *from, uint32_t bytes) { emulator_store_bulk(to, from, bytes); }
DEVICE void store_bulk_commit() { emulator_store_commit(); }
template <int PENDING>
DEVICE void store_bulk_wait() {
  emulator_store_wait(PENDING);
}
DEVICE void copy_async_commit() { emulator_copy_commit(); }
template <int PENDING>
DEVICE void copy_async_wait() {
  emulator_copy_wait(PENDING);
}

struct Barrier {
  uint64_t state;
};
DEVICE void barrier_init(Barrier *barrier, int arrivals) { emulator_barrier_init(&barrier->state, arrivals); }
DEVICE void barrier_arrive(Barrier *barrier) { emulator_barrier_arrive(&barrier->state); }
DEVICE void barrier_arrive_after_copies(Barrier *barrier) {
  emulator_barrier_arrive_after_copies(&barrier->state);
}
DEVICE void barrier_wait(Barrier *barrier, uint32_t parity) {
  emulator_barrier_wait(&barrier->state, parity);
}

template <int REGISTERS>
DEVICE void registers_grow() {
  static_assert(REGISTERS >= 24 && REGISTERS <= 256 && REGISTERS % 8 == 0);
}
template <int REGISTERS>
DEVICE void registers_shrink() {
  registers_grow<REGISTERS>();
}

DEVICE void mma_f64(double (&d)[4], const double (&a)[4], const double (&b)[2]) { emulator_mma_f64(d, a, b); }
DEVICE void mma_tf32(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator_mma_f32(MMA_TF32, d, a, b);
}
DEVICE void mma_f16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator_mma_f32(MMA_F16, d, a, b);
}
DEVICE void mma_bf16(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  emulator_mma_f32(MMA_BF16, d, a, b);
}

/* Ties go away from zero. */
DEVICE uint32_t round_to_tf32(float value) {
  return (__float_as_uint(value) + (isfinite(value) ? 1U << 12 : 0)) >> 13 << 13;
}

template <bool TRANSPOSED>
DEVICE void load_matrices(uint32_t (&words)[4], const void *row) {
  emulator_load_matrices(words, row, TRANSPOSED);
}

DEVICE float max_or_nan(float a, float b) { return a > b || isnan(a) ? a : b; }
DEVICE float min_or_nan(float a, float b) { return a < b || isnan(a) ? a : b; }

DEVICE float f16_to_float(uint16_t bits) { return (float)narrow_decode(bits, NARROW_F16); }
DEVICE float bf16_to_float(uint16_t bits) { return __uint_as_float((uint32_t)bits << 16); }
DEVICE uint16_t float_to_f16(float value) { return narrow_encode(value, NARROW_F16); }
DEVICE uint16_t float_to_bf16(float value) { return narrow_encode(value, NARROW_BF16); }
DEVICE uint16_t double_to_f16(double value) { return narrow_encode(value, NARROW_F16); }
DEVICE uint16_t double_to_bf16(double value) { return narrow_encode(value, NARROW_BF16); }
