/* A finished box of sums, out to D. */
#pragma once

#include "cuda/kernels/contract/box_move.cuh"

template <typename Sum>
DEVICE int output_shift(const BoxParameters &p, const BoxStep &step) {
  const BoxOperand &d = p.operand[OPERAND_D];
  return box_shift<16 / sizeof(Sum)>(d, p.arguments.d,
                                     sizeof(Sum) == 4 && dtype_is_half((Dtype)d.type) ? 2 : sizeof(Sum),
                                     step.offset[OPERAND_D]);
}

/* Leaves the sum of all slices in the first. */
template <typename Sum>
DEVICE void add_slices(const BoxParameters &p) {
  const BoxOperand &d = p.operand[OPERAND_D];
  for (uint32_t offset = thread_index() * sizeof(Sum); offset < d.bytes;
       offset += thread_count() * sizeof(Sum)) {
    const uint32_t address = shared_base() + d.address + offset;
    Sum sum = shared_at<Sum>(address);
    for (int slice = 1; slice < p.tasks.slices; slice++) sum += shared_at<Sum>(address + slice * d.bytes);
    shared_at<Sum>(address) = sum;
  }
}

template <typename Sum>
struct BoxWriter {
  const BoxParameters &p;
  const BoxStep &step;
  const Sum alpha = from_scalar<Sum>(p.arguments.alpha), beta = from_scalar<Sum>(p.arguments.beta);
  const uint32_t edges = step.edges & ~BOX_EDGE_EMPTY, box = shared_base() + p.operand[OPERAND_D].address;

  template <int LENGTH>
  DEVICE Vector<Sum, LENGTH> scaled_sums(uint32_t address) const {
    auto sums = shared_at<Vector<Sum, LENGTH>>(address);
#pragma unroll
    for (Sum &sum : sums.at) sum = alpha * conjugate_if(p.arguments.conjugate_sum, sum);
    return sums;
  }

  template <typename Output, int LENGTH>
  static DEVICE Vector<Output, LENGTH> rounded(const Vector<Sum, LENGTH> &sums) {
    Vector<Output, LENGTH> outputs;
#pragma unroll
    for (int i = 0; i < LENGTH; i++) outputs.at[i] = convert<Output>(sums.at[i]);
    return outputs;
  }

  DEVICE void write_converted() const {
    const Share share(p, whole_block(), OPERAND_D);
    const BoxOperand &c = p.operand[OPERAND_C];
    const int64_t to_c_table = table_of(p, p.c_apart ? BOX_MOVE_C : BOX_MOVE_D) - table_of(p, BOX_MOVE_D);
#pragma unroll 1
    for (const uint2 *entry = share.first; entry < share.end; entry += share.stride) {
      if (entry->y & edges) continue;
      Sum value = scaled_sums<1>(box + share.piece * sizeof(Sum) + (entry->y & SHARED_OFFSET_MASK)).at[0];
      if (p.arguments.c) {
        Sum old = load_as<Sum>(p.arguments.c, step.offset[OPERAND_C] + share.piece + (int)entry[to_c_table].x,
                               (Dtype)c.type);
        if (c.unary != CUTENSOR_OP_IDENTITY)
          old = unary_of_stored((cutensorOperator_t)c.unary, (Dtype)c.type, old);
        value = multiply_add(beta, old, value);
      }
      store_as(p.arguments.d, step.offset[OPERAND_D] + share.piece + (int)entry->x,
               (Dtype)p.operand[OPERAND_D].type, value);
    }
  }

  template <typename Output, int LENGTH>
  DEVICE void write_aligned(const Output *c, Output *d) const {
    using Outputs = Vector<Output, LENGTH>;
    Share share(p, whole_block(), OPERAND_D);
    c += share.piece, d += share.piece;
    auto sums_at = [&, first = box + share.piece * (uint32_t)sizeof(Sum)](uint2 entry) {
      return scaled_sums<LENGTH>(first + (entry.y & SHARED_OFFSET_MASK));
    };
    auto store = [&](uint2 entry, const Outputs &outputs) {
      auto *to = reinterpret_cast<Outputs *>(global_element(d, (int)entry.x));
      if (!(entry.y & edges)) *to = outputs;
    };
    if (!p.arguments.c)
      return share.for_each<4>([&](uint2 entry) { return rounded<Output>(sums_at(entry)); }, store);
    share.for_each<4>(
        [&](uint2 entry) {
          return entry.y & edges ? Outputs{}
                                 : *reinterpret_cast<const Outputs *>(global_element(c, (int)entry.x));
        },
        [&](uint2 entry, Outputs old) {
          auto sums = sums_at(entry);
#pragma unroll
          for (int i = 0; i < LENGTH; i++)
            sums.at[i] = multiply_add(beta, convert<Sum>(old.at[i]), sums.at[i]);
          store(entry, rounded<Output>(sums));
        });
  }

  /* C need not be shifted as D is, so it is read an element at a time. */
  template <typename Output, int LENGTH, bool ADDS_C>
  DEVICE void write_shifted(const Output *c, Output *d) const {
    for_each_shifted<LENGTH, sizeof(Sum)>(
        p, whole_block(), OPERAND_D, edges, output_shift<Sum>(p, step), [&](ShiftedVector v) {
          auto exists = [&](int i) { return v.position + i >= 0 && v.position + i < v.length; };
          auto sums = scaled_sums<LENGTH>(box + v.shared);
          if constexpr (ADDS_C) {
#pragma unroll
            for (int i = 0; i < LENGTH; i++)
              if (exists(i))
                sums.at[i] = multiply_add(beta, convert<Sum>(global_element(c, v.global)[i]), sums.at[i]);
          }
          const auto outputs = rounded<Output>(sums);
          Output *to = global_element(d, v.global);
          if (exists(0) && exists(LENGTH - 1)) {
            *reinterpret_cast<Vector<Output, LENGTH> *>(to) = outputs;
            return;
          }
#pragma unroll
          for (int i = 0; i < LENGTH; i++)
            if (exists(i)) to[i] = outputs.at[i];
        });
  }

  template <typename Output>
  DEVICE void write_as() const {
    constexpr int LONGEST = 16 / sizeof(Sum);
    const Output *c = reinterpret_cast<const Output *>(p.arguments.c) + step.offset[OPERAND_C];
    Output *d = reinterpret_cast<Output *>(p.arguments.d) + step.offset[OPERAND_D];
    if (LONGEST > 1 && p.operand[OPERAND_D].moves == BOX_MOVES_SHIFTED)
      return p.arguments.c ? write_shifted<Output, LONGEST, true>(c, d)
                           : write_shifted<Output, LONGEST, false>(c, d);
    with_vector_length<LONGEST>(p.operand[OPERAND_D].vector_log2,
                                [&](auto length) { write_aligned<Output, decltype(length)::value>(c, d); });
  }
};

template <typename Stored, typename Sum>
DEVICE void store_box(const BoxParameters &p, const BoxStep &step) {
  sync_block();
  if (p.tasks.slices > 1) {
    add_slices<Sum>(p);
    sync_block();
  }
  const BoxWriter<Sum> writer = {p, step};
  if (p.operand[OPERAND_D].moves == BOX_MOVES_CONVERTED) return writer.write_converted();
  if constexpr (!std::is_same_v<Stored, Sum>)
    if (p.operand[OPERAND_D].type == DTYPE_F32) return writer.template write_as<Sum>();
  writer.template write_as<Stored>();
}
