/* Products of three matrices whose intermediate result stays in registers, and of a tall matrix with a narrow
 * one. parameters.h has the terms. */
#include "cuda/kernels/chain/staged.cuh"
#if ON_DOUBLES
#include "cuda/kernels/chain/tiny.cuh"
#endif

KERNEL(chain_pack, ChainPackParameters, CHAIN_PACK_THREADS, 1) {
  const uint32_t index = block_index() * (CHAIN_PACK_THREADS / 32) + warp_index();
  const bool is_second = index >= p.matrix[0].fragments;
  const uint32_t own = is_second ? index - p.matrix[0].fragments : index;
  wait_for_earlier_kernels();
  if (own < p.matrix[is_second].fragments) pack_fragment(p.matrix[is_second], own);
}

/* A kernel takes the widths from the one before it up to its own. */
#define STAGED(name, streams_rows, narrower, width)                                                          \
  KERNEL(name##_##width, ChainParameters, 32 * CHAIN_WARPS(width, ON_DOUBLES), 1) {                          \
    StagedChain<streams_rows, (narrower) / 8, (width) / 8>(p, Job(p)).run();                                 \
  }

STAGED(tall, true, 0, 16)
STAGED(tall, true, 16, 32)
STAGED(tall, true, 32, 48)
STAGED(tall, true, 48, 64)

#ifdef WITH_SANDWICH
STAGED(sandwich, false, 0, 32)
STAGED(sandwich, false, 32, 64)
STAGED(sandwich, false, 64, 96)
STAGED(sandwich, false, 96, 120)
STAGED(sandwich, false, 120, 128)
#endif

#if ON_DOUBLES
KERNEL(tiny_8, ChainTinyParameters, TINY_THREADS, 2) { TinyChain<1>(p).run(); }
KERNEL(tiny_16, ChainTinyParameters, TINY_THREADS, 2) { TinyChain<2>(p).run(); }
#endif
