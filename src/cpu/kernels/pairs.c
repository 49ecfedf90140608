/* Products of bfloat16 numbers by the processor's dot-product instruction. A lane holds two steps of K. */
#define LANE_IS_PAIR 1
#include "cpu/kernels/pairs.h"

#include "cpu/kernels/product.h"

/* The instruction takes subnormal inputs and results for 0. A number of at least 2^-56 is a multiple of
 * 2^-63, so products of such numbers, and their sums, are multiples of the least normal float. */
enum { LEAST_SAFE_BITS = (127 - 56) << 7, MAGNITUDE_BITS = 0x7fff, HALVES = 2 * LANES };

INLINE __m512i load_halves(const uint16_t *from, int64_t count) {
  return (__m512i)load_first_halves(from, (int)min_i64(count, HALVES));
}

/* Subtracting 1 makes a zero the greatest magnitude. */
INLINE __m512i lesser_magnitudes(__m512i least, __m512i halves) {
  __m512i magnitudes = halves & _mm512_set1_epi16(MAGNITUDE_BITS);
  return _mm512_min_epu16(least, _mm512_sub_epi16(magnitudes, _mm512_set1_epi16(1)));
}

INLINE __m512i pair_lanes(Lane *to, const uint16_t *from, int64_t lanes, int64_t pairs, __m512i least) {
  for (int64_t i = 0; i < lanes; i += HALVES) {
    __m512i halves = load_halves(from + i, lanes - i);
    store_some(to + i / 2, (Vector)halves, pairs - i / 2);
    least = lesser_magnitudes(least, halves);
  }
  return least;
}

/* An odd last line has no partner, and gets zeros. */
INLINE __m512i pair_lines(Lane *to, const uint16_t *from, const uint16_t *partner, int64_t lanes,
                          __m512i least) {
  for (int64_t i = 0; i < lanes; i += HALVES) {
    __m512i first = load_halves(from + i, lanes - i);
    __m512i second = partner ? load_halves(partner + i, lanes - i) : _mm512_setzero_si512();
    Zipped pairs = zip((Bytes)first, (Bytes)second, sizeof *from);
    store_some(to + i, (Vector)pairs.low, lanes - i);
    if (lanes - i > LANES) store_some(to + i + LANES, (Vector)pairs.high, lanes - i - LANES);
    least = lesser_magnitudes(lesser_magnitudes(least, first), second);
  }
  return least;
}

bool pack_pairs(const PairTask *shared, Lookahead *ahead) {
  const PairTask task = *shared;
  int64_t pairs = round_up(ceil_div(task.along_lanes ? task.lanes : task.lines, 2), task.square);
  __m512i least = _mm512_set1_epi16(-1);
  for (int64_t plane = 0; plane < task.planes; plane++) {
    Lane *to = (Lane *)task.to + plane * task.plane_pitch;
    const uint16_t *from = (const uint16_t *)task.from + plane * task.plane_pitch;
    int64_t line = 0;
    for (; line < task.lines; line += task.along_lanes ? 1 : 2, to += task.pitch) {
      const uint16_t *first = from + line * task.pitch;
      look_ahead(ahead, 2 + task.lanes / LANES);
      least = task.along_lanes ? pair_lanes(to, first, task.lanes, pairs, least)
                               : pair_lines(to, first, line + 1 < task.lines ? first + task.pitch : nullptr,
                                            task.lanes, least);
    }
    if (!task.along_lanes && line < 2 * pairs) memset(to, 0, (pairs - line / 2) * task.pitch * sizeof *to);
  }
  return _mm512_cmplt_epu16_mask(least, _mm512_set1_epi16(LEAST_SAFE_BITS - 1)) != 0;
}

void multiply_pairs(const ProductTask *task, Lookahead *ahead) { multiply(task, ahead); }

const PairKernels KERNEL_TABLE = {.square = 1, .pack = pack_pairs, .multiply = multiply_pairs};
