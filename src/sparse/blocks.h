/* A tensor made of blocks. It never changes, and descriptors, operations and plans share it by reference
 * count. */
#ifndef RICCI_SPARSE_BLOCKS_H
#define RICCI_SPARSE_BLOCKS_H

#include <stdatomic.h>

#include "problem/tensor.h"
#include "sparse/catalog.h"

enum { MAX_BLOCKS = 1 << 24, MAX_SECTIONS = 1 << 24 };

/* How one mode is cut. */
typedef struct {
  uint32_t count;
  const int64_t *extent;
} Sections;

typedef struct {
  atomic_int references;
  Dtype type;
  int rank;
  Sections sections[MAX_MODES];
  int64_t *extents; /* what `sections` point into */
  uint32_t block_count;
  Catalog coordinates; /* numbered as the blocks are */
  /* The distinct ones, each an extent and a stride for every axis. Strides that reach nothing are 0. */
  Catalog layouts;
  uint32_t *layout; /* of each block */
  /* Of a dense tensor that has been cut, the bytes from its one pointer to each block. Otherwise NULL. */
  int64_t *origin;
  double elements;
} BlockTensor;

/* As the caller of cutensorCreateBlockSparseTensorDescriptor gives it. */
typedef struct {
  Dtype type;
  uint32_t rank;
  uint64_t block_count;
  const uint32_t *section_count;
  const int64_t *extent;
  const int32_t *coordinates;
  const int64_t *stride;
} BlockList;

/* In both, the caller holds the one reference. */
Status blocks_create(const BlockList *given, BlockTensor **tensor);
/* Every block is there. Each mode's sections add up to its extent. */
Status blocks_cut(const Tensor *dense, const Sections *sections, BlockTensor **tensor);

bool blocks_equal(const BlockTensor *x, const BlockTensor *y);

BlockTensor *blocks_retain(BlockTensor *tensor);
void blocks_release(BlockTensor *tensor);

/* Refuses a block that overlaps itself. */
Status blocks_check_writable(const BlockTensor *tensor);

static inline const int64_t *block_coordinates(const BlockTensor *tensor, uint32_t block) {
  return catalog_key(&tensor->coordinates, block);
}

static inline Axis block_axis(const BlockTensor *tensor, uint32_t block, int axis) {
  const int64_t *words = catalog_key(&tensor->layouts, tensor->layout[block]);
  return (Axis){words[axis], words[tensor->rank + axis]};
}

bool block_is_empty(const BlockTensor *tensor, uint32_t block);

#endif
