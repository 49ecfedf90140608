/* The kernel for inner products. It runs the tile kernel's steps where every tile is one element, with all
 * its threads along the terms. */
#pragma once

#include "cuda/kernels/sparse/ring.cuh"

using Wide = std::conditional_t<is_complex<Element>, C64, double>;

/* Adds this thread's terms of the step. */
DEVICE void add_terms(const SparseParameters &p, const TileStep &step, const Lines &lines, Wide &sum) {
  constexpr int AT_ONCE = sizeof(Element) > 8 ? 2 : 4;
  Address base[2];
#pragma unroll
  for (int x = OPERAND_A; x <= OPERAND_B; x++)
    base[x] = plane_address(p, lines, x, step.block[x], step.batch);
#pragma unroll 1
  for (uint32_t first = thread_index(); first < step.depth; first += AT_ONCE * DOT_THREADS) {
    Element value[2][AT_ONCE] = {};
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      const Place term = locate(lines, ROLE_K, step.first_term + first + i * DOT_THREADS);
      if (!term.exists || first + i * DOT_THREADS >= step.depth) continue;
#pragma unroll
      for (int x = OPERAND_A; x <= OPERAND_B; x++)
        with_operand_type(p, x, [&](auto stored) {
          value[x][i] = convert<Element>(at_address<decltype(stored)>(base[x] + term.offset[x]));
        });
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      sum = multiply_add(convert<Wide>(value[OPERAND_A][i]),
                         conjugate_if(p.conjugate_b, convert<Wide>(value[OPERAND_B][i])), sum);
  }
}

/* The first thread gets the total. */
DEVICE Wide block_total(Wide own) {
  Wide *sums = reinterpret_cast<Wide *>(shared_memory());
#pragma unroll 1
  for (int half = DOT_THREADS / 2; half > 0; half /= 2) {
    if (thread_index() >= half && thread_index() < 2 * half) sums[thread_index()] = own;
    sync_block();
    if (thread_index() < half) own += sums[thread_index() + half];
  }
  sync_block();
  return own;
}

DEVICE void run_dots(const SparseParameters &p) {
  const uint32_t *range = step_ranges(p);
  const TileStep *steps = reinterpret_cast<const TileStep *>(p.tables + p.list);
  warm_tables(p, thread_index() * block_count() + block_index());
  wait_for_earlier_kernels();
  Wide sum = {};
#pragma unroll 1
  for (const TileStep *step = steps + range[0]; step < steps + range[2]; step++) {
    const Lines &lines = reinterpret_cast<const PairShape *>(p.tables + step->shape)->lines;
    if (p.multiplies) add_terms(p, *step, lines, sum);
    if (!step->ends_tile) continue;
    Element total[1] = {convert<Element>(block_total(sum))};
    sum = {};
    if (thread_index() > 0) continue;
    const auto in = [&](int operand) { return plane_address(p, lines, operand, step->output, step->batch); };
    if (step->is_piece)
      static_cast<Element *>(p.pieces)[step->piece] = total[0];
    else
      write_results<true>(
          p, total, p.multiplies && step->depth > 0, block_address(p, OPERAND_C, step->output) != 0,
          [&](int) { return in(OPERAND_D); }, [&](int) { return in(OPERAND_C); });
  }
}
