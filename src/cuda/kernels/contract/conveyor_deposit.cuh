/* A warp's finished sums, scaled and rounded, into their places in a box of D. C is already there. */
#pragma once

#include "cuda/kernels/contract/box_multiply.cuh"
#include "warpgroup.cuh"

template <typename Stored>
DEVICE uint32_t rounded_pair(float low, float high) {
  return std::is_same_v<Stored, Half> ? floats_to_f16(low, high) : floats_to_bf16(low, high);
}

template <typename Core, int ROWS, int COLUMNS>
struct Depositor {
  using Stored = Core::Stored;
  using Sum = Core::Sum;
  const BoxParameters &p;
  const uint2 *rows, *columns;
  const uint32_t box;
  const int lane = thread_index() % 32;
  /* Takes what lies in a row or column that the box lacks. */
  const uint32_t spare = shared_base() + p.zeros_address + BOX_ZERO_BYTES + 16 * thread_index();
  Sum result[ROWS][COLUMNS][4] = {};

  template <typename Visitor>
  DEVICE void for_each_result(Visitor visit) {
#pragma unroll
    for (int n = 0; n < 4 * ROWS * COLUMNS; n++) visit(n / 4 % ROWS, n / 4 / ROWS, n % 4);
  }

  DEVICE void scale(const Core::Sums (&sums)[ROWS][COLUMNS]) {
    for_each_result([&](int i, int j, int k) {
      result[i][j][k] = conjugate_if(p.arguments.conjugate_sum, Core::result(sums[i][j], k));
    });
    if (p.conveyor.is_one) return;
    const Sum alpha = from_scalar<Sum>(p.arguments.alpha);
    for_each_result([&](int i, int j, int k) { result[i][j][k] = alpha * result[i][j][k]; });
  }

  DEVICE void add(Sum &sum, Stored old) const {
    sum = multiply_add(from_scalar<Sum>(p.arguments.beta), convert<Sum>(old), sum);
  }

  DEVICE void write_elements() {
    uint32_t row[2 * ROWS], column[2 * COLUMNS];
    locate_results(rows, columns, box, row, column);
    auto write = [&](bool adds) {
      for_each_result([&](int i, int j, int k) {
        Stored &place = shared_at<Stored>(min(row[2 * i + k / 2] + column[2 * j + k % 2], spare));
        if (adds) add(result[i][j][k], place);
        place = convert<Stored>(result[i][j][k]);
      });
    };
    p.arguments.c ? write(true) : write(false);
  }

  /* Two fragments of 16-bit results at a time. */
  template <bool ALONG_ROWS>
  DEVICE void write_matrices() {
    uint32_t row[ROWS], column[COLUMNS / 2];
#pragma unroll
    for (int i = 0; i < ROWS; i++) row[i] = box + rows[16 * i + (lane & 8) + (ALONG_ROWS ? 0 : lane % 8)].y;
#pragma unroll
    for (int j = 0; j < COLUMNS / 2; j++)
      column[j] = columns[16 * j + lane / 16 * 8 + (ALONG_ROWS ? lane % 8 : 0)].y;
    auto for_each_pair = [&](auto visit) {
#pragma unroll
      for (int n = 0; n < ROWS * COLUMNS / 2; n++)
        visit(shared_pointer(min(row[n % ROWS] + column[n / ROWS], spare)),
              [&, n](int k) -> Sum & { return result[n % ROWS][n / ROWS * 2 + k / 4][k % 4]; });
    };
    uint32_t words[4];
    if (p.arguments.c)
      for_each_pair([&](const char *place, auto sum) {
        load_matrices<ALONG_ROWS>(words, place);
#pragma unroll
        for (int k = 0; k < 8; k++) add(sum(k), Stored{(uint16_t)(words[k / 2] >> k % 2 * 16)});
      });
    for_each_pair([&](char *place, auto sum) {
#pragma unroll
      for (int k = 0; k < 4; k++) words[k] = rounded_pair<Stored>(sum(2 * k), sum(2 * k + 1));
      store_matrices<ALONG_ROWS>(place, words);
    });
  }
};

template <typename Core, int ROWS, int COLUMNS>
DEVICE void deposit_results(const BoxParameters &p, const Task &task, uint32_t box,
                            const typename Core::Sums (&sums)[ROWS][COLUMNS]) {
  Depositor<Core, ROWS, COLUMNS> depositor = {p, task.first_row<ROWS>(), task.first_column<COLUMNS>(), box};
  depositor.scale(sums);
  if constexpr (sizeof(typename Core::Stored) == 2) {
    if (p.operand[OPERAND_D].read == BOX_READ_ALONG_LINES) return depositor.template write_matrices<true>();
    if (p.operand[OPERAND_D].read == BOX_READ_ALONG_COLUMNS)
      return depositor.template write_matrices<false>();
  }
  depositor.write_elements();
}
