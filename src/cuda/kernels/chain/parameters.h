/* What the chain kernels are told. They compute D = alpha (F G) H + beta C, where F is rows by depth, G is
 * depth by width and H is width by columns; or, with no H, D = alpha F G + beta C. The width is small, so F G
 * stays in registers. One of F and G is streamed from the caller's memory. The other factors are packed
 * beforehand. */
#ifndef RICCI_CUDA_KERNELS_CHAIN_PARAMETERS_H
#define RICCI_CUDA_KERNELS_CHAIN_PARAMETERS_H

#include "cuda/kernels/divisor.h"

enum { CHAIN_NEST_LOOPS = 6, CHAIN_PACK_THREADS = 256 };
enum { TINY_EXTENT = 16, TINY_THREADS = 256, TINY_ROW_SPACING = 4 };

/* The warps whose registers fit a multiprocessor. */
#define CHAIN_WARPS(width, on_doubles) ((on_doubles) && (width) > 64 ? 12 : 16)

/* In elements. */
typedef struct {
  int64_t streamed, addend, output;
} ChainOffsets;

/* Loops that one index counts through. */
typedef struct {
  int count;
  uint32_t size;
  Divisor extent[CHAIN_NEST_LOOPS];
  ChainOffsets stride[CHAIN_NEST_LOOPS];
} ChainNest;

/* A line is a row of F, or a column of G or H. */
typedef struct {
  const char *data;
  int64_t line_stride, depth_stride;
  int lines, depth;
} ChainMatrix;

/* In bytes, through the runs of results that a thread writes together. The two steps between runs alternate.
 */
typedef struct {
  int64_t to_next_element, to_next_run[2];
} ChainWalk;

typedef struct {
  const char *addend;
  char *output;
  Scalar alpha, beta;
  ChainNest rows, batches; /* with an H, the rows are one loop */
  ChainOffsets column_stride;
  ChainWalk addend_walk, output_walk;
  int columns;
  bool scales;     /* alpha is not 1 */
  bool in_vectors; /* each thread has neighbouring columns, and stores them at once */
} ChainResult;

/* A packed matrix is panels of a few units of 16 lines. A panel holds each unit's fragment for the first step
 * of the depth, then for the second, and so on, with zeros beyond the matrix. */
typedef struct {
  ChainMatrix from;
  char *to;
  Divisor units, steps;
  uint32_t fragments;
  bool is_right;    /* for the right side of a product */
  bool pairs_depth; /* a thread has two neighbouring terms, as it has of F G */
  bool interleaves; /* a thread has neighbouring lines */
} ChainPacking;

typedef struct {
  ChainPacking matrix[2];
} ChainPackParameters;

/* A stage's part of the streamed factor is copied as runs, along whichever of its lines and depth is closer.
 */
typedef struct {
  bool along_depth;
  int runs, depth, pitch_bytes;
  int piece;      /* the elements that move as one: 16 bytes of them, or 1 */
  Divisor pieces; /* of a run, each with its own thread */
  int runs_at_once;
  /* In bytes: over that many runs, and from stage to stage. */
  int target_step;
  int64_t source_step, stage_step;
} ChainCopy;

/* A block has one tile of the rows of one batch, and one share of the columns. */
typedef struct {
  ChainMatrix streamed;
  ChainCopy copy;
  const char *packed, *last; /* F or G; and H, or NULL */
  ChainResult result;
  Divisor shares, tiles;
  int threads, width;
  int steps, stage_steps, step_bytes;              /* of the packed F or G */
  int slabs, share_slabs, stage_slabs, slab_bytes; /* a slab is a panel of H */
  int stages, stage_bytes;                         /* two or three */
} ChainParameters;

typedef struct {
  ChainMatrix first, streamed, last;
  ChainResult result;
} ChainTinyParameters;

#endif
