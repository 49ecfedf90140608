/* The product of two boxes in shared memory, added to a third. Sums leave the tensor cores after every box, so
 * their truncation never builds up. */
#pragma once

#include "cuda/kernels/contract/box_index.cuh"
#include "cuda/kernels/contract/cores.cuh"

/* Where a task's operands start in shared memory, and which of their rows, columns and depths it takes. */
struct Task {
  uint32_t a, b, d, zeros;
  int row_task, column_task, slice;
  const uint2 *rows, *columns, *depths;
  bool is_first;

  template <typename T>
  DEVICE const T &read(uint32_t line, uint32_t depth) const {
    return shared_at<T>(min(line + depth, zeros));
  }

  /* Row and column offsets are in D. */
  template <typename Sum, int ROWS, int COLUMNS, typename Value>
  DEVICE void deposit(const uint32_t (&row)[ROWS], const uint32_t (&column)[COLUMNS], Value value) const {
    Sum sums[ROWS * COLUMNS];
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++) sums[i] = value(i % ROWS, i / ROWS);
    if (!is_first) {
#pragma unroll
      for (int i = 0; i < ROWS * COLUMNS; i++) sums[i] += read<Sum>(row[i % ROWS], column[i / ROWS]);
    }
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++)
      if (uint32_t address = row[i % ROWS] + column[i / ROWS]; address < FAR) shared_at<Sum>(address) = sums[i];
  }
};

template <int ROWS, int COLUMNS, typename Element, typename Unit, typename Sums>
DEVICE void accumulate(WideCore<Element, Unit>, const BoxParameters &p, const Task &task, const uint2 *rows,
                       const uint2 *columns, Sums (&sums)[ROWS][COLUMNS]) {
  using Core = WideCore<Element, Unit>;
  const int lane = thread_index() % 32;
  uint32_t row[2 * ROWS], column[COLUMNS];
#pragma unroll
  for (int i = 0; i < 2 * ROWS; i++) row[i] = task.a + rows[8 * i + lane / 4].x;
#pragma unroll
  for (int j = 0; j < COLUMNS; j++) column[j] = task.b + columns[8 * j + lane / 4].x;
#pragma unroll(ROWS *COLUMNS *Core::PARTS <= 4 ? 2 : 1)
  for (int k = task.slice * Core::DEPTH; k < p.table[BOX_DEPTHS].size; k += p.tasks.slices * Core::DEPTH) {
    typename Core::Line a[2 * ROWS], b[COLUMNS];
#pragma unroll
    for (int step = 0; step < Core::STEPS; step++) {
      const uint2 depth = task.depths[k + 4 * step + lane % 4];
#pragma unroll
      for (int i = 0; i < 2 * ROWS; i++) a[i].step[step] = task.read<Element>(row[i], depth.x);
#pragma unroll
      for (int j = 0; j < COLUMNS; j++) b[j].step[step] = task.read<Element>(column[j], depth.y);
    }
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
#pragma unroll
      for (int i = 0; i < ROWS; i++)
        Core::multiply(sums[i][j], Core::left(a[2 * i], a[2 * i + 1]), Core::right(b[j], p.arguments.conjugate_b));
  }
}

/* COUNT fragments of 16 lines by 16 steps of 16-bit elements. */
template <int COUNT>
struct HalfFragments {
  uint32_t line[COUNT][2], word[COUNT][4];
  const int how, lane = thread_index() % 32;

  DEVICE HalfFragments(int how, uint32_t base, const uint2 *lines) : how(how) {
    int first = how == BOX_READ_ELEMENTS ? lane / 4 : lane & (how == BOX_READ_ALONG_DEPTH ? 15 : 8);
#pragma unroll
    for (int i = 0; i < 2 * COUNT; i++)
      line[i / 2][i % 2] = base + lines[i / 2 * 16 + (first | i % 2 * 8)].x;
  }

  /* `depths` points at this operand's word of the first step's entry. */
  DEVICE void read(const Task &task, const uint32_t *depths) {
    if (how == BOX_READ_ELEMENTS) {
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const uint32_t *pair = depths + 2 * (8 * half + lane % 4 * 2);
        const uint32_t even = pair[0], odd = pair[2];
#pragma unroll
        for (int i = 0; i < 2 * COUNT; i++)
          word[i / 2][2 * half + i % 2] = task.read<uint16_t>(line[i / 2][i % 2], even) |
                                          (uint32_t)task.read<uint16_t>(line[i / 2][i % 2], odd) << 16;
      }
      return;
    }
    const uint32_t depth = depths[2 * (lane / 16 * 8 + (how == BOX_READ_ALONG_LINES ? lane % 8 : 0))];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      const void *from = &task.read<uint4>(line[i][0], depth);
      how == BOX_READ_ALONG_LINES ? load_matrices<true>(word[i], from) : load_matrices<false>(word[i], from);
    }
  }
};

template <int ROWS, int COLUMNS, typename Element, typename Sums>
DEVICE void accumulate(HalfCore<Element>, const BoxParameters &p, const Task &task, const uint2 *rows,
                       const uint2 *columns, Sums (&sums)[ROWS][COLUMNS]) {
  using Core = HalfCore<Element>;
  HalfFragments<ROWS> a(p.operand[OPERAND_A].read, task.a, rows);
  HalfFragments<(COLUMNS + 1) / 2> b(p.operand[OPERAND_B].read, task.b, columns);
#pragma unroll 1
  for (int k = task.slice * Core::DEPTH; k < p.table[BOX_DEPTHS].size; k += p.tasks.slices * Core::DEPTH) {
    a.read(task, &task.depths[k].x);
    b.read(task, &task.depths[k].y);
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
#pragma unroll
      for (int i = 0; i < ROWS; i++)
        Core::multiply(sums[i][j], a.word[i], {b.word[j / 2][j % 2], b.word[j / 2][j % 2 + 2]});
  }
}

/* A warp's task: ROWS by COLUMNS fragments of 16 by 8. */
template <int ROWS, int COLUMNS, typename Core>
DEVICE void run_task(Core core, const BoxParameters &p, const Task &task) {
  const int lane = thread_index() % 32;
  const uint2 *rows = task.rows + task.row_task * 16 * ROWS, *columns = task.columns + task.column_task * 8 * COLUMNS;
  typename Core::Sums sums[ROWS][COLUMNS] = {};
  accumulate(core, p, task, rows, columns, sums);
  uint32_t row[2 * ROWS];
#pragma unroll
  for (int i = 0; i < 2 * ROWS; i++) row[i] = task.d + rows[8 * i + lane / 4].y;
#pragma unroll
  for (int j = 0; j < COLUMNS; j++) {
    const uint32_t column[2] = {columns[8 * j + lane % 4 * 2].y, columns[8 * j + lane % 4 * 2 + 1].y};
    task.deposit<typename Core::Sum>(row, column, [&](int i, int half) {
      return Core::result(sums[i / 2][j], i % 2 * 2 + half);
    });
  }
}

/* A thread's task: ROWS by COLUMNS elements. Neighbouring threads take neighbouring rows. */
template <int ROWS, int COLUMNS, typename Element>
DEVICE void run_task(PlainCore<Element>, const BoxParameters &p, const Task &task) {
  using Sum = typename PlainCore<Element>::Sum;
  uint32_t row[ROWS], column[COLUMNS], row_in_d[ROWS], column_in_d[COLUMNS];
#pragma unroll
  for (int i = 0; i < ROWS; i++) {
    const uint2 entry = task.rows[task.row_task + i * p.tasks.row_tasks.value];
    row[i] = task.a + entry.x, row_in_d[i] = task.d + entry.y;
  }
#pragma unroll
  for (int j = 0; j < COLUMNS; j++) {
    const uint2 entry = task.columns[task.column_task * COLUMNS + j];
    column[j] = task.b + entry.x, column_in_d[j] = entry.y;
  }
  Sum sums[ROWS][COLUMNS] = {};
#pragma unroll 2
  for (int k = task.slice; k < p.table[BOX_DEPTHS].size; k += p.tasks.slices) {
    const uint2 depth = task.depths[k];
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) {
      Sum b = conjugate_if(p.arguments.conjugate_b, convert<Sum>(task.read<Element>(column[j], depth.y)));
#pragma unroll
      for (int i = 0; i < ROWS; i++)
        sums[i][j] = multiply_add(convert<Sum>(task.read<Element>(row[i], depth.x)), b, sums[i][j]);
    }
  }
  task.deposit<Sum>(row_in_d, column_in_d, [&](int i, int j) { return sums[i][j]; });
}

template <typename Core, int ROWS, int COLUMNS>
DEVICE void run_tasks(const BoxParameters &p, uint32_t a, uint32_t b, bool is_first) {
  constexpr int TEAM = Core::DEPTH == 1 ? 1 : 32;
  const BoxTasks &tasks = p.tasks;
#pragma unroll 1
  for (uint32_t index = (uint32_t)thread_index() / TEAM; index < (uint32_t)tasks.count;
       index += (uint32_t)thread_count() / TEAM) {
    const uint32_t matrix_task = divide(index, tasks.batch), batch = index - matrix_task * tasks.batch.value;
    const uint32_t strip = divide(matrix_task, tasks.row_tasks), slice = divide(strip, tasks.column_tasks);
    const uint2 inputs = table_of(p, BOX_BATCH_AB)[batch];
    const BoxOperand &d = p.operand[OPERAND_D];
    const Task task = {a + inputs.x,
                       b + inputs.y,
                       d.address + slice * d.bytes + table_of(p, BOX_BATCH_D)[batch].x,
                       p.zeros_address,
                       (int)(matrix_task - strip * tasks.row_tasks.value),
                       (int)(strip - slice * tasks.column_tasks.value),
                       (int)slice,
                       table_of(p, BOX_ROWS),
                       table_of(p, BOX_COLUMNS),
                       table_of(p, BOX_DEPTHS),
                       is_first};
    run_task<ROWS, COLUMNS>(Core{}, p, task);
  }
}

/* Tries each shape of task in turn, from the largest down. */
template <typename Core, int SHAPE = BOX_MAX_TASK_ROWS *BOX_MAX_TASK_COLUMNS - 1>
DEVICE void multiply_boxes(const BoxParameters &p, uint32_t a, uint32_t b, bool is_first) {
  constexpr int ROWS = SHAPE / BOX_MAX_TASK_COLUMNS + 1, COLUMNS = SHAPE % BOX_MAX_TASK_COLUMNS + 1;
  if constexpr (BOX_TASK_FITS(ROWS, COLUMNS, Core::DEPTH > 1 && is_complex<typename Core::Sum>))
    if (p.tasks.rows == ROWS && p.tasks.columns == COLUMNS)
      return run_tasks<Core, ROWS, COLUMNS>(p, a, b, is_first);
  if constexpr (SHAPE > 0) multiply_boxes<Core, SHAPE - 1>(p, a, b, is_first);
}
