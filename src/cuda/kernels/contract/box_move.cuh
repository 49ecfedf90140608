/* Boxes into shared memory, and the walks over a box that stores share. */
#pragma once

#include "cuda/kernels/contract/box_index.cuh"
#include "cuda/kernels/contract/cores.cuh"
#include "cuda/kernels/last_vector.cuh"

/* Calls visit(std::integral_constant) with the number of elements that move as one. */
template <int MOST, typename Visitor>
DEVICE void with_vector_length(int length_log2, Visitor visit) {
  if constexpr (MOST > 1)
    if (1 << length_log2 < MOST) return with_vector_length<MOST / 2>(length_log2, visit);
  visit(std::integral_constant<int, MOST>{});
}

template <int BYTES>
using Bits = std::conditional_t<BYTES == 2, uint16_t, Vector<uint32_t, (BYTES + 3) / 4>>;

/* A thread's share of a box: the same piece of every so many granules. */
struct Share {
  const uint2 *first, *end;
  int stride, piece;

  DEVICE Share(const BoxParameters &p, Team team, int operand) {
    const int pieces_log2 = p.operand[operand].pieces_log2;
    first = table_of(p, operand) + (team.index >> pieces_log2);
    end = table_of(p, operand) + p.table[operand].size;
    stride = team.count >> pieces_log2;
    piece = (team.index & ((1 << pieces_log2) - 1)) << p.operand[operand].vector_log2;
  }

  /* Calls fetch(entry) on several granules, then finish(entry, fetched) on each, so that loads overlap. */
  template <int BATCH, typename Fetch, typename Finish>
  DEVICE void for_each(Fetch fetch, Finish finish) {
    uint32_t at = shared_address(first);
    const uint32_t step = stride * sizeof(uint2), stop = shared_address(end);
#pragma unroll 1
    for (; at + (BATCH - 1) * step < stop; at += BATCH * step) {
      uint2 entry[BATCH];
      decltype(fetch(entry[0])) fetched[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++) entry[i] = shared_at<uint2>(at + i * step);
#pragma unroll
      for (int i = 0; i < BATCH; i++) fetched[i] = fetch(entry[i]);
#pragma unroll
      for (int i = 0; i < BATCH; i++) finish(entry[i], fetched[i]);
    }
    first = &shared_at<uint2>(at);
    if constexpr (BATCH > 1) for_each<(BATCH + 3) / 4>(fetch, finish);
  }
};

/* By how many elements a shifted box lies after its address in shared memory. */
template <int LENGTH>
DEVICE int box_shift(const BoxOperand &operand, const char *base, int element_bytes, int64_t offset) {
  if (LENGTH == 1 || operand.moves != BOX_MOVES_SHIFTED) return 0;
  return (int)(((uint32_t)(uintptr_t)base / element_bytes + (uint32_t)offset) % LENGTH);
}

DEVICE int run_length(const BoxParameters &p, int which, uint32_t edges) {
  return edges & p.operand[which].run_edge ? p.operand[which].last_run : p.table[which].granule;
}

/* One of the aligned vectors that a shifted run touches. */
struct ShiftedVector {
  int global;           /* offset, in elements */
  uint32_t shared;      /* offset, in bytes */
  int position, length; /* of its first element in the run, which may be negative; and of the run */
};

/* Calls fetch(vector) on several of the thread's share, then finish(vector, fetched) on each. */
template <int LENGTH, int SHARED_BYTES, int BATCH, typename Fetch, typename Finish>
DEVICE void for_each_shifted(const BoxParameters &p, Team team, int which, uint32_t edges, int shift,
                             Fetch fetch, Finish finish) {
  const BoxOperand &operand = p.operand[which];
  const int length = run_length(p, which, edges);
  const uint32_t count = p.table[which].size * operand.vectors;
  auto vector_at = [&](uint32_t index) {
    const uint32_t run = __umulhi(index, operand.vectors_reciprocal);
    const uint2 entry = table_of(p, which)[run];
    const int position = (int)((index - run * operand.vectors) * LENGTH - (entry.x + shift) % LENGTH);
    return ShiftedVector{(int)entry.x + position,
                         (entry.y & SHARED_OFFSET_MASK) + (shift + position) * SHARED_BYTES, position,
                         entry.y & edges ? -LENGTH : length};
  };
  uint32_t index = team.index;
#pragma unroll 1
  for (; BATCH > 1 && index + (BATCH - 1) * team.count < count; index += BATCH * team.count) {
    ShiftedVector vector[BATCH];
    decltype(fetch(vector[0])) fetched[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) vector[i] = vector_at(index + i * team.count);
#pragma unroll
    for (int i = 0; i < BATCH; i++) fetched[i] = fetch(vector[i]);
#pragma unroll
    for (int i = 0; i < BATCH; i++) finish(vector[i], fetched[i]);
  }
#pragma unroll 1
  for (; index < count; index += team.count) {
    const ShiftedVector vector = vector_at(index);
    finish(vector, fetch(vector));
  }
}

template <int LENGTH, int SHARED_BYTES, int BATCH = 1, typename Visitor>
DEVICE void for_each_shifted(const BoxParameters &p, Team team, int which, uint32_t edges, int shift,
                             Visitor visit) {
  for_each_shifted<LENGTH, SHARED_BYTES, BATCH>(
      p, team, which, edges, shift, [](ShiftedVector) { return 0; },
      [&](ShiftedVector vector, int) { visit(vector); });
}

template <typename Stored, int WHICH>
DEVICE void load_shifted_box(const BoxParameters &p, Team team, const char *base, int64_t offset,
                             uint32_t edges, uint32_t box) {
  constexpr int LENGTH = 16 / sizeof(Stored);
  const BoxOperand &operand = p.operand[WHICH];
  const Stored *start = reinterpret_cast<const Stored *>(base) + offset;
  const int shift = box_shift<LENGTH>(operand, base, sizeof(Stored), offset);
  auto bytes_of = [](ShiftedVector v) {
    return max(min(v.length - v.position, LENGTH), 0) * (int)sizeof(Stored);
  };
  if (offset < operand.first_offset_near_end)
    return for_each_shifted<LENGTH, sizeof(Stored), 3>(p, team, WHICH, edges, shift, [&](ShiftedVector v) {
      copy_async_part(shared_pointer(box + v.shared), global_element(start, v.global), bytes_of(v));
    });
  for_each_shifted<LENGTH, sizeof(Stored)>(p, team, WHICH, edges, shift, [&](ShiftedVector v) {
    copy_vector_before(base + operand.end, shared_pointer(box + v.shared),
                       reinterpret_cast<const char *>(global_element(start, v.global)), bytes_of(v));
  });
}

/* Elements beyond an edge become zeros. */
template <typename Stored, int WHICH, bool MAY_CONVERT>
DEVICE void load_box(const BoxParameters &p, Team team, const char *base, int64_t offset, uint32_t edges,
                     uint32_t box) {
  constexpr int LONGEST = 16 / sizeof(Stored);
  const BoxOperand &operand = p.operand[WHICH];
  const Stored *start = reinterpret_cast<const Stored *>(base) + offset;
  if (LONGEST > 1 && operand.moves == BOX_MOVES_SHIFTED)
    return load_shifted_box<Stored, WHICH>(p, team, base, offset, edges, box);

  Share share(p, team, WHICH);
  const uint32_t to = box + share.piece * sizeof(Stored);
  auto target = [&](uint2 entry) -> Stored & {
    return shared_at<Stored>(to + (entry.y & SHARED_OFFSET_MASK));
  };
  if constexpr (MAY_CONVERT && sizeof(Stored) > 2) {
    const int64_t first = offset + share.piece;
    if (operand.moves == BOX_MOVES_CONVERTED)
      return share.for_each<4>(
          [&](uint2 entry) {
            return entry.y & edges ? Stored{}
                                   : load_as<Stored>(base, first + (int)entry.x, (Dtype)operand.type);
          },
          [&](uint2 entry, Stored value) {
            bool as_is = entry.y & edges || operand.unary == CUTENSOR_OP_IDENTITY;
            target(entry) =
                as_is ? value
                      : unary_of_stored((cutensorOperator_t)operand.unary, (Dtype)operand.type, value);
          });
  }
  auto source = [from = start + share.piece](uint2 entry) { return global_element(from, (int)entry.x); };
  with_vector_length<LONGEST>(operand.vector_log2, [&](auto length) {
    constexpr int BYTES = decltype(length)::value * sizeof(Stored);
    if constexpr (BYTES >= 4)
      share.for_each<4>(source, [&](uint2 entry, const Stored *from) {
        copy_async<BYTES>(&target(entry), from, !(entry.y & edges));
      });
    else
      share.for_each<MAY_CONVERT ? 12 : 6>(
          [&](uint2 entry) { return entry.y & edges ? Stored{} : *source(entry); },
          [&](uint2 entry, Stored value) { target(entry) = value; });
  });
}

template <int WHICH>
DEVICE const char *factor_of(const BoxParameters &p) {
  return WHICH == OPERAND_A ? p.arguments.a : p.arguments.b;
}

template <int WHICH>
DEVICE uint32_t stage_address(const BoxParameters &p, int stage) {
  return shared_base() + p.operand[WHICH].address + stage * p.operand[WHICH].bytes;
}

template <typename Stored, int WHICH, bool MAY_CONVERT = true>
DEVICE void load_factor(const BoxParameters &p, Team team, const BoxStep &step, int stage) {
  load_box<Stored, WHICH, MAY_CONVERT>(p, team, factor_of<WHICH>(p), step.offset[WHICH], step.edges,
                                       stage_address<WHICH>(p, stage));
}

/* Where the box's first element has landed. */
template <typename Stored, int WHICH>
DEVICE uint32_t factor_address(const BoxParameters &p, const BoxStep &step, int stage) {
  const int shift = box_shift<16 / sizeof(Stored)>(p.operand[WHICH], factor_of<WHICH>(p), sizeof(Stored),
                                                   step.offset[WHICH]);
  return stage_address<WHICH>(p, stage) + shift * (int)sizeof(Stored);
}
