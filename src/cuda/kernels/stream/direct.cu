/* Small maps and folds whose arithmetic is in the type ARITHMETIC. Their time is the length of one thread's
 * path, so they read straight from global memory, and find their addresses while the previous kernel runs. */
#include "cuda/kernels/stream/direct.h"
#include "cuda/kernels/stream/fold_result.cuh"

using T = ARITHMETIC;

struct Offsets {
  int64_t of[SLOT_COUNT];
};

/* Adds the offsets of each of the numbered iterations of those loops. */
template <int COUNT>
DEVICE void locate(const DirectLoop *loops, uint32_t begin, uint32_t end, Batch<uint32_t, COUNT> numbers,
                   Batch<Offsets, COUNT> &offsets) {
#pragma unroll 1
  for (uint32_t i = begin; i < end; i++) {
#pragma unroll
    for (int j = 0; j < COUNT; j++) {
      uint32_t rest = divide(numbers.at[j], loops[i].extent),
               index = numbers.at[j] - rest * loops[i].extent.value;
#pragma unroll
      for (int slot = 0; slot < SLOT_COUNT; slot++) offsets.at[j].of[slot] += index * loops[i].stride[slot];
      numbers.at[j] = rest;
    }
  }
}

DEVICE Offsets locate_output(const DirectLoop *loops, uint32_t count, uint32_t output) {
  Batch<Offsets, 1> offsets = {};
  locate<1>(loops, 0, count, {output}, offsets);
  return offsets.at[0];
}

DEVICE void copy_element(char *to, const char *from, uint32_t bytes) {
  auto copy = [&](auto bits) {
    *reinterpret_cast<decltype(bits) *>(to) = *reinterpret_cast<const decltype(bits) *>(from);
  };
  if (bytes == 16) return copy(uint4{});
  if (bytes == 8) return copy(uint64_t{});
  if (bytes == 4) return copy(uint32_t{});
  return bytes == 2 ? copy(uint16_t{}) : copy(uint8_t{});
}

KERNEL(direct_map, DirectMapArguments, DIRECT_THREADS, 4) {
  let_next_kernel_start();
  uint32_t output = block_index() * DIRECT_THREADS + thread_index();
  Offsets offsets = locate_output(p.loop, p.loop_count, output);
  wait_for_earlier_kernels();
  if (output >= p.outputs) return;
  if (p.copy_bytes)
    return copy_element(p.d + offsets.of[OUTPUT_SLOT], p.input[0].data + offsets.of[0], p.copy_bytes);
  Batch<T, MAX_INPUTS> values;
  values.assign([&](int i) {
    return p.input[i].data ? load_as<T>(p.input[i].data + offsets.of[i], 0, p.input[i].type) : T{};
  });
  Batch<T, 1> result = {};
#pragma unroll
  for (int i = 0; i < MAX_INPUTS; i++) {
    if (!p.present[i]) continue;
    T term = p.input[i].data
                 ? scaled(p.factor[i], unary_if_any(p.input[i].unary, p.input[i].type, values.at[i]))
                 : from_scalar<T>(p.factor[i].value);
    if (i == 0)
      result = {term};
    else
      join_batch(p.binary[i], p.arithmetic, result, {term});
  }
  store_as(p.d + offsets.of[OUTPUT_SLOT], 0, p.d_type, result.at[0]);
}

/* The terms `first + j * spacing` of one output. Those past the last wrap round to ones that can be read. */
struct Terms {
  Batch<uint32_t, DIRECT_BATCH> numbers;
  Batch<Offsets, DIRECT_BATCH> offsets;

  DEVICE Terms(const DirectFoldArguments &p, const Offsets &output, uint32_t first, uint32_t spacing) {
    numbers.assign([&](int j) { return first + j * spacing; });
    offsets.assign([&](int) { return output; });
    locate(p.loop, p.kept_loops, p.loop_count, numbers, offsets);
  }

  DEVICE Batch<T, DIRECT_BATCH> load(const DirectInput &input, int slot) const {
    Batch<T, DIRECT_BATCH> values;
    with_storage_type<T>(input.type, [&](auto stored) {
      values.assign([&](int j) {
        return convert<T>(*reinterpret_cast<const decltype(stored) *>(input.data + offsets.at[j].of[slot]));
      });
    });
    return values;
  }

  template <typename Combine>
  DEVICE T fold_into(const DirectFoldArguments &p, T value, Combine combine) const {
    Batch<T, DIRECT_BATCH> a = load(p.input[0], 0), b = {};
    if (p.input[1].data) b = load(p.input[1], 1);
    apply_to_batch(p.input[0].unary, p.input[0].type, false, a);
    if (p.input[1].data) {
      apply_to_batch(p.input[1].unary, p.input[1].type, false, b);
      a.assign([&](int j) { return a.at[j] * b.at[j]; });
    }
#pragma unroll
    for (int j = 0; j < DIRECT_BATCH; j++)
      if (numbers.at[j] < p.terms) value = combine(value, a.at[j]);
    return value;
  }
};

DEVICE T shuffle_xor(T value, int mask) {
  uint32_t words[sizeof(T) / sizeof(uint32_t)];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32_t &word : words) word = shuffle_xor_word(word, mask);
  memcpy(&value, words, sizeof value);
  return value;
}

/* Gives the first group of each output the result of all. */
template <typename Combine>
DEVICE T join_groups(const DirectFoldArguments &p, T value, Combine combine) {
  int end = 1 << (p.low_bits + p.group_bits), own = thread_index();
  if (end > WARP_THREADS) {
    T *partials = reinterpret_cast<T *>(shared_memory());
    partials[own] = value;
    sync_block();
    if ((own & (end - 1)) >= WARP_THREADS) return value;
#pragma unroll
    for (int other = WARP_THREADS; other < DIRECT_THREADS; other += WARP_THREADS)
      if (other < end) value = combine(value, partials[own + other]);
  }
#pragma unroll
  for (int mask = WARP_THREADS / 2; mask > 0; mask /= 2)
    if (mask < end && mask >> p.low_bits) value = combine(value, shuffle_xor(value, mask));
  return value;
}

KERNEL(direct_fold, DirectFoldArguments, DIRECT_THREADS, 3) {
  uint32_t block = divide(block_index(), p.splits), split = block_index() - block * p.splits.value;
  uint32_t thread = block * DIRECT_THREADS + thread_index(), low = thread & ((1 << p.low_bits) - 1);
  uint32_t group = thread >> p.low_bits & ((1 << p.group_bits) - 1);
  uint32_t output = thread >> (p.low_bits + p.group_bits) << p.low_bits | low;
  uint32_t first = (split << p.group_bits) + group, spacing = p.splits.value << p.group_bits;
  Offsets offsets = locate_output(p.loop, p.kept_loops, output);
  Terms terms(p, offsets, first, spacing);
  T value = from_scalar<T>(p.result.identity);
  wait_for_earlier_kernels();
  if (p.input[0].data) {
    with_binary<T>(p.result.op, p.result.arithmetic, [&](auto combine) {
      for (;; terms = Terms(p, offsets, first, spacing)) {
        value = terms.fold_into(p, value, combine);
        first += DIRECT_BATCH * spacing;
        if (first >= p.terms) break;
      }
      value = join_groups(p, value, combine);
    });
  }
  if (group == 0 && output < p.outputs)
    store_result(p.result, p.input[0].data, value, offsets.of[FOLD_C_SLOT],
                 offsets.of[OUTPUT_SLOT] + split * p.result.split_bytes);
}
