/* The emulator must catch the mistakes that it claims to, and multiply as tensor cores do. */
#include "early.cuh"

extern "C" {
#include "emulator/block.h"
#include "support/cmocka.h"
}

struct Buffer {
  uint32_t *words;
};

enum { THREADS = 64, SHARED_BYTES = 512, SEVEN = 7 };

alignas(16) static uint32_t words[4 * THREADS];

static const char *launch(const EmulatedKernel &kernel, bool overlaps_earlier = false) {
  for (uint32_t &word : words) word = SEVEN;
  Buffer buffer = {words};
  Grid grid = {&kernel, &buffer, 1, THREADS, SHARED_BYTES, overlaps_earlier, false, 1};
  const char *fault = grid_run(&grid);
  return fault ? fault : "";
}

DEVICE uint32_t *shared_words() { return reinterpret_cast<uint32_t *>(shared_memory()); }

KERNEL(read_around_wait, Buffer, THREADS, 1) {
  uint32_t *own = shared_words() + thread_index();
  *own = 0;
  copy_async<4>(own, p.words + thread_index(), thread_index() != 1);
  copy_async_commit();
  copy_async_wait<1>();
  p.words[THREADS + thread_index()] = *own;
  copy_async_wait<0>();
  p.words[2 * THREADS + thread_index()] = *own;
}

static void copies_land_only_at_their_wait(void **) {
  assert_string_equal(launch(read_around_wait), "");
  assert_int_equal(words[THREADS], ~0U);
  assert_int_equal(words[THREADS + THREADS], SEVEN);
  assert_int_equal(words[THREADS + THREADS + 1], 0);
}

KERNEL(hand_over, Buffer, THREADS, 1) {
  Barrier *full = reinterpret_cast<Barrier *>(shared_words() + THREADS);
  int lane = thread_index() % 32;
  if (thread_index() == 0) barrier_init(full, 32);
  sync_block();
  if (thread_index() >= 32) {
    copy_async<4>(shared_words() + lane, p.words + THREADS + lane, true);
    barrier_arrive_after_copies(full);
    return;
  }
  barrier_wait(full, 0);
  p.words[lane] = warp_sum(shared_words()[31 - lane]) + shuffle_xor_word(lane, 1);
}

static void a_barrier_hands_copies_to_another_warp(void **) {
  assert_string_equal(launch(hand_over), "");
  assert_int_equal(words[4], 32 * SEVEN + 5);
}

KERNEL(deadlock, Buffer, THREADS, 1) { sync_group(int(p.words[0]) + thread_index() / 32, THREADS); }
KERNEL(overrun, Buffer, THREADS, 1) { copy_async<16>(shared_memory() + SHARED_BYTES, p.words, true); }
KERNEL(misalign, Buffer, THREADS, 1) { p.words[0] = __ldg(reinterpret_cast<uint4 *>(p.words + 1)).w; }

static void mistakes_end_the_launch(void **) {
  assert_contains(launch(deadlock), "deadlock: threads 0 to 63 wait at sync_group");
  assert_contains(launch(overrun), "outside the 512 bytes");
  assert_contains(launch(hand_over, true), "before wait_for_earlier_kernels");
#ifndef __SANITIZE_ADDRESS__ /* UBSan's own report would end the process */
  assert_contains(launch(misalign), "not aligned to 16");
#endif
  assert_string_equal(launch(hand_over), "");
}

/* Each block sends a word for each lane. The first word of the buffer is the count of blocks to expect. */
KERNEL(gather_cluster, Buffer, 32, 1) {
  Barrier *mailbox = reinterpret_cast<Barrier *>(shared_memory());
  uint32_t *own = shared_words() + 2 + thread_index();
  open_mailbox(mailbox, p.words[0] * 32 * sizeof *own);
  send_to_first_block(own + block_index() % 2 * 32, block_index(), mailbox);
  if (block_index() % 2) return;
  await_mailbox(mailbox);
  p.words[2 + block_index()] = own[0] + own[32];
}

static void mail_reaches_the_first_block_of_a_cluster(void **) {
  Buffer buffer = {words};
  for (int backwards = 0; backwards < 2; backwards++) {
    const Grid grid = {&gather_cluster, &buffer, 4, 32, SHARED_BYTES, false, backwards != 0, 2};
    memset(words, 0, sizeof words);
    assert_non_null(strstr(grid_run(&grid), "expects 0 bytes"));
    words[0] = 2;
    assert_null(grid_run(&grid));
    assert_int_equal(words[2], 0 + 1);
    assert_int_equal(words[4], 2 + 3);
  }
}

/* A(row, k) = row + 1 where k = 5, and B(k, column) = k + 10 column. */
KERNEL(multiply, Buffer, THREADS, 1) {
  int g = thread_index() % 32 / 4, t = thread_index() % 4;
  double a[4] = {0, 0, t == 1 ? g + 1.0 : 0, t == 1 ? g + 9.0 : 0}, b[2] = {t + 10.0 * g, t + 4 + 10.0 * g};
  double d[4] = {};
  mma_f64(d, a, b);
  for (int i = 0; i < 4; i++) p.words[(g + i / 2 * 8) * 8 + 2 * t + i % 2] = uint32_t(d[i]);
}

static void products_have_the_hardware_layout(void **) {
  assert_string_equal(launch(multiply), "");
  for (int i = 0; i < 16 * 8; i++) assert_int_equal(words[i], (i / 8 + 1) * (5 + 10 * (i % 8)));
}

static void tensor_cores_truncate(void **) {
  const double ones[] = {1, 1}, nearly_a_step[] = {0x1p-24, 0x1p-25}, two_halves[] = {0x1p-24, 0x1p-24};
  assert_true(emulator_tensor_dot(1, ones, nearly_a_step, 2) == 1);
  assert_true(emulator_tensor_dot(1, ones, two_halves, 2) == 1 + 0x1p-23F);
}

static void narrow_formats_round_to_even(void **) {
  for (uint16_t bits = 0; bits <= 0x7C00; bits++) assert_int_equal(float_to_f16(f16_to_float(bits)), bits);
  assert_true(f16_to_float(0x8001) == -0x1p-24F);
  assert_int_equal(float_to_f16(1 + 0x1p-11F), 0x3C00);
  assert_int_equal(float_to_f16(65520), 0x7C00);
  assert_int_equal(float_to_bf16(1 + 0x3p-8F), 0x3F82);
}

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(copies_land_only_at_their_wait),
                              cmocka_unit_test(a_barrier_hands_copies_to_another_warp),
                              cmocka_unit_test(mail_reaches_the_first_block_of_a_cluster),
                              cmocka_unit_test(mistakes_end_the_launch),
                              cmocka_unit_test(products_have_the_hardware_layout),
                              cmocka_unit_test(tensor_cores_truncate),
                              cmocka_unit_test(narrow_formats_round_to_even)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
