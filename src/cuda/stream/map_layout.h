/* The layout of one launch of a map or a short fold. */
#ifndef RICCI_CUDA_STREAM_MAP_LAYOUT_H
#define RICCI_CUDA_STREAM_MAP_LAYOUT_H

#include "cuda/kernels/stream/map.h"
#include "cuda/stream/stage.h"

/* A launch, but for its pointers and scalars. */
typedef struct {
  MapArguments arguments;
  GpuGrid grid;
  Stores stores;
  Alignment needs;
} MapLayout;

/* Whether there is a kernel with those stores for the problem, as a plain copy or computed. */
bool map_may_use(const Problem *problem, bool copies, Stores stores);

/* The inputs that the problem's kernels take, and where each operand is among them. */
int map_slot_count(const Problem *problem);
int map_slot_of(const Problem *problem, OperandIndex input);

Status map_lay_out(const Problem *problem, const Device *device, bool copies, Alignment alignment, Box *box,
                   MapLayout *layout);

#endif
