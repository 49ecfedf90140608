/* How a device computes block-sparse contractions. */
#ifndef RICCI_SPARSE_ENGINE_H
#define RICCI_SPARSE_ENGINE_H

#include "plan/device.h"
#include "sparse/product.h"

/* The arguments of one execution, checked. */
typedef struct {
  /* As the caller gave them: an array of pointers to blocks, or a dense tensor. NULL for an input that is not
   * read; A and B are NULL together. */
  const void *data[OPERAND_COUNT];
  Scalar alpha, beta;
  void *workspace; /* aligned to 256 */
  void *stream;
} SparseCall;

static inline char *present_block_address(const SparseProduct *product, const SparseCall *call,
                                          OperandIndex operand, uint32_t block) {
  const int64_t *origin = product->tensor[operand]->origin;
  return origin ? (char *)call->data[operand] + origin[block] : ((char *const *)call->data[operand])[block];
}

/* NULL if the operand is not read, or has no such block. */
static inline char *block_address(const SparseProduct *product, const SparseCall *call, OperandIndex operand,
                                  uint32_t block) {
  return call->data[operand] && block != NOT_LISTED ? present_block_address(product, call, operand, block)
                                                    : nullptr;
}

static inline bool addends_are_outputs(const SparseProduct *product, const SparseCall *call) {
  if (product->addends_are_twins && product->addends_are_alike &&
      call->data[OPERAND_C] == call->data[OPERAND_D])
    return true;
  for (const OutputBlock *output = product->output; output < product->output + product->output_count;
       output++)
    if (block_address(product, call, OPERAND_C, output->addend) !=
        block_address(product, call, OPERAND_D, output->block))
      return false;
  return true;
}

typedef struct {
  SparseProduct *product;
  const Device *device;
  uint64_t workspace_limit; /* which a plan exceeds only if it cannot do with less */
} SparseRequest;

/* As a Strategy. The product outlives the state, and has at least one output. */
struct SparseEngine {
  size_t state_bytes;
  Status (*build)(const SparseRequest *request, void *state);
  Status (*run)(const void *state, const SparseCall *call);
  void (*describe)(const void *state, Text *text);
  void (*release)(void *state);
  /* These two are optional. The second says whether the state is as good as one built here and now. */
  uint64_t (*workspace_bytes)(const void *state);
  bool (*is_reusable)(const void *state);
};

#endif
