#include "support/element.h"

#include <float.h>

#include "support/narrow.h"

const TypeFacts type_facts[TYPE_COUNT] = {
    [F16] = {"f16", CUDA_R_16F, 2, 0x1p-11, 0x1p-24, 65504},
    [BF16] = {"bf16", CUDA_R_16BF, 2, 0x1p-8, 0x1p-133, 0x1.FEp127},
    [F32] = {"f32", CUDA_R_32F, 4, 0x1p-24, FLT_TRUE_MIN, FLT_MAX},
    [F64] = {"f64", CUDA_R_64F, 8, 0x1p-53, DBL_TRUE_MIN, DBL_MAX},
    [C32] = {"c32", CUDA_C_32F, 8, 0x1p-24, FLT_TRUE_MIN, FLT_MAX},
    [C64] = {"c64", CUDA_C_64F, 16, 0x1p-53, DBL_TRUE_MIN, DBL_MAX},
    [I8] = {"i8", CUDA_R_8I, 1, 0, 0, 0},
    [U8] = {"u8", CUDA_R_8U, 1, 0, 0, 0},
    [I32] = {"i32", CUDA_R_32I, 4, 0, 0, 0},
    [U32] = {"u32", CUDA_R_32U, 4, 0, 0, 0},
    [I64] = {"i64", CUDA_R_64I, 8, 0, 0, 0},
    [U64] = {"u64", CUDA_R_64U, 8, 0, 0, 0},
};

Value value_load(Type type, const void *element) {
  const float *floats = element;
  const double *doubles = element;
  switch (type) {
  case F16: return (Value){.re = narrow_decode(*(const uint16_t *)element, NARROW_F16)};
  case BF16: return (Value){.re = narrow_decode(*(const uint16_t *)element, NARROW_BF16)};
  case F32: return (Value){.re = floats[0]};
  case F64: return (Value){.re = doubles[0]};
  case C32: return (Value){.re = floats[0], .im = floats[1]};
  case C64: return (Value){.re = doubles[0], .im = doubles[1]};
  case I8: return (Value){.integer = *(const int8_t *)element};
  case U8: return (Value){.integer = *(const uint8_t *)element};
  case I32: return (Value){.integer = *(const int32_t *)element};
  case U32: return (Value){.integer = *(const uint32_t *)element};
  case I64: return (Value){.integer = *(const int64_t *)element};
  default: return (Value){.integer = *(const uint64_t *)element};
  }
}

void value_store(Type type, void *element, Value value) {
  size_t bytes = (size_t)type_facts[type].bytes;
  if (type == F16 || type == BF16)
    *(uint16_t *)element = narrow_encode(value.re, type == F16 ? NARROW_F16 : NARROW_BF16);
  else if (type == F32 || type == C32)
    memcpy(element, (float[]){(float)value.re, (float)value.im}, bytes);
  else /* the doubles as they are, or an integer's low bytes */
    memcpy(element, &value, bytes);
}

Value value_rounded(Type type, Value value) {
  alignas(Value) char element[MAX_ELEMENT_BYTES];
  value_store(type, element, value);
  return value_load(type, element);
}

Value value_of(Type type, double real) {
  return is_integer(type) ? (Value){.integer = (__int128)real} : (Value){.re = real};
}

bool value_is(Type type, Value value, double real) {
  return is_integer(type) ? value.integer == (__int128)real : value.re == real && value.im == 0;
}

void value_print(FILE *file, Type type, Value value) {
  if (is_complex(type))
    fprintf(file, "%.17g%+.17gi", value.re, value.im);
  else if (is_integer(type))
    fprintf(file, "%.0Lf", (long double)value.integer);
  else
    fprintf(file, "%.17g", value.re);
}
