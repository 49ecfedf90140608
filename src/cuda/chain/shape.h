/* A chain's loops, seen as the matrices of kernels/chain/parameters.h. */
#ifndef RICCI_CUDA_CHAIN_SHAPE_H
#define RICCI_CUDA_CHAIN_SHAPE_H

#include "cuda/kernels/chain/parameters.h"
#include "problem/chain.h"

typedef struct {
  bool swapped;      /* F and G have changed places */
  bool streams_rows; /* F has the batch, if there is one, and is streamed; else G */
} ChainRoles;

typedef struct {
  ChainRoles roles;
  Dtype type;
  bool on_doubles;
  ChainMatrix matrix[CHAIN_FACTORS]; /* with no data; H has no lines if it is absent */
  ChainResult result;                /* with no pointers or scalars */
} ChainShape;

/* Returns false if the loops do not form such matrices, or no kernel has the type. */
bool chain_shape(const Chain *chain, ChainRoles roles, ChainShape *shape);

static inline bool shape_has_last(const ChainShape *shape) { return shape->matrix[CHAIN_H].lines > 0; }
static inline int shape_width(const ChainShape *shape) { return shape->matrix[CHAIN_G].lines; }

static inline ChainOperand shape_streamed(const ChainShape *shape) {
  return shape->roles.streams_rows ? CHAIN_F : CHAIN_G;
}

static inline ChainOperand shape_packed(const ChainShape *shape) {
  return shape->roles.streams_rows ? CHAIN_G : CHAIN_F;
}

/* The columns that a thread stores at once. */
static inline int shape_run(const ChainShape *shape) {
  if (shape->on_doubles || !shape_has_last(shape)) return 2;
  return dtype_is_half(shape->type) ? 8 : 4;
}

/* The depth of one product on the tensor cores. */
static inline int shape_step_terms(const ChainShape *shape) { return dtype_is_half(shape->type) ? 16 : 8; }

bool shape_streams_along_depth(const ChainShape *shape);

/* Whether the strides let the streamed factor be copied in 16 bytes, and the output be stored in runs. */
bool shape_loads_vectors(const ChainShape *shape);
bool shape_stores_vectors(const ChainShape *shape);

#endif
