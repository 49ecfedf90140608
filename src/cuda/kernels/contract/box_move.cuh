/* Boxes into shared memory and out of it. */
#pragma once

#include "cuda/kernels/contract/box_index.cuh"
#include "cuda/kernels/contract/cores.cuh"

template <typename T, int COUNT>
struct alignas(COUNT * sizeof(T)) Vector {
  T value[COUNT];
};

/* Calls visit(std::integral_constant) with the number of elements that move as one. */
template <int MOST, typename Visitor>
DEVICE void with_vector_length(int length_log2, Visitor visit) {
  if constexpr (MOST > 1)
    if (1 << length_log2 < MOST) return with_vector_length<MOST / 2>(length_log2, visit);
  visit(std::integral_constant<int, MOST>{});
}

/* A thread's share of a box: the same piece of every so many granules. */
struct Share {
  const uint2 *table;
  int first, stride, size, piece;

  DEVICE Share(const BoxParameters &p, int operand) : table(table_of(p, operand)), size(p.table[operand].size) {
    int vector_log2 = p.operand[operand].vector_log2, pieces_log2 = p.table[operand].granule_log2 - vector_log2;
    first = thread_index() >> pieces_log2;
    stride = thread_count() >> pieces_log2;
    piece = (thread_index() & ((1 << pieces_log2) - 1)) << vector_log2;
  }

  /* Calls fetch(entry) on several granules, then finish(entry, fetched) on each, so that loads overlap. */
  template <int BATCH, typename Fetch, typename Finish>
  DEVICE void for_each(Fetch fetch, Finish finish) const {
#pragma unroll 1
    for (int at = first; at < size; at += BATCH * stride) {
      uint2 entry[BATCH];
      decltype(fetch(entry[0])) fetched[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++) entry[i] = table[min(at + i * stride, size - 1)];
#pragma unroll
      for (int i = 0; i < BATCH; i++) fetched[i] = fetch(entry[i]);
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (at + i * stride < size) finish(entry[i], fetched[i]);
    }
  }
};

/* Elements beyond an edge become zeros. */
template <typename Stored>
DEVICE void load_box(const BoxParameters &p, int which, const BoxStep &step, int stage) {
  const BoxOperand &operand = p.operand[which];
  const Share share(p, which);
  const char *base = which == OPERAND_A ? p.arguments.a : p.arguments.b;
  const int64_t start = step.offset[which] + share.piece;
  const uint32_t edges = step.edges;
  const uint32_t to = operand.address + stage * operand.bytes + share.piece * sizeof(Stored);
  auto target = [&](uint2 entry) -> Stored & { return shared_at<Stored>(to + (entry.y & SHARED_OFFSET_MASK)); };

  if constexpr (sizeof(Stored) > 2) {
    if (operand.converts)
      return share.for_each<2>(
          [&](uint2 entry) {
            return entry.y & edges ? Stored{} : load_as<Stored>(base, start + (int)entry.x, (Dtype)operand.type);
          },
          [&](uint2 entry, Stored value) {
            bool as_is = entry.y & edges || operand.unary == CUTENSOR_OP_IDENTITY;
            target(entry) = as_is ? value : apply_unary((cutensorOperator_t)operand.unary, value);
          });
  }
  const Stored *from = reinterpret_cast<const Stored *>(base) + start;
  with_vector_length<16 / sizeof(Stored)>(operand.vector_log2, [&](auto length) {
    constexpr int BYTES = decltype(length)::value * sizeof(Stored);
    if constexpr (BYTES >= 4)
      share.for_each<4>([](uint2) { return 0; },
                        [&](uint2 entry, int) {
                          copy_async<BYTES>(&target(entry), from + (int)entry.x, !(entry.y & edges));
                        });
    else
      share.for_each<12>([&](uint2 entry) { return entry.y & edges ? Stored{} : from[(int)entry.x]; },
                         [&](uint2 entry, Stored value) { target(entry) = value; });
  });
}

/* alpha times the sum over the slices. */
template <typename Sum, int LENGTH>
DEVICE Vector<Sum, LENGTH> scaled_sums(const BoxParameters &p, uint32_t address, Sum alpha) {
  auto sums = shared_at<Vector<Sum, LENGTH>>(address);
#pragma unroll 1
  for (int slice = 1; slice < p.tasks.slices; slice++) {
    auto more = shared_at<Vector<Sum, LENGTH>>(address + slice * p.operand[OPERAND_D].bytes);
#pragma unroll
    for (int i = 0; i < LENGTH; i++) sums.value[i] += more.value[i];
  }
#pragma unroll
  for (Sum &sum : sums.value) sum = alpha * conjugate_if(p.arguments.conjugate_sum, sum);
  return sums;
}

template <typename Stored, typename Sum>
DEVICE void store_box(const BoxParameters &p, const BoxStep &step) {
  const Share share(p, OPERAND_D);
  const Sum alpha = from_scalar<Sum>(p.arguments.alpha), beta = from_scalar<Sum>(p.arguments.beta);
  const uint32_t edges = step.edges & ~BOX_EDGE_EMPTY;
  const uint32_t sums = p.operand[OPERAND_D].address + share.piece * sizeof(Sum);
  const int64_t d_start = step.offset[OPERAND_D] + share.piece, c_start = step.offset[OPERAND_C] + share.piece;

  if (p.operand[OPERAND_D].converts) {
    const BoxOperand &c = p.operand[OPERAND_C];
#pragma unroll 1
    for (int at = share.first; at < share.size; at += share.stride) {
      const uint2 entry = share.table[at];
      if (entry.y & edges) continue;
      Sum value = scaled_sums<Sum, 1>(p, sums + (entry.y & SHARED_OFFSET_MASK), alpha).value[0];
      if (p.arguments.c) {
        int offset = (int)(p.c_apart ? table_of(p, BOX_MOVE_C)[at].x : entry.x);
        Sum old = load_as<Sum>(p.arguments.c, c_start + offset, (Dtype)c.type);
        if (c.unary != CUTENSOR_OP_IDENTITY) old = apply_unary((cutensorOperator_t)c.unary, old);
        value = multiply_add(beta, old, value);
      }
      store_as(p.arguments.d, d_start + (int)entry.x, (Dtype)p.operand[OPERAND_D].type, value);
    }
    return;
  }

  const Stored *c = reinterpret_cast<const Stored *>(p.arguments.c) + c_start;
  Stored *d = reinterpret_cast<Stored *>(p.arguments.d) + d_start;
  with_vector_length<16 / sizeof(Sum)>(p.operand[OPERAND_D].vector_log2, [&](auto length) {
    constexpr int LENGTH = decltype(length)::value;
    using Outputs = Vector<Stored, LENGTH>;
    auto fetch_sums = [&](uint2 entry) {
      return scaled_sums<Sum, LENGTH>(p, sums + (entry.y & SHARED_OFFSET_MASK), alpha);
    };
    auto store = [&](uint2 entry, Vector<Sum, LENGTH> values) {
      Outputs outputs;
#pragma unroll
      for (int i = 0; i < LENGTH; i++) outputs.value[i] = convert<Stored>(values.value[i]);
      if (!(entry.y & edges)) *reinterpret_cast<Outputs *>(d + (int)entry.x) = outputs;
    };
    if (!p.arguments.c) return share.for_each<4>(fetch_sums, store);
    share.for_each<4>(
        [&](uint2 entry) { return entry.y & edges ? Outputs{} : *reinterpret_cast<const Outputs *>(c + (int)entry.x); },
        [&](uint2 entry, Outputs old) {
          auto values = fetch_sums(entry);
#pragma unroll
          for (int i = 0; i < LENGTH; i++)
            values.value[i] = multiply_add(beta, convert<Sum>(old.value[i]), values.value[i]);
          store(entry, values);
        });
  });
}
