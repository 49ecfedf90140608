/* The loaders of the tile kernel. For each step they tabulate the tile's lines in that pair of blocks and
 * gather them into stages. A step's own data is fetched while the one before it is gathered. */
#pragma once

#include "cuda/kernels/sparse/ring.cuh"

constexpr Address NO_STEP = INT64_MIN;

struct Gather {
  const Address *source, *step_offset;
  int lines, steps;
  char *to;
};

/* A warp takes a quarter of the steps, of 32 neighbouring lines at a time. */
template <typename Stored>
DEVICE void gather_along_lines(const Gather &g, int thread) {
  constexpr int STEPS = STAGE_DEPTH / 4, PATCHES = TEAM_THREADS / 32, BATCH = STEPS > 4 ? 4 : STEPS;
  const int lane = thread % 32;
  Address source[PATCHES];
#pragma unroll
  for (int i = 0; i < PATCHES; i++) source[i] = g.source[lane + 32 * i];
#pragma unroll
  for (int pass = 0; pass < STEPS / BATCH; pass++) {
    const int first = (4 * pass + thread / 32) * BATCH;
    if (first >= g.steps) break;
    Address offset[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) offset[i] = g.step_offset[first + i];
    start_copies<Stored, PATCHES * BATCH>([&](int i) {
      const int patch = i / BATCH, step = i % BATCH;
      return Copy{lane + 32 * patch < g.lines, offset[step] != NO_STEP, source[patch] + offset[step],
                  g.to + gathered_offset<Element>(lane, first + step) + 32 * patch * TILE_LINE_BYTES};
    });
  }
}

/* A thread keeps to one step, and a warp takes whole lines. */
template <typename Stored>
DEVICE void gather_along_depth(const Gather &g, int thread) {
  constexpr int APART = TEAM_THREADS / STAGE_DEPTH, BATCH = 8;
  const int step = thread % STAGE_DEPTH, first = thread / STAGE_DEPTH;
  if (step >= g.steps) return;
  const Address offset = g.step_offset[step];
#pragma unroll 1
  for (int line = 0; line < g.lines; line += BATCH * APART) {
    Address source[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) source[i] = g.source[line + first + i * APART];
    start_copies<Stored, BATCH>([&](int i) {
      return Copy{first + i * APART < g.lines - line, offset != NO_STEP, source[i] + offset,
                  g.to + gathered_offset<Element>(first + i * APART % 16, step) +
                      (line + i * APART / 16 * 16) * TILE_LINE_BYTES};
    });
  }
}

struct Loader {
  static constexpr int STEP_WORDS = sizeof(TileStep) / sizeof(uint32_t);
  const SparseParameters &p;
  const int thread = thread_index() % TEAM_THREADS;
  RingCursor tables = {}, stages = {};
  int chunk = 0;
  /* This thread's part of the step after the next, and of the next one's shape and pointers. */
  uint32_t step_word = 0;
  Quad shape_quad = {};
  Address block = 0;

  DEVICE static void sync() { sync_group(1, TEAM_THREADS); }

  DEVICE void fetch_step(uint32_t index) {
    if (thread < STEP_WORDS)
      step_word = reinterpret_cast<const uint32_t *>(p.tables + p.list)[(size_t)index * STEP_WORDS + thread];
  }
  DEVICE void keep_step(uint32_t index) const {
    if (thread < STEP_WORDS)
      reinterpret_cast<uint32_t *>(&rings().step[index % STEP_SLOTS])[thread] = step_word;
  }
  DEVICE void fetch_shape(const TileStep &step) {
    if (thread < step.shape_quads) shape_quad = p.tables[step.shape + thread];
  }
  DEVICE void fetch_blocks(const TileStep &step) {
    if (thread < OPERAND_COUNT)
      block = block_address(p, thread, thread < OPERAND_C ? step.block[thread] : step.output);
  }
  DEVICE void keep_shape_and_blocks(const TileStep &step) const {
    Quad *shape = reinterpret_cast<Quad *>(&rings().shape);
    shape[thread] = shape_quad;
    if (thread + TEAM_THREADS < step.shape_quads)
      shape[thread + TEAM_THREADS] = p.tables[step.shape + thread + TEAM_THREADS];
    if (thread < OPERAND_COUNT) rings().block[thread] = block;
  }

  /* Columns are dealt so that a store covers four neighbouring ones. A line that does not exist reads the
   * block's first. */
  DEVICE void tabulate_lines(const TileStep &step, StepTable &table) const {
    const Lines &lines = rings().shape.lines;
    const Address *base = rings().block;
    const Place batch = locate(lines, ROLE_BATCH, step.batch);
#pragma unroll
    for (int x = OPERAND_A; x <= OPERAND_B; x++) {
      const bool is_row = x == OPERAND_A;
      const int line = is_row ? thread : (thread & ~7) | (thread & 7) >> 1 | (thread & 1) << 2;
      const Place place =
          locate(lines, is_row ? ROLE_M : ROLE_N, (is_row ? step.first_row : step.first_column) + line);
      const bool exists = place.exists && line < (is_row ? step.rows : step.columns);
      rings().source[x][thread] = base[x] + batch.offset[x] + (exists ? place.offset[x] : 0);
      table.d[x][thread] =
          exists ? place.offset[OPERAND_D] + (is_row ? base[OPERAND_D] + batch.offset[OPERAND_D] : 0)
                 : NOWHERE;
      table.c[x][thread] = place.offset[OPERAND_C] + (is_row ? base[OPERAND_C] + batch.offset[OPERAND_C] : 0);
    }
  }

  DEVICE void tabulate_steps(int first) {
    const Place place = locate(rings().shape.lines, ROLE_K, first + thread);
    chunk ^= 1;
#pragma unroll
    for (int x = OPERAND_A; x <= OPERAND_B; x++)
      rings().step_offset[chunk][x][thread] = place.exists ? place.offset[x] : NO_STEP;
  }

  DEVICE void load_step(const TileStep &step) {
    const int depth = p.multiplies ? (int)rings().shape.lines.group[ROLE_K].size : 0;
    const int lines[2] = {step.rows, (step.columns + 7) & ~7};
    const bool along_depth[2] = {rings().shape.along_depth[OPERAND_A], rings().shape.along_depth[OPERAND_B]};
    StepTable &table = rings().table[tables.slot];
    barrier_wait(&rings().table_free[tables.slot], tables.parity ^ 1);
    tabulate_lines(step, table);
    if (thread == 0) {
      table.depth = depth, table.rows = step.rows, table.columns = step.columns;
      table.ends_tile = step.ends_tile, table.may_split = step.may_split,
      table.adds = rings().block[OPERAND_C] != 0;
    }
    barrier_arrive(&rings().table_ready[tables.slot]);
    tables.advance(STEP_SLOTS);
    if (depth == 0) sync();
#pragma unroll 1
    for (int done = 0; done < depth; done += STAGE_DEPTH) {
      if (done % TEAM_THREADS == 0) tabulate_steps(done), sync();
      barrier_wait(&rings().stage_free[stages.slot], stages.parity ^ 1);
#pragma unroll
      for (int x = OPERAND_A; x <= OPERAND_B; x++) {
        const Gather gather = {rings().source[x], &rings().step_offset[chunk][x][done % TEAM_THREADS],
                               lines[x], (depth - done + Core::DEPTH - 1) & -Core::DEPTH,
                               stage_address(p, stages.slot) + x * p.row_lines * TILE_LINE_BYTES};
        with_operand_type(p, x, [&](auto stored) {
          if (along_depth[x])
            gather_along_depth<decltype(stored)>(gather, thread);
          else
            gather_along_lines<decltype(stored)>(gather, thread);
        });
      }
      arrive_after_copies(&rings().stage_ready[stages.slot]);
      stages.advance(p.stages);
    }
  }

  DEVICE void run(uint32_t index, uint32_t end) {
    fetch_step(index);
    keep_step(index);
    fetch_step(index + 1);
    sync();
    fetch_shape(rings().step[index % STEP_SLOTS]);
    wait_for_earlier_kernels();
    fetch_blocks(rings().step[index % STEP_SLOTS]);
#pragma unroll 1
    for (; index < end; index++) {
      const TileStep &step = rings().step[index % STEP_SLOTS], &next = rings().step[(index + 1) % STEP_SLOTS];
      keep_shape_and_blocks(step);
      keep_step(index + 1);
      sync();
      fetch_step(index + STEPS_AHEAD);
      fetch_shape(next);
      fetch_blocks(next);
      load_step(step);
    }
    copy_async_commit();
    copy_async_wait<0>();
  }
};
