/* The kernels that stream a factor through shared memory. A warp has 16 rows, and the whole width in GROUPS
 * groups of 8, of which the first FULL_GROUPS have no padding. */
#pragma once

#include "cuda/kernels/chain/stages.cuh"

template <bool STREAMS_ROWS, int FULL_GROUPS, int GROUPS>
class StagedChain {
  const ChainParameters &p;
  const Job job;
  Stages<STREAMS_ROWS> stages;
  Sum sums[GROUPS][4] = {};

  DEVICE bool has_group(int group) const {
    return STREAMS_ROWS || group <= FULL_GROUPS || 8 * group < p.width;
  }
  DEVICE uint32_t first_row() const { return 16 * (job.tile * warp_count() + warp_index()); }

  /* `word(line, i)` gives the thread's word i of the streamed factor, that many lines after its first. */
  template <typename Words>
  DEVICE void multiply_step(const char *packed, Words word) {
    if constexpr (STREAMS_ROWS) {
      const Word left[4] = {word(0, 0), word(8, 0), word(0, 1), word(8, 1)};
#pragma unroll
      for (int unit = 0; unit < GROUPS / 2; unit++) {
        Word right[4];
        read_fragment(right, packed + unit * FRAGMENT_BYTES);
        multiply(sums[2 * unit], left, {right[0], right[1]});
        multiply(sums[2 * unit + 1], left, {right[2], right[3]});
      }
    } else {
      Word left[4];
      read_fragment(left, packed + warp_index() * FRAGMENT_BYTES);
#pragma unroll
      for (int group = 0; group < GROUPS; group++)
        if (has_group(group)) multiply(sums[group], left, {word(8 * group, 0), word(8 * group, 1)});
    }
  }

  template <bool ALONG_DEPTH>
  DEVICE void multiply_stage(const char *packed, int steps) {
    const int line_bytes = ALONG_DEPTH ? p.copy.pitch_bytes : sizeof(Element);
    const int word_bytes = ALONG_DEPTH ? WORD_TERMS * sizeof(Element) : p.copy.pitch_bytes;
    const char *own = packed + p.stage_steps * p.step_bytes + lane_term() * word_bytes +
                      (lane_line() + (STREAMS_ROWS ? 16 * warp_index() : 0)) * line_bytes;
    /* One step's conversions then hide behind the other's products. */
    [[maybe_unused]] constexpr int AT_ONCE =
        STREAMS_ROWS && sizeof(Element) < sizeof(Word) && ON_DOUBLES ? 2 : 1;
#pragma unroll AT_ONCE
    for (int step = 0; step < steps; step++, packed += p.step_bytes, own += 8 * word_bytes)
      multiply_step(packed,
                    [&](int line, int i) { return read_word(own + line * line_bytes + 4 * i * word_bytes); });
  }

  DEVICE void multiply_first() {
#pragma unroll 1
    for (int left = p.steps; left > 0; left -= p.stage_steps) {
      const char *stage = stages.next(true);
      if (IS_HALF || p.copy.along_depth)
        multiply_stage<true>(stage, min(left, p.stage_steps));
      else
        multiply_stage<false>(stage, min(left, p.stage_steps));
      /* After the loop, the compiler would move the cleared sums out of their fragments' registers. */
      if (left <= p.stage_steps) clear_padding(sums, FULL_GROUPS, p.width);
    }
  }

  DEVICE void write_first() const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const uint32_t row = first_row() + 8 * half + lane_line();
      if (row >= p.result.rows.size) break;
      Sum runs[GROUPS][2];
#pragma unroll
      for (int i = 0; i < 2 * GROUPS; i++) runs[i / 2][i % 2] = sums[i / 2][2 * half + i % 2];
      write_runs(p.result, runs, advance(job.batch, row, p.result.rows), 1, 2 * lane_term(), 1,
                 [](int run) { return Skip{0, 8 * run}; });
    }
  }

  DEVICE void multiply_slab(const Held<GROUPS> &held, const char *fragments, int slab) const {
    constexpr int UNITS = RUN / 2;
    Sum products[UNITS][2][4] = {};
#pragma unroll
    for (int i = 0; i < UNITS * Held<GROUPS>::STEPS; i++) {
      const int step = i / UNITS, unit = i % UNITS;
      if (!has_group(step)) break;
      Word left[4];
      read_fragment(left, fragments + i * FRAGMENT_BYTES);
#pragma unroll
      for (int half = 0; half < 2; half++) multiply(products[unit][half], left, held.word[half][step]);
    }
    write_slab<1>(p.result, products, job.batch, first_row() + 2 * lane_term(), job.first_slab + slab);
  }

  DEVICE void multiply_last() {
    const Held<GROUPS> held(sums);
#pragma unroll 1
    for (int slab = 0; slab < job.slabs;) {
      const char *fragments = stages.next(false);
#pragma unroll 1
      for (const int end = min(slab + p.stage_slabs, job.slabs); slab < end;
           slab++, fragments += p.slab_bytes)
        multiply_slab(held, fragments, slab);
    }
  }

public:
  DEVICE StagedChain(const ChainParameters &p, const Job &job) : p(p), job(job), stages(p, job) {}

  DEVICE void run() {
    stages.start();
    multiply_first();
    if (STREAMS_ROWS && !p.last)
      write_first();
    else
      multiply_last();
  }
};
