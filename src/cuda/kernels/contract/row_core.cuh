/* A wide core in which a complex row becomes two, (re, -im) and (im, re), which give the two parts of its
 * sums. Operands then lie in the registers just as they were loaded, but for one copy. */
#pragma once

#include "cuda/kernels/contract/cores.cuh"

template <typename Element, typename Unit>
struct RowCore : WideCore<Element, Unit> {
  using Base = WideCore<Element, Unit>;
  using Base::PARTS, Base::word;
  using typename Base::Word, typename Base::Line, typename Base::Sums, typename Base::Sum;

  struct Left {
    Word word[PARTS][4];
  };
  struct Right {
    Word word[2];
  };

  static DEVICE Left left(const Line &upper, const Line &lower, bool conjugates_right) {
    const Word u[2] = {word(upper, 0), word(upper, 1)}, l[2] = {word(lower, 0), word(lower, 1)};
    if constexpr (is_complex<Element>)
      return {{{u[0], u[1], Unit::negated(u[1], !conjugates_right), Unit::negated(u[0], conjugates_right)},
               {l[0], l[1], Unit::negated(l[1], !conjugates_right), Unit::negated(l[0], conjugates_right)}}};
    else
      return {{{u[0], l[0], u[1], l[1]}}};
  }

  static DEVICE Right right(const Line &column) { return {{word(column, 0), word(column, 1)}}; }

  static DEVICE void multiply(Sums &sums, const Left &a, const Right &b) {
#pragma unroll
    for (int part = 0; part < PARTS; part++) Unit::multiply(sums.part[part], a.word[part], b.word);
  }

  static DEVICE Sum result(const Sums &sums, int i) {
    if constexpr (is_complex<Element>)
      return {(RealOf<Sum>)sums.part[i / 2][i % 2], (RealOf<Sum>)sums.part[i / 2][2 + i % 2]};
    else
      return (Sum)sums.part[0][i];
  }
};
