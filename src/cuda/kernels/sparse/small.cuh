/* The kernel for small blocks, which would leave the tile kernel's pipeline mostly empty. Warps read their
 * fragments straight from memory, and many blocks of threads hide each other's waits. */
#pragma once

#include "cuda/kernels/contract/pipeline.cuh"
#include "cuda/kernels/sparse/gather.cuh"
#include "cuda/kernels/sparse/small.h"

struct Small {
  static constexpr int LAYERS = SMALL_ROWS / 16, GROUPS = SMALL_COLUMNS / Core::PARTS / 8;
  const SparseParameters &p;
  const SmallTile &tile;
  const int lane = thread_index() % 32, warp = thread_index() / 32, warps = thread_count() / 32;
  Core::Sums sums[LAYERS][GROUPS] = {};

  /* For rows and columns: their addresses in the factors and the offsets of a turn's terms; or, at the end,
   * their places in D and in C. */
  using Table = Address[2][2][32];
  static_assert(sizeof(Table) == WARP_TABLE_BYTES);
  Table &table = *reinterpret_cast<Table *>(shared_memory() + warp * WARP_TABLE_BYTES);

  DEVICE const Lines &lines_of(const SmallPair &pair) const {
    return reinterpret_cast<const PairShape *>(p.tables + pair.shape)->lines;
  }

  /* Of this lane's row or column. */
  DEVICE Offset line_in(const Lines &lines, int side, int operand) const {
    const bool is_row = side == OPERAND_A;
    const int line = is_row ? lane : dealt_column(lane);
    const Offset found = offset_in(lines, is_row ? ROLE_M : ROLE_N,
                                   (is_row ? tile.first_row : tile.first_column) + line, operand);
    return {found.offset, found.exists && line < (is_row ? tile.rows : tile.columns)};
  }

  /* `source` holds the lane's line in each 8. */
  template <int COUNT>
  DEVICE void read(Core::Line (&line)[COUNT], int factor, const Address (&source)[COUNT], int first,
                   uint32_t exist) const {
    with_operand_type(p, factor, [&](auto stored) {
#pragma unroll
      for (int s = 0; s < Core::STEPS; s++) {
        const Address offset = table[1][factor][first + 4 * s + lane % 4];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
          if (exist >> (first + 4 * s) & 1 && 8 * i < (factor == OPERAND_A ? tile.rows : tile.columns))
            line[i].step[s] = convert<Element>(at_address<decltype(stored)>(source[i] + offset));
      }
    });
  }

  DEVICE void add_slice(const Core::Line (&a)[2 * LAYERS], const Core::Line (&b)[GROUPS]) {
#pragma unroll
    for (int j = 0; j < GROUPS; j++) {
      if (j > 0 && 8 * j >= tile.columns) break;
#pragma unroll
      for (int i = 0; i < LAYERS; i++)
        if (i == 0 || 16 * i < tile.rows)
          Core::multiply(sums[i][j], Core::left(a[2 * i], a[2 * i + 1]), Core::right(b[j], p.conjugate_b));
    }
  }

  /* Takes this warp's turns, from the one at `term` on, and gives the first that is past the pair. */
  DEVICE int add_pair(const SmallPair &pair, int term) {
    const Lines &lines = lines_of(pair);
#pragma unroll
    for (int x = OPERAND_A; x <= OPERAND_B; x++)
      table[0][x][lane] = plane_address(p, lines, x, pair.block[x], tile.batch) + line_in(lines, x, x).offset;
    sync_warp();
    Address row[2 * LAYERS], column[GROUPS];
#pragma unroll
    for (int i = 0; i < 2 * LAYERS; i++) row[i] = table[0][OPERAND_A][8 * i + lane / 4];
#pragma unroll
    for (int j = 0; j < GROUPS; j++) column[j] = table[0][OPERAND_B][8 * j + lane / 4];
#pragma unroll 1
    for (; term < (int)pair.depth; term += TERMS_PER_TURN * warps) {
      const Place step = locate(lines, ROLE_K, term + lane);
      const uint32_t exist = warp_ballot(step.exists) >> lane % 4;
      table[1][OPERAND_A][lane] = step.offset[OPERAND_A], table[1][OPERAND_B][lane] = step.offset[OPERAND_B];
      sync_warp();
#pragma unroll 1
      for (int first = 0; first < min((int)TERMS_PER_TURN, (int)pair.depth - term); first += Core::DEPTH) {
        Core::Line a[2 * LAYERS] = {}, b[GROUPS] = {};
        read(a, OPERAND_A, row, first, exist);
        read(b, OPERAND_B, column, first, exist);
        add_slice(a, b);
      }
      sync_warp();
    }
    return term;
  }

  DEVICE void add_pairs() {
    int term = TERMS_PER_TURN * warp;
    SmallPair pair = tile.first_pair;
#pragma unroll 1
    for (uint32_t i = 0; i <= tile.more_pair_count; i++) {
      const SmallPair next = reinterpret_cast<const SmallPair *>(p.tables)[tile.more_pairs + i];
      if (term < (int)pair.depth) term = add_pair(pair, term);
      term -= ((int)pair.depth + TERMS_PER_TURN - 1) & -TERMS_PER_TURN;
      pair = next;
    }
  }

  /* The other warps hand their sums to the first. */
  DEVICE void combine() {
    constexpr int WORDS = WARP_SUMS_BYTES / sizeof(double) / 32;
    const auto word = [&](int i) -> double & {
      return sums[i / (WORDS / 2)][i / 4 / Core::PARTS % GROUPS].part[i / 4 % Core::PARTS][i % 4];
    };
    const auto of_warp = [&](int other) {
      return reinterpret_cast<double *>(shared_memory() + warps * WARP_TABLE_BYTES +
                                        (other - 1) * WARP_SUMS_BYTES) +
             lane;
    };
    if (warp > 0) {
#pragma unroll
      for (int i = 0; i < WORDS; i++) of_warp(warp)[32 * i] = word(i);
    }
    sync_block();
#pragma unroll 1
    for (int other = 1; other < warps && warp == 0; other++)
#pragma unroll
      for (int i = 0; i < WORDS; i++) word(i) += of_warp(other)[32 * i];
  }

  DEVICE void write(bool has_sums) {
    const Lines &lines = lines_of(tile.first_pair);
    const bool adds = block_address(p, OPERAND_C, tile.output) != 0;
#pragma unroll 1
    for (int i = 0; i < (adds ? 4 : 2); i++) {
      const int side = i % 2, operand = i < 2 ? OPERAND_D : OPERAND_C;
      const Offset line = line_in(lines, side, operand);
      const Address base = side == OPERAND_A ? plane_address(p, lines, operand, tile.output, tile.batch) : 0;
      table[i / 2][side][lane] = line.exists ? base + line.offset : NOWHERE;
    }
    sync_warp();
#pragma unroll
    for (int j = 0; j < GROUPS; j++) {
      if (8 * j >= tile.columns) break;
      const auto in = [&](int which, int i) {
        return table[which][OPERAND_A][i % 4 * 8 + lane / 4] +
               table[which][OPERAND_B][8 * j + lane % 4 * 2 + i / 4];
      };
      Element results[8];
      Address address[8];
#pragma unroll
      for (int i = 0; i < 8; i++)
        results[i] = Core::result(sums[i % 4 / 2][j], i % 2 * 2 + i / 4), address[i] = in(0, i);
      write_results(
          p, results, has_sums, adds, [&](int i) { return address[i]; }, [&](int i) { return in(1, i); });
    }
  }

  DEVICE void run() {
    const bool has_sums = p.multiplies && tile.first_pair.depth > 0;
    wait_for_earlier_kernels();
    if (has_sums) add_pairs();
    if (warps > 1) combine();
    if (warp == 0) write(has_sums);
  }
};
