/* Products of bfloat16 numbers in AMX's registers. Each holds a square of 16 lines of one vector. Registers 0
 * to 3 hold a block of sums, 4 and 5 its columns of B, and 6 and 7 its rows of A. */
#include "cpu/kernels/amx.h"

#include "cpu/kernels/pairs.h"
#include "cpu/kernels/vector.h"

enum { SIDE = 16, BLOCK_VECTORS = 2, BLOCK_COLUMNS = 2 * SIDE, CYCLES_PER_PRODUCT = 16 };

static void enter(AmxConfig *callers) {
  static const AmxConfig squares = {.palette = 1,
                                    .line_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                    .lines = {SIDE, SIDE, SIDE, SIDE, SIDE, SIDE, SIDE, SIDE}};
  AMX_STORE_CONFIG(callers);
  AMX_LOAD_CONFIG(&squares);
}

/* Where the caller had no configuration, this releases the registers. */
static void leave(const AmxConfig *callers) { AMX_LOAD_CONFIG(callers); }

/* A block's products on their way to the sums. Vectors add them, while the next block is multiplied: AMX
 * would flush sums that a widened tile left subnormal, and would write past the last column. */
typedef struct {
  Vector products[BLOCK_COLUMNS][BLOCK_VECTORS];
  char *sums;
  int64_t pitch, column, columns;
  bool is_high, accumulate;
} Arrears;

INLINE void settle(Arrears *arrears, int64_t columns) {
  int64_t end = min_i64(arrears->columns, arrears->column + columns), pitch = arrears->pitch;
  bool is_high = arrears->is_high, accumulate = arrears->accumulate;
  char *sums = arrears->sums;
  for (int64_t j = arrears->column; j < end; j++) {
    Lane *to = (Lane *)(sums + j * pitch);
    const Vector *products = arrears->products[j];
    store(to, accumulate ? products[0] + load(to) : products[0]);
    if (is_high) store(to + LANES, accumulate ? products[1] + load(to + LANES) : products[1]);
  }
  arrears->column = end;
}

/* A high block has two vectors of rows, and a wide one over 16 columns. */
typedef struct {
  const char *a, *b;
  char *sums;
  int64_t a_pitch, b_pitch, steps, columns;
} Block;

INLINE void store_block(char *to, int64_t pitch, bool is_high, bool is_wide) {
  AMX_STORE(to, pitch, 0);
  if (is_high) AMX_STORE(to + VECTOR_BYTES, pitch, 1);
  if (is_wide) AMX_STORE(to + SIDE * pitch, pitch, 2);
  if (is_high && is_wide) AMX_STORE(to + SIDE * pitch + VECTOR_BYTES, pitch, 3);
}

INLINE void multiply_block(Block block, Arrears *arrears, Lookahead *ahead, bool is_high, bool is_wide) {
  int64_t settled_at_once = (BLOCK_COLUMNS >> (63 - __builtin_clzll(block.steps))) + 1;
  AMX_ZERO(0);
  AMX_ZERO(1);
  AMX_ZERO(2);
  AMX_ZERO(3);
  for (int64_t step = 0; step < block.steps;
       step++, block.a += SIDE * block.a_pitch, block.b += VECTOR_BYTES) {
    AMX_LOAD_ONCE(4, block.b, block.b_pitch);
    AMX_LOAD(6, block.a, block.a_pitch);
    AMX_ADD_PRODUCT(0, 4, 6);
    if (is_high) AMX_LOAD(7, block.a + VECTOR_BYTES, block.a_pitch);
    if (is_high) AMX_ADD_PRODUCT(1, 4, 7);
    if (is_wide) AMX_LOAD_ONCE(5, block.b + SIDE * block.b_pitch, block.b_pitch);
    if (is_wide) AMX_ADD_PRODUCT(2, 5, 6);
    if (is_high && is_wide) AMX_ADD_PRODUCT(3, 5, 7);
    look_ahead(ahead, CYCLES_PER_PRODUCT << is_high << is_wide);
    settle(arrears, settled_at_once);
  }
  if (!arrears->accumulate && block.columns % SIDE == 0) {
    store_block(block.sums, arrears->pitch, is_high, is_wide);
    return;
  }
  store_block((char *)arrears->products, sizeof arrears->products[0], is_high, is_wide);
  arrears->sums = block.sums;
  arrears->column = 0;
  arrears->columns = block.columns;
  arrears->is_high = is_high;
}

static void multiply(const ProductTask *task, Lookahead *ahead) {
  if (task->widens) {
    multiply_pairs(task, ahead);
    return;
  }
  Arrears arrears;
  arrears.sums = task->sums;
  arrears.pitch = task->sums_pitch;
  arrears.column = arrears.columns = 0;
  arrears.is_high = false;
  arrears.accumulate = task->accumulate;
  Block block = {.a_pitch = task->a_pitch, .b_pitch = task->b_pitch, .steps = ceil_div(task->depth, SIDE)};
  for (int64_t v = 0; v < task->vectors; v += BLOCK_VECTORS) {
    bool is_high = task->vectors - v > 1;
    block.a = task->a.data + v * VECTOR_BYTES;
    for (int64_t j = 0; j < task->columns; j += BLOCK_COLUMNS) {
      block.b = task->b + j * task->b_pitch;
      block.sums = task->sums + j * task->sums_pitch + v * VECTOR_BYTES;
      block.columns = min_i64(BLOCK_COLUMNS, task->columns - j);
      if (is_high && block.columns > SIDE)
        multiply_block(block, &arrears, ahead, true, true);
      else
        multiply_block(block, &arrears, ahead, is_high, block.columns > SIDE);
    }
  }
  settle(&arrears, BLOCK_COLUMNS);
}

const PairKernels KERNEL_TABLE = {
    .square = SIDE, .pack = pack_pairs, .multiply = multiply, .enter = enter, .leave = leave};
