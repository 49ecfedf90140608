/* The CUDA types and built-in functions that kernels use without a wrapper. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

// These names are CUDA's.
// NOLINTBEGIN(bugprone-reserved-identifier)

#define __host__
#define __device__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

template <typename T>
struct alignas(2 * sizeof(T)) BuiltinPair {
  T x, y;
};
template <typename T>
struct alignas(4 * sizeof(T)) BuiltinQuad {
  T x, y, z, w;
};
using int2 = BuiltinPair<int>;
using uint2 = BuiltinPair<unsigned>;
using float2 = BuiltinPair<float>;
using double2 = BuiltinPair<double>;
using int4 = BuiltinQuad<int>;
using uint4 = BuiltinQuad<unsigned>;
using float4 = BuiltinQuad<float>;

inline int2 make_int2(int x, int y) { return {x, y}; }
inline uint2 make_uint2(unsigned x, unsigned y) { return {x, y}; }
inline float2 make_float2(float x, float y) { return {x, y}; }
inline double2 make_double2(double x, double y) { return {x, y}; }
inline int4 make_int4(int x, int y, int z, int w) { return {x, y, z, w}; }
inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) { return {x, y, z, w}; }
inline float4 make_float4(float x, float y, float z, float w) { return {x, y, z, w}; }

template <typename A, typename B, typename Common = decltype(A() + B())>
Common min(A a, B b) {
  return Common(b) < Common(a) || isnan(double(a)) ? Common(b) : Common(a);
}
template <typename A, typename B, typename Common = decltype(A() + B())>
Common max(A a, B b) {
  return Common(b) > Common(a) || isnan(double(a)) ? Common(b) : Common(a);
}

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __double2loint(double x) { return __builtin_bit_cast(int2, x).x; }
inline int __double2hiint(double x) { return __builtin_bit_cast(int2, x).y; }
inline double __hiloint2double(int high, int low) { return __builtin_bit_cast(double, make_int2(low, high)); }

/* Images are compiled with no contraction, so each of these rounds once. */
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dmul_rn(double a, double b) { return a * b; }

inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t(a) * b >> 32); }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return uint64_t(__uint128_t(a) * b >> 64); }
inline int __clz(unsigned x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(unsigned x) { return __builtin_ffs(int(x)); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= unsigned(bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

template <typename T>
T __ldg(const T *from) {
  return *from;
}
#define __ldcs __ldg
#define __ldcg __ldg
template <typename T, typename Value>
void __stcs(T *to, Value value) {
  *to = value;
}
#define __stcg __stcs

/* One thread runs at a time, so memory is always in order. */
inline void __threadfence() {}
inline void __threadfence_block() {}

template <typename Integer, typename Value>
Integer atomicAdd(Integer *address, Value value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}
template <typename Integer, typename Value>
Integer atomicOr(Integer *address, Value value) {
  return __atomic_fetch_or(address, value, __ATOMIC_RELAXED);
}
template <typename Integer, typename Value>
Integer atomicMax(Integer *address, Value value) {
  return __atomic_exchange_n(address, max(*address, Integer(value)), __ATOMIC_RELAXED);
}

// NOLINTEND(bugprone-reserved-identifier)
