/* What all the map and fold strategies share. */
#ifndef RICCI_CUDA_STREAM_COMMON_H
#define RICCI_CUDA_STREAM_COMMON_H

#include "cuda/kernels/stream/fold.h"
#include "cuda/launch.h"
#include "plan/strategy.h"

/* Whether the problem is beyond the plain images of kernels/images.cmake. */
bool needs_general_image(const Problem *problem);

Status load_typed_kernel(const Device *device, const char *family, bool general, Dtype arithmetic,
                         const char *name, GpuKernel *kernel);

/* The bytes, up to MAX_CHUNK_BYTES, to which each operand's pointer is aligned. */
typedef struct {
  int bytes[OPERAND_COUNT];
} Alignment;

extern const Alignment full_alignment;

/* Finds the alignment of the call's pointers, and returns whether it meets the needs. */
bool call_is_aligned(const Invocation *call, Alignment needs, Alignment *actual);

static inline Factor factor_of(Scalar value) { return (Factor){value, scalar_is_one(value)}; }

/* The part of a fold's expression that is known when planning, and the part that a call brings. */
FoldResult fold_result_of(const Problem *problem);
void fold_result_bind(const Invocation *call, FoldResult *result);

/* Whether a map moves bits, if call_only_copies() too. */
bool is_plain_copy(const Problem *problem);
static inline bool call_only_copies(const Invocation *call) {
  return call->input[OPERAND_A] && scalar_is_one(call->scalar[OPERAND_A]);
}

void grid_describe(GpuGrid grid, Text *text);

Status fail_for_size(const Problem *problem);

#endif
