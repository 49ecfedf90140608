/* Element types and scalars. Kernels include this file too. */
#ifndef RICCI_BASE_DTYPE_H
#define RICCI_BASE_DTYPE_H

#include <stdint.h>

#ifdef __CUDACC__
#define HOST_AND_DEVICE __host__ __device__ static inline
#else
#define HOST_AND_DEVICE static inline
#endif

typedef enum {
  DTYPE_F16,
  DTYPE_BF16,
  DTYPE_F32,
  DTYPE_F64,
  DTYPE_C32, /* two floats */
  DTYPE_C64, /* two doubles */
  DTYPE_I8,
  DTYPE_U8,
  DTYPE_I32,
  DTYPE_U32,
  DTYPE_I64,
  DTYPE_U64,
  DTYPE_COUNT
} Dtype;

/* Alpha, beta or gamma. The problem's arithmetic type says which member holds it; the rest are zero. */
typedef struct {
  double re, im;
  int64_t integer;
} Scalar;

HOST_AND_DEVICE int dtype_bytes(Dtype type) {
  switch (type) {
  case DTYPE_I8:
  case DTYPE_U8: return 1;
  case DTYPE_F16:
  case DTYPE_BF16: return 2;
  case DTYPE_F32:
  case DTYPE_I32:
  case DTYPE_U32: return 4;
  case DTYPE_C64: return 16;
  default: return 8;
  }
}

HOST_AND_DEVICE bool dtype_is_half(Dtype type) { return type == DTYPE_F16 || type == DTYPE_BF16; }
HOST_AND_DEVICE bool dtype_is_complex(Dtype type) { return type == DTYPE_C32 || type == DTYPE_C64; }
HOST_AND_DEVICE bool dtype_has_doubles(Dtype type) { return type == DTYPE_F64 || type == DTYPE_C64; }
HOST_AND_DEVICE bool dtype_is_integer(Dtype type) { return type >= DTYPE_I8; }
HOST_AND_DEVICE bool dtype_is_unsigned(Dtype type) {
  return type == DTYPE_U8 || type == DTYPE_U32 || type == DTYPE_U64;
}
HOST_AND_DEVICE bool scalar_is_zero(Scalar x) { return x.re == 0 && x.im == 0 && x.integer == 0; }
HOST_AND_DEVICE bool scalar_is_one(Scalar x) { return x.integer == 1 || (x.re == 1 && x.im == 0); }

static inline const char *dtype_name(Dtype type) {
  static const char *const names[DTYPE_COUNT] = {"f16", "bf16", "f32", "f64", "c32", "c64",
                                                 "i8",  "u8",   "i32", "u32", "i64", "u64"};
  return names[type];
}

#endif
