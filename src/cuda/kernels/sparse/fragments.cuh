/* Reads the tensor cores' fragments from a stage. */
#pragma once

#include "cuda/kernels/sparse/gather.cuh"

/* Some lines of a stage, from a multiple of 16 on. */
struct StagedLines {
  const char *lines;
  int lane;

  DEVICE const Element &at(int line, int further_lines, int step, int further_steps) const {
    const int offset = gathered_offset<Element>(line, step) ^ further_steps * (int)sizeof(Element);
    return *reinterpret_cast<const Element *>(lines + offset + further_lines * TILE_LINE_BYTES);
  }

  /* Complex doubles are read a part at a time, or the compiler would spend more on moving registers than on
   * the products. Half the lanes take the imaginary part first, which keeps them in different banks. */
  static constexpr bool TURNS = sizeof(Element) == 2 * sizeof(double);
  DEVICE bool is_turned() const { return TURNS && lane & 2; }

  /* One of the lane's two words in a slice of a line: the lane's own among the 8 from `first`, which is 0 or
   * 8, and then a multiple of 16 further. */
  DEVICE double word(int first, int further_lines, int slice, int which) const {
    const Element &element = at(first + lane / 4, further_lines, lane % 4,
                                slice * Core::DEPTH + (is_complex<Element> ? 0 : 4 * which));
    const int part = !is_complex<Element> ? 0 : TURNS ? which ^ (lane >> 1 & 1) : which;
    return reinterpret_cast<const RealOf<Element> *>(&element)[part];
  }

  DEVICE Core::Left left(int first_row, int slice) const {
    return {{word(0, first_row, slice, 0), word(8, first_row, slice, 0), word(0, first_row, slice, 1),
             word(8, first_row, slice, 1)}};
  }

  template <typename Right = Core::Right>
  DEVICE Right right(int first_column, int further_lines, int slice, bool conjugated) const {
    const double first = word(first_column, further_lines, slice, 0),
                 second = word(first_column, further_lines, slice, 1);
    if constexpr (sizeof(Right) > 2 * sizeof(double)) {
      const bool turned = is_turned();
      return {{{DoubleUnit::negated(first, turned && !conjugated),
                DoubleUnit::negated(second, !turned && !conjugated)},
               {DoubleUnit::negated(second, !turned && conjugated),
                DoubleUnit::negated(first, turned && conjugated)}}};
    } else {
      return {{{first, second}}};
    }
  }
};
