/* Compute-bound contraction of 16-bit factors on Hopper's tensor cores. Each factor is gathered where it
 * lies, in vectors of eight along whichever of its directions is contiguous. */
#include "cuda/kernels/contract/warpgroup_store.cuh"
#include "cuda/kernels/last_vector.cuh"

using Element = ELEMENT;
constexpr Factors FACTORS = std::is_same_v<Element, Half> ? Factors::F16 : Factors::BF16;
constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element), INSTRUCTION_STEPS = 16;

/* A thread copies one unit of every 16th row. Lanes 0 to 15 bring the offsets of the warp's transposed rows,
 * and lanes 16 to 23 those of the units along the depth. */
DEVICE int step_of_lane() {
  const int lane = thread_index() % 32;
  return lane < 16 ? lane / 4 * 16 + thread_index() / 32 % 4 * 4 + lane % 4 : lane % 8 * 8;
}

/* One factor's copies. The loaders' own latency bounds this kernel, so each copy keeps its address in
 * registers and only moves it on. */
template <int LINES, bool TRANSPOSED>
struct Gatherer {
  static constexpr int STEPS = TRANSPOSED ? 4 : 1;
  const int unit = loader_index() % 8, row = loader_index() / 8;
  const char *from[LINES / 16];
  int64_t offset[STEPS] = {};

  uint32_t lines_that_exist = 0; /* the rest would all ask for one cache line, and queue for it */

  DEVICE Gatherer(const TileTable &table, int first_line) {
#pragma unroll
    for (int i = 0; i < LINES / 16; i++) {
      const int line = first_line + (TRANSPOSED ? i / 4 * 64 + 8 * unit : 16 * i + row);
      from[i] = table.source[line];
      lines_that_exist |= (uint32_t)(table.d[line] >= 0) << i;
    }
  }

  DEVICE void copy(char *to, const char *end, int64_t step_offset, uint32_t steps_that_exist,
                   int steps_left) {
    int64_t move[STEPS];
    int bytes[STEPS];
#pragma unroll
    for (int i = 0; i < STEPS; i++) {
      const int lane = TRANSPOSED ? 4 * i + row % 4 : 16 + unit;
      move[i] = shuffle_offset(step_offset * (int64_t)sizeof(Element), lane) - offset[i];
      offset[i] += move[i];
      bytes[i] = steps_that_exist >> lane & 1
                     ? (TRANSPOSED ? 8 : min(steps_left - 8 * unit, 8)) * (int)sizeof(Element)
                     : 0;
    }
    to += swizzled_offset(row, unit);
#pragma unroll
    for (int i = 0; i < LINES / 16; i++) from[i] += move[i % STEPS];
    auto copy_each = [&](auto copy_vector) {
#pragma unroll
      for (int i = 0; i < LINES / 16; i++) {
        if (lines_that_exist >> (TRANSPOSED ? i / 4 * 4 : i) & 1 &&
            INSTRUCTION_STEPS * (TRANSPOSED ? i % 4 : unit / 2) < steps_left)
          copy_vector(to + 16 * i * TILE_LINE_BYTES, from[i], bytes[i % STEPS]);
      }
    };
    if (!TRANSPOSED && bytes[0] % 16)
      return copy_each(
          [&](char *unit, const char *source, int count) { copy_vector_before(end, unit, source, count); });
    copy_each([](char *unit, const char *source, int count) { copy_async_part(unit, source, count); });
  }
};

/* Calls visit(A is transposed, B is transposed) with constants. */
template <typename Visitor>
DEVICE void with_directions(const TileParameters &p, Visitor visit) {
  auto with_b = [&](auto a) {
    p.gathers[OPERAND_B] == GATHERS_ACROSS ? visit(a, std::true_type{}) : visit(a, std::false_type{});
  };
  p.gathers[OPERAND_A] == GATHERS_ACROSS ? with_b(std::true_type{}) : with_b(std::false_type{});
}

template <int COLUMNS>
DEVICE void gather(const TileParameters &p, StageRing stages) {
  const TileShape shape = {TILE_ROWS, TILE_ROWS + COLUMNS, sizeof(Element), false};
  load_tiles(p, shape, [&](const TileTable &table, TilePosition, uint32_t begin, uint32_t end) {
    with_directions(p, [&](auto a_transposed, auto b_transposed) {
      Gatherer<TILE_ROWS, decltype(a_transposed)::value> a(table, 0);
      Gatherer<COLUMNS, decltype(b_transposed)::value> b(table, TILE_ROWS);
#pragma unroll 1
      for (uint32_t depth = begin; depth < end; depth += STAGE_DEPTH) {
        const Place step = locate(p.lines, ROLE_K, depth + step_of_lane());
        const uint32_t exist = warp_ballot(step.exists);
        stages.wait_until_free();
        a.copy(stages.address(), p.arguments.a + p.factor_end[OPERAND_A], step.offset[OPERAND_A], exist,
               (int)(end - depth));
        b.copy(stages.address() + 2 * GROUP_BYTES, p.arguments.b + p.factor_end[OPERAND_B],
               step.offset[OPERAND_B], exist, (int)(end - depth));
        arrive_after_copies_and_stores(stages.ready());
        stages.next();
      }
    });
  });
}

template <int COLUMNS>
DEVICE void contract(const TileParameters &p) {
  StageRing stages(p, (TILE_ROWS + COLUMNS) * TILE_LINE_BYTES);
  open_pipeline(copy_and_store_arrivals(LOADERS));
  if (loader_index() >= 0) {
    registers_shrink<120>();
    gather<COLUMNS>(p, stages);
  } else {
    registers_grow<192>();
    compute_tiles(p, [&](const TileTable &table) {
      float sums[COLUMNS / 2];
      const int count = (table.depth + INSTRUCTION_STEPS - 1) / INSTRUCTION_STEPS;
      with_directions(p, [&](auto a_transposed, auto b_transposed) {
        multiply_tile<FACTORS, decltype(a_transposed)::value, decltype(b_transposed)::value>(sums, stages,
                                                                                             count);
      });
      p.order.splits > 1 ? write_tile<float>(p, table, sums) : write_tile<Element>(p, table, sums);
    });
  }
}

KERNEL(half_128, TileParameters, TILE_THREADS, 1) { contract<128>(p); }
KERNEL(half_256, TileParameters, TILE_THREADS, 1) { contract<256>(p); }
