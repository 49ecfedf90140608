/* From sums to the output. */
#pragma once

#include "cuda/kernels/chain/fragments.cuh"

DEVICE ChainOffsets advance(ChainOffsets from, int64_t steps, const ChainOffsets &stride) {
  return {from.streamed + steps * stride.streamed, from.addend + steps * stride.addend,
          from.output + steps * stride.output};
}

DEVICE ChainOffsets advance(ChainOffsets from, uint32_t index, const ChainNest &nest) {
#pragma unroll 1
  for (int i = 1; i < nest.count; i++) {
    const uint32_t rest = divide(index, nest.extent[i - 1]);
    from = advance(from, index - rest * nest.extent[i - 1].value, nest.stride[i - 1]);
    index = rest;
  }
  return advance(from, index, nest.stride[nest.count - 1]);
}

/* From a thread's first run to another. */
struct Skip {
  int rows, columns;
};

/* Calls visit(run, i, place) on the start of each run and its next COUNT - 1 elements. The steps come ready
 * from the host, or the compiler would keep each offset in registers that the products need. */
template <int RUNS, int COUNT, typename Byte, typename Visitor>
DEVICE void walk_runs(Byte *place, const ChainWalk &walk, Visitor visit) {
#pragma unroll
  for (int run = 0; run < RUNS; place += walk.to_next_run[run++ % 2]) {
    Byte *element = place;
#pragma unroll
    for (int i = 0; i < COUNT; i++, element += walk.to_next_element) visit(run, i, element);
  }
}

/* Writes runs of sums, each in one row and for columns `spacing` apart. The first is at `column` of the row
 * at `row`, from which on there are `rows`. */
template <int RUNS, int COUNT, typename Skips>
DEVICE void write_runs(const ChainResult &result, Sum (&sums)[RUNS][COUNT], ChainOffsets row, int rows,
                       int column, int spacing, Skips skip) {
  asm volatile("" : "+r"(column));
  const ChainOffsets first = advance(row, column, result.column_stride);
  const auto exists = [&](int run, int i) {
    return skip(run).rows < rows && skip(run).columns + i * spacing < result.columns - column;
  };
  if (result.scales) {
#pragma unroll
    for (int i = 0; i < RUNS * COUNT; i++) sums[i / COUNT][i % COUNT] *= from_scalar<Sum>(result.alpha);
  }
  if (result.addend)
    walk_runs<RUNS, COUNT>(result.addend + first.addend * (int64_t)sizeof(Element), result.addend_walk,
                           [&](int run, int i, const char *place) {
                             const Element old =
                                 exists(run, i) ? *reinterpret_cast<const Element *>(place) : Element{};
                             sums[run][i] += from_scalar<Sum>(result.beta) * convert<Sum>(old);
                           });
  char *output = result.output + first.output * (int64_t)sizeof(Element);
  if (result.in_vectors)
    walk_runs<RUNS, 1>(output, result.output_walk, [&](int run, int, char *place) {
      Vector<Element, COUNT> vector;
#pragma unroll
      for (int i = 0; i < COUNT; i++) vector.at[i] = convert<Element>(sums[run][i]);
      if (exists(run, 0)) *reinterpret_cast<Vector<Element, COUNT> *>(place) = vector;
    });
  else
    walk_runs<RUNS, COUNT>(output, result.output_walk, [&](int run, int i, char *place) {
      if (exists(run, i)) *reinterpret_cast<Element *>(place) = convert<Element>(sums[run][i]);
    });
}

/* Writes the product of a slab of H and a warp's 16 rows of F G. It is transposed, so that a store covers
 * long runs of few rows. The thread has `row`, the one ROW_SPACING after it, and the two 8 after those. */
template <int ROW_SPACING, int UNITS>
DEVICE void write_slab(const ChainResult &result, const Sum (&sums)[UNITS][2][4], ChainOffsets batch,
                       uint32_t row, int slab) {
  Sum runs[4][2 * UNITS];
#pragma unroll
  for (int i = 0; i < 8 * UNITS; i++) {
    const int run = i % 4, j = i / 4;
    runs[run][j] = sums[j / 2][run / 2][j % 2 * 2 + run % 2];
  }
  write_runs(result, runs, advance(batch, row, result.rows.stride[0]), (int)result.rows.size - (int)row,
             16 * UNITS * slab + lane_line() * (result.in_vectors ? 2 * UNITS : 1), result.in_vectors ? 1 : 8,
             [](int run) { return Skip{run / 2 * 8 + run % 2 * ROW_SPACING, 0}; });
}
