/* A warp's patch of a tile: layers of 16 rows by groups of 8 columns, and the ways to add one slice of the
 * depth to its sums. */
#pragma once

#include "cuda/kernels/sparse/ring.cuh"

constexpr int LAYERS = SPARSE_ROWS / 64, GROUPS = TEAM_COLUMNS / 8 / Core::PARTS;

/* Where the patch's factors lie in a stage. */
struct Slice {
  const char *rows, *columns;
  int lane, team, depth;

  DEVICE const Element &at(const char *lines, int line, int step, int further = 0) const {
    const int offset = gathered_offset<Element>(line, step) ^ (depth + further) * (int)sizeof(Element);
    return *reinterpret_cast<const Element *>(lines + offset);
  }
  /* Rows are counted two to a layer. */
  DEVICE const Element &in_row(int i, int step, int further = 0) const {
    return at(rows + i / 2 * 64 * TILE_LINE_BYTES, lane / 4 + i % 2 * 8, step, further);
  }
  DEVICE const Element &in_column(int group, int column, int step, int further = 0) const {
    return at(columns + 8 * TEAMS * group * TILE_LINE_BYTES, 8 * team + column, step, further);
  }

  template <typename Line>
  DEVICE Line row(int i, int slice = 0) const {
    Line line;
#pragma unroll
    for (int s = 0; s < Core::STEPS; s++) line.step[s] = in_row(i, lane % 4, 4 * s + slice * Core::DEPTH);
    return line;
  }
  template <typename Line>
  DEVICE Line column(int group, int slice = 0) const {
    Line line;
#pragma unroll
    for (int s = 0; s < Core::STEPS; s++)
      line.step[s] = in_column(group, lane / 4, lane % 4, 4 * s + slice * Core::DEPTH);
    return line;
  }
};

template <typename T>
struct DoublePatch {
  using Unit = WideCore<T, DoubleUnit>;
  using Line = typename Unit::Line;
  static constexpr bool UNROLLS = true;
  static constexpr int DEPTH = Unit::DEPTH;
  typename Unit::Sums sums[LAYERS][GROUPS];

  DEVICE T result(int layer, int group, int i) const { return Unit::result(sums[layer][group], i); }

  /* Complex doubles are read a part at a time, or the compiler would spend more on moving registers than on
   * the products. Half the lanes take the imaginary part first, which keeps them in different banks. */
  DEVICE static double part_of(const Slice &slice, const T &element, int which) {
    return reinterpret_cast<const double *>(&element)[which ^ (slice.lane >> 1 & 1)];
  }

  DEVICE static typename Unit::Left left(const Slice &slice, int layer) {
    if constexpr (is_complex<T>) {
      const T &upper = slice.in_row(2 * layer, slice.lane % 4),
              &lower = slice.in_row(2 * layer + 1, slice.lane % 4);
      return {{part_of(slice, upper, 0), part_of(slice, lower, 0), part_of(slice, upper, 1),
               part_of(slice, lower, 1)}};
    } else {
      return Unit::left(slice.row<Line>(2 * layer), slice.row<Line>(2 * layer + 1));
    }
  }

  DEVICE static typename Unit::Right right(const Slice &slice, int group, bool conjugated) {
    if constexpr (is_complex<T>) {
      const T &element = slice.in_column(group, slice.lane / 4, slice.lane % 4);
      const double first = part_of(slice, element, 0), second = part_of(slice, element, 1);
      const bool turned = slice.lane & 2;
      return {{{DoubleUnit::negated(first, turned && !conjugated),
                DoubleUnit::negated(second, !turned && !conjugated)},
               {DoubleUnit::negated(second, !turned && conjugated),
                DoubleUnit::negated(first, turned && conjugated)}}};
    } else {
      return Unit::right(slice.column<Line>(group), conjugated);
    }
  }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add(const Slice &slice, bool conjugate_b, bool /* may_split */) {
    typename Unit::Left a[LAYERS];
#pragma unroll
    for (int i = 0; i < USED_LAYERS; i++) a[i] = left(slice, i);
#pragma unroll
    for (int j = 0; j < USED_GROUPS; j++) {
      const auto b = right(slice, j, conjugate_b);
#pragma unroll
      for (int i = 0; i < USED_LAYERS; i++) Unit::multiply(sums[i][j], a[i], b);
    }
  }
};

/* Takes values that are already rounded, or are to be truncated. */
struct RawTf32Unit : Tf32Unit {
  static DEVICE Word word(float value) { return __float_as_uint(value); }
};

/* Single precision from three products of TF32 halves. The tensor cores truncate as they add, so every two
 * slices are added to the sums outside them. Slices with a value that does not split take plain arithmetic.
 */
template <typename Single>
struct SplitPatch {
  using Unit = WideCore<Single, RawTf32Unit>;
  using Line = typename Unit::Line;
  static constexpr bool UNROLLS = false;
  static constexpr int SLICES = 2, DEPTH = SLICES * Unit::DEPTH;
  Single sums[LAYERS][GROUPS][4];

  DEVICE Single result(int layer, int group, int i) const { return sums[layer][group][i]; }

  struct Halves {
    Line high, low;
  };

  struct Splitter {
    /* Twice the bits of 2^-102, under which a low half would be subnormal. */
    static constexpr uint32_t LEAST = 25U << 24;
    uint32_t least = UINT32_MAX;
    float residue = 0; /* not finite if a value is not, or is near the top of the range */

    DEVICE Halves split(const Line &line) {
      float whole[2], high[2], low[2];
      memcpy(whole, &line, sizeof whole);
#pragma unroll
      for (int i = 0; i < 2; i++) {
        const uint32_t bits = __float_as_uint(whole[i]);
        high[i] = __uint_as_float((bits + (1U << 12)) >> 13 << 13);
        low[i] = whole[i] - high[i];
        least = min(least, 2 * bits - 1);
      }
      residue = __fmaf_rn(low[0], low[1], residue);
      Halves halves;
      memcpy(&halves.high, high, sizeof high);
      memcpy(&halves.low, low, sizeof low);
      return halves;
    }

    DEVICE bool failed() const {
      return warp_ballot(!(fabsf(residue) < (least < LEAST ? 0 : INFINITY))) != 0;
    }
  };

  /* The small products go first, while truncation costs nothing. Gives the count of groups that it has done.
   * The split is checked only after several, so that splitting overlaps the products. */
  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE int add_split(const Slice &slice, bool conjugate_b) {
    Splitter splitter;
    typename Unit::Left a_high[SLICES][LAYERS], a_low[SLICES][LAYERS];
#pragma unroll
    for (int n = 0; n < SLICES * USED_LAYERS; n++) {
      const int s = n / USED_LAYERS, i = n % USED_LAYERS;
      const Halves upper = splitter.split(slice.row<Line>(2 * i, s)),
                   lower = splitter.split(slice.row<Line>(2 * i + 1, s));
      a_high[s][i] = Unit::left(upper.high, lower.high);
      a_low[s][i] = Unit::left(upper.low, lower.low);
    }
    constexpr int AT_ONCE = GROUPS / 2;
    typename Unit::Sums parts[AT_ONCE][LAYERS];
#pragma unroll
    for (int j = 0; j < USED_GROUPS; j++) {
      auto &part = parts[j % AT_ONCE];
#pragma unroll
      for (auto &layer : part) layer = {};
      typename Unit::Right b_high[SLICES];
#pragma unroll
      for (int s = 0; s < SLICES; s++) {
        const Halves b = splitter.split(slice.column<Line>(j, s));
        const auto b_low = Unit::right(b.low, conjugate_b);
        b_high[s] = Unit::right(b.high, conjugate_b);
#pragma unroll
        for (int i = 0; i < USED_LAYERS; i++) {
          Unit::multiply(part[i], a_low[s][i], b_high[s]);
          Unit::multiply(part[i], a_high[s][i], b_low);
        }
      }
#pragma unroll
      for (int n = 0; n < SLICES * USED_LAYERS; n++)
        Unit::multiply(part[n % USED_LAYERS], a_high[n / USED_LAYERS][n % USED_LAYERS],
                       b_high[n / USED_LAYERS]);
      if ((j + 1) % AT_ONCE != 0 && j + 1 < USED_GROUPS) continue;
      const int first = j / AT_ONCE * AT_ONCE;
      if (splitter.failed()) return first;
#pragma unroll
      for (int group = first; group <= j; group++)
#pragma unroll
        for (int n = 0; n < 4 * USED_LAYERS; n++)
          sums[n / 4][group][n % 4] += Unit::result(parts[group - first][n / 4], n % 4);
    }
    return USED_GROUPS;
  }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add(const Slice &slice, bool conjugate_b, bool may_split) {
    const int done = may_split ? add_split<USED_LAYERS, USED_GROUPS>(slice, conjugate_b) : 0;
    if (done == USED_GROUPS) return;
#pragma unroll 1
    for (int step = 0; step < DEPTH; step++) {
      Single a[2 * LAYERS];
#pragma unroll
      for (int i = 0; i < 2 * USED_LAYERS; i++) a[i] = slice.in_row(i, 0, step);
#pragma unroll
      for (int j = 0; j < 2 * USED_GROUPS; j++) {
        const Single b =
            conjugate_if(conjugate_b, slice.in_column(j / 2, slice.lane % 4 * 2 + j % 2, 0, step));
#pragma unroll
        for (int i = 0; i < 2 * USED_LAYERS; i++) {
          Single &sum = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
          if (j / 2 >= done) sum = multiply_add(a[i], b, sum);
        }
      }
    }
  }
};

using Patch =
    std::conditional_t<sizeof(RealOf<Element>) == sizeof(float), SplitPatch<Element>, DoublePatch<Element>>;
