/* Small products. Their time is the length of one warp's path, so each warp loads its fragments straight from
 * global memory, and finds their addresses while the previous kernel runs. */
#include "cuda/kernels/contract/direct.h"
#include "cuda/kernels/contract/lines.cuh"
#include "cuda/kernels/contract/row_core.cuh"

/* From so many, finding addresses takes longer than the rest, so several launches do it side by side. */
constexpr int LOOPS_OF_A_LONG_SET_UP = 7;

/* An offset that one lane has located. */
struct Spot {
  int offset;
  bool exists;

  DEVICE Spot operator+(Spot other) const { return {offset + other.offset, exists && other.exists}; }
};

struct Spots {
  Place own;
  uint32_t exist = warp_ballot(own.exists);

  DEVICE Spot of(int lane, int operand) const {
    return {(int)shuffle_word((uint32_t)own.offset[operand], lane), (bool)(exist >> lane & 1)};
  }
};

template <typename Element>
DEVICE Element element_or_zero(const char *base, Spot spot) {
  return base && spot.exists ? *global_element(reinterpret_cast<const Element *>(base), spot.offset)
                             : Element{};
}

/* Where a thread's share of some steps of the sum lies. */
template <typename Core>
struct Terms {
  static constexpr int COUNT = DIRECT_PRODUCT_INSTRUCTIONS * Core::STEPS, DEPTH = 4 * COUNT;
  Spot in_a[COUNT], in_b[COUNT];

  DEVICE Terms(const Lines &lines, uint32_t first) {
    const int lane = thread_index() % 32;
    const Spots steps = {locate(lines, ROLE_K, first + lane)};
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      in_a[i] = steps.of(4 * i + lane % 4, OPERAND_A), in_b[i] = steps.of(4 * i + lane % 4, OPERAND_B);
  }

  DEVICE void add_to(Core::Sums &sums, const ProductArguments &arguments, const Spot (&row)[2],
                     Spot column) const {
    using Element = Core::Stored;
    typename Core::Line a[DIRECT_PRODUCT_INSTRUCTIONS][2], b[DIRECT_PRODUCT_INSTRUCTIONS];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
#pragma unroll
      for (int half = 0; half < 2; half++)
        a[i / Core::STEPS][half].step[i % Core::STEPS] =
            element_or_zero<Element>(arguments.a, row[half] + in_a[i]);
      b[i / Core::STEPS].step[i % Core::STEPS] = element_or_zero<Element>(arguments.b, column + in_b[i]);
    }
#pragma unroll
    for (int i = 0; i < DIRECT_PRODUCT_INSTRUCTIONS; i++)
      Core::multiply(sums, Core::left(a[i][0], a[i][1], arguments.conjugate_b), Core::right(b[i]));
  }
};

/* Gives a tile's first warp the sums of all. */
template <typename Sums>
DEVICE void join_slices(Sums &sums, uint32_t slice, uint32_t slices) {
  constexpr int PAIRS = sizeof(Sums) / 16;
  using Pair = Vector<double, 2>;
  Pair *partials =
      reinterpret_cast<Pair *>(shared_memory()) + thread_index() / 32 * 32 * PAIRS + thread_index() % 32;
  auto sum = [&](int i) -> double & { return sums.part[i / 4][i % 4]; };
#pragma unroll
  for (int i = 0; i < PAIRS; i++)
    if (slice) partials[32 * i] = {{sum(2 * i), sum(2 * i + 1)}};
  sync_block();
#pragma unroll 4
  for (uint32_t other = 1; other < (slice ? 0 : slices); other++) {
#pragma unroll
    for (int i = 0; i < PAIRS; i++) {
      const Pair pair = partials[32 * (other * PAIRS + i)];
      sum(2 * i) += pair.at[0], sum(2 * i + 1) += pair.at[1];
    }
  }
}

template <typename Element>
DEVICE void contract(const DirectProductParameters &p) {
  using Core = RowCore<Element, DoubleUnit>;
  if (p.lines.group[ROLE_COUNT - 1].end_loop >= LOOPS_OF_A_LONG_SET_UP) let_next_kernel_start();
  const int lane = thread_index() % 32, warp = warp_index();
  const uint32_t own_tile = divide(warp, p.slices), slice = warp - own_tile * p.slices.value;
  const uint32_t tile = block_index() * p.tiles_a_block + own_tile, strip = divide(tile, p.row_tiles),
                 matrix = divide(strip, p.column_tiles);
  const bool is_row = lane < DIRECT_PRODUCT_ROWS;
  const Place place = locate(p.lines, ROLE_BATCH, matrix);
  auto batch = [&](int operand) { return Spot{(int)place.offset[operand], place.exists}; };
  const Spots lines = {locate(p.lines, is_row ? ROLE_M : ROLE_N,
                              is_row ? (tile - strip * p.row_tiles.value) * DIRECT_PRODUCT_ROWS + lane
                                     : (strip - matrix * p.column_tiles.value) * DIRECT_PRODUCT_COLUMNS +
                                           lane % DIRECT_PRODUCT_COLUMNS)};
  const Spot row[2] = {batch(OPERAND_A) + lines.of(lane / 4, OPERAND_A),
                       batch(OPERAND_A) + lines.of(lane / 4 + 8, OPERAND_A)};
  const Spot column = batch(OPERAND_B) + lines.of(DIRECT_PRODUCT_ROWS + lane / 4, OPERAND_B);
  auto result_in = [&](int operand, int i) {
    return batch(operand) + lines.of(lane / 4 + i / 2 * 8, operand) +
           lines.of(DIRECT_PRODUCT_ROWS + lane % 4 * 2 + i % 2, operand);
  };
  Spot in_c[4], in_d[4];
#pragma unroll
  for (int i = 0; i < 4; i++) in_c[i] = result_in(OPERAND_C, i), in_d[i] = result_in(OPERAND_D, i);
  uint32_t first = slice * Terms<Core>::DEPTH;
  Terms<Core> terms(p.lines, first);
  const Element alpha = from_scalar<Element>(p.arguments.alpha),
                beta = from_scalar<Element>(p.arguments.beta);
  wait_for_earlier_kernels();

  Element old[4];
#pragma unroll
  for (int i = 0; i < 4; i++) old[i] = element_or_zero<Element>(slice ? nullptr : p.arguments.c, in_c[i]);
  typename Core::Sums sums = {};
#pragma unroll 1
  for (;; terms = Terms<Core>(p.lines, first)) {
    terms.add_to(sums, p.arguments, row, column);
    first += p.slices.value * Terms<Core>::DEPTH;
    if (first >= p.lines.group[ROLE_K].size) break;
  }
  if (p.slices.value > 1) join_slices(sums, slice, p.slices.value);
  if (slice) return;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const Element product = alpha * conjugate_if(p.arguments.conjugate_sum, Core::result(sums, i));
    if (in_d[i].exists)
      *global_element(reinterpret_cast<Element *>(p.arguments.d), in_d[i].offset) =
          p.arguments.c ? multiply_add(beta, old[i], product) : product;
  }
}

KERNEL(direct_f32, DirectProductParameters, 32 * DIRECT_PRODUCT_MAX_WARPS, 2) { contract<float>(p); }
KERNEL(direct_f64, DirectProductParameters, 32 * DIRECT_PRODUCT_MAX_WARPS, 1) { contract<double>(p); }
KERNEL(direct_c32, DirectProductParameters, 32 * DIRECT_PRODUCT_MAX_WARPS, 1) { contract<C32>(p); }
KERNEL(direct_c64, DirectProductParameters, 32 * DIRECT_PRODUCT_MAX_WARPS, 1) { contract<C64>(p); }
