/* Adds up the pieces of tiles whose sums were shared. A thread takes four columns of one row. */
#pragma once

#include "cuda/kernels/contract/pipeline.cuh"
#include "cuda/kernels/sparse/operands.cuh"
#include "cuda/kernels/sparse/tiles.h"

DEVICE void add_pieces(const SparseParameters &p) {
  constexpr int COUNT = 8 * SPARSE_ROWS / ADDING_THREADS;
  const SharedTile tile =
      reinterpret_cast<const SharedTile *>(p.tables + p.shared_tiles)[block_index() / ADDERS_PER_TILE];
  const int row = thread_index() % SPARSE_ROWS,
            column = (int)(block_index() % ADDERS_PER_TILE * 8) + thread_index() / SPARSE_ROWS * COUNT;
  wait_for_earlier_kernels();
  if (column >= tile.columns) return;
  const int pitch = piece_pitch(tile.rows);
  /* Lines that do not exist read the last one. */
  const Element *piece =
      static_cast<const Element *>(p.pieces) + tile.first_piece + column * pitch + min(row, tile.rows - 1);
  Element sums[COUNT] = {};
#pragma unroll 8
  for (uint32_t i = 0; i < tile.pieces; i++, piece += piece_elements(tile.rows, tile.columns))
#pragma unroll
    for (int j = 0; j < COUNT; j++) sums[j] += piece[min(j, tile.columns - 1 - column) * pitch];

  const Lines &lines = reinterpret_cast<const PairShape *>(p.tables + tile.shape)->lines;
  const Address addend = block_address(p, OPERAND_C, tile.output),
                output = block_address(p, OPERAND_D, tile.output);
  const Place plane = locate(lines, ROLE_BATCH, tile.batch),
              down = locate(lines, ROLE_M, tile.first_row + row);
  const Place across = locate(lines, ROLE_N, tile.first_column + column + thread_index() % COUNT);
  const bool exists = across.exists && column + thread_index() % COUNT < tile.columns;
  Address c[COUNT], d[COUNT];
#pragma unroll
  for (int j = 0; j < COUNT; j++) {
    c[j] = addend + plane.offset[OPERAND_C] + down.offset[OPERAND_C] +
           shuffle_offset(across.offset[OPERAND_C], j);
    d[j] = output + plane.offset[OPERAND_D] + down.offset[OPERAND_D] +
           shuffle_offset(exists ? across.offset[OPERAND_D] : NOWHERE, j);
  }
  if (row < tile.rows && down.exists)
    write_results(
        p, sums, p.multiplies, addend != 0, [&](int j) { return d[j]; }, [&](int j) { return c[j]; });
}
