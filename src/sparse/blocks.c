#include "sparse/blocks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Status fail_for_memory(void) { return fail_to_allocate("a block-sparse tensor"); }

static Status blame_block(Status status, uint32_t block) {
  return status == CUTENSOR_STATUS_SUCCESS
             ? status
             : fail(status, "block %" PRIu32 ": %s", block, last_error_message());
}

/* Copies the sections, and makes room for the blocks. */
static Status start(BlockTensor *tensor, const Sections *sections, size_t blocks) {
  size_t total = 0;
  for (int i = 0; i < tensor->rank; i++) total += sections[i].count;
  int64_t *next = tensor->extents = malloc((total + 1) * sizeof *next);
  tensor->layout = malloc((blocks + 1) * sizeof *tensor->layout);
  if (!next || !tensor->layout) return fail_for_memory();
  for (int i = 0; i < tensor->rank; i++) {
    tensor->sections[i] = (Sections){sections[i].count, next};
    for (uint32_t j = 0; j < sections[i].count; j++) *next++ = sections[i].extent[j];
  }
  return catalog_reserve(&tensor->coordinates, blocks, tensor->rank);
}

static Status add_block(BlockTensor *tensor, const int64_t *coordinates, const int64_t *stride) {
  const uint32_t block = tensor->block_count;
  const int rank = tensor->rank;
  uint32_t number = 0;
  TRY(catalog_add(&tensor->coordinates, coordinates, rank, &number));
  if (number != block)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "nonZeroCoordinates gives blocks %" PRIu32 " and %" PRIu32 " the same coordinates", number,
                block);
  int64_t words[2 * MAX_MODES];
  for (int i = 0; i < rank; i++) words[i] = tensor->sections[i].extent[coordinates[i]];
  Tensor whole;
  TRY(blame_block(tensor_init(&whole, tensor->type, (uint32_t)rank, words, stride), block));
  const double elements = tensor_elements(&whole);
  for (int i = 0; i < rank; i++) words[rank + i] = words[i] > 1 && elements > 0 ? whole.axis[i].stride : 0;
  tensor->elements += elements;
  return catalog_add(&tensor->layouts, words, 2 * rank, &tensor->layout[tensor->block_count++]);
}

static Status read_sections(const BlockList *given, Sections *sections) {
  size_t first = 0;
  for (uint32_t i = 0; i < given->rank; i++)
    if (given->section_count[i] > MAX_SECTIONS)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                  "numSectionsPerMode[%" PRIu32 "] is %" PRIu32 "; the limit is %d", i,
                  given->section_count[i], MAX_SECTIONS);
  for (uint32_t i = 0; i < given->rank; i++) {
    const uint32_t count = given->section_count[i];
    if (count > 0 && !given->extent) return fail(CUTENSOR_STATUS_INVALID_VALUE, "extent is NULL");
    sections[i] = (Sections){count, count ? given->extent + first : nullptr};
    for (const size_t end = first + count; first < end; first++)
      if (given->extent[first] < 0)
        return fail(CUTENSOR_STATUS_INVALID_VALUE, "extent[%zu] is %" PRId64 "; it cannot be negative", first,
                    given->extent[first]);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_counts(const BlockList *given) {
  if (given->block_count > MAX_BLOCKS)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "numNonZeroBlocks is %" PRIu64 "; the limit is %d",
                given->block_count, MAX_BLOCKS);
  if (given->rank > MAX_MODES)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "numModes is %" PRIu32 "; the limit is %d", given->rank,
                MAX_MODES);
  if (given->rank > 0 && !given->section_count)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "numSectionsPerMode is NULL");
  if (given->rank > 0 && given->block_count > 0 && !given->coordinates)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "nonZeroCoordinates is NULL");
  return CUTENSOR_STATUS_SUCCESS;
}

static Status fill_from_list(BlockTensor *tensor, const BlockList *given) {
  Sections sections[MAX_MODES] = {{}};
  TRY(check_counts(given));
  TRY(read_sections(given, sections));
  tensor->type = given->type;
  tensor->rank = (int)given->rank;
  TRY(start(tensor, sections, given->block_count));
  for (size_t block = 0; block < given->block_count; block++) {
    const size_t first = block * given->rank;
    int64_t coordinates[MAX_MODES];
    for (int i = 0; i < tensor->rank; i++) {
      coordinates[i] = given->coordinates[first + (size_t)i];
      if (coordinates[i] < 0 || coordinates[i] >= sections[i].count)
        return fail(CUTENSOR_STATUS_INVALID_VALUE,
                    "nonZeroCoordinates puts block %zu in section %" PRId64 " of mode %d, which has %" PRIu32
                    " sections",
                    block, coordinates[i], i, sections[i].count);
    }
    TRY(add_block(tensor, coordinates, given->stride ? given->stride + first : nullptr));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status fill_from_dense(BlockTensor *tensor, const Tensor *dense, const Sections *sections) {
  const bool empty = tensor_elements(dense) == 0;
  int64_t stride[MAX_MODES] = {}, coordinates[MAX_MODES] = {}, first[MAX_MODES] = {};
  double blocks = !empty;
  for (int i = 0; i < dense->rank && !empty; i++) {
    blocks *= sections[i].count;
    if (dense->axis[i].extent > 1) stride[i] = dense->axis[i].stride;
  }
  if (blocks > MAX_BLOCKS)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                "the sections cut a dense operand into %.0f blocks; the limit is %d", blocks, MAX_BLOCKS);
  tensor->type = dense->type;
  tensor->rank = dense->rank;
  TRY(start(tensor, sections, (size_t)blocks));
  tensor->origin = calloc((size_t)blocks + 1, sizeof *tensor->origin);
  if (!tensor->origin) return fail_for_memory();
  for (size_t block = 0; block < (size_t)blocks; block++) {
    TRY(add_block(tensor, coordinates, stride));
    for (int i = 0; i < tensor->rank && !block_is_empty(tensor, (uint32_t)block); i++)
      tensor->origin[block] += first[i] * stride[i] * dtype_bytes(tensor->type);
    for (int i = 0; i < tensor->rank; i++) {
      first[i] += sections[i].extent[coordinates[i]];
      if (++coordinates[i] < sections[i].count) break;
      coordinates[i] = first[i] = 0;
    }
  }
  return CUTENSOR_STATUS_SUCCESS;
}

static Status hand_over(BlockTensor *made, Status status, BlockTensor **tensor) {
  atomic_init(&made->references, 1);
  if (status == CUTENSOR_STATUS_SUCCESS)
    *tensor = made;
  else
    blocks_release(made);
  return status;
}

Status blocks_create(const BlockList *given, BlockTensor **tensor) {
  BlockTensor *made = calloc(1, sizeof *made);
  return made ? hand_over(made, fill_from_list(made, given), tensor) : fail_for_memory();
}

Status blocks_cut(const Tensor *dense, const Sections *sections, BlockTensor **tensor) {
  BlockTensor *made = calloc(1, sizeof *made);
  return made ? hand_over(made, fill_from_dense(made, dense, sections), tensor) : fail_for_memory();
}

/* The layouts hold the extents of every section that has a block. */
bool blocks_equal(const BlockTensor *x, const BlockTensor *y) {
  return x == y || (x->type == y->type && x->rank == y->rank && x->block_count == y->block_count &&
                    !x->origin == !y->origin && catalogs_equal(&x->layouts, &y->layouts) &&
                    catalogs_equal(&x->coordinates, &y->coordinates) &&
                    memcmp(x->layout, y->layout, x->block_count * sizeof *x->layout) == 0 &&
                    (!x->origin || memcmp(x->origin, y->origin, x->block_count * sizeof *x->origin) == 0));
}

BlockTensor *blocks_retain(BlockTensor *tensor) {
  atomic_fetch_add_explicit(&tensor->references, 1, memory_order_relaxed);
  return tensor;
}

void blocks_release(BlockTensor *tensor) {
  if (!tensor || atomic_fetch_sub_explicit(&tensor->references, 1, memory_order_acq_rel) > 1) return;
  catalog_release(&tensor->coordinates);
  catalog_release(&tensor->layouts);
  free(tensor->extents);
  free(tensor->layout);
  free(tensor->origin);
  free(tensor);
}

/* Layouts are numbered as they first appear, so each is checked once. */
Status blocks_check_writable(const BlockTensor *tensor) {
  Tensor whole = {.type = tensor->type, .rank = tensor->rank};
  for (uint32_t block = 0, checked = 0; block < tensor->block_count; block++) {
    if (tensor->layout[block] < checked) continue;
    checked++;
    for (int i = 0; i < tensor->rank; i++) whole.axis[i] = block_axis(tensor, block, i);
    TRY(blame_block(tensor_check_writable(&whole), block));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

bool block_is_empty(const BlockTensor *tensor, uint32_t block) {
  for (int i = 0; i < tensor->rank; i++)
    if (block_axis(tensor, block, i).extent == 0) return true;
  return false;
}
