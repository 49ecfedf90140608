/* An image's arithmetic, and its operands as the tensor cores take them. Fragments are laid out as in
 * hardware.cuh. */
#pragma once

#include "cuda/kernels/chain/parameters.h"
#include "cuda/kernels/contract/cores.cuh"

using Element = ELEMENT;
constexpr bool IS_HALF = sizeof(Element) == 2;
using Unit = std::conditional_t<ON_DOUBLES, DoubleUnit, Tf32Unit>;
using Word = Unit::Word;
using Sum = Unit::Real;

/* The terms in a word and in a step; the columns that a thread stores at once. */
constexpr int WORD_TERMS = IS_HALF ? 2 : 1, STEP_TERMS = 8 * WORD_TERMS;
constexpr int RUN = ON_DOUBLES ? 2 : 16 / sizeof(Element);
constexpr int FRAGMENT_BYTES = 32 * 4 * sizeof(Word);

DEVICE int warp_count() { return thread_count() >> 5; }
DEVICE int warp_index() { return thread_index() >> 5; }
DEVICE int lane_index() { return thread_index() & 31; }
DEVICE int lane_line() { return lane_index() >> 2; }
DEVICE int lane_term() { return thread_index() & 3; }

template <typename Real>
DEVICE void multiply(Real (&sums)[4], const Word (&left)[4], const Word (&right)[2]) {
  if constexpr (std::is_same_v<Element, Half>)
    mma_f16(sums, left, right);
  else if constexpr (std::is_same_v<Element, BFloat>)
    mma_bf16(sums, left, right);
  else
    Unit::multiply(sums, left, right);
}

/* `term(i)` gives each of the word's terms. */
template <typename T = Element, typename Terms>
DEVICE Word make_word(Terms term) {
  if constexpr (sizeof(T) == 2)
    return convert<T>(term(0)).bits | (uint32_t)convert<T>(term(1)).bits << 16;
  else
    return Unit::word(term(0));
}

DEVICE Word read_word(const char *at) {
  if constexpr (IS_HALF) return *reinterpret_cast<const Word *>(at);
  return make_word([&](int) { return *reinterpret_cast<const Element *>(at); });
}

DEVICE Element element_or_zero(const ChainMatrix &matrix, int line, int depth, int64_t offset = 0) {
  if (line >= matrix.lines || depth >= matrix.depth) return {};
  return reinterpret_cast<const Element *>(
      matrix.data)[offset + line * matrix.line_stride + depth * matrix.depth_stride];
}

/* A packed fragment is one or two rows of 16 bytes for each lane. */
using Piece = Vector<Word, 16 / sizeof(Word)>;
constexpr int PIECE_WORDS = 16 / sizeof(Word);

DEVICE void read_fragment(Word (&words)[4], const char *fragment) {
#pragma unroll
  for (int i = 0; i < 4; i += PIECE_WORDS) {
    const Piece piece = reinterpret_cast<const Piece *>(fragment)[i / PIECE_WORDS * 32 + lane_index()];
#pragma unroll
    for (int j = 0; j < PIECE_WORDS; j++) words[i + j] = piece.at[j];
  }
}

DEVICE void pack_fragment(const ChainPacking &matrix, uint32_t index) {
  const uint32_t units = matrix.units.value, row = divide(index, matrix.units), unit = index - row * units;
  const uint32_t panel = divide(row, matrix.steps), step = row - panel * matrix.steps.value;
  Piece pieces[4 / PIECE_WORDS];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int half = matrix.is_right ? i / 2 : i % 2, word = matrix.is_right ? i % 2 : i / 2;
    const int line = (int)(16 * units * panel + (matrix.interleaves ? 2 * (lane_line() * units + unit) + half
                                                                    : 16 * unit + 8 * half + lane_line()));
    const int depth =
        (int)step * STEP_TERMS +
        (matrix.pairs_depth && !IS_HALF ? 2 * lane_term() + word : (lane_term() + 4 * word) * WORD_TERMS);
    pieces[i / PIECE_WORDS].at[i % PIECE_WORDS] =
        make_word([&](int term) { return element_or_zero(matrix.from, line, depth + term); });
  }
  Piece *to = reinterpret_cast<Piece *>(matrix.to + (int64_t)index * FRAGMENT_BYTES) + lane_index();
#pragma unroll
  for (int i = 0; i < 4 / PIECE_WORDS; i++) to[32 * i] = pieces[i];
}

/* Clears the columns of F G beyond its width, from a group on. They may hold NaN, which H's zeros would not
 * hide. */
template <int GROUPS>
DEVICE void clear_padding(Sum (&sums)[GROUPS][4], int first_group, int width) {
#pragma unroll
  for (int i = 4 * first_group; i < 4 * GROUPS; i++)
    if (i / 4 * 8 + 2 * lane_term() + i % 2 >= width) sums[i / 4][i % 4] = 0;
}

/* The 16 rows of F G that a warp holds, as the right side of their product with H. */
template <int GROUPS>
struct Held {
  static constexpr int STEPS = GROUPS / WORD_TERMS;
  Word word[2][STEPS][2]; /* for the upper and the lower 8 rows */

  DEVICE explicit Held(const Sum (&sums)[GROUPS][4]) {
#pragma unroll
    for (int i = 0; i < 4 * STEPS; i++) {
      const int half = i % 2, which = i / 2 % 2, step = i / 4;
      word[half][step][which] = make_word([&](int term) {
        return IS_HALF ? sums[2 * step + which][2 * half + term] : sums[step][2 * half + which];
      });
    }
  }
};
