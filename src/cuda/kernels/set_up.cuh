/* A small kernel's time is the length of one warp's path after the previous kernel ends. So it starts early,
 * settles all that it can while it has to wait, and then runs with as few branches as it can. */
#pragma once

#include <type_traits>

#include "early.cuh"

template <typename T>
DEVICE T settled(T value) {
  using Word = std::conditional_t<std::is_pointer_v<T>, uint64_t, uint32_t>;
  Word words[sizeof(T) / sizeof(Word)]; /* NOLINT(bugprone-sizeof-expression): T may be one word */
  memcpy(words, &value, sizeof words);
#pragma unroll
  for (Word &word : words) settle_word(word);
  memcpy(&value, words, sizeof words);
  return value;
}

/* In global memory. NULL stands for an element that does not exist. */
template <typename T>
DEVICE T *settled_element(T *base, int index, bool exists) {
  return settled(exists ? global_element(base, index) : nullptr);
}

/* This settles an offset, as nvcc 13.0 never finishes some kernels that settle the address. */
template <typename T>
DEVICE T *settled_shared(T *address) {
  return reinterpret_cast<T *>(shared_memory() +
                               settled((uint32_t)(reinterpret_cast<char *>(address) - shared_memory())));
}

/* Combines value(FIRST) and those after it by halves, which is the shortest path. */
template <int COUNT, int FIRST = 0, typename Value, typename Combine>
DEVICE auto joined(Value value, Combine combine) {
  if constexpr (COUNT == 1)
    return value(FIRST);
  else
    return combine(joined<COUNT / 2, FIRST>(value, combine),
                   joined<COUNT - COUNT / 2, FIRST + COUNT / 2>(value, combine));
}
