/* A batch of chains with no extent over 16. F and H stay in registers, and a warp reads each G straight into
 * its own. */
#pragma once

#include "cuda/kernels/chain/result.cuh"

/* The depth and the width are each up to STEPS times 8. */
template <int STEPS>
class TinyChain {
  /* Enough loads in flight to cover the memory's latency. */
  static constexpr int AT_ONCE = STEPS == 1 ? 4 : 1;
  using Middle = Element[STEPS][STEPS][2];

  const ChainTinyParameters &p;
  Word first[STEPS][4], last[STEPS][4];

  /* One store then covers four neighbouring rows. */
  static DEVICE int dealt(int row) { return (row & 8) | (row & 7) >> 1 | (row & 1) << 2; }

  DEVICE void load(Middle &middle, uint32_t batch) const {
    if (batch >= p.result.batches.size) return;
    const int64_t offset = advance({}, batch, p.result.batches).streamed;
#pragma unroll
    for (int i = 0; i < 2 * STEPS * STEPS; i++) {
      const int word = i % 2, step = i / 2 % STEPS, group = i / 2 / STEPS;
      middle[group][step][word] =
          element_or_zero(p.streamed, 8 * group + lane_line(), 8 * step + 4 * word + lane_term(), offset);
    }
  }

  DEVICE void multiply_and_write(const Middle &middle, uint32_t batch) const {
    Sum sums[STEPS][4] = {}, products[1][2][4] = {};
#pragma unroll
    for (int i = 0; i < STEPS * STEPS; i++) {
      const Element *terms = middle[i % STEPS][i / STEPS];
      multiply(sums[i % STEPS], first[i / STEPS], {Unit::word(terms[0]), Unit::word(terms[1])});
    }
    clear_padding(sums, 0, p.streamed.lines);
    const Held<STEPS> held(sums);
#pragma unroll
    for (int i = 0; i < 2 * STEPS; i++) multiply(products[0][i % 2], last[i / 2], held.word[i % 2][i / 2]);
    write_slab<TINY_ROW_SPACING>(p.result, products, advance({}, batch, p.result.batches), lane_term(), 0);
  }

public:
  DEVICE explicit TinyChain(const ChainTinyParameters &p) : p(p) {
    wait_for_earlier_kernels();
#pragma unroll
    for (int i = 0; i < 4 * STEPS; i++) {
      const int half = i % 2, word = i / 2 % 2, step = i / 4, line = 8 * half + lane_line();
      first[step][i % 4] =
          Unit::word(element_or_zero(p.first, dealt(line), 8 * step + 4 * word + lane_term()));
      last[step][i % 4] = Unit::word(element_or_zero(
          p.last, p.result.in_vectors ? 2 * lane_line() + half : line, 8 * step + 2 * lane_term() + word));
    }
  }

  DEVICE void run() const {
    constexpr int WARPS = TINY_THREADS / 32;
    const uint32_t stride = block_count() * WARPS, count = p.result.batches.size;
    uint32_t batch = block_index() * WARPS + warp_index();
    Middle middle[AT_ONCE + 1] = {};
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) load(middle[i], batch + i * stride);
#pragma unroll 1
    while (batch < count) {
#pragma unroll
      for (int i = 0; i <= AT_ONCE && batch < count; i++, batch += stride) {
        load(middle[(i + AT_ONCE) % (AT_ONCE + 1)], batch + AT_ONCE * stride);
        multiply_and_write(middle[i], batch);
      }
    }
  }
};
