/* Writes the record of one of the thin kernel's bundles. */
#ifndef RICCI_CUDA_SPARSE_BUNDLE_H
#define RICCI_CUDA_SPARSE_BUNDLE_H

#include "cuda/kernels/sparse/thin.h"
#include "cuda/sparse/launch_plan.h"

/* The reach of a ThinFactor's offset. */
enum { MOST_FACTOR_SPAN = 1 << 23 };

/* Outputs with the same rows and the same blocks of A. */
typedef struct {
  int count;
  const OutputBlock *output[THIN_MAX_PARTS];
} Members;

typedef struct {
  uint32_t record, record_quads, tiles;
  uint32_t blocks; /* is left to the caller */
  uint32_t shared_bytes;
  double tile_bytes; /* that pass through memory */
} BundleSize;

/* A tile takes about `tile_bytes` of shared memory. */
Status bundle_write(LaunchPlan *plan, const Members *members, int tile_bytes, BundleSize *size);

#endif
