/* Turns gathered lines into those of a packed panel. */
#pragma once

#include "cuda/kernels/contract/gather.cuh"
#include "cuda/kernels/contract/packed.cuh"

/* Eight neighbouring threads hold one line of the panel, COUNT real steps each. */
template <int COUNT>
struct Unit {
  float value[COUNT];
};

template <typename Element, int COUNT>
DEVICE Unit<COUNT> read_unit(const char *gathered, int line, int unit) {
  constexpr int STEPS_A_PAIR = 8 / sizeof(Element);
  Unit<COUNT> values;
#pragma unroll
  for (int i = 0; i < COUNT; i += 2) {
    const int pair = (unit * COUNT + i) / 2;
    const auto two = *reinterpret_cast<const float2 *>(
        gathered + pair / 16 * PANEL_PART_BYTES + gathered_offset<Element>(line, pair % 16 * STEPS_A_PAIR));
    values.value[i] = two.x, values.value[i + 1] = two.y;
  }
  return values;
}

/* The column that gives a complex product's real part, or its imaginary part. */
template <int COUNT>
DEVICE Unit<COUNT> as_real_column(Unit<COUNT> values, bool imaginary, bool conjugated) {
#pragma unroll
  for (int i = 0; i < COUNT; i += 2) {
    const float re = values.value[i], im = conjugated ? -values.value[i + 1] : values.value[i + 1];
    values.value[i] = imaginary ? im : re, values.value[i + 1] = imaginary ? re : -im;
  }
  return values;
}

DEVICE uint32_t write_unit(const Unit<4> &values, char *panel, int line, int unit, int) {
  *reinterpret_cast<uint4 *>(panel + swizzled_offset(line, unit)) = {
      round_to_tf32(values.value[0]), round_to_tf32(values.value[1]), round_to_tf32(values.value[2]),
      round_to_tf32(values.value[3])};
  return 0;
}

DEVICE float power_of_two(int exponent) { return __uint_as_float((uint32_t)(exponent + 127) << 23); }

/* Returns the line's verdict. `steps` of the panel's 64 exist. */
DEVICE uint32_t write_unit(const Unit<8> &values, char *panel, int line, int unit, int steps) {
  constexpr int LEAST_EXPONENT = -80, MOST_EXPONENT = 100, SCALED_EXPONENT = 14;
  uint32_t largest = 0;
#pragma unroll
  for (float value : values.value) largest = max(largest, __float_as_uint(value) & 0x7fffffff);
#pragma unroll
  for (int mask = 1; mask < 8; mask *= 2) largest = max(largest, shuffle_xor_word(largest, mask));
  const int found = (int)(largest >> 23) - 127, exponent = min(max(found, LEAST_EXPONENT), MOST_EXPONENT);
  const float scale = power_of_two(SCALED_EXPONENT - exponent);
  const float least_exact = power_of_two(exponent - 26), least_large = power_of_two(exponent - 11);

  uint32_t high[4] = {}, low[4] = {}, large = 0;
  bool lossy = false;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const float value = values.value[i], scaled = value * scale;
    const uint16_t rounded = float_to_f16(scaled);
    high[i / 2] |= (uint32_t)rounded << i % 2 * 16;
    low[i / 2] |= (uint32_t)float_to_f16((scaled - f16_to_float(rounded)) * SPLIT_LOW_SCALE) << i % 2 * 16;
    lossy |= value != 0 && fabsf(value) < least_exact;
    large += fabsf(value) >= least_large;
  }
#pragma unroll
  for (int mask = 1; mask < 8; mask *= 2) large += shuffle_xor_word(large, mask);
  char *to = panel + swizzled_offset(line, unit);
  *reinterpret_cast<uint4 *>(to) = {high[0], high[1], high[2], high[3]};
  *reinterpret_cast<uint4 *>(to + PANEL_PART_BYTES) = {low[0], low[1], low[2], low[3]};
  if (unit == 0)
    reinterpret_cast<float *>(panel + 2 * PANEL_PART_BYTES)[line] = power_of_two(exponent - SCALED_EXPONENT);
  if (largest == 0) return 0;
  return (lossy ? VERDICT_LOSSY : 0) | (4 * (int)large < 3 * steps ? VERDICT_SPARSE : 0) |
         (found != exponent ? VERDICT_EXTREME : 0);
}
