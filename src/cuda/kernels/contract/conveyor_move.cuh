/* The conveyor's loaders and storers, and the two rings that they keep moving. */
#pragma once

#include "cuda/kernels/contract/box_move.cuh"
#include "cuda/kernels/contract/run_store.cuh"
#include "cuda/kernels/ring.cuh"
#include "cuda/kernels/shuffle.cuh"

enum { MULTIPLIERS_BARRIER = 1, STORERS_BARRIER };

struct Belts {
  Barrier stage_ready[CONVEYOR_MAX_STAGES], stage_free[CONVEYOR_MAX_STAGES];
  /* An open box of D is free, and holds C if there is one. */
  Barrier output_open[CONVEYOR_MAX_OUTPUTS], output_full[CONVEYOR_MAX_OUTPUTS];
  uint2 factors[CONVEYOR_MAX_STAGES]; /* where A and B begin */
  struct Output {
    int64_t offset;
    uint32_t address, edges;
  } output[CONVEYOR_MAX_OUTPUTS];
};
static_assert(sizeof(Belts) <= BOX_HEADER_BYTES);

DEVICE Belts &belts() { return shared_at<Belts>(shared_base()); }

DEVICE void open_belts(int slot, int loaders, int storers) {
  if (slot < 0 || slot >= CONVEYOR_MAX_STAGES) return;
  barrier_init(&belts().stage_ready[slot], copy_and_store_arrivals(loaders));
  barrier_init(&belts().stage_free[slot], CONVEYOR_MULTIPLYING_WARPS);
  if (slot >= CONVEYOR_MAX_OUTPUTS) return;
  barrier_init(&belts().output_open[slot], copy_and_store_arrivals(storers));
  barrier_init(&belts().output_full[slot], CONVEYOR_MULTIPLYING_WARPS);
}

/* A warp locates 32 steps at a time, one in each lane. */
template <int FIRST, int LAST>
struct StepFinder {
  BoxStep own;

  DEVICE BoxStep find(const BoxParameters &p, uint32_t n, uint32_t steps_apart) {
    if (n % 32 == 0) own = locate_step(p, (n + thread_index() % 32) * steps_apart);
    BoxStep step = {};
    step.edges = shuffle_word(own.edges, n % 32);
#pragma unroll
    for (int x = FIRST; x <= LAST; x++) step.offset[x] = shuffle_offset(own.offset[x], n % 32);
    return step;
  }
};

template <typename Stored>
DEVICE void load_stages(const BoxParameters &p, Team team, int steps) {
  StepFinder<OPERAND_A, OPERAND_B> finder = {};
  RingCursor stage;
#pragma unroll 1
  for (int n = 0; n < steps; n++) {
    const BoxStep step = finder.find(p, n, 1);
    if (n == 0) wait_for_earlier_kernels();
    barrier_wait(&belts().stage_free[stage.slot], stage.parity ^ 1);
    load_factor<Stored, OPERAND_A, false>(p, team, step, stage.slot);
    if (!p.b_stays) load_factor<Stored, OPERAND_B, false>(p, team, step, stage.slot);
    if (team.index == 0)
      belts().factors[stage.slot] = {
          factor_address<Stored, OPERAND_A>(p, step, stage.slot),
          p.conveyor.matrix_pitch ? shared_base() + p.conveyor.matrix_address
                                  : factor_address<Stored, OPERAND_B>(p, step, p.b_stays ? 0 : stage.slot)};
    arrive_after_copies_and_stores(&belts().stage_ready[stage.slot]);
    stage.advance(p.stages);
  }
}

/* `box` is where the first element lies. */
template <typename Stored>
DEVICE void drain_shifted_runs(const BoxParameters &p, Team team, Stored *start, uint32_t edges,
                               uint32_t box) {
  using Store = RunStore<Stored>;
  constexpr int BATCH = 2;
  const int length = run_length(p, OPERAND_D, edges), count = p.table[BOX_MOVE_D].size;
  auto run = [&](int i) {
    const uint2 entry = table_of(p, BOX_MOVE_D)[min(i, count - 1)];
    return Store{start + (int)entry.x, &shared_at<Stored>(box + (entry.y & SHARED_OFFSET_MASK)),
                 i < count && !(entry.y & edges) ? length : 0};
  };
  /* A warp's lanes start their copies one after another, so neighbouring runs go to different warps. */
#pragma unroll 1
  for (int i = team.index % 32 * (team.count / 32) + team.index / 32; i < count; i += team.count)
    run(i).start_body();
  store_bulk_commit();
  const int step = team.count / Store::LOOSE_THREADS;
#pragma unroll 1
  for (int first = team.index / Store::LOOSE_THREADS; first < count; first += BATCH * step)
    store_loose_elements<Stored, BATCH>(team.index % Store::LOOSE_THREADS,
                                        [&](int i) { return run(first + i * step); });
  store_bulk_wait<0>();
}

template <typename Stored>
DEVICE void drain_box(const BoxParameters &p, Team team, Belts::Output output, uint32_t box) {
  constexpr int LONGEST = 16 / sizeof(Stored);
  const BoxOperand &operand = p.operand[OPERAND_D];
  Stored *start = reinterpret_cast<Stored *>(p.arguments.d) + output.offset;
  if (LONGEST > 1 && operand.moves == BOX_MOVES_SHIFTED)
    return drain_shifted_runs(p, team, start, output.edges, output.address);
  Share share(p, team, OPERAND_D);
  start += share.piece, box += share.piece * sizeof(Stored);
  with_vector_length<LONGEST>(operand.vector_log2, [&](auto length) {
    using Piece = Bits<decltype(length)::value * sizeof(Stored)>;
    share.for_each<4>([&](uint2 entry) { return shared_at<Piece>(box + (entry.y & SHARED_OFFSET_MASK)); },
                      [&](uint2 entry, Piece piece) {
                        if (!(entry.y & output.edges))
                          *reinterpret_cast<Piece *>(global_element(start, (int)entry.x)) = piece;
                      });
  });
}

/* C lands where D's elements will lie. If its runs are shifted unlike D's, they move an element at a time. */
template <typename Stored>
DEVICE void load_addend(const BoxParameters &p, Team team, Belts::Output output, uint32_t box) {
  constexpr int LONGEST = 16 / sizeof(Stored);
  if (LONGEST == 1 || p.operand[OPERAND_D].moves != BOX_MOVES_SHIFTED ||
      ((uintptr_t)p.arguments.c - (uintptr_t)p.arguments.d) % 16 == 0)
    return load_box<Stored, OPERAND_D, false>(p, team, p.arguments.c, output.offset, output.edges, box);
  const Stored *start = reinterpret_cast<const Stored *>(p.arguments.c) + output.offset;
  for_each_shifted<LONGEST, sizeof(Stored)>(
      p, team, OPERAND_D, output.edges, (int)((output.address - box) / sizeof(Stored)), [&](ShiftedVector v) {
        Vector<Stored, LONGEST> run = {};
#pragma unroll
        for (int i = 0; i < LONGEST; i++)
          if (v.position + i >= 0 && v.position + i < v.length)
            run.at[i] = global_element(start, v.global)[i];
        shared_at<Vector<Stored, LONGEST>>(box + v.shared) = run;
      });
}

/* Each turn drains a box of D, if it has been used, and opens it for a later item. */
template <typename Stored>
DEVICE void store_outputs(const BoxParameters &p, Team team, int items) {
  const BoxOperand &d = p.operand[OPERAND_D];
  StepFinder<OPERAND_D, OPERAND_D> finder = {};
  RingCursor output;
  fill_tables(p, team, BOX_MOVE_D, BOX_MOVE_D);
  sync_group(STORERS_BARRIER, team.count);
#pragma unroll 1
  for (int n = 0; n < items + p.conveyor.outputs; n++) {
    const uint32_t box = shared_base() + d.address + output.slot * d.bytes;
    if (n >= p.conveyor.outputs) {
      barrier_wait(&belts().output_full[output.slot], output.parity ^ 1);
      drain_box<Stored>(p, team, belts().output[output.slot], box);
      sync_group(STORERS_BARRIER, team.count);
    }
    if (n < items) {
      const BoxStep step = finder.find(p, n, p.steps_per_item.value);
      const int shift =
          box_shift<16 / sizeof(Stored)>(d, p.arguments.d, sizeof(Stored), step.offset[OPERAND_D]);
      const Belts::Output next = {step.offset[OPERAND_D], box + shift * (uint32_t)sizeof(Stored),
                                  step.edges & ~BOX_EDGE_EMPTY};
      if (n == 0) wait_for_earlier_kernels();
      if (p.arguments.c) load_addend<Stored>(p, team, next, box);
      if (team.index == 0) belts().output[output.slot] = next;
      arrive_after_copies_and_stores(&belts().output_open[output.slot]);
    }
    output.advance(p.conveyor.outputs);
  }
}
