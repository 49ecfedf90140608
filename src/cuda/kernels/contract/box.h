/* The parameters of the box contraction kernels.
 *
 * A box takes a piece of some of the loops. Each operand's part of it lies in shared memory in the operand's
 * own order, so that it moves in wide, coalesced pieces. Offsets within a box are the same for every box: a
 * block tabulates them once, and from then on a step changes only the base offsets. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_BOX_H
#define RICCI_CUDA_KERNELS_CONTRACT_BOX_H

#include "cuda/kernels/contract/arguments.h"
#include "cuda/kernels/divisor.h"
#include "problem/problem.h"

enum {
  /* A multiprocessor has registers for so many threads of each kind of kernel. */
  BOX_PLAIN_THREADS = 1024,

  BOX_TENSOR_THREADS = 512,
  BOX_MAX_TASK_WORDS = 64, /* of sums in a thread */
  BOX_MAX_INNER = 22,
  BOX_MAX_OUTER = 32,
  BOX_MAX_STAGES = 4,
  BOX_MAX_TASK_ROWS = 2,
  BOX_MAX_TASK_COLUMNS = 4,
  BOX_STEP_RING = 64,
  BOX_HEADER_BYTES = 2560, /* before the tables */
  BOX_ZERO_BYTES = 16,     /* of zeros, after everything else in shared memory */
  /* A word of a table holds a shared offset below this bit. Above it are the edges that the element is
   * beyond: one bit for each loop whose last piece is short. */
  BOX_FIRST_EDGE_BIT = 18
};

enum {
  CONVEYOR_THREADS = 768,
  CONVEYOR_MULTIPLYING_WARPS = 12,
  CONVEYOR_MULTIPLIERS = 32 * CONVEYOR_MULTIPLYING_WARPS,
  CONVEYOR_TASK_SHAPES = 3 * BOX_MAX_TASK_COLUMNS, /* of 1, 2 or 4 fragments down */
  CONVEYOR_MAX_STAGES = 8,
  CONVEYOR_MAX_OUTPUTS = 3,
  CONVEYOR_SPARE_BYTES = 16 * CONVEYOR_MULTIPLIERS /* after the zeros */
};

/* Its tasks take 16-bit fragments two at a time. */
#define conveyor_column_unit(element_bytes) ((element_bytes) == 2 ? 2 : 1)

/* Every element is beyond this edge. */
#define BOX_EDGE_EMPTY 0x80000000U

/* A loop's strides: in global memory by OperandIndex, in elements; then in shared memory, in bytes. */
enum { BOX_SHARED_A = OPERAND_COUNT, BOX_SHARED_B, BOX_SHARED_D, BOX_STRIDE_COUNT };

typedef struct {
  Divisor extent;
  uint32_t last_extent, edge;
  int32_t stride[BOX_STRIDE_COUNT];
} BoxLoop;

typedef struct {
  Divisor count;
  uint32_t edge;
  int64_t stride[OPERAND_COUNT];
} BoxOuterLoop;

typedef enum {
  BOX_MOVE_A, /* for each granule of an operand: its global and shared offsets */
  BOX_MOVE_B,
  BOX_MOVE_C,
  BOX_MOVE_D,
  BOX_ROWS,     /* shared offsets in A and D */
  BOX_COLUMNS,  /* in B and D */
  BOX_DEPTHS,   /* in A and B */
  BOX_BATCH_AB, /* in A and B */
  BOX_BATCH_D,  /* in D, twice */
  BOX_TABLE_COUNT
} BoxTableName;

/* Rotates an index's low bits to the left, so that neighbouring lanes take lines that lie on distinct banks.
 */
typedef struct {
  uint8_t bits, rotation;
} BoxDeal;

/* A group that is cut short stays in order. */
HOST_AND_DEVICE uint32_t box_dealt(uint32_t index, BoxDeal deal, uint32_t size) {
  const uint32_t mask = (1U << deal.bits) - 1, low = index & mask;
  if ((index | mask) >= size) return index;
  return index - low + ((low << deal.rotation | low >> (deal.bits - deal.rotation)) & mask);
}

/* Entry i holds two offsets of element i * granule, counted through the listed loops. A granule is
 * contiguous. */
typedef struct {
  uint32_t address;
  uint16_t size, padded_size, granule;
  BoxDeal deal;
  uint8_t stride[2], loop_count, loop[BOX_MAX_INNER];
} BoxTable;

/* How fragments are read or written: 16-bit ones may move as whole matrices. D's lines are its rows. */
typedef enum {
  BOX_READ_ELEMENTS,
  BOX_READ_ALONG_DEPTH,
  BOX_READ_ALONG_LINES,
  BOX_READ_ALONG_COLUMNS
} BoxRead;

typedef enum {
  /* A granule is a power of two of elements, in aligned vectors. */
  BOX_MOVES_ALIGNED,
  /* A granule is a long run that starts anywhere. It lies in shared memory just as far from a vector's
   * boundary as in global memory, so the whole vectors around it move as they are. */
  BOX_MOVES_SHIFTED,
  /* An element at a time, through any type and unary operator. */
  BOX_MOVES_CONVERTED
} BoxMoves;

typedef struct {
  uint32_t address, bytes; /* of one stage; for D, of one slice */
  uint8_t type, unary, read, moves;
  uint8_t vector_log2, pieces_log2; /* the elements of a vector, and the threads that share a granule */
  uint16_t vectors, last_run;       /* shifted: how many a run may touch, and its length at its own edge */
  uint32_t run_edge, vectors_reciprocal;
  int64_t end, first_offset_near_end; /* the operand's, in bytes; of a box whose last vector may pass it */
} BoxOperand;

/* A task is a few rows by a few columns of one batch index, over one slice of the box's depth. */
typedef struct {
  Divisor batch, row_tasks, column_tasks;
  int count, slices, rows, columns;
  int whole_row_tasks, whole_column_tasks; /* those that lack no row or column come first */
} BoxTasks;

typedef struct {
  int64_t offset[OPERAND_COUNT];
  uint32_t edges;
  bool is_first, is_last; /* of the steps that make one box of D */
} BoxStep;

typedef struct {
  int loading_warps, outputs;
  uint32_t matrix_address, matrix_pitch; /* of a kept 16-bit B, realigned; the pitch is 0 if it is not */
  bool is_one;                           /* alpha */
} BoxConveyor;

typedef struct {
  ProductArguments arguments;
  BoxConveyor conveyor;
  BoxOperand operand[OPERAND_COUNT];
  BoxTasks tasks;
  int stages;
  bool b_stays, c_apart; /* one box of B serves all of a block's steps; C is laid out unlike D */
  uint32_t zeros_address, item_count, depth_steps;
  Divisor tiles, steps_per_item; /* an item is a tile of D over one split of the sum */
  int64_t split_stride;
  int tile_loops, outer_loops; /* the outer loops of D come first, then the summed ones */
  BoxTable table[BOX_TABLE_COUNT];
  BoxLoop inner[BOX_MAX_INNER];
  BoxOuterLoop outer[BOX_MAX_OUTER];
} BoxParameters;

#endif
