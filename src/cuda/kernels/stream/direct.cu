/* Small maps and folds whose arithmetic is in the type ARITHMETIC, straight from global memory. Unless the
 * image is GENERAL, every operand is of that type. */
#include "cuda/kernels/set_up.cuh"
#include "cuda/kernels/stream/batch.cuh"
#include "cuda/kernels/stream/direct.h"

using T = ARITHMETIC;

struct Offsets {
  int of[SLOT_COUNT];
};

/* Adds the offsets of those loops' iterations `first + j * spacing`, which wrap round. */
template <int COUNT>
DEVICE Batch<Offsets, COUNT> locate(const DirectLoop *loops, uint32_t begin, uint32_t end, uint32_t first,
                                    uint32_t spacing = 0, Offsets start = {}) {
  Batch<uint32_t, COUNT> numbers;
  Batch<Offsets, COUNT> offsets;
  numbers.assign([&](int j) { return first + j * spacing; });
  offsets.assign([&](int) { return start; });
#pragma unroll 1
  for (uint32_t i = begin; i < end; i++) {
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
      const uint32_t rest = divide(numbers.at[j], loops[i].extent),
                     index = numbers.at[j] - rest * loops[i].extent.value;
#pragma unroll
      for (int slot = 0; slot < SLOT_COUNT; slot++)
        offsets.at[j].of[slot] += (int)index * loops[i].stride[slot];
      numbers.at[j] = rest;
    }
  }
  return offsets;
}

template <typename Visitor>
DEVICE void with_stored([[maybe_unused]] Dtype type, Visitor visit) {
  if constexpr (GENERAL)
    with_storage_type<T>(type, visit);
  else
    visit(T{});
}

/* A thread's elements of one operand. */
template <int COUNT>
struct Elements {
  char *address[COUNT];

  template <typename Exists>
  DEVICE Elements(const char *base, const Batch<Offsets, COUNT> &offsets, int slot, Exists exists) {
#pragma unroll
    for (int j = 0; j < COUNT; j++)
      address[j] = settled_element(const_cast<char *>(base), offsets.at[j].of[slot], exists(j));
  }

  template <typename Stored>
  DEVICE Stored *as(int j) const {
    return reinterpret_cast<Stored *>(address[j]);
  }

  DEVICE Batch<T, COUNT> load(Dtype type) const {
    Batch<T, COUNT> values;
    with_stored(type, [&](auto stored) {
      values.assign([&](int j) { return convert<T>(load_or_zero(as<decltype(stored)>(j))); });
    });
    return values;
  }

  DEVICE void store(Dtype type, const Batch<T, COUNT> &values) const {
    with_stored(type, [&](auto stored) {
#pragma unroll
      for (int j = 0; j < COUNT; j++)
        store_unless_null(as<decltype(stored)>(j), convert<decltype(stored)>(values.at[j]));
    });
  }
};

template <int COUNT>
struct Map {
  const DirectMapArguments &p;
  const uint32_t first = block_index() * thread_count() * COUNT + thread_index();
  const Batch<Offsets, COUNT> offsets = locate<COUNT>(p.loop, 0, p.loop_count, first, thread_count());

  DEVICE Elements<COUNT> elements(const char *base, int slot) const {
    return {base, offsets, slot, [&](int j) { return base && first + j * thread_count() < p.outputs; }};
  }

  /* Moves bits. */
  DEVICE void copy() const {
    const Elements<COUNT> from = elements(p.input[0].data, 0), to = elements(p.d, OUTPUT_SLOT);
    with_stored(p.d_type, [&](auto stored) {
      using Stored = decltype(stored);
      wait_once_settled();
      Batch<Stored, COUNT> values;
      values.assign([&](int j) { return load_or_zero(from.template as<Stored>(j)); });
#pragma unroll
      for (int j = 0; j < COUNT; j++) store_unless_null(to.template as<Stored>(j), values.at[j]);
    });
  }

  DEVICE void compute() const {
    const Elements<COUNT> from[] = {elements(p.input[0].data, 0), elements(p.input[1].data, 1),
                                    elements(p.input[2].data, 2)},
                          to = elements(p.d, OUTPUT_SLOT);
    wait_once_settled();
    Batch<T, COUNT> term[MAX_INPUTS];
#pragma unroll
    for (int i = 0; i < MAX_INPUTS; i++)
      if (!GENERAL || p.input[i].data) term[i] = from[i].load(p.input[i].type);
#pragma unroll
    for (int i = 0; i < MAX_INPUTS; i++) {
      if (i > 0 && !p.present[i]) continue;
      if (p.input[i].data) {
        apply_to_batch(p.input[i].unary, p.input[i].type, false, term[i]);
        scale_batch(p.factor[i], term[i]);
      } else {
        term[i].assign([&](int) { return from_scalar<T>(p.factor[i].value); });
      }
      if (i > 0) join_batch(p.binary[i], p.arithmetic, term[0], term[i]);
    }
    to.store(p.d_type, term[0]);
  }
};

#define DIRECT_MAP_KERNELS(batch)                                                                            \
  KERNEL(direct_copy_##batch, DirectMapArguments, DIRECT_MAP_THREADS, 1) {                                   \
    let_next_kernel_start(), Map<batch>{p}.copy();                                                           \
  }                                                                                                          \
  KERNEL(direct_map_##batch, DirectMapArguments, DIRECT_MAP_THREADS, 1) {                                    \
    let_next_kernel_start(), Map<batch>{p}.compute();                                                        \
  }

DEVICE T shuffle_xor(T value, int mask) {
  uint32_t words[sizeof(T) / sizeof(uint32_t)];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32_t &word : words) word = shuffle_xor_word(word, mask);
  memcpy(&value, words, sizeof value);
  return value;
}

/* Threads fold COUNT terms in each round. Their values are joined among a block's warps, then among a
 * cluster's blocks, and last among a warp's lanes. */
template <int FACTORS, int COUNT, typename Combine>
struct Fold {
  const DirectFoldArguments &p;
  const Combine combine;
  const uint32_t block = divide(block_index(), p.splits), split = block_index() - block * p.splits.value;
  const uint32_t thread = block * thread_count() + thread_index(), low = thread & ((1 << p.low_bits) - 1);
  const uint32_t group = thread >> p.low_bits & ((1 << p.group_bits) - 1),
                 spacing = p.splits.value << p.group_bits;
  const uint32_t output = thread >> (p.low_bits + p.group_bits) << p.low_bits | low;
  const Batch<Offsets, 1> place = locate<1>(p.loop, 0, p.kept_loops, output);
  const T identity = settled(from_scalar<T>(p.result.identity));

  /* Of the terms `first + j * spacing`. It calls `meanwhile` as they load. */
  template <typename Meanwhile>
  DEVICE T fold_round(uint32_t first, Meanwhile meanwhile) const {
    const auto offsets = locate<COUNT>(p.loop, p.kept_loops, p.loop_count, first, spacing, place.at[0]);
    const auto exists = [&](int j) { return output < p.outputs && first + j * spacing < p.terms; };
    const Elements<COUNT> in_a(p.input[0].data, offsets, 0, exists),
        in_b = FACTORS > 1 ? Elements<COUNT>(p.input[1].data, offsets, 1, exists) : in_a;
    wait_once_settled();
    Batch<T, COUNT> a = in_a.load(p.input[0].type), b = {};
    if constexpr (FACTORS > 1) b = in_b.load(p.input[1].type);
    meanwhile();
    apply_unary(p.input[0], a);
    if constexpr (FACTORS > 1) apply_unary(p.input[1], b);
    return joined<COUNT>(
        [&](int j) { return !exists(j)    ? identity
                            : FACTORS > 1 ? a.at[j] * b.at[j]
                                          : a.at[j]; }, combine);
  }

  template <int SOME>
  static DEVICE void apply_unary(const DirectInput &input, Batch<T, SOME> &values) {
    if constexpr (GENERAL || is_complex<T>) apply_to_batch(input.unary, input.type, false, values);
  }

  DEVICE T join_partials(const T *partials) const {
    return joined<DIRECT_PARTIALS>([&](int i) { return partials[WARP_THREADS * i]; }, combine);
  }

  /* Shared memory holds rows of a value for each lane: some for each span of warps that share their outputs,
   * and then some for the cluster. The warp that is to join some rows first fills those that no other will.
   */
  DEVICE void fill_partials(T *partials, uint32_t used) const {
#pragma unroll
    for (uint32_t i = 1; i < DIRECT_PARTIALS; i++)
      if (i >= used) partials[WARP_THREADS * i] = identity;
  }

  DEVICE void run() const {
    constexpr int SPAN_VALUES = int{DIRECT_PARTIALS} * WARP_THREADS;
    const uint32_t span_bits = p.low_bits + p.group_bits, in_span = thread_index() & ((1 << span_bits) - 1);
    const uint32_t warps = settled((1U << span_bits) / WARP_THREADS);
    Barrier *const mailbox = settled_shared(reinterpret_cast<Barrier *>(shared_memory()));
    T *const span = reinterpret_cast<T *>(shared_memory() + DIRECT_MAILBOX_BYTES) +
                    (thread_index() >> span_bits) * SPAN_VALUES;
    T *const own = settled_shared(span + in_span), *const sent = settled_shared(own + SPAN_VALUES +
                                                                                split * WARP_THREADS);
    if (warps > 1 && in_span < WARP_THREADS) fill_partials(own, warps);
    if (p.is_clustered) {
      if (in_span < WARP_THREADS) fill_partials(own + SPAN_VALUES, p.splits.value);
      open_mailbox(mailbox, p.splits.value * WARP_THREADS * sizeof(T));
    }

    T value = identity;
    uint32_t first = (split << p.group_bits) + group;
#pragma unroll 1
    for (uint32_t round = 1; round < p.rounds; round++, first += COUNT * spacing)
      value = combine(value, fold_round(first, [] {}));

    const FoldResult &result = p.result;
    const bool stores = group == 0 && output < p.outputs;
    const Elements<1> in_c(result.c, place, FOLD_C_SLOT, [&](int) { return stores && result.c; }),
        in_d(result.d + split * result.split_bytes, place, OUTPUT_SLOT, [&](int) { return stores; });
    const T alpha = settled(from_scalar<T>(result.alpha.value)),
            beta = settled(from_scalar<T>(result.beta.value));
    const uint32_t first_mask = settled(1U << p.low_bits),
                   end_mask = settled(min(1U << span_bits, (uint32_t)WARP_THREADS));
    Batch<T, 1> old = {};
    value = combine(value, fold_round(first, [&] { old = in_c.load(result.c_type); }));
    apply_unary({nullptr, result.c_type, result.c_unary}, old);
    const T addend = settled(!result.c                             ? T{}
                             : is_complex<T> && result.beta.is_one ? old.at[0]
                                                                   : beta * old.at[0]);

    if (warps > 1) {
      *own = value;
      sync_block();
      if (in_span >= WARP_THREADS) return;
      value = join_partials(own);
    }
    if (p.is_clustered) {
      send_to_first_block(sent, value, mailbox);
      if (split > 0) return;
      await_mailbox(mailbox);
      value = join_partials(sent);
    }
#pragma unroll 1
    for (uint32_t mask = first_mask; mask < end_mask; mask *= 2)
      value = combine(value, shuffle_xor(value, (int)mask));
    value = p.terms == 0 ? T{} : is_complex<T> && result.alpha.is_one ? value : alpha * value;
    in_d.store(result.d_type, {result.c ? value + addend : value});
  }
};

template <int FACTORS, int COUNT>
DEVICE void fold(const DirectFoldArguments &p) {
  let_next_kernel_start();
  with_binary<T>(FACTORS > 1 ? CUTENSOR_OP_ADD : p.result.op, p.result.arithmetic,
                 [&](auto combine) { Fold<FACTORS, COUNT, decltype(combine)>{p, combine}.run(); });
}

#define DIRECT_FOLD_KERNELS(batch)                                                                           \
  KERNEL(direct_fold_##batch, DirectFoldArguments, DIRECT_FOLD_THREADS, 1) { fold<1, batch>(p); }            \
  KERNEL(direct_dot_##batch, DirectFoldArguments, DIRECT_FOLD_THREADS, 1) { fold<2, batch>(p); }

DIRECT_MAP_KERNELS(1)
DIRECT_FOLD_KERNELS(4)
#if !GENERAL
DIRECT_MAP_KERNELS(4)
DIRECT_FOLD_KERNELS(8)
DIRECT_FOLD_KERNELS(16)
#endif
