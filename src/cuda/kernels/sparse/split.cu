/* Big block-sparse products in single precision, on Hopper's 16-bit tensor cores. */
#include "cuda/kernels/contract/pack_units.cuh"
#include "cuda/kernels/contract/split_stage.cuh"
#include "cuda/kernels/sparse/pack.cuh"
#include "cuda/kernels/sparse/tile_scout.cuh"

constexpr int PARTS = Core::PARTS, PANEL_DEPTH = SPLIT_PANEL_DEPTH / PARTS;

DEVICE char *panel_address(const SparseParameters &p, uint32_t panel) {
  return p.panels + (size_t)panel * SPLIT_PANEL_BYTES;
}

/* A complex column makes two lines of a panel. */
DEVICE uint32_t pack_round(const Packer &packer, int round) {
  const bool doubles = packer.most_lines < PATCH_LINES;
  const int steps = packer.gather(round), unit = packer.lane % 8;
  char *panel = panel_address(packer.p, packer.task.first_panel + round);
  uint32_t verdict = 0;
#pragma unroll 2
  for (int first = 0; first < packer.lines << doubles; first += 4) {
    const int row = first + packer.lane / 8;
    auto values = read_unit<Element, 8>(packer.gathered, row >> doubles, unit);
    if (doubles) values = as_real_column(values, row % 2, packer.p.conjugate_b);
    verdict |= write_unit(values, panel, PATCH_LINES * packer.warp + row, unit, steps);
  }
  return verdict;
}

KERNEL(sparse_pack_split, SparseParameters, PACK_THREADS, 6) {
  const Packer packer = {p, PATCH_LINES / PARTS};
  packer.find_source(packer.lane);
  uint32_t verdict = 0;
#pragma unroll 1
  for (int round = 0; round < packer.task.rounds && packer.lines > 0; round++)
    verdict |= pack_round(packer, round);
  verdict = warp_or(verdict);
  auto *of_warps = reinterpret_cast<uint32_t *>(shared_memory());
  sync_block();
  if (thread_index() % 32 == 0) of_warps[thread_index() / 32] = verdict;
  sync_block();
  if (thread_index() == 0)
    p.verdicts[block_index()] = (uint8_t)(of_warps[0] | of_warps[1] | of_warps[2] | of_warps[3]);
}

/* A panel's parts are copied only as far as the tile has lines. */
constexpr int COPIES_PER_STAGE = 6;

struct PanelRing : RingCursor {
  const SparseParameters &p;

  DEVICE char *address() const { return stage_address(p, slot); }
  DEVICE Barrier *ready() const { return &rings().stage_ready[slot]; }
  DEVICE Barrier *free() const { return &rings().stage_free[slot]; }
  DEVICE void wait_until_ready() const { barrier_wait(ready(), parity); }
  DEVICE void next() { advance(p.stages); }
};

DEVICE void copy_panels(const SparseParameters &p, uint32_t steps) {
  const int lane = thread_index() % 32, x = lane % 2, part = lane / 2;
  PanelRing stages = {{}, p};
#pragma unroll 1
  for (TableRing tables = {{}, p}; steps > 0; steps--, tables.release()) {
    const StepTable &table = tables.await();
    const int lines = (table.step.lines[x] * (x == OPERAND_A ? 1 : PARTS) + 3) & ~3;
    const char *from = panel_address(p, table.step.first_panel[x]) + part * PANEL_PART_BYTES;
#pragma unroll 1
    for (int left = (int)table.step.depth; left > 0;
         left -= PANEL_DEPTH, from += SPLIT_PANEL_BYTES, stages.next()) {
      barrier_wait(stages.free(), stages.parity ^ 1);
      if (lane < COPIES_PER_STAGE)
        copy_bulk(stages.address() + x * SPLIT_PANEL_SHARED_BYTES + part * PANEL_PART_BYTES, from,
                  lines * (part < 2 ? (int)TILE_LINE_BYTES : (int)sizeof(float)), stages.ready());
      sync_warp();
    }
  }
  copy_async_commit();
  copy_async_wait<0>();
}

/* Each four sums are two real columns of a row, and the same of the row 8 below. */
DEVICE void write_tile(const SparseParameters &p, const StepTable &table, const float (&sums)[64]) {
  constexpr int STRIP = 16, COUNT = STRIP / PARTS;
  const Address row_address[2] = {table.d[OPERAND_A][first_row()], table.d[OPERAND_A][first_row() + 8]};
  const int columns = table.step.lines[OPERAND_B];
  const bool adds = table.block[OPERAND_C] != 0;
#pragma unroll
  for (int first = 0; first < 64; first += STRIP) {
    if (2 * first / PARTS >= columns) break;
    const auto half_of = [](int i) { return i * PARTS / 2 % 2; };
    const auto column_of = [&](int i) {
      return ((first + i * PARTS) / 4 * 8 + thread_index() % 4 * 2 + i * PARTS % 2) / PARTS;
    };
    Element results[COUNT];
    Address address[COUNT];
    memcpy(results, sums + first, sizeof results);
#pragma unroll
    for (int i = 0; i < COUNT; i++) address[i] = row_address[half_of(i)] + table.d[OPERAND_B][column_of(i)];
    write_results(
        p, results, true, adds, [&](int i) { return address[i]; },
        [&](int i) {
          return table.c[OPERAND_A][first_row() + 8 * half_of(i)] + table.c[OPERAND_B][column_of(i)];
        });
  }
}

DEVICE void multiply_panels(const SparseParameters &p, uint32_t steps) {
  PanelRing stages = {{}, p};
  TableRing tables = {{}, p};
  if (warpgroup_index()) arrive_at_group(turn_of(0), MULTIPLIERS);
#pragma unroll 1
  while (steps > 0) {
    float sums[64] = {};
#pragma unroll 1
    for (;; tables.release()) {
      steps--;
#pragma unroll 1
      for (int left = (int)tables.await().step.depth; left > 0; left -= PANEL_DEPTH)
        add_split_stage(sums, stages);
      if (tables.current().step.ends_tile) break;
    }
    write_tile(p, tables.await_output(), sums);
    tables.release();
  }
  if (!warpgroup_index()) sync_group(turn_of(0), MULTIPLIERS);
}

/* Does nothing if the data does not split well, and leaves word for the tile kernel. */
KERNEL(sparse_split, SparseParameters, TILE_THREADS, 1) {
  const uint32_t *first_step = step_ranges(p);
  const uint32_t begin = first_step[1], end = first_step[2];
  open_rings(COPIES_PER_STAGE, 1);
  wait_for_earlier_kernels();
  const bool is_accurate = split_is_accurate(p, rings().verdicts);
  if (block_index() == 0 && thread_index() == 0) *p.needs_redo = !is_accurate;
  if (!is_accurate) return;
  if (thread_index() >= MULTIPLIERS) {
    registers_shrink<56>();
    if (const int warp = thread_index() / 32 % TEAM_WARPS; warp < p.scouts)
      scout<true>(p, begin, end, warp);
    else if (warp == p.scouts)
      copy_panels(p, end - begin);
  } else {
    registers_grow<224>();
    multiply_panels(p, end - begin);
  }
}
