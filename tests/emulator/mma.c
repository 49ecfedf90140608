/* The tensor cores' warp-wide products. hardware.cuh gives the layouts. */
#include <math.h>
#include <string.h>

#include "emulator.h"
#include "support/narrow.h"

enum { ROWS = 16, COLUMNS = 8, MAX_DEPTH = 16 };

/* Each term keeps this many bits below the largest one's leading bit: a float's 23, and two more. */
enum { ALIGNED_BITS = 25 };

typedef struct {
  void *d;
  const void *a, *b;
  bool is_f64;
  MmaFormat format;
} Fragments;

typedef struct {
  double a[ROWS][MAX_DEPTH], b[COLUMNS][MAX_DEPTH];
} Factors;

static double power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + 1023) << 52;
  double power = 0;
  memcpy(&power, &bits, sizeof power);
  return power;
}

static float round_towards_zero(double value) {
  float rounded = (float)value;
  uint32_t bits = 0;
  memcpy(&bits, &rounded, sizeof bits);
  bits -= isfinite(rounded) && fabs((double)rounded) > fabs(value);
  memcpy(&rounded, &bits, sizeof rounded);
  return rounded;
}

float emulator_tensor_dot(float sum, const double a[], const double b[], int depth) {
  double terms[MAX_DEPTH], exact = sum, largest = fabs(exact);
#pragma omp simd reduction(+ : exact) reduction(max : largest)
  for (int k = 0; k < depth; k++) {
    terms[k] = a[k] * b[k];
    exact += terms[k];
    largest = fabs(terms[k]) > largest ? fabs(terms[k]) : largest;
  }
  if (!isfinite(exact) || largest == 0) return (float)exact;
  int exponent = ilogb(largest);
  double scale = power_of_two(ALIGNED_BITS - exponent);
  int32_t steps = (int32_t)(sum * scale);
  for (int k = 0; k < depth; k++) steps += (int32_t)(terms[k] * scale);
  return round_towards_zero(steps * power_of_two(exponent - ALIGNED_BITS));
}

static bool holds_pairs(const Fragments *lane) { return !lane->is_f64 && lane->format != MMA_TF32; }

/* Puts the one or two steps of a register at their place in a row. */
static void unpack(const Fragments *lane, const void *registers, int index, double row[], int place) {
  if (lane->is_f64) {
    row[place] = ((const double *)registers)[index];
    return;
  }
  uint32_t word = ((const uint32_t *)registers)[index];
  if (holds_pairs(lane)) {
    NarrowFormat format = lane->format == MMA_F16 ? NARROW_F16 : NARROW_BF16;
    for (int i = 0; i < 2; i++) row[2 * place + i] = narrow_decode((uint16_t)(word >> 16 * i), format);
    return;
  }
  float value = 0;
  word = word >> 13 << 13;
  memcpy(&value, &word, sizeof value);
  row[place] = value;
}

static void accumulate(const Fragments *lane, int index, const double a[], const double b[]) {
  if (lane->is_f64) {
    double *sum = (double *)lane->d + index;
    for (int k = 0; k < 8; k++) *sum = fma(a[k], b[k], *sum);
  } else {
    float *sum = (float *)lane->d + index;
    *sum = emulator_tensor_dot(*sum, a, b, holds_pairs(lane) ? 16 : 8);
  }
}

static void multiply(void *const lanes[WARP_LANES]) {
  Factors factors;
  for (int i = 0; i < WARP_LANES; i++) {
    const Fragments *lane = lanes[i];
    if (!lane) emulator_fault("mma needs all lanes, but lane %d has exited", i);
    for (int r = 0; r < 4; r++) unpack(lane, lane->a, r, factors.a[i / 4 + r % 2 * 8], i % 4 + r / 2 * 4);
    for (int r = 0; r < 2; r++) unpack(lane, lane->b, r, factors.b[i / 4], i % 4 + r * 4);
  }
  for (int i = 0; i < WARP_LANES; i++)
    for (int r = 0; r < 4; r++)
      accumulate(lanes[i], r, factors.a[i / 4 + r / 2 * 8], factors.b[i % 4 * 2 + r % 2]);
}

void emulator_mma_f32(MmaFormat format, float d[4], const uint32_t a[4], const uint32_t b[2]) {
  emulator_warp_operation(multiply, &(Fragments){d, a, b, .format = format});
}

void emulator_mma_f64(double d[4], const double a[4], const double b[2]) {
  emulator_warp_operation(multiply, &(Fragments){d, a, b, .is_f64 = true});
}
