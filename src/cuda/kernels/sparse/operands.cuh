/* How the block-sparse kernels reach their operands. With CONVERTS, each may be of any type that ELEMENT can
 * hold; without, all are of that type. */
#pragma once

#include "cuda/kernels/contract/cores.cuh"
#include "cuda/kernels/sparse/parameters.h"

using Core = WideCore<ELEMENT, DoubleUnit>;
using Element = Core::Stored;

#ifdef CONVERTS
constexpr bool CONVERTING = true;
#else
constexpr bool CONVERTING = false;
#endif

/* Addresses are integers, since some are worked out for elements that do not exist. */
using Address = int64_t;

DEVICE Address block_address(const SparseParameters &p, int operand, uint32_t block) {
  if (operand == OPERAND_C ? !p.adds : operand != OPERAND_D && !p.multiplies) return 0;
  const uint32_t index = p.first_pointer[operand] + block;
  /* One generic load serves a whole warp, where constant loads would miss one lane after another. */
  return (Address)(p.uploaded ? p.uploaded : p.pointer)[index];
}

template <typename T>
DEVICE T &at_address(Address address) {
  return *global_element(reinterpret_cast<T *>(address), 0); // NOLINT(performance-no-int-to-ptr)
}

/* Tables are chains of dependent reads, and mostly cold. This brings their start to the L2 cache in one trip.
 */
DEVICE void warm_tables(const SparseParameters &p, uint32_t thread) {
  constexpr int QUADS_PER_READ = 4;
  if (thread < p.table_quads / QUADS_PER_READ) {
    [[maybe_unused]] const uint32_t word =
        *static_cast<const volatile uint32_t *>(p.tables[(size_t)thread * QUADS_PER_READ].word);
  }
}

/* Calls `visit` with a value of the type that the operand is stored in. */
template <typename Visitor>
DEVICE void with_operand_type([[maybe_unused]] const SparseParameters &p, [[maybe_unused]] int operand,
                              Visitor visit) {
#ifdef CONVERTS
  with_storage_type<Element>(p.type[operand], visit);
#else
  visit(Element{});
#endif
}

struct Copy {
  bool needed, exists; /* one that is needed and does not exist becomes 0 */
  Address from;
  char *to;
};

/* Starts the copies to shared memory that `describe` gives for 0 to COUNT - 1. */
template <typename Stored, int COUNT, typename Describe>
DEVICE void start_copies(Describe describe) {
  if constexpr (std::is_same_v<Stored, Element>) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if (const Copy copy = describe(i); copy.needed)
        copy_async<sizeof(Element), false>(
            copy.to, reinterpret_cast<const void *>(copy.from), // NOLINT(performance-no-int-to-ptr)
            copy.exists);
  } else {
    Stored value[COUNT] = {};
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if (const Copy copy = describe(i); copy.needed && copy.exists) value[i] = at_address<Stored>(copy.from);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if (const Copy copy = describe(i); copy.needed)
        *reinterpret_cast<Element *>(copy.to) = convert<Element>(value[i]);
  }
}

DEVICE void arrive_after_copies(Barrier *barrier) {
  if constexpr (CONVERTING) {
    copy_async_commit();
    copy_async_wait<0>();
    barrier_arrive(barrier);
  } else {
    barrier_arrive_after_copies(barrier);
  }
}

/* Turns sums into results and stores them. An element's address in D is negative if it does not exist. */
template <bool ALL_EXIST = false, int COUNT, typename InD, typename InC>
DEVICE void write_results(const SparseParameters &p, Element (&sums)[COUNT], bool has_sums, bool adds,
                          InD in_d, InC in_c) {
  const Element alpha = has_sums ? from_scalar<Element>(p.alpha) : Element{};
#pragma unroll
  for (int i = 0; i < COUNT; i++) sums[i] = alpha * conjugate_if(p.conjugate_sum, sums[i]);
  if (adds) {
    Element old[COUNT] = {};
    with_operand_type(p, OPERAND_C, [&](auto stored) {
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        if (ALL_EXIST || in_d(i) >= 0) old[i] = convert<Element>(at_address<decltype(stored)>(in_c(i)));
    });
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      sums[i] = multiply_add(from_scalar<Element>(p.beta), conjugate_if(p.conjugate_c, old[i]), sums[i]);
  }
  with_operand_type(p, OPERAND_D, [&](auto stored) {
    using Stored = decltype(stored);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if (const Address address = in_d(i); ALL_EXIST || address >= 0)
        at_address<Stored>(address) = convert<Stored>(sums[i]);
  });
}
