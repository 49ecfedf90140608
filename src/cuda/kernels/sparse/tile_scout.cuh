/* The scouts of the tile kernel take the steps in turn, a warp for each. They follow the plan's tables and
 * work out where a tile's lines lie, ahead of the warps that cannot wait for that. */
#pragma once

#include "cuda/kernels/sparse/ring.cuh"

constexpr int LINES_PER_LANE = SPARSE_ROWS / 32;

/* As locate, for several indices at once: one warp has no other way to hide its latencies. */
DEVICE void locate_lines(const Lines &lines, LoopRole role, OperandIndex factor, uint32_t first,
                         Place (&place)[LINES_PER_LANE]) {
  const LineGroup &group = lines.group[role];
  uint32_t index[LINES_PER_LANE], ragged[LINES_PER_LANE][LINES_MAX_RAGGED] = {};
#pragma unroll
  for (int j = 0; j < LINES_PER_LANE; j++) index[j] = first + 32 * j, place[j] = {{}, true};
#pragma unroll 1
  for (int i = group.first_loop; i < group.end_loop; i++) {
    const LineLoop &loop = lines.loop[i];
#pragma unroll
    for (int j = 0; j < LINES_PER_LANE; j++) {
      const uint32_t rest = divide(index[j], loop.extent), digit = index[j] - rest * loop.extent.value;
      place[j].offset[factor] += digit * loop.stride[factor];
      place[j].offset[OPERAND_C] += digit * loop.stride[OPERAND_C];
      place[j].offset[OPERAND_D] += digit * loop.stride[OPERAND_D];
#pragma unroll
      for (int r = 0; r < LINES_MAX_RAGGED; r++) ragged[j][r] += digit * loop.weight[r];
      index[j] = rest;
    }
  }
#pragma unroll
  for (int j = 0; j < LINES_PER_LANE * LINES_MAX_RAGGED; j++)
    place[j / LINES_MAX_RAGGED].exists &=
        ragged[j / LINES_MAX_RAGGED][j % LINES_MAX_RAGGED] < group.ragged_extent[j % LINES_MAX_RAGGED];
}

/* Columns are dealt so that a store covers four neighbouring ones. */
DEVICE int dealt_column(int line) { return (line & ~7) | (line & 7) >> 1 | (line & 1) << 2; }

DEVICE void tabulate_lines(StepTable &table, OperandIndex x, uint32_t first, int count) {
  const bool is_row = x == OPERAND_A;
  const int lane = thread_index() % 32, line = is_row ? lane : dealt_column(lane);
  Place place[LINES_PER_LANE];
  locate_lines(table.shape.lines, is_row ? ROLE_M : ROLE_N, x, first + line, place);
  const Address source = table.block[x], c = is_row ? table.block[OPERAND_C] : 0,
                d = is_row ? table.block[OPERAND_D] : 0;
#pragma unroll
  for (int j = 0; j < LINES_PER_LANE; j++) {
    const bool exists = place[j].exists && line + 32 * j < count;
    table.source[x][lane + 32 * j] = source + (exists ? place[j].offset[x] : 0);
    table.d[x][lane + 32 * j] = exists ? d + place[j].offset[OPERAND_D] : NOWHERE;
    table.c[x][lane + 32 * j] = c + place[j].offset[OPERAND_C];
  }
}

DEVICE void divert_to_piece(const SparseParameters &p, StepTable &table, int piece) {
  constexpr Address BYTES = sizeof(Element);
  const Address first = (Address)p.pieces + BYTES * PIECE_LINES * PIECE_LINES * piece;
#pragma unroll 1
  for (int line = thread_index() % 32; line < PIECE_LINES; line += 32) {
    table.d[OPERAND_A][line] = first + line * BYTES;
    table.d[OPERAND_B][line] = dealt_column(line) * BYTES * PIECE_LINES;
  }
}

DEVICE void scout(const SparseParameters &p, uint32_t begin, uint32_t end, int turn) {
  const int lane = thread_index() % 32;
  const TileStep *steps = reinterpret_cast<const TileStep *>(p.tables + p.list);
  TileStep next = steps[begin + turn];
#pragma unroll 1
  for (uint32_t index = begin + turn; index < end; index += p.scouts) {
    const TileStep step = next;
    const Quad quad = p.tables[step.shape + min(lane, step.shape_quads - 1)];
    next = steps[index + p.scouts];
    wait_for_earlier_kernels();
    const int x = lane % OPERAND_COUNT;
    Address block = block_address(p, x,
                                  x == OPERAND_A   ? step.block[OPERAND_A]
                                  : x == OPERAND_B ? step.block[OPERAND_B]
                                                   : step.output);

    const uint32_t slot = (index - begin) % STEP_SLOTS, round = (index - begin) / STEP_SLOTS;
    StepTable &table = step_table(p, (int)slot);
    Quad *shape = reinterpret_cast<Quad *>(&table.shape);
    barrier_wait(&rings().table_free[slot], ~round & 1);
    if (lane < step.shape_quads) shape[lane] = quad;
#pragma unroll 1
    for (int i = lane + 32; i < step.shape_quads; i += 32) shape[i] = p.tables[step.shape + i];
    if (step.batch > 0) {
      sync_warp();
      const Place plane = locate(table.shape.lines, ROLE_BATCH, step.batch);
#pragma unroll
      for (int i = 0; i < OPERAND_COUNT; i++) block += block && i == x ? plane.offset[i] : 0;
    }
    if (lane < OPERAND_COUNT) table.block[lane] = block;
    sync_warp();
    tabulate_lines(table, OPERAND_A, step.first_row, step.rows);
    tabulate_lines(table, OPERAND_B, step.first_column, step.columns);
    if (step.is_piece) divert_to_piece(p, table, step.piece);
    if (lane == 0) {
      table.depth = p.multiplies ? (int)step.depth : 0;
      table.first_term = (int)step.first_term, table.is_piece = step.is_piece;
      table.count[OPERAND_A] = step.rows, table.count[OPERAND_B] = step.columns;
      table.ends_tile = step.ends_tile, table.may_split = step.may_split;
    }
    warp_arrive(&rings().table_ready[slot]);
  }
}
