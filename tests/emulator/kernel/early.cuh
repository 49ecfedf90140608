/* The host's twin of src/cuda/kernels/hardware/early.cuh, which says what each function does. */
#pragma once

#include "hardware.cuh"

DEVICE void settle_word(uint32_t &) {}
DEVICE void settle_word(uint64_t &) {}

DEVICE void wait_once_settled() { emulator_wait_for_earlier_kernels(); }

template <typename T>
DEVICE T load_or_zero(const T *address) {
  emulator_check_global_access("load_or_zero");
  return address ? *address : T{};
}

template <typename T>
DEVICE void store_unless_null(T *address, T value) {
  emulator_check_global_access("store_unless_null");
  if (address) *address = value;
}

DEVICE void open_mailbox(Barrier *mailbox, uint32_t bytes) {
  emulator_check_shared(mailbox, sizeof *mailbox, sizeof *mailbox, "open_mailbox");
  if (thread_index() == 0) mailbox->state = bytes;
  sync_block();
}

template <typename T>
DEVICE void send_to_first_block(T *to, T value, Barrier *) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8 || sizeof(T) == 16);
  emulator_send_to_first_block(to, &value, sizeof value);
}

/* The warp that waits must be the only one of its block that sends. */
DEVICE void await_mailbox(Barrier *mailbox) {
  sync_warp();
  emulator_deliver_mail(mailbox->state);
}
