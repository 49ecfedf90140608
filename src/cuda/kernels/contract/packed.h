/* Single-precision factors, packed for the warpgroup kernels.
 *
 * A panel is 128 lines by one stage of depth, exactly as the tensor cores read it from shared memory. Panels
 * lie by batch, then lines, then depth. Complex data becomes real: a step becomes two, and a column of B
 * becomes two, (re, -im) and (im, re).
 *
 * A TF32 panel holds 32 rounded steps. A split panel holds 64 steps as x = s (high + low / 2^11): the 16-bit
 * high parts, the 16-bit low parts, then each line's power of two s, which puts its largest value just under
 * 2^15. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_PACKED_H
#define RICCI_CUDA_KERNELS_CONTRACT_PACKED_H

#include "cuda/kernels/contract/tile.h"

constexpr float SPLIT_LOW_SCALE = 1 << 11;

enum {
  PANEL_LINES = 128,
  PANEL_PART_BYTES = PANEL_LINES * TILE_LINE_BYTES,
  TF32_PANEL_DEPTH = 32,
  SPLIT_PANEL_DEPTH = 64,
  SPLIT_PANEL_BYTES = 2 * PANEL_PART_BYTES + PANEL_LINES * 4,
  SPLIT_PANEL_SHARED_BYTES = 2 * PANEL_PART_BYTES + 1024,
  PACK_THREADS = 128,
  PACK_TABLE_BYTES = PANEL_LINES * 8
};

/* What a split panel says of its lines. The product is as accurate as single precision if no value lost bits.
 * It is also if every line is mostly large values, for then the lost bits are nothing beside the sum of
 * magnitudes. */
enum {
  VERDICT_LOSSY = 1,  /* a value is under 2^-26 of its line's largest */
  VERDICT_SPARSE = 2, /* over a quarter of a line's values are under 2^-11 of its largest */
  VERDICT_EXTREME = 4 /* a line's largest is not finite, or near either end of the range */
};

HOST_AND_DEVICE bool verdicts_allow_split(uint32_t verdicts) {
  return !(verdicts & VERDICT_EXTREME) && !(verdicts & VERDICT_LOSSY && verdicts & VERDICT_SPARSE);
}

#endif
