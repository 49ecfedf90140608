/* The tables of the thin kernel. A bundle is some outputs that meet the same blocks of A. Side by side, these
 * form one tall matrix, the blocks of B a small one, and the outputs their product. */
#ifndef RICCI_CUDA_KERNELS_SPARSE_THIN_H
#define RICCI_CUDA_KERNELS_SPARSE_THIN_H

#include "cuda/kernels/divisor.h"
#include "cuda/kernels/sparse/parameters.h"

enum {
  THIN_THREADS = 256,
  THIN_MAX_CUTS = 15,
  THIN_WHOLE = THIN_MAX_CUTS, /* the cut of a loop that every tile holds whole */
  THIN_MAX_PARTS = 48,        /* blocks of A and of D, in one bundle */
  THIN_MAX_PAIRS = 128,
  THIN_HEADER_BYTES = 3584 /* before the bundle's record */
};

/* The blocks of threads that share a multiprocessor. Complex doubles need more registers. */
#define THIN_RESIDENTS(element_bytes) ((element_bytes) > 8 ? 3 : 4)

/* Consecutive tiles of one bundle: the work of one block of threads. */
typedef struct __attribute__((aligned(16))) {
  uint32_t record; /* bundles of the same layouts share one */
  uint32_t
      blocks; /* the quad at which the bundle's are listed: those of its parts, then of B for each pair */
  uint32_t first_tile;
  uint16_t record_quads, tiles;
} ThinTask;

/* A tile is a box of the row modes. */
typedef struct {
  Divisor tiles;
  int32_t box, extent;
} ThinCut;

typedef struct __attribute__((aligned(16))) {
  Divisor extent;
  int32_t place;  /* the stride in shared memory, in elements */
  int64_t stride; /* in bytes */
  int64_t cut;
} ThinLoop;

/* A tile's share of one block of A or D. Threads spread over its loops, which are in the block's memory
 * order, and each repeats its move at every one of the offsets. */
typedef struct __attribute__((aligned(16))) {
  int32_t elements, place, offset_place;
  uint16_t loop_count, offset_count;
  /* In bytes from the record's start: ThinLoops, the offsets, and the bytes from tile to tile along each cut.
   */
  uint32_t loops, offsets, tile_strides;
} ThinPart;

/* An element of the small matrix, in the order of the tensor cores' fragments. */
typedef struct {
  int32_t offset : 24; /* in bytes */
  uint32_t pair : 8;   /* THIN_MAX_PAIRS for padding */
} ThinFactor;

/* The start of a bundle's record. Its parts follow at once, those of A first. */
typedef struct __attribute__((aligned(16))) {
  int32_t inputs, outputs, cut_count, factor_count;
  int32_t rows, depth, columns;
  int32_t pitch;          /* elements from one step, or one column, to the next in shared memory */
  uint32_t cuts, factors; /* in bytes from the record's start */
} Bundle;

#endif
