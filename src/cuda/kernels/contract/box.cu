/* Contraction by boxes: one coalesced pass over every operand, whatever the layout. It serves memory-bound
 * and small problems, and every type and operator that the other kernels leave. */
#include "cuda/kernels/contract/box_multiply.cuh"
#include "cuda/kernels/contract/box_store.cuh"

static_assert(BOX_STEP_RING * sizeof(BoxStep) <= BOX_HEADER_BYTES);

DEVICE BoxStep &step_at(uint32_t step) {
  return shared_at<BoxStep>(shared_base() + step % BOX_STEP_RING * sizeof(BoxStep));
}

DEVICE void plan_step(const BoxParameters &p, uint32_t n) { step_at(n) = locate_step(p, n); }

DEVICE void wait_for_oldest_stage(int stages) {
  static_assert(BOX_MAX_STAGES == 4);
  if (stages == 4) return copy_async_wait<2>();
  stages == 3 ? copy_async_wait<1>() : copy_async_wait<0>();
}

template <typename Core>
DEVICE void contract(const BoxParameters &p) {
  using Stored = Core::Stored;
  using Sum = Core::Sum;
  constexpr int HALF_RING = BOX_STEP_RING / 2;

  const int steps = items_of_block(p) * (int)p.steps_per_item.value;
  const int from_end = thread_count() - 1 - thread_index();
  if (from_end < min(steps, (int)BOX_STEP_RING)) plan_step(p, from_end);
  if (thread_index() == 0) shared_at<uint4>(shared_base() + p.zeros_address) = {};
  fill_tables(p, whole_block(), 0, BOX_TABLE_COUNT - 1);
  sync_block();
  wait_for_earlier_kernels();

  /* Steps before 0 only fill the pipeline. */
  int loading = 0;
#pragma unroll 1
  for (int step = 1 - p.stages; step < steps; step++) {
    if (step >= 0) {
      wait_for_oldest_stage(p.stages);
      sync_block();
    }
    if (int ahead = step + p.stages - 1; ahead < steps) {
      load_factor<Stored, OPERAND_A>(p, whole_block(), step_at(ahead), loading);
      if (!p.b_stays || ahead == 0) load_factor<Stored, OPERAND_B>(p, whole_block(), step_at(ahead), loading);
    }
    copy_async_commit();
    loading = loading + 1 == p.stages ? 0 : loading + 1;
    if (step < 0) continue;

    if (step % HALF_RING == 0 && step > 0 && from_end < HALF_RING) plan_step(p, step + HALF_RING + from_end);
    const BoxStep &now = step_at(step);
    const Boxes boxes = {factor_address<Stored, OPERAND_A>(p, now, loading),
                         factor_address<Stored, OPERAND_B>(p, now, p.b_stays ? 0 : loading),
                         shared_base() + p.operand[OPERAND_D].address +
                             output_shift<Sum>(p, now) * (int)sizeof(Sum),
                         now.is_first};
    multiply_boxes<Core>(p, boxes);
    if (now.is_last) store_box<Stored, Sum>(p, now);
  }
}

KERNEL(box_plain, BoxParameters, BOX_PLAIN_THREADS, 1) { contract<PlainCore<ELEMENT>>(p); }
#ifdef HALF_CORE
KERNEL(box_half, BoxParameters, BOX_TENSOR_THREADS, 1) { contract<HalfCore<ELEMENT>>(p); }
#endif
#ifdef DOUBLE_CORE
KERNEL(box_double, BoxParameters, BOX_TENSOR_THREADS, 1) { contract<RowCore<ELEMENT, DoubleUnit>>(p); }
#endif
#ifdef TF32_CORE
KERNEL(box_tf32, BoxParameters, BOX_TENSOR_THREADS, 1) { contract<RowCore<ELEMENT, Tf32Unit>>(p); }
#endif
