/* A warp's patch of a tile: layers of 16 rows by groups of 8 columns, and the ways to add one slice of the
 * depth to its sums. */
#pragma once

#include "cuda/kernels/sparse/ring.cuh"

constexpr int LAYERS = SPARSE_ROWS / 64, GROUPS = TEAM_COLUMNS / 8 / Core::PARTS;

/* Where the patch's factors lie in a stage. */
struct Slice {
  const char *rows, *columns;
  int lane, team, depth;

  DEVICE Element at(const char *lines, int line, int step, int further = 0) const {
    const int offset = gathered_offset<Element>(line, step) ^ (depth + further) * (int)sizeof(Element);
    return *reinterpret_cast<const Element *>(lines + offset);
  }
  /* Rows are counted two to a layer. */
  DEVICE Element in_row(int i, int step, int further = 0) const {
    return at(rows + i / 2 * 64 * TILE_LINE_BYTES, lane / 4 + i % 2 * 8, step, further);
  }
  DEVICE Element in_column(int group, int column, int step, int further = 0) const {
    return at(columns + 8 * TEAMS * group * TILE_LINE_BYTES, 8 * team + column, step, further);
  }

  template <typename Line>
  DEVICE Line row(int i) const {
    Line line;
#pragma unroll
    for (int s = 0; s < Core::STEPS; s++) line.step[s] = in_row(i, lane % 4, 4 * s);
    return line;
  }
  template <typename Line>
  DEVICE Line column(int group) const {
    Line line;
#pragma unroll
    for (int s = 0; s < Core::STEPS; s++) line.step[s] = in_column(group, lane / 4, lane % 4, 4 * s);
    return line;
  }
};

struct DoublePatch {
  static constexpr bool UNROLLS = true;
  Core::Sums sums[LAYERS][GROUPS];

  DEVICE Element result(int layer, int group, int i) const { return Core::result(sums[layer][group], i); }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add(const Slice &slice, bool conjugate_b, bool /* may_split */) {
    Core::Left a[LAYERS];
#pragma unroll
    for (int i = 0; i < USED_LAYERS; i++)
      a[i] = Core::left(slice.row<Core::Line>(2 * i), slice.row<Core::Line>(2 * i + 1));
#pragma unroll
    for (int j = 0; j < USED_GROUPS; j++) {
      const auto b = Core::right(slice.column<Core::Line>(j), conjugate_b);
#pragma unroll
      for (int i = 0; i < USED_LAYERS; i++) Core::multiply(sums[i][j], a[i], b);
    }
  }
};

/* Takes values that are already rounded, or are to be truncated. */
struct RawTf32Unit : Tf32Unit {
  static DEVICE Word word(float value) { return __float_as_uint(value); }
};

/* Single precision from three products of TF32 halves. The tensor cores truncate as they add, so each slice
 * is added to the sums outside them. A slice with a value that does not split takes plain arithmetic. */
template <typename Single>
struct SplitPatch {
  using Unit = WideCore<Single, RawTf32Unit>;
  using Line = typename Unit::Line;
  static constexpr bool UNROLLS = false;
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

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE bool add_split(const Slice &slice, bool conjugate_b) {
    Splitter splitter;
    Halves a[2 * LAYERS], b[GROUPS];
#pragma unroll
    for (int i = 0; i < 2 * USED_LAYERS; i++) a[i] = splitter.split(slice.row<Line>(i));
#pragma unroll
    for (int j = 0; j < USED_GROUPS; j++) b[j] = splitter.split(slice.column<Line>(j));
    if (splitter.failed()) return false;
#pragma unroll
    for (int j = 0; j < USED_GROUPS; j++) {
      const auto b_high = Unit::right(b[j].high, conjugate_b), b_low = Unit::right(b[j].low, conjugate_b);
#pragma unroll
      for (int i = 0; i < USED_LAYERS; i++) {
        const auto a_high = Unit::left(a[2 * i].high, a[2 * i + 1].high);
        typename Unit::Sums part = {};
        Unit::multiply(part, Unit::left(a[2 * i].low, a[2 * i + 1].low), b_high);
        Unit::multiply(part, a_high, b_low);
        Unit::multiply(part, a_high, b_high);
#pragma unroll
        for (int e = 0; e < 4; e++) sums[i][j][e] += Unit::result(part, e);
      }
    }
    return true;
  }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add(const Slice &slice, bool conjugate_b, bool may_split) {
    if (may_split && add_split<USED_LAYERS, USED_GROUPS>(slice, conjugate_b)) return;
#pragma unroll 1
    for (int step = 0; step < Unit::DEPTH; step++) {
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
          sum = multiply_add(a[i], b, sum);
        }
      }
    }
  }
};

using Patch = std::conditional_t<sizeof(RealOf<Element>) == sizeof(float), SplitPatch<Element>, DoublePatch>;
