/* Terms that the strategies' cost models share. The bare coefficients in those models are a least-squares fit
 * to timings on an H100; docs/gpu.md has the method. */
#ifndef RICCI_CUDA_COST_H
#define RICCI_CUDA_COST_H

#include <math.h>

#include "cuda/kernels/memory.h"
#include "plan/device.h"

/* The clock that the models count in. */
constexpr double CYCLES_PER_MICROSECOND = 1750.0;

/* The shared memory that CUDA keeps for itself in each block of threads. */
enum { RESERVED_SHARED_BYTES = 1024 };

/* The cycles that one multiprocessor takes for a real multiply-add, at a rate of the whole card. */
static inline double cycles_per_product(const Device *device, double rate) {
  return 2 * CYCLES_PER_MICROSECOND * device->gpu.multiprocessors / rate;
}

/* Tensor cores truncate as they add. Up to this many steps, that stays well under a 16-bit result's rounding.
 */
enum { DEEPEST_TRUNCATED_SUM = 1 << 15 };

static inline bool has_warpgroups(const Device *device) { return device->gpu.architecture == 90; }

/* The cache lines that a run touches on average. Requests bound a multiprocessor's traffic more than bytes
 * do. */
static inline double requests_per_run(int64_t bytes, int64_t alignment_bytes) {
  return 1 + (double)(bytes - (alignment_bytes < CACHE_LINE_BYTES ? alignment_bytes : CACHE_LINE_BYTES)) /
                 CACHE_LINE_BYTES;
}

/* Consumer cards run doubles dozens of times slower than floats. */
static inline bool has_fast_doubles(const Device *device) {
  return 2 * device->gpu.f64_tensor_rate >= device->gpu.f32_rate;
}

static inline double fourth_power(double x) { return (x * x) * (x * x); }
static inline double fourth_root(double x) { return sqrt(sqrt(x)); }

/* Two things that overlap take longer than either, most of all when they are alike. */
static inline double smooth_max(double a, double b) { return fourth_root(fourth_power(a) + fourth_power(b)); }

#endif
