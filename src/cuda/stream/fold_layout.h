/* The layout of one launch of a fold kernel. */
#ifndef RICCI_CUDA_STREAM_FOLD_LAYOUT_H
#define RICCI_CUDA_STREAM_FOLD_LAYOUT_H

#include "cuda/kernels/stream/fold.h"
#include "cuda/launch.h"
#include "cuda/stream/stage.h"

/* A launch, but for its pointers and scalars. */
typedef struct {
  FoldArguments arguments;
  GpuGrid grid;
  Alignment needs;
} FoldLayout;

typedef struct {
  int64_t kept, folded;
} FoldTiles;

/* Chooses the box, which holds more outputs where blocks will share the terms of each. */
FoldTiles fold_choose_box(const Problem *problem, const Device *device, bool will_split, Box *box);

/* With more than one split, D is packed, and there is a copy of it for each. */
Status fold_lay_out(const Problem *problem, const Device *device, int splits, Alignment alignment, Box *box,
                    FoldLayout *layout);

#endif
