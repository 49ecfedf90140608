#include "cli/element.h"

#include <math.h>

const ElementType element_types[] = {
    {"f16", {"fp16", "float16", "half"}, CUDA_R_16F, 2, 11},
    {"bf16", {"bfloat16"}, CUDA_R_16BF, 2, 8},
    {"f32", {"fp32", "float32", "float"}, CUDA_R_32F, 4, 24},
    {"f64", {"fp64", "float64", "double"}, CUDA_R_64F, 8, 53},
    {"c32", {"complex64"}, CUDA_C_32F, 8, 24},
    {"c64", {"complex128"}, CUDA_C_64F, 16, 53},
    {"i8", {"int8"}, CUDA_R_8I, 1, 0},
    {"u8", {"uint8"}, CUDA_R_8U, 1, 0},
    {"i32", {"int32"}, CUDA_R_32I, 4, 0},
    {"u32", {"uint32"}, CUDA_R_32U, 4, 0},
    {"i64", {"int64"}, CUDA_R_64I, 8, 0},
    {"u64", {"uint64"}, CUDA_R_64U, 8, 0},
    {},
};

const ElementType *element_type_of(cudaDataType_t code) {
  const ElementType *type = element_types;
  while (type->name && type->code != code) type++;
  return type;
}

typedef union {
  float number;
  uint32_t bits;
} Float;

/* Shifted into a float's place, an f16's bits give its value times this. */
constexpr float F16_SCALE = 0x1p-112F;

static float from_f16(uint32_t bits) {
  if ((bits & 0x7c00) == 0x7c00) return NAN;
  return (Float){.bits = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13}.number / F16_SCALE;
}

static uint16_t to_f16(float number) {
  uint32_t bits = (Float){number * F16_SCALE}.bits;
  return (uint16_t)((bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff));
}

Number element_load(const ElementType *type, const void *array, int64_t index) {
  switch (type->code) {
  case CUDA_R_16F: return from_f16(((const uint16_t *)array)[index]);
  case CUDA_R_16BF: return (Float){.bits = (uint32_t)((const uint16_t *)array)[index] << 16}.number;
  case CUDA_R_32F: return ((const float *)array)[index];
  case CUDA_R_64F: return ((const double *)array)[index];
  case CUDA_C_32F: return ((const float complex *)array)[index];
  case CUDA_C_64F: return ((const double complex *)array)[index];
  case CUDA_R_8I: return ((const int8_t *)array)[index];
  case CUDA_R_8U: return ((const uint8_t *)array)[index];
  case CUDA_R_32I: return ((const int32_t *)array)[index];
  case CUDA_R_32U: return ((const uint32_t *)array)[index];
  case CUDA_R_64I: return ((const int64_t *)array)[index];
  default: return ((const uint64_t *)array)[index];
  }
}

void element_store(const ElementType *type, void *array, int64_t index, Number value) {
  switch (type->code) {
  case CUDA_R_16F: ((uint16_t *)array)[index] = to_f16((float)value); break;
  case CUDA_R_16BF: ((uint16_t *)array)[index] = (uint16_t)((Float){(float)value}.bits >> 16); break;
  case CUDA_R_32F: ((float *)array)[index] = (float)value; break;
  case CUDA_R_64F: ((double *)array)[index] = (double)value; break;
  case CUDA_C_32F: ((float complex *)array)[index] = (float complex)value; break;
  case CUDA_C_64F: ((double complex *)array)[index] = (double complex)value; break;
  case CUDA_R_8I:
  case CUDA_R_8U: ((uint8_t *)array)[index] = (uint8_t)(int64_t)value; break;
  case CUDA_R_32I:
  case CUDA_R_32U: ((uint32_t *)array)[index] = (uint32_t)(int64_t)value; break;
  default: ((int64_t *)array)[index] = (int64_t)value;
  }
}

/* Knuth's 64-bit linear congruential generator. Its high bits are the good ones. */
uint64_t random_next(uint64_t *state) {
  return *state = *state * 6364136223846793005U + 1442695040888963407U;
}

void element_fill_random(const ElementType *type, void *array, int64_t count, uint64_t seed) {
  bool integer = type->precision_bits == 0;
  int bits = integer ? 3 : type->precision_bits;
  double step = integer ? 1 : ldexp(2, -bits), lowest = integer ? 0 : -1;
  for (int64_t i = 0; i < count; i++) {
    double re = lowest + step * (double)(random_next(&seed) >> (64 - bits));
    double im = lowest + step * (double)(random_next(&seed) >> (64 - bits));
    element_store(type, array, i, re + im * I);
  }
}
