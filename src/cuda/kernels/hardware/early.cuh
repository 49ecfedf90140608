/* Special instructions for small kernels, which prepare while the previous one runs. The tests' emulator has
 * a file of the same name. */
#pragma once

#include "hardware.cuh"

/* Has a word worked out here. The compiler would put that off until it is used, even past a wait. */
DEVICE void settle_word(uint32_t &word) { asm volatile("" : "+r"(word)); }
DEVICE void settle_word(uint64_t &word) { asm volatile("" : "+l"(word)); }

/* Waits for the previous kernel's writes. The assembler moves no work across a loop, even one that never
 * repeats. */
DEVICE void wait_once_settled() {
#if __CUDA_ARCH__ >= 900
  asm volatile("{ .reg .pred none; .reg .u32 count; again: griddepcontrol.wait; mov.u32 count, %nsmid;"
               " setp.eq.u32 none, count, 0; @none bra.uni again; }" ::
                   : "memory");
#endif
}

#define UNLESS_NULL(address, instruction)                                                                    \
  "{ .reg .pred w; .reg .b32 l, h; mov.b64 {l, h}, " address                                                 \
  "; or.b32 l, l, h; setp.ne.u32 w, l, 0; @w " instruction "; }"

/* From global memory, with no branch. The value takes its address's registers, so NULL gives 0. */
template <typename T>
DEVICE T load_or_zero(const T *address) {
  uint64_t words[2] = {(uint64_t)address, 0};
  uint32_t word = (uint32_t)words[0];
  if constexpr (sizeof(T) == 16)
    asm volatile(UNLESS_NULL("%0", "ld.global.v2.u64 {%0, %1}, [%0]") : "+l"(words[0]), "+l"(words[1]));
  else if constexpr (sizeof(T) == 8)
    asm volatile(UNLESS_NULL("%0", "ld.global.u64 %0, [%0]") : "+l"(words[0]));
  else
    asm volatile(UNLESS_NULL("%1", "ld.global.u%2 %0, [%1]")
                 : "+r"(word)
                 : "l"(address), "n"(8 * (int)sizeof(T)));
  T value;
  if constexpr (sizeof(T) >= 8)
    memcpy(&value, words, sizeof value);
  else
    memcpy(&value, &word, sizeof value);
  return value;
}

template <typename T>
DEVICE void store_unless_null(T *address, T value) {
  uint32_t words[4] = {};
  memcpy(words, &value, sizeof value);
  if constexpr (sizeof(T) == 16)
    asm volatile(UNLESS_NULL("%0", "st.global.v4.u32 [%0], {%1, %2, %3, %4}")::"l"(address), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3]));
  else if constexpr (sizeof(T) == 8)
    asm volatile(UNLESS_NULL("%0", "st.global.v2.u32 [%0], {%1, %2}")::"l"(address), "r"(words[0]),
                 "r"(words[1]));
  else
    asm volatile(UNLESS_NULL("%0", "st.global.u%2 [%0], %1")::"l"(address), "r"(words[0]),
                 "n"(8 * (int)sizeof(T)));
}

/* On Hopper, the blocks of a cluster may send values to the first one's shared memory. All their threads open
 * the mailbox, which is full once that many bytes have come. */
DEVICE void open_mailbox([[maybe_unused]] Barrier *mailbox, [[maybe_unused]] uint32_t bytes) {
#if __CUDA_ARCH__ >= 900
  if (thread_index() == 0) {
    barrier_init(mailbox, 1);
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                 " fence.mbarrier_init.release.cluster;" ::"r"(shared_address(mailbox)),
                 "r"(bytes)
                 : "memory");
  }
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
#endif
}

#define TO_FIRST_BLOCK(type_and_operands)                                                                    \
  "{ .reg .u32 to, box; mapa.shared::cluster.u32 to, %0, 0; mapa.shared::cluster.u32 box, %1, 0;"            \
  " st.async.weak.shared::cluster.mbarrier::complete_tx::bytes." type_and_operands ", [box]; }"

/* Of 4, 8 or 16 bytes. The addresses are those in this block's own memory. */
template <typename T>
DEVICE void send_to_first_block([[maybe_unused]] T *to, [[maybe_unused]] T value,
                                [[maybe_unused]] Barrier *mailbox) {
#if __CUDA_ARCH__ >= 900
  uint32_t words[4] = {};
  memcpy(words, &value, sizeof value);
  const uint32_t place = shared_address(to), box = shared_address(mailbox);
  if constexpr (sizeof(T) == 16)
    asm volatile(TO_FIRST_BLOCK("v4.b32 [to], {%2, %3, %4, %5}")::"r"(place), "r"(box), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  else if constexpr (sizeof(T) == 8)
    asm volatile(TO_FIRST_BLOCK("v2.b32 [to], {%2, %3}")::"r"(place), "r"(box), "r"(words[0]), "r"(words[1])
                 : "memory");
  else
    asm volatile(TO_FIRST_BLOCK("b32 [to], %2")::"r"(place), "r"(box), "r"(words[0]) : "memory");
#endif
}

DEVICE void await_mailbox(Barrier *mailbox) { barrier_wait(mailbox, 0); }
