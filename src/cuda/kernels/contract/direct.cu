/* Small products of ELEMENTs. Each warp loads its fragments straight from global memory. */
#include "cuda/kernels/contract/direct.h"
#include "cuda/kernels/contract/lines.cuh"
#include "cuda/kernels/contract/row_core.cuh"
#include "cuda/kernels/set_up.cuh"

using Core = RowCore<ELEMENT, DoubleUnit>;
using Element = Core::Stored;

/* Each lane locates one index of a role. Rows and columns past the last wrap round to ones that can be read.
 */
struct Located {
  Place own;

  DEVICE int of(int lane, int operand) const {
    return (int)shuffle_word((uint32_t)own.offset[operand], lane);
  }
};

template <int LAYERS, int GROUPS, int INSTRUCTIONS, int SLICES>
struct Tile {
  /* A thread has an element of every 8 rows, and two results in each group of those. */
  static constexpr int LINES = 2 * LAYERS / Core::PARTS, RESULTS = 2 * LINES * GROUPS;
  static constexpr int STORES = (RESULTS + SLICES - 1) / SLICES;
  static constexpr int STEPS = INSTRUCTIONS * Core::STEPS, DEPTH = 4 * STEPS;

  const DirectProductParameters &p;
  const int lane = thread_index() % 32, warp = warp_index(), slice = (uint32_t)warp % SLICES;
  int line[LINES + GROUPS] = {}; /* the offsets of its rows, then of its columns */
  const Element *addend[STORES] = {};
  Element *output[STORES] = {};
  Core::Sums sums[(LINES + 1) / 2][GROUPS] = {};

  /* Columns are dealt so that a store covers four neighbouring ones. */
  DEVICE void find_lines() {
    const uint32_t tile = block_index() * p.tiles_a_block + (uint32_t)warp / SLICES,
                   strip = divide(tile, p.row_tiles), matrix = divide(strip, p.column_tiles);
    const uint32_t first_row = (tile - strip * p.row_tiles.value) * 8 * LINES,
                   first_column = (strip - matrix * p.column_tiles.value) * 8 * GROUPS;
    const Place plane = locate(p.lines, ROLE_BATCH, matrix);
    const Located rows = {locate(p.lines, ROLE_M, first_row + lane)},
                  columns = {locate(p.lines, ROLE_N, first_column + lane)};
#pragma unroll
    for (int i = 0; i < LINES; i++)
      line[i] = (int)plane.offset[OPERAND_A] + rows.of(8 * i + lane / 4, OPERAND_A);
#pragma unroll
    for (int j = 0; j < GROUPS; j++)
      line[LINES + j] =
          (int)plane.offset[OPERAND_B] + columns.of(8 * j + lane / 8 + lane / 4 % 2 * 4, OPERAND_B);
#pragma unroll
    for (int store = 0; store < STORES; store++) {
      const uint32_t i = slice + store * SLICES, down = i / 2 % LINES * 8 + lane / 4,
                     across = i / 2 / LINES % GROUPS * 8 + i % 2 * 4 + lane % 4;
      const bool exists = i < RESULTS && matrix < p.lines.group[ROLE_BATCH].size &&
                          first_row + down < p.lines.group[ROLE_M].size &&
                          first_column + across < p.lines.group[ROLE_N].size;
      auto offset = [&](int x) { return (int)plane.offset[x] + rows.of(down, x) + columns.of(across, x); };
      addend[store] = settled_element(reinterpret_cast<const Element *>(p.arguments.c), offset(OPERAND_C),
                                      exists && p.arguments.c);
      output[store] = settled_element(reinterpret_cast<Element *>(p.arguments.d), offset(OPERAND_D), exists);
    }
  }

  /* Adds this warp's share of the terms from `first` on, and calls `meanwhile` as they load. */
  template <typename Meanwhile>
  DEVICE void add_round(int first, Meanwhile meanwhile) {
    first += slice * DEPTH;
    const Located steps = {locate(p.lines, ROLE_K, first + lane)};
    const Element *address[STEPS][LINES + GROUPS];
#pragma unroll
    for (int s = 0; s < STEPS; s++) {
      const int step = 4 * s + lane % 4, in_a = steps.of(step, OPERAND_A), in_b = steps.of(step, OPERAND_B);
#pragma unroll
      for (int i = 0; i < LINES + GROUPS; i++)
        address[s][i] =
            settled_element(reinterpret_cast<const Element *>(i < LINES ? p.arguments.a : p.arguments.b),
                            line[i] + (i < LINES ? in_a : in_b), first + step < p.terms);
    }
    wait_once_settled();
    Core::Line loaded[INSTRUCTIONS][LINES + GROUPS];
#pragma unroll
    for (int s = 0; s < STEPS; s++)
#pragma unroll
      for (int i = 0; i < LINES + GROUPS; i++)
        loaded[s / Core::STEPS][i].step[s % Core::STEPS] = load_or_zero(address[s][i]);
    meanwhile();
#pragma unroll
    for (int s = 0; s < INSTRUCTIONS; s++) multiply(loaded[s]);
  }

  /* A lone line of complex rows stands in for its neighbour too, whose sums the compiler drops. */
  DEVICE void multiply(const Core::Line (&loaded)[LINES + GROUPS]) {
#pragma unroll
    for (int i = 0; i < LINES; i += 2) {
      const Core::Left a = Core::left(loaded[i], loaded[(i + 1) % LINES], p.arguments.conjugate_b);
#pragma unroll
      for (int j = 0; j < GROUPS; j++) Core::multiply(sums[i / 2][j], a, Core::right(loaded[LINES + j]));
    }
  }

  DEVICE Element result(int i) const {
    return Core::result(sums[i / 2 % LINES / 2][i / 2 / LINES], i % (LINES > 1 ? 4 : 2));
  }

  /* Slices share the stores too: each sums every SLICES-th result. */
  DEVICE void run() {
    let_next_kernel_start();
    find_lines();
    int first = 0;
#pragma unroll 1
    for (; first + SLICES * DEPTH < p.terms; first += SLICES * DEPTH) add_round(first, [] {});

    const Element alpha = settled(from_scalar<Element>(p.arguments.alpha)),
                  beta = settled(from_scalar<Element>(p.arguments.beta));
    Element *const partials = reinterpret_cast<Element *>(shared_memory()) + lane;
    Element *const own = settled_shared(partials + 32 * warp * RESULTS),
                   *const all = settled_shared(partials + 32 * ((warp - slice) * RESULTS + slice));
    Element old[STORES];
    add_round(first, [&] {
#pragma unroll
      for (int i = 0; i < STORES; i++) old[i] = load_or_zero(addend[i]);
    });
    if constexpr (SLICES > 1) {
#pragma unroll
      for (int i = 0; i < RESULTS; i++) own[32 * i] = result(i);
      sync_block();
      if (SLICES > RESULTS && slice >= RESULTS) return;
    }
#pragma unroll
    for (int i = 0; i < STORES; i++) {
      const Element sum =
          joined<SLICES>([&](int j) { return SLICES > 1 ? all[32 * (j * RESULTS + i * SLICES)] : result(i); },
                         [](Element x, Element y) { return x + y; });
      store_unless_null(output[i],
                        multiply_add(alpha, conjugate_if(p.arguments.conjugate_sum, sum), beta * old[i]));
    }
  }
};

#define DIRECT_PRODUCT_KERNEL(layers, groups, instructions, slices)                                          \
  KERNEL(direct_##layers##_##groups##_##instructions##_##slices, DirectProductParameters,                    \
         32 * DIRECT_PRODUCT_MAX_WARPS, 1) {                                                                 \
    Tile<layers, groups, instructions, slices>{p}.run();                                                     \
  }
DIRECT_PRODUCT_FORMS(DIRECT_PRODUCT_KERNEL)
