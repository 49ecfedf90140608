/* The matrix product of one tile, in blocks that stay in registers. A complex column of B is two real ones,
 * its real and its imaginary parts, whose sums meet at the end: four real products, as accuracy needs. */
#ifndef RICCI_CPU_KERNELS_PRODUCT_H
#define RICCI_CPU_KERNELS_PRODUCT_H

#include "cpu/kernels/vector.h"

#ifndef LANE_IS_PAIR
#define LANE_IS_PAIR 0
#endif

#if VECTOR_BYTES == 64 || defined(__aarch64__)
enum { BLOCK_VECTORS = 4 }; /* of 32 registers */
#else
enum { BLOCK_VECTORS = 2 }; /* of 16 */
#endif
enum { BLOCK_PAIRS = 3, BLOCK_COLUMNS = 2 * BLOCK_PAIRS };

/* Columns come in pairs of real ones. An odd last one is computed twice and stored once. */
typedef struct {
  int64_t row_bytes;
  int columns;
  const char *b[BLOCK_COLUMNS];
  const int64_t *sums_column;
} Block;

typedef Vector BlockSums[BLOCK_COLUMNS][BLOCK_VECTORS];

INLINE void store_column(const ProductTask *task, const Block *block, int column, const Vector *sums,
                         int vectors) {
  Lane *to = (Lane *)(task->sums + block->sums_column[column] + block->row_bytes);
  bool accumulate = task->accumulate;
  UNROLLED
  for (int v = 0; v < vectors; v++)
    store(to + v * LANES, accumulate ? sums[v] + load(to + v * LANES) : sums[v]);
}

INLINE void store_block(const ProductTask *task, const Block *block, BlockSums sums, int vectors,
                        int columns) {
  if (LANE_IS_FLOAT && !LANE_IS_PAIR && task->is_complex) {
    UNROLLED
    for (int j = 0; j < columns; j += 2) {
      UNROLLED
      for (int v = 0; v < vectors; v++) sums[j][v] = add_times_i(sums[j][v], sums[j + 1][v]);
      store_column(task, block, j / 2, sums[j], vectors);
    }
    return;
  }
  UNROLLED
  for (int j = 0; j < columns; j++)
    if (j < columns - 1 || j < block->columns) store_column(task, block, j, sums[j], vectors);
}

/* What a step takes of each lane. Only pairs of bfloat16 numbers have halves. */
typedef enum { PART_WHOLE, PART_LOW, PART_HIGH } LanePart;

#if LANE_IS_PAIR
INLINE Vector part_of(Vector x, LanePart part) {
  typedef VECTOR_OF(uint32_t) Bits;
  return part == PART_WHOLE ? x : (Vector)(part == PART_LOW ? (Bits)x << 16 : (Bits)x >> 16 << 16);
}
INLINE Vector add_product(Vector sum, Vector a, Vector b, LanePart part) {
  return part == PART_WHOLE ? (Vector)_mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b) : sum + a * b;
}
/* Arithmetic, as in splat, could change the bits. */
INLINE Vector load_everywhere(const Lane *from) { return _mm512_set1_ps(*from); }
#else
#define part_of(x, part) ((void)(part), (x))
#define add_product(sum, a, b, part) ((sum) + (a) * (b))
#define load_everywhere(from) splat(*(from))
#endif

INLINE void add_step(const ProductTask *task, const Block *block, BlockSums sums, const char *a, int64_t k,
                     int vectors, int columns, LanePart part) {
  Vector rows[BLOCK_VECTORS];
  const Lane *line = (const Lane *)(a + task->a.line[k]);
  __asm__("" : "+r"(line)); /* or GCC spends a register on each vector's offset */
  UNROLLED
  for (int v = 0; v < vectors; v++) rows[v] = part_of(load(line + v * LANES), part);
  UNROLLED
  for (int j = 0; j < columns; j++) {
    Vector b = part_of(load_everywhere((const Lane *)(block->b[j] + task->b_depth[k])), part);
    UNROLLED
    for (int v = 0; v < vectors; v++) sums[j][v] = add_product(sums[j][v], rows[v], b, part);
  }
}

INLINE void multiply_block(const ProductTask *task, const Block *block, Lookahead *ahead, int vectors,
                           int columns) {
  BlockSums sums;
  UNROLLED
  for (int j = 0; j < columns; j++) {
    UNROLLED
    for (int v = 0; v < vectors; v++) sums[j][v] = splat(0);
  }
  if (task->accumulate)
    for (int j = 0; j < block->columns >> task->is_complex; j++) {
      UNROLLED
      for (int at = 0; at < vectors * VECTOR_BYTES; at += LINE_BYTES)
        __builtin_prefetch(task->sums + block->sums_column[j] + block->row_bytes + at, 1, 2);
    }
  const char *a = task->a.data + block->row_bytes;
  __asm__("" : "+r"(a)); /* or GCC adds the two in every step */
  int64_t k = 0, depth = task->depth;
  LineList lines = take_lines(ahead, (depth + 2) * vectors * columns / 2, depth);
  uint32_t groups = lines.next == lines.end ? 1 : (uint32_t)(lines.end - lines.next) / LINES_AT_ONCE;
  int64_t gap = (uint32_t)depth / groups;
  do {
    if (lines.next != lines.end) {
      fetch_group(lines.base, lines.next);
      lines.next += LINES_AT_ONCE;
    }
    int64_t end = lines.next != lines.end ? k + gap : depth;
    if (LANE_IS_PAIR && task->widens) {
      do {
        add_step(task, block, sums, a, k, vectors, columns, PART_HIGH);
        add_step(task, block, sums, a, k, vectors, columns, PART_LOW);
      } while (++k < end);
    } else {
      do add_step(task, block, sums, a, k, vectors, columns, PART_WHOLE);
      while (++k < end);
    }
  } while (k < depth);
  store_block(task, block, sums, vectors, columns);
}

INLINE void multiply_block_of_height(const ProductTask *task, const Block *block, Lookahead *ahead,
                                     int vectors) {
  if (block->columns > 4)
    multiply_block(task, block, ahead, vectors, 6);
  else if (block->columns > 2)
    multiply_block(task, block, ahead, vectors, 4);
  else
    multiply_block(task, block, ahead, vectors, 2);
}

/* Not inlined, so that the innermost loop has every register to itself. */
static __attribute__((noinline)) void multiply_any_block(const ProductTask *task, const Block *block,
                                                         Lookahead *ahead, int64_t vectors) {
  if (BLOCK_VECTORS >= 4 && vectors == 4)
    multiply_block_of_height(task, block, ahead, 4);
  else if (BLOCK_VECTORS >= 3 && vectors == 3)
    multiply_block_of_height(task, block, ahead, 3);
  else if (vectors == 2)
    multiply_block_of_height(task, block, ahead, 2);
  else
    multiply_block_of_height(task, block, ahead, 1);
}

/* The size of the next block. The last two share what is left, since a thin block is slow. */
INLINE int64_t next_block(int64_t left, int64_t most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

static void multiply(const ProductTask *task, Lookahead *ahead) {
  int shift = task->is_complex;
  int64_t columns = task->columns << shift;
  Block block;
  for (int64_t v = 0, vectors; v < task->vectors; v += vectors) {
    vectors = next_block(task->vectors - v, BLOCK_VECTORS);
    block.row_bytes = v * VECTOR_BYTES;
    for (int64_t j = 0; j < columns; j += block.columns) {
      block.columns = (int)min_i64(columns - j, 2 * next_block((columns - j + 1) / 2, BLOCK_PAIRS));
      block.sums_column = task->sums_column + (j >> shift);
      for (int c = 0; c < BLOCK_COLUMNS; c++) {
        int64_t column = min_i64(j + c, columns - 1);
        block.b[c] = task->b + task->b_column[column >> shift] + (column & shift) * LANE_BYTES;
      }
      multiply_any_block(task, &block, ahead, vectors);
    }
  }
}

#endif
