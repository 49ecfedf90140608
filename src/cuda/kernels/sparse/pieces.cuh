/* Adds up the pieces of tiles whose sums were shared, a thread for each element. */
#pragma once

#include "cuda/kernels/contract/lines.cuh"
#include "cuda/kernels/sparse/operands.cuh"
#include "cuda/kernels/sparse/tiles.h"

DEVICE void add_pieces(const SparseParameters &p) {
  constexpr uint32_t AREA = PIECE_LINES * PIECE_LINES;
  const uint32_t index = block_index() * ADDING_THREADS + thread_index();
  const uint32_t row = index % PIECE_LINES, column = index % AREA / PIECE_LINES;
  const TileStep tile = reinterpret_cast<const TileStep *>(p.tables + p.shared_tiles)[index / AREA];
  const Lines &lines = reinterpret_cast<const PairShape *>(p.tables + tile.shape)->lines;
  const Place places[] = {locate(lines, ROLE_M, tile.first_row + row),
                          locate(lines, ROLE_N, tile.first_column + column),
                          locate(lines, ROLE_BATCH, tile.batch)};
  wait_for_earlier_kernels();
  Address c = block_address(p, OPERAND_C, tile.output), d = block_address(p, OPERAND_D, tile.output);
  const bool adds = c != 0;
#pragma unroll
  for (const Place &place : places) {
    if (!place.exists) return;
    c += place.offset[OPERAND_C], d += place.offset[OPERAND_D];
  }
  const Element *piece = static_cast<const Element *>(p.pieces) + (size_t)tile.piece * AREA + index % AREA;
  Element sum[1] = {};
#pragma unroll 8
  for (uint32_t i = 0; i < tile.depth; i++) sum[0] += piece[(size_t)i * AREA];
  write_results(
      p, sum, p.multiplies && tile.depth > 0, adds, [&](int) { return d; }, [&](int) { return c; });
}
