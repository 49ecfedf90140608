/* The matrix product of one tile, in blocks that stay in registers. A complex column of B is two real ones,
 * its real and its imaginary parts, whose sums meet at the end: four real products, as accuracy needs. */
#ifndef RICCI_CPU_KERNELS_PRODUCT_H
#define RICCI_CPU_KERNELS_PRODUCT_H

#include "cpu/kernels/vector.h"

#ifndef LANE_IS_PAIR
#define LANE_IS_PAIR 0
#endif

#if VECTOR_BYTES == 64 || defined(__aarch64__)
#define MANY_REGISTERS 1 /* 32, not 16 */
#else
#define MANY_REGISTERS 0
#endif
enum { BLOCK_VECTORS = MANY_REGISTERS ? 4 : 2, SHALLOW_CYCLES = 256 };
enum { BLOCK_PAIRS = 3, BLOCK_COLUMNS = 2 * BLOCK_PAIRS, LISTED_BLOCKS = 32 };

/* Columns come in pairs of real ones. An odd last one is computed twice and stored once. */
typedef struct {
  int columns;
  const char *b[BLOCK_COLUMNS];
  const int64_t *sums_column;
} Block;

typedef Vector BlockSums[BLOCK_COLUMNS][BLOCK_VECTORS];

INLINE void store_column(char *to, const Vector *sums, int vectors, bool accumulate) {
  UNROLLED
  for (int64_t v = 0; v < vectors; v++)
    store(to + v * VECTOR_BYTES, accumulate ? sums[v] + load(to + v * VECTOR_BYTES) : sums[v]);
}

INLINE void store_block(const ProductTask *task, const Block *block, BlockSums sums, int vectors, int columns,
                        bool accumulate) {
  char *rows = task->sums;
  const int64_t *column = block->sums_column;
  if (LANE_IS_FLOAT && !LANE_IS_PAIR && task->is_complex) {
    UNROLLED
    for (int j = 0; j < columns; j += 2) {
      UNROLLED
      for (int v = 0; v < vectors; v++) sums[j][v] = add_times_i(sums[j][v], sums[j + 1][v]);
      store_column(rows + column[j / 2], sums[j], vectors, accumulate);
    }
    return;
  }
  UNROLLED
  for (int j = 0; j < columns; j++)
    if (j < columns - 1 || j < block->columns) store_column(rows + column[j], sums[j], vectors, accumulate);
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

INLINE void clear_block(BlockSums sums, int vectors, int columns) {
  UNROLLED
  for (int j = 0; j < columns; j++) {
    UNROLLED
    for (int v = 0; v < vectors; v++) sums[j][v] = splat(0);
  }
}

static int64_t block_cycles(int64_t depth, int vectors, int columns) {
  return (depth + 2) * vectors * columns / 2;
}

/* It fetches the next tile's lines between its steps. */
INLINE void multiply_deep_block(const ProductTask *task, const Block *block, Lookahead *ahead, int vectors,
                                int columns) {
  BlockSums sums;
  clear_block(sums, vectors, columns);
  if (task->accumulate)
    for (int j = 0; j < block->columns >> task->is_complex; j++) {
      UNROLLED
      for (int at = 0; at < vectors * VECTOR_BYTES; at += LINE_BYTES)
        __builtin_prefetch(task->sums + block->sums_column[j] + at, 1);
    }
  const char *a = task->a.data;
  int64_t k = 0, depth = task->depth;
  LineList lines = take_lines(ahead, block_cycles(depth, vectors, columns), depth);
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
  if (task->accumulate)
    store_block(task, block, sums, vectors, columns, true);
  else
    store_block(task, block, sums, vectors, columns, false);
}

/* A whole sum that is so short that the work around it would take as long. */
INLINE void multiply_shallow_block(const ProductTask *task, const Block *block, Lookahead *ahead, int vectors,
                                   int columns) {
  look_ahead(ahead, block_cycles(task->depth, vectors, columns));
  BlockSums sums;
  clear_block(sums, vectors, columns);
  int64_t k = 0;
  do add_step(task, block, sums, task->a.data, k, vectors, columns, PART_WHOLE);
  while (++k < task->depth);
  store_block(task, block, sums, vectors, columns, false);
}

typedef void BlockKernel(const ProductTask *task, const Block *block, Lookahead *ahead);

/* One function for each shape, so that its innermost loop has every register to itself. */
#define BLOCK_KERNEL(kind, vectors, columns)                                                                 \
  static void kind##_##vectors##_##columns(const ProductTask *task, const Block *block, Lookahead *ahead) {  \
    multiply_##kind##_block(task, block, ahead, vectors, columns);                                           \
  }
#define BLOCK_KERNEL_NAME(kind, vectors, columns) kind##_##vectors##_##columns,
#define EACH_WIDTH(f, kind, vectors) f(kind, vectors, 2) f(kind, vectors, 4) f(kind, vectors, 6)
#if MANY_REGISTERS
#define EACH_SHAPE(f, kind)                                                                                  \
  EACH_WIDTH(f, kind, 1) EACH_WIDTH(f, kind, 2) EACH_WIDTH(f, kind, 3) EACH_WIDTH(f, kind, 4)
#else
#define EACH_SHAPE(f, kind) EACH_WIDTH(f, kind, 1) EACH_WIDTH(f, kind, 2)
#endif

EACH_SHAPE(BLOCK_KERNEL, deep)
EACH_SHAPE(BLOCK_KERNEL, shallow)

/* By vectors, and then by pairs of columns. */
static BlockKernel *const deep_kernels[] = {EACH_SHAPE(BLOCK_KERNEL_NAME, deep)};
static BlockKernel *const shallow_kernels[] = {EACH_SHAPE(BLOCK_KERNEL_NAME, shallow)};

/* The size of the next block. The last two share what is left, since a thin block is slow. */
INLINE int64_t next_block(int64_t left, int64_t most) {
  return left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
}

/* Lists the blocks from that real column on, and returns how many. */
INLINE int list_blocks(const ProductTask *task, int64_t *first, Block blocks[LISTED_BLOCKS]) {
  int shift = task->is_complex, count = 0;
  for (int64_t columns = task->columns << shift; *first < columns && count < LISTED_BLOCKS; count++) {
    Block *block = &blocks[count];
    int64_t left = columns - *first;
    block->columns = (int)min_i64(left, 2 * next_block((left + 1) / 2, BLOCK_PAIRS));
    block->sums_column = task->sums_column + (*first >> shift);
    for (int c = 0; c < BLOCK_COLUMNS; c++) {
      int64_t column = min_i64(*first + c, columns - 1);
      block->b[c] = task->b + task->b_column[column >> shift] + (column & shift) * LANE_BYTES;
    }
    *first += block->columns;
  }
  return count;
}

static void multiply(const ProductTask *task, Lookahead *ahead) {
  Block blocks[LISTED_BLOCKS];
  ProductTask strip = *task;
  bool is_shallow = block_cycles(task->depth, BLOCK_VECTORS, BLOCK_COLUMNS) <= SHALLOW_CYCLES &&
                    !task->accumulate && !task->widens;
  int64_t first = 0;
  for (int count; (count = list_blocks(task, &first, blocks)) > 0;)
    for (int64_t v = 0, vectors; v < task->vectors; v += vectors) {
      vectors = next_block(task->vectors - v, BLOCK_VECTORS);
      strip.a.data = task->a.data + v * VECTOR_BYTES;
      strip.sums = task->sums + v * VECTOR_BYTES;
      BlockKernel *const *kernels =
          (is_shallow ? shallow_kernels : deep_kernels) + (vectors - 1) * BLOCK_PAIRS;
      for (const Block *block = blocks; block < blocks + count; block++)
        kernels[(block->columns - 1) / 2](&strip, block, ahead);
    }
}

#endif
