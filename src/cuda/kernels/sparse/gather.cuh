/* One warp copies some lines of a factor to a stage in shared memory. Lines are copied in whole patches: a
 * predicate on each copy would cost more than the copy. */
#pragma once

#include "cuda/kernels/contract/gather.cuh"
#include "cuda/kernels/sparse/operands.cuh"
#include "cuda/kernels/sparse/tiles.h"

constexpr int STAGE_DEPTH = TILE_LINE_BYTES / sizeof(Element);

/* Lane i brings step i % STAGE_DEPTH. */
struct Gather {
  const Address *source;
  int lines, steps;
  Address step_offset;
  uint32_t steps_that_exist;
  char *to;
};

/* The steps to copy when that many are left. */
DEVICE int steps_to_gather(int left) { return left > STAGE_DEPTH / 2 ? STAGE_DEPTH : STAGE_DEPTH / 2; }

/* A copy takes one step of 32 neighbouring lines. */
template <typename Stored, int PATCHES>
DEVICE void gather_along_lines(const Gather &g, int lane) {
  if constexpr (PATCHES > 1 && !CONVERTING)
    if (g.lines <= 32 * (PATCHES - 1)) return gather_along_lines<Stored, PATCHES - 1>(g, lane);
  constexpr int BATCH = PATCHES > 1 ? 4 : STAGE_DEPTH > 8 ? 8 : 4;
  Address source[PATCHES];
#pragma unroll
  for (int i = 0; i < PATCHES; i++) source[i] = g.source[lane + 32 * i];
#pragma unroll 1
  for (int first = 0; first < g.steps; first += BATCH) {
    Address offset[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) offset[i] = shuffle_offset(g.step_offset, first + i);
    const int place = gathered_offset<Element>(lane, first);
    const uint32_t exist = g.steps_that_exist >> first;
    start_copies<Stored, PATCHES * BATCH>([&](int i) {
      const int step = i / PATCHES, patch = i % PATCHES;
      return Copy{!CONVERTING || patch == 0 || 32 * patch < g.lines, (exist >> step & 1) != 0,
                  source[patch] + offset[step],
                  g.to + (place ^ step * (int)sizeof(Element)) + 32 * patch * TILE_LINE_BYTES};
    });
  }
}

/* A copy takes whole lines. */
template <typename Stored>
DEVICE void gather_along_depth(const Gather &g, int lane) {
  constexpr int APART = 32 / STAGE_DEPTH, LINES = APART > 2 ? 32 : 16, BATCH = LINES / APART;
  const int step = lane % STAGE_DEPTH, first = lane / STAGE_DEPTH,
            place = gathered_offset<Element>(first, step);
  const bool exists = g.steps_that_exist >> step & 1;
#pragma unroll 1
  for (int line = 0; line < g.lines; line += LINES) {
    Address source[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) source[i] = g.source[line + first + i * APART];
    start_copies<Stored, BATCH>([&](int i) {
      const int swizzle = gathered_offset<Element>(i * APART, 0) % TILE_LINE_BYTES;
      return Copy{true, exists, source[i] + g.step_offset,
                  g.to + (place ^ swizzle) + (line + i * APART) * TILE_LINE_BYTES};
    });
  }
}

template <int PATCHES>
DEVICE void gather_stage(const SparseParameters &p, int factor, bool along_depth, const Gather &gather) {
  /* Otherwise the compiler keeps what follows from the lane for every kind of gather at once, and spills. */
  int lane = thread_index() % 32;
  asm volatile("" : "+r"(lane));
  with_operand_type(p, factor, [&](auto stored) {
    if (along_depth)
      gather_along_depth<decltype(stored)>(gather, lane);
    else
      gather_along_lines<decltype(stored), PATCHES>(gather, lane);
  });
}

/* Columns are dealt so that a store covers four neighbouring ones. */
DEVICE int dealt_column(int line) { return (line & ~7) | (line & 7) >> 1 | (line & 1) << 2; }

struct Offset {
  Address offset; /* 0 for an index that does not exist */
  bool exists;
};

/* As locate, in one operand. */
DEVICE Offset offset_in(const Lines &lines, LoopRole role, uint32_t index, int operand) {
  const LineGroup &group = lines.group[role];
  bool exists = index < group.size;
  Address offset = 0;
  uint32_t ragged[LINES_MAX_RAGGED] = {};
#pragma unroll 1
  for (const LineLoop *loop = lines.loop + group.first_loop; loop < lines.loop + group.end_loop; loop++) {
    const uint32_t rest = divide(index, loop->extent), digit = index - rest * loop->extent.value;
    offset += digit * loop->stride[operand];
#pragma unroll
    for (int r = 0; r < LINES_MAX_RAGGED; r++) ragged[r] += digit * loop->weight[r];
    index = rest;
  }
#pragma unroll
  for (int r = 0; r < LINES_MAX_RAGGED; r++) exists &= ragged[r] < group.ragged_extent[r];
  return {exists ? offset : 0, exists};
}

DEVICE Address plane_address(const SparseParameters &p, const Lines &lines, int operand, uint32_t block,
                             uint32_t batch) {
  return block_address(p, operand, block) +
         (batch > 0 ? offset_in(lines, ROLE_BATCH, batch, operand).offset : 0);
}
