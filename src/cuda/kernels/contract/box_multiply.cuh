/* The product of two boxes in shared memory, added to a third. Sums leave the tensor cores after every box,
 * so their truncation never builds up. */
#pragma once

#include "cuda/kernels/contract/box_index.cuh"
#include "cuda/kernels/contract/row_core.cuh"

/* Where a step's boxes lie. The first step of a sum overwrites D's. */
struct Boxes {
  uint32_t a, b, d;
  bool is_first;
};

/* Where a task's operands start in shared memory, and which of their rows, columns and depths it takes. */
struct Task {
  uint32_t a, b, d, zeros;
  int row_task, column_task, slice;
  const uint2 *rows, *columns, *depths;
  bool is_first, is_whole;

  /* For a task of so many fragments. */
  template <int ROWS>
  DEVICE const uint2 *first_row() const {
    return rows + row_task * 16 * ROWS;
  }
  template <int COLUMNS>
  DEVICE const uint2 *first_column() const {
    return columns + column_task * 8 * COLUMNS;
  }

  DEVICE Task moved_by(uint32_t in_a, uint32_t in_b) const {
    Task moved = *this;
    moved.a += in_a, moved.b += in_b;
    return moved;
  }

  template <typename T>
  DEVICE const T &read(uint32_t line, uint32_t depth) const {
    return shared_at<T>(min(line + depth, zeros));
  }

  template <typename Sum, bool CHECKED, int ROWS, int COLUMNS, typename Value>
  DEVICE void deposit_as(const uint32_t (&row)[ROWS], const uint32_t (&column)[COLUMNS], Value value) const {
    constexpr int AT_ONCE = ROWS * COLUMNS % 8 ? ROWS * COLUMNS : 8;
#pragma unroll
    for (int first = 0; first < ROWS * COLUMNS; first += AT_ONCE) {
      Sum sums[AT_ONCE];
      auto address = [&](int i) { return row[(first + i) % ROWS] + column[(first + i) / ROWS]; };
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) sums[i] = value((first + i) % ROWS, (first + i) / ROWS);
      if (CHECKED && !is_first) {
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) sums[i] += read<Sum>(address(i), 0);
      }
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        if (!CHECKED || address(i) < FAR) shared_at<Sum>(address(i)) = sums[i];
    }
  }

  /* Row and column offsets are in D. */
  template <typename Sum, int ROWS, int COLUMNS, typename Value>
  DEVICE void deposit(const uint32_t (&row)[ROWS], const uint32_t (&column)[COLUMNS], Value value) const {
    if (is_whole && is_first) return deposit_as<Sum, false>(row, column, value);
    deposit_as<Sum, true>(row, column, value);
  }
};

template <int ROWS, int COLUMNS, typename Element, typename Unit, typename Sums>
DEVICE void accumulate(RowCore<Element, Unit>, const BoxParameters &p, const Task &task, const uint2 *rows,
                       const uint2 *columns, Sums (&sums)[ROWS][COLUMNS]) {
  using Core = RowCore<Element, Unit>;
  const int lane = thread_index() % 32;
  uint32_t row[2 * ROWS], column[COLUMNS];
#pragma unroll
  for (int i = 0; i < 2 * ROWS; i++) row[i] = task.a + rows[8 * i + lane / 4].x;
#pragma unroll
  for (int j = 0; j < COLUMNS; j++) column[j] = task.b + columns[8 * j + lane / 4].x;
#pragma unroll(ROWS * COLUMNS * Core::PARTS <= 4 ? 2 : 1)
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
        Core::multiply(sums[i][j], Core::left(a[2 * i], a[2 * i + 1], p.arguments.conjugate_b),
                       Core::right(b[j]));
  }
}

/* COUNT blocks of 16 lines by 16 steps of 16-bit elements: fragments of A, or pairs of fragments of B. The
 * two differ in whether the later lines or the later steps come first among a block's four words. */
template <int COUNT, int FACTOR, bool ANY_READ>
struct HalfFragments {
  uint32_t line[COUNT][2], word[COUNT][4];
  const int how, lane = thread_index() % 32;
  const int later_lines = lane >> (FACTOR == OPERAND_A ? 3 : 4) & 1,
            later_steps = lane >> (FACTOR == OPERAND_A ? 4 : 3) & 1;
  const int step = 8 * later_steps + (how == BOX_READ_ALONG_LINES ? lane % 8 : 0);

  DEVICE bool reads_elements() const { return ANY_READ && how == BOX_READ_ELEMENTS; }

  DEVICE HalfFragments(const BoxParameters &p, uint32_t base, const uint2 *lines)
      : how(p.operand[FACTOR].read) {
    const int first =
        reads_elements() ? lane / 4 : 8 * later_lines + (how == BOX_READ_ALONG_DEPTH ? lane % 8 : 0);
#pragma unroll
    for (int i = 0; i < 2 * COUNT; i++) line[i / 2][i % 2] = base + lines[i / 2 * 16 + (first | i % 2 * 8)].x;
  }

  DEVICE void read(const Task &task, int k) {
    auto depth_of = [&](int at) {
      return FACTOR == OPERAND_A ? task.depths[k + at].x : task.depths[k + at].y;
    };
    if (reads_elements()) {
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const uint32_t even = depth_of(8 * half + lane % 4 * 2), odd = depth_of(8 * half + lane % 4 * 2 + 1);
#pragma unroll
        for (int i = 0; i < 2 * COUNT; i++)
          word[i / 2][FACTOR == OPERAND_A ? 2 * half + i % 2 : half + i % 2 * 2] =
              task.read<uint16_t>(line[i / 2][i % 2], even) |
              (uint32_t)task.read<uint16_t>(line[i / 2][i % 2], odd) << 16;
      }
      return;
    }
    const uint32_t depth = depth_of(step);
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      const void *from = &task.read<uint4>(line[i][0], depth);
      how == BOX_READ_ALONG_LINES ? load_matrices<true>(word[i], from) : load_matrices<false>(word[i], from);
    }
  }
};

template <typename Core, bool ANY_READ, int ROWS, int COLUMNS>
DEVICE void accumulate_halves(const BoxParameters &p, const Task &task, const uint2 *rows,
                              const uint2 *columns, typename Core::Sums (&sums)[ROWS][COLUMNS]) {
  HalfFragments<ROWS, OPERAND_A, ANY_READ> a(p, task.a, rows);
  HalfFragments<(COLUMNS + 1) / 2, OPERAND_B, ANY_READ> b(p, task.b, columns);
#pragma unroll(ANY_READ || ROWS * COLUMNS > 8 ? 1 : 2)
  for (int k = task.slice * Core::DEPTH; k < p.table[BOX_DEPTHS].size; k += p.tasks.slices * Core::DEPTH) {
    a.read(task, k);
    b.read(task, k);
#pragma unroll
    for (int j = 0; j < COLUMNS; j++)
#pragma unroll
      for (int i = 0; i < ROWS; i++)
        Core::multiply(sums[i][j], a.word[i], {b.word[j / 2][j % 2 * 2], b.word[j / 2][j % 2 * 2 + 1]});
  }
}

template <int ROWS, int COLUMNS, typename Element, typename Sums>
DEVICE void accumulate(HalfCore<Element>, const BoxParameters &p, const Task &task, const uint2 *rows,
                       const uint2 *columns, Sums (&sums)[ROWS][COLUMNS]) {
  if (p.operand[OPERAND_A].read == BOX_READ_ELEMENTS || p.operand[OPERAND_B].read == BOX_READ_ELEMENTS)
    return accumulate_halves<HalfCore<Element>, true>(p, task, rows, columns, sums);
  accumulate_halves<HalfCore<Element>, false>(p, task, rows, columns, sums);
}

template <typename Core, int ROWS, int COLUMNS>
DEVICE void accumulate_task(Core core, const BoxParameters &p, const Task &task,
                            typename Core::Sums (&sums)[ROWS][COLUMNS]) {
  accumulate(core, p, task, task.first_row<ROWS>(), task.first_column<COLUMNS>(), sums);
}

/* The offsets in D's box of the rows and columns that a thread's results lie in. */
template <int ROWS, int COLUMNS>
DEVICE void locate_results(const uint2 *rows, const uint2 *columns, uint32_t box, uint32_t (&row)[ROWS],
                           uint32_t (&column)[COLUMNS]) {
  const int lane = thread_index() % 32;
#pragma unroll
  for (int i = 0; i < ROWS; i++) row[i] = box + rows[8 * i + lane / 4].y;
#pragma unroll
  for (int j = 0; j < COLUMNS; j++) column[j] = columns[j / 2 * 8 + lane % 4 * 2 + j % 2].y;
}

/* A warp's task: ROWS by COLUMNS fragments of 16 by 8. */
template <int ROWS, int COLUMNS, typename Core>
DEVICE void run_task(Core core, const BoxParameters &p, const Task &task) {
  typename Core::Sums sums[ROWS][COLUMNS] = {};
  accumulate_task(core, p, task, sums);
  uint32_t row[2 * ROWS], column[2 * COLUMNS];
  locate_results(task.first_row<ROWS>(), task.first_column<COLUMNS>(), task.d, row, column);
  task.deposit<typename Core::Sum>(
      row, column, [&](int i, int j) { return Core::result(sums[i / 2][j / 2], i % 2 * 2 + j % 2); });
}

/* A thread's task: ROWS by COLUMNS elements. Neighbouring threads take neighbouring rows. */
template <int ROWS, int COLUMNS, typename Element>
DEVICE void run_task(PlainCore<Element>, const BoxParameters &p, const Task &task) {
  using Sum = PlainCore<Element>::Sum;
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

DEVICE Task task_at(const BoxParameters &p, const Boxes &boxes, uint32_t index) {
  const BoxTasks &tasks = p.tasks;
  const uint32_t matrix_task = divide(index, tasks.batch), batch = index - matrix_task * tasks.batch.value;
  const uint32_t strip = divide(matrix_task, tasks.row_tasks), slice = divide(strip, tasks.column_tasks);
  const int row_task = (int)(matrix_task - strip * tasks.row_tasks.value);
  const int column_task = (int)(strip - slice * tasks.column_tasks.value);
  const uint2 inputs = table_of(p, BOX_BATCH_AB)[batch];
  return {boxes.a + inputs.x,
          boxes.b + inputs.y,
          boxes.d + slice * p.operand[OPERAND_D].bytes + table_of(p, BOX_BATCH_D)[batch].x,
          shared_base() + p.zeros_address,
          row_task,
          column_task,
          (int)slice,
          table_of(p, BOX_ROWS),
          table_of(p, BOX_COLUMNS),
          table_of(p, BOX_DEPTHS),
          boxes.is_first,
          row_task < tasks.whole_row_tasks && column_task < tasks.whole_column_tasks};
}

template <typename Core, int ROWS, int COLUMNS>
DEVICE void run_tasks(const BoxParameters &p, const Boxes &boxes) {
  constexpr int TEAM = Core::DEPTH == 1 ? 1 : 32;
#pragma unroll 1
  for (uint32_t index = (uint32_t)thread_index() / TEAM; index < (uint32_t)p.tasks.count;
       index += (uint32_t)thread_count() / TEAM)
    run_task<ROWS, COLUMNS>(Core{}, p, task_at(p, boxes, index));
}

/* Tries each shape of task in turn, from the largest down. */
template <typename Core, int SHAPE = BOX_MAX_TASK_ROWS * BOX_MAX_TASK_COLUMNS - 1>
DEVICE void multiply_boxes(const BoxParameters &p, const Boxes &boxes) {
  constexpr int ROWS = SHAPE / BOX_MAX_TASK_COLUMNS + 1, COLUMNS = SHAPE % BOX_MAX_TASK_COLUMNS + 1;
  if constexpr (ROWS * COLUMNS * sizeof(typename Core::Sums) / 4 <= BOX_MAX_TASK_WORDS)
    if (p.tasks.rows == ROWS && p.tasks.columns == COLUMNS) return run_tasks<Core, ROWS, COLUMNS>(p, boxes);
  if constexpr (SHAPE > 0) multiply_boxes<Core, SHAPE - 1>(p, boxes);
}
