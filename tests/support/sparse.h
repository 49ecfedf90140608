/* A contraction whose operands are cut into blocks, run and held against the reference for the same tensors
 * with zeros in place of the missing blocks. */
#ifndef RICCI_TESTS_SPARSE_H
#define RICCI_TESTS_SPARSE_H

#include "support/buffer.h"
#include "support/random.h"
#include "support/reference.h"

enum { MAX_SPARSE_RANK = 8, MAX_CUTS = 40 };

typedef struct {
  uint32_t count;
  int64_t extent[MAX_CUTS];
} Cuts;

typedef struct {
  Case dense;                 /* with packed tensors, whose labels are lower-case letters */
  Cuts cuts[26];              /* by letter */
  double share[TENSOR_COUNT]; /* of the blocks that are there */
  bool whole[TENSOR_COUNT];   /* it is given as a dense tensor */
  bool strided;               /* the blocks have gaps, and their modes any order and direction */
  int exponent[TENSOR_COUNT]; /* the values are scaled by 2 to this power */
  bool frugal;                /* the plan gets no workspace */
  const char *kernels;        /* unless NULL, a part of the plan's description */
} SparseCase;

typedef struct {
  Tensor layout;  /* with the first index along each mode in place of the label */
  int64_t origin; /* in the buffer, in elements */
} Block;

typedef struct {
  int64_t count;
  Block *block;
  int32_t *coordinates;
  void **pointers;
  Buffer buffer;
  char *dense;
} Blocks;

typedef struct {
  cutensorHandle_t handle;
  SparseCase problem;
  Blocks operand[TENSOR_COUNT];
  Expected *expected;
  cutensorOperationDescriptor_t operation;
  cutensorPlan_t plan;
  void *workspace;
  uint64_t workspace_bytes;
  char *result; /* the image of the output at the last check */
} SparseTrial;

/* From "ik,kj->ij" and "i=2+3 k=4 j=1+1+1". Every block is there, and the rest is as in case_of. */
SparseCase sparse_case_of(Type type, const char *modes, const char *cuts);
void sparse_case_print(FILE *file, const SparseCase *problem);

/* Makes the data and the plan. The trial must be ended even after a failure. */
cutensorStatus_t sparse_trial_begin(SparseTrial *trial, cutensorHandle_t handle, const SparseCase *problem);
void sparse_trial_end(SparseTrial *trial);
/* The first two steps of sparse_trial_begin: the data, and the operation. */
cutensorStatus_t sparse_trial_prepare(SparseTrial *trial, cutensorHandle_t handle, const SparseCase *problem);
cutensorStatus_t sparse_trial_describe(const SparseTrial *trial, cutensorOperationDescriptor_t *operation);

/* Puts the output back as it was before any run. */
cutensorStatus_t sparse_trial_reset(const SparseTrial *trial);
/* The arrays of pointers are spoiled as soon as the call returns. */
cutensorStatus_t sparse_trial_execute(const SparseTrial *trial, cudaStream_t stream);
/* Whether the output is right, has the same bits as at any earlier check, and nothing else has changed.
 * Prints what is wrong. */
bool sparse_trial_verify(SparseTrial *trial);

#endif
