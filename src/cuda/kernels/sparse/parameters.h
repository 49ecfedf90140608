/* What the block-sparse kernels are told about one execution. Their A and B may be the caller's B and A. */
#ifndef RICCI_CUDA_KERNELS_SPARSE_PARAMETERS_H
#define RICCI_CUDA_KERNELS_SPARSE_PARAMETERS_H

#include "problem/problem.h"

/* Pointers to blocks travel as kernel parameters, which a graph captures by value. If they are too many for
 * the kernel's own, other launches first put them in the workspace. */
enum { INLINE_POINTERS = 1024, POINTERS_PER_UPLOAD = 4080, UPLOAD_THREADS = 128 };

typedef struct {
  char **to;
  uint32_t count;
  char *pointer[POINTERS_PER_UPLOAD];
} UploadParameters;

/* Tables are read in units of this size. */
typedef struct __attribute__((aligned(16))) {
  uint32_t word[4];
} Quad;

typedef struct {
  const Quad *tables; /* the plan's */
  uint32_t table_quads;
  uint32_t list; /* the quad at which the steps or the tasks begin */
  char *const *uploaded;
  /* Where each operand's pointers begin. Those of C and D go by the product's outputs. */
  uint32_t first_pointer[OPERAND_COUNT];
  Dtype type[OPERAND_COUNT];
  Scalar alpha, beta;
  bool multiplies, adds;
  bool conjugate_b, conjugate_sum, conjugate_c;
  /* Of the tile kernel. */
  int table_bytes, first_stage, stages, stage_bytes, row_lines;
  int scouts, crews, crew_warps; /* a crew of copiers fills a stage, with one warp or one for each factor */
  uint32_t first_steps;          /* the quad at which each block's first step is listed */
  uint32_t shared_tiles;         /* and the tiles that are summed in pieces */
  void *pieces;
  /* Of packed factors. */
  bool is_packed[2];
  char *panels;
  uint32_t pack_tasks; /* the quad at which they begin */
  uint32_t verdict_count;
  uint8_t *verdicts;
  uint32_t *needs_redo; /* if given, the steps of the split kernel are the tile kernel's where this says so */
  char *pointer[INLINE_POINTERS];
} SparseParameters;

#endif
