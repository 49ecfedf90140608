/* Contraction by boxes, with a team of warps for each job: loaders fill a ring of stages, multipliers turn
 * those into finished boxes of D in a second ring, and storers drain that. Memory never waits for arithmetic.
 */
#include "cuda/kernels/contract/conveyor_deposit.cuh"
#include "cuda/kernels/contract/conveyor_move.cuh"

#ifdef UNIT
using Core = RowCore<ELEMENT, UNIT>;
#else
using Core = HalfCore<ELEMENT>;
#endif
using Stored = Core::Stored;

/* JIT knows the parameters. */
#ifndef MAY_EQUAL
#define MAY_EQUAL(Type, member, value) true
#endif

/* Copies a kept B into a matrix whose fragments can be read whole, and points the tables at it. */
DEVICE void realign_kept_factor(const BoxParameters &p, uint32_t box) {
  uint2 *columns = table_of(p, BOX_COLUMNS), *depths = table_of(p, BOX_DEPTHS);
  const int column_count = p.table[BOX_COLUMNS].padded_size, depth_count = p.table[BOX_DEPTHS].padded_size;
  const uint32_t zeros = shared_base() + p.zeros_address, pitch = p.conveyor.matrix_pitch;
#pragma unroll 1
  for (int i = thread_index(); i < column_count * depth_count / 8; i += CONVEYOR_MULTIPLIERS) {
    const int column = i % column_count, depth = i / column_count * 8;
    Vector<uint16_t, 8> run;
#pragma unroll
    for (int k = 0; k < 8; k++)
      run.at[k] = shared_at<uint16_t>(min(box + columns[column].x + depths[depth + k].y, zeros));
    shared_at<Vector<uint16_t, 8>>(shared_base() + p.conveyor.matrix_address + column * pitch + 2 * depth) =
        run;
  }
  sync_group(MULTIPLIERS_BARRIER, CONVEYOR_MULTIPLIERS);
#pragma unroll 1
  for (int i = thread_index(); i < max(column_count, depth_count); i += CONVEYOR_MULTIPLIERS) {
    if (i < column_count) columns[i].x = i * pitch;
    if (i < depth_count) depths[i].y = 2 * i;
  }
  sync_group(MULTIPLIERS_BARRIER, CONVEYOR_MULTIPLIERS);
}

/* The multipliers fill their own tables while the first boxes are on their way. */
DEVICE void prepare_to_multiply(const BoxParameters &p) {
  const BoxStep first_step = p.b_stays ? locate_step(p, 0) : BoxStep{};
  const Team team = {thread_index(), CONVEYOR_MULTIPLIERS};
  if (p.b_stays) {
    wait_for_earlier_kernels();
    load_factor<Stored, OPERAND_B, false>(p, team, first_step, 0);
    copy_async_commit();
  }
  fill_tables(p, team, BOX_ROWS, BOX_BATCH_D);
  copy_async_wait<0>();
  sync_group(MULTIPLIERS_BARRIER, CONVEYOR_MULTIPLIERS);
  if (sizeof(Stored) == 2 && p.conveyor.matrix_pitch)
    realign_kept_factor(p, factor_address<Stored, OPERAND_B>(p, first_step, 0));
}

/* A warp with no task in a box still keeps in step with the rings. */
DEVICE void let_pass(const BoxParameters &p, RingCursor &stage, RingCursor output) {
#pragma unroll 1
  for (uint32_t step = 0; step < p.steps_per_item.value; step++) {
    barrier_wait(&belts().stage_ready[stage.slot], stage.parity);
    warp_arrive(&belts().stage_free[stage.slot]);
    stage.advance(p.stages);
  }
  barrier_wait(&belts().output_open[output.slot], output.parity);
}

/* Warps take tasks in turn, from one box on into the next. A box of several steps has at most one for each.
 */
template <int ROWS, int COLUMNS>
DEVICE void multiply(const BoxParameters &p, int index) {
  RingCursor first_stage, output;
#pragma unroll 1
  for (uint32_t item = block_index(); item < p.item_count; item += block_count()) {
    RingCursor stage = first_stage;
    if (index >= p.tasks.count) let_pass(p, stage, output);
#pragma unroll 1
    while (index < p.tasks.count) {
      const Task task = task_at(p, {}, index);
      index += CONVEYOR_MULTIPLYING_WARPS;
      Core::Sums sums[ROWS][COLUMNS] = {};
      stage = first_stage;
      uint32_t steps = p.steps_per_item.value;
#pragma unroll 1
      do {
        barrier_wait(&belts().stage_ready[stage.slot], stage.parity);
        const uint2 factors = belts().factors[stage.slot];
        accumulate_task(Core{}, p, task.moved_by(factors.x, factors.y), sums);
        if (index >= p.tasks.count) warp_arrive(&belts().stage_free[stage.slot]);
        stage.advance(p.stages);
      } while (--steps);
      barrier_wait(&belts().output_open[output.slot], output.parity);
      deposit_results<Core>(p, task, task.d + belts().output[output.slot].address, sums);
    }
    if (p.operand[OPERAND_D].moves == BOX_MOVES_SHIFTED) fence_for_async_readers();
    warp_arrive(&belts().output_full[output.slot]);
    output.advance(p.conveyor.outputs);
    first_stage = stage;
    index -= p.tasks.count;
  }
}

template <int SHAPE = CONVEYOR_TASK_SHAPES - 1>
DEVICE void multiply_in_shape(const BoxParameters &p, int warp) {
  constexpr int ROWS = 1 << SHAPE / BOX_MAX_TASK_COLUMNS,
                COLUMNS = (SHAPE % BOX_MAX_TASK_COLUMNS + 1) * conveyor_column_unit(sizeof(Stored));
  if constexpr (ROWS * COLUMNS * sizeof(Core::Sums) / 4 <= BOX_MAX_TASK_WORDS &&
                MAY_EQUAL(BoxParameters, tasks.rows, ROWS) &&
                MAY_EQUAL(BoxParameters, tasks.columns, COLUMNS))
    if (p.tasks.rows == ROWS && p.tasks.columns == COLUMNS) return multiply<ROWS, COLUMNS>(p, warp);
  if constexpr (SHAPE > 0) multiply_in_shape<SHAPE - 1>(p, warp);
}

KERNEL(conveyor, BoxParameters, CONVEYOR_THREADS, 1) {
  const int warp = warp_index(), loaders = 32 * p.conveyor.loading_warps;
  const int mover = thread_index() - CONVEYOR_MULTIPLIERS,
            storers = CONVEYOR_THREADS - CONVEYOR_MULTIPLIERS - loaders;
  if (thread_index() == 0) shared_at<uint4>(shared_base() + p.zeros_address) = {};
  open_belts(mover, loaders, storers);
  fill_tables(p, whole_block(), BOX_MOVE_A, BOX_MOVE_B);
  sync_block();
  if (warp >= CONVEYOR_MULTIPLYING_WARPS) {
    registers_shrink<40>();
    if (warp < CONVEYOR_MULTIPLYING_WARPS + p.conveyor.loading_warps)
      load_stages<Stored>(p, {mover, loaders}, items_of_block(p) * (int)p.steps_per_item.value);
    else
      store_outputs<Stored>(p, {mover - loaders, storers}, items_of_block(p));
    copy_async_commit();
    copy_async_wait<0>();
  } else {
    prepare_to_multiply(p);
    registers_grow<120>();
    multiply_in_shape(p, warp);
  }
}
