/* The ways to multiply. A core names the type that operands have in shared memory, the type of its sums, and
 * how many steps of the summed index one instruction takes. Fragments are laid out as in hardware.cuh. */
#pragma once

#include "cuda/kernels/element.cuh"

/* Names that can be passed on a command line. */
using C32 = Complex<float>;
using C64 = Complex<double>;

struct DoubleUnit {
  using Word = double;
  using Real = double;
  static DEVICE Word word(double value) { return value; }
  /* In integer arithmetic, which leaves the double-precision pipe to the products. */
  static DEVICE Word negated(Word value, bool wanted) {
    return __longlong_as_double(__double_as_longlong(value) ^ (long long)((uint64_t)wanted << 63));
  }
  static DEVICE void multiply(Real (&d)[4], const Word (&a)[4], const Word (&b)[2]) { mma_f64(d, a, b); }
};

struct Tf32Unit {
  using Word = uint32_t;
  using Real = float;
  static DEVICE Word word(float value) { return round_to_tf32(value); }
  static DEVICE Word negated(Word value, bool wanted) { return value ^ (uint32_t)wanted << 31; }
  static DEVICE void multiply(Real (&d)[4], const Word (&a)[4], const Word (&b)[2]) { mma_tf32(d, a, b); }
};

/* Elements of 4 bytes or more on the tensor cores. A thread holds steps t and t + 4 of a line, or, of complex
 * data, the two parts of step t in their place. */
template <typename Element, typename Unit>
struct WideCore {
  using Stored = Element;
  using Sum = Element;
  using Word = Unit::Word;
  static constexpr int PARTS = is_complex<Element> ? 2 : 1, DEPTH = 8 / PARTS, STEPS = 2 / PARTS;

  struct Sums {
    Unit::Real part[PARTS][4];
  };
  struct Line {
    Element step[STEPS];
  };
  struct Left {
    Word word[4];
  };
  struct Right {
    Word word[PARTS][2];
  };

  static DEVICE Word word(const Line &line, int which) {
    if constexpr (is_complex<Element>)
      return Unit::word(which ? line.step[0].im : line.step[0].re);
    else
      return Unit::word(line.step[which]);
  }

  static DEVICE Left left(const Line &upper, const Line &lower) {
    return {{word(upper, 0), word(lower, 0), word(upper, 1), word(lower, 1)}};
  }

  static DEVICE Right right(const Line &column, bool conjugated) {
    Word first = word(column, 0), second = word(column, 1);
    if constexpr (is_complex<Element>)
      return {{{first, Unit::negated(second, !conjugated)}, {Unit::negated(second, conjugated), first}}};
    else
      return {{{first, second}}};
  }

  static DEVICE void multiply(Sums &sums, const Left &a, const Right &b) {
#pragma unroll
    for (int part = 0; part < PARTS; part++) Unit::multiply(sums.part[part], a.word, b.word[part]);
  }

  static DEVICE Sum result(const Sums &sums, int i) {
    if constexpr (is_complex<Element>)
      return {(RealOf<Sum>)sums.part[0][i], (RealOf<Sum>)sums.part[1][i]};
    else
      return (Sum)sums.part[0][i];
  }
};

/* 16-bit elements on the tensor cores. */
template <typename Element>
struct HalfCore {
  using Stored = Element;
  using Sum = float;
  static constexpr int PARTS = 1, DEPTH = 16;

  struct Sums {
    float value[4];
  };

  static DEVICE void multiply(Sums &sums, const uint32_t (&a)[4], const uint32_t (&b)[2]) {
    if constexpr (std::is_same_v<Element, Half>)
      mma_f16(sums.value, a, b);
    else
      mma_bf16(sums.value, a, b);
  }

  static DEVICE Sum result(const Sums &sums, int i) { return sums.value[i]; }
};

/* No tensor cores: for integers, and for shapes that would leave them mostly empty. */
template <typename Element>
struct PlainCore {
  using Stored = Element;
  using Sum = std::conditional_t<sizeof(Element) == 2, float, Element>;
  using Sums = Sum;
  static constexpr int DEPTH = 1;
};

template <typename T>
DEVICE T conjugate_if(bool wanted, T value) {
  return wanted ? conjugate(value) : value;
}
