/* Vectors of bytes, as wide as the instruction set that this file is compiled for. */
#ifndef RICCI_CPU_KERNELS_SIMD_H
#define RICCI_CPU_KERNELS_SIMD_H

#include <stdint.h>
#include <string.h>

#include "cpu/kernels/kernels.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define VECTORISED _Pragma("omp simd")
#ifdef __SANITIZE_ADDRESS__
#define UNROLLED /* checks on every copy of a loop's body are slow to compile */
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

#define EACH_OF_4(f, i, ...)                                                                                 \
  f(i, __VA_ARGS__), f((i) + 1, __VA_ARGS__), f((i) + 2, __VA_ARGS__), f((i) + 3, __VA_ARGS__)
#define EACH_OF_8(f, i, ...) EACH_OF_4(f, i, __VA_ARGS__), EACH_OF_4(f, (i) + 4, __VA_ARGS__)
#define EACH_OF_16(f, i, ...) EACH_OF_8(f, i, __VA_ARGS__), EACH_OF_8(f, (i) + 8, __VA_ARGS__)
#define EACH_OF_32(f, i, ...) EACH_OF_16(f, i, __VA_ARGS__), EACH_OF_16(f, (i) + 16, __VA_ARGS__)
#define EACH_OF_64(f, i, ...) EACH_OF_32(f, i, __VA_ARGS__), EACH_OF_32(f, (i) + 32, __VA_ARGS__)

#if defined(__AVX512BW__)
#define VECTOR_BYTES 64
#define EACH_BYTE EACH_OF_64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define EACH_BYTE EACH_OF_32
#else
#define VECTOR_BYTES 16
#define EACH_BYTE EACH_OF_16
#endif

#define VECTOR_OF(type) typeof(typeof(type) __attribute__((vector_size(VECTOR_BYTES))))
typedef VECTOR_OF(uint8_t) Bytes;

/* Byte i of the result is byte source(i, ...) of a followed by b. */
#ifdef __clang__
#define SHUFFLE(a, b, source, ...) __builtin_shufflevector(a, b, EACH_BYTE(source, 0, __VA_ARGS__))
#else
#define SHUFFLE(a, b, source, ...) __builtin_shuffle(a, b, (Bytes){EACH_BYTE(source, 0, __VA_ARGS__)})
#endif

INLINE Bytes load_bytes(const void *from) {
  Bytes bytes;
  memcpy(&bytes, from, sizeof bytes);
  return bytes;
}

INLINE void store_bytes(void *to, Bytes bytes) { memcpy(to, &bytes, sizeof bytes); }

/* Past the caches, where the processor can. The address is a multiple of the vector's size. */
INLINE void stream_bytes(void *to, Bytes bytes) {
#if VECTOR_BYTES == 64
  _mm512_stream_si512(to, (__m512i)bytes);
#elif VECTOR_BYTES == 32
  _mm256_stream_si256(to, (__m256i)bytes);
#elif defined(__SSE2__)
  _mm_stream_si128(to, (__m128i)bytes);
#else
  store_bytes(to, bytes);
#endif
}

/* The first `count` bytes, a multiple of 4, with zeros after them. Memory beyond them is not touched. */
INLINE Bytes load_first_bytes(const void *from, int count);
INLINE void store_first_bytes(void *to, Bytes bytes, int count);

#if VECTOR_BYTES == 64
INLINE __mmask32 first_halves(int count) { return _cvtu32_mask32((uint32_t)((UINT64_C(1) << count) - 1)); }
INLINE __mmask16 first_bytes(int count) { return (__mmask16)((1U << (count >> 2)) - 1); }
INLINE Bytes load_first_bytes(const void *from, int count) {
  return (Bytes)_mm512_maskz_loadu_epi32(first_bytes(count), from);
}
INLINE void store_first_bytes(void *to, Bytes bytes, int count) {
  _mm512_mask_storeu_epi32(to, first_bytes(count), (__m512i)bytes);
}
#elif VECTOR_BYTES == 32
INLINE __m256i first_bytes(int count) { return (__m256i)((__v8si){0, 4, 8, 12, 16, 20, 24, 28} < count); }
INLINE Bytes load_first_bytes(const void *from, int count) {
  return (Bytes)_mm256_maskload_epi32(from, first_bytes(count));
}
INLINE void store_first_bytes(void *to, Bytes bytes, int count) {
  _mm256_maskstore_epi32(to, first_bytes(count), (__m256i)bytes);
}
#else
INLINE Bytes load_first_bytes(const void *from, int count) {
  Bytes bytes = {};
  memcpy(&bytes, from, count);
  return bytes;
}
INLINE void store_first_bytes(void *to, Bytes bytes, int count) { memcpy(to, &bytes, count); }
#endif

/* The same for `count` elements of 2 bytes. */
INLINE Bytes load_first_halves(const void *from, int count) {
#if VECTOR_BYTES == 64
  return (Bytes)_mm512_maskz_loadu_epi16(first_halves(count), from);
#else
  Bytes bytes = {};
  memcpy(&bytes, from, count * sizeof(uint16_t));
  return bytes;
#endif
}

INLINE void store_first_halves(void *to, Bytes bytes, int count) {
#if VECTOR_BYTES == 64
  _mm512_mask_storeu_epi16(to, first_halves(count), (__m512i)bytes);
#else
  memcpy(to, &bytes, count * sizeof(uint16_t));
#endif
}

#define ZIP_SOURCE(i, width, half)                                                                           \
  ((i) / (width) % 2 * VECTOR_BYTES + (i) / (width) / 2 * (width) + (i) % (width) + (half) * VECTOR_BYTES / 2)
#define BOTH_HALVES(a, b, source, width)                                                                     \
  ((Zipped){SHUFFLE(a, b, source, width, 0), SHUFFLE(a, b, source, width, 1)})
#define ZIPPED(a, b, width) BOTH_HALVES(a, b, ZIP_SOURCE, width)

typedef struct {
  Bytes low, high;
} Zipped;

/* a0 b0 a1 b1 and so on, for elements of a width that is less than a vector's. */
INLINE Zipped zip(Bytes a, Bytes b, int width) {
  switch (width) {
  case 1: return ZIPPED(a, b, 1);
#if VECTOR_BYTES == 32
  case 2: { /* GCC takes 14 instructions for this one */
    __m256i low = _mm256_unpacklo_epi16((__m256i)a, (__m256i)b);
    __m256i high = _mm256_unpackhi_epi16((__m256i)a, (__m256i)b);
    return ZIPPED((Bytes)low, (Bytes)high, 16);
  }
#else
  case 2: return ZIPPED(a, b, 2);
#endif
  case 4: return ZIPPED(a, b, 4);
  case 8: return ZIPPED(a, b, 8);
  default: return ZIPPED(a, b, 16);
  }
}

/* The two below are single instructions that need no table of indices. */
#define QUAD_ZIP_SOURCE(i, width, half)                                                                      \
  ((i) / (width) % 2 * VECTOR_BYTES + (i) / QUAD_BYTES * QUAD_BYTES +                                        \
   (i) % QUAD_BYTES / (width) / 2 * (width) + (i) % (width) + (half) * QUAD_BYTES / 2)
#define UNZIP_SOURCE(i, width, half) (((i) / (width) * 2 + (half)) * (width) + (i) % (width))

/* Zips each 16 bytes by themselves. */
INLINE Zipped zip_quads(Bytes a, Bytes b, int width) {
  switch (width) {
  case 1: return BOTH_HALVES(a, b, QUAD_ZIP_SOURCE, 1);
  case 2: return BOTH_HALVES(a, b, QUAD_ZIP_SOURCE, 2);
  case 4: return BOTH_HALVES(a, b, QUAD_ZIP_SOURCE, 4);
  default: return BOTH_HALVES(a, b, QUAD_ZIP_SOURCE, 8);
  }
}

/* The even and the odd elements of a and then b, for a width of 16 bytes or half a vector. */
INLINE Zipped unzip(Bytes a, Bytes b, int width) {
  return width == QUAD_BYTES ? BOTH_HALVES(a, b, UNZIP_SOURCE, QUAD_BYTES)
                             : BOTH_HALVES(a, b, UNZIP_SOURCE, (VECTOR_BYTES / 2));
}

#endif
