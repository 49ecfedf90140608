/* How a chain is cut into blocks and stages. */
#ifndef RICCI_CUDA_CHAIN_LAYOUT_H
#define RICCI_CUDA_CHAIN_LAYOUT_H

#include "cuda/chain/shape.h"
#include "cuda/launch.h"

typedef struct {
  bool is_tiny; /* then only the width, the grid and the time are set */
  int kernel_width;
  GpuGrid grid;
  double microseconds;
  int warps, resident_blocks;
  int run_length;             /* of the streamed factor in a stage */
  ChainParameters parameters; /* with nothing that depends on a call */
  ChainPackParameters pack;
  uint64_t packed_bytes[2];
} ChainLayout;

/* Gives the fastest layout, or returns false. */
bool chain_layout(const ChainShape *shape, const Device *device, ChainLayout *best);

/* The vectors depend on the real pointer. */
ChainCopy layout_copy(const ChainShape *shape, const ChainLayout *layout, bool in_vectors);

/* The predicted time. */
double layout_microseconds(const ChainShape *shape, const Device *device, const ChainLayout *layout);

#endif
