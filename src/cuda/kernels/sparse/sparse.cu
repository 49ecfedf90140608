/* Block-sparse contraction on the double-precision tensor cores. Each kernel takes all the blocks in one
 * launch. */
#include "cuda/kernels/sparse/dots.cuh"
#include "cuda/kernels/sparse/pack.cuh"
#include "cuda/kernels/sparse/pieces.cuh"
#include "cuda/kernels/sparse/small.cuh"
#include "cuda/kernels/sparse/thin.cuh"
#include "cuda/kernels/sparse/tile_copier.cuh"
#include "cuda/kernels/sparse/tile_multiplier.cuh"
#include "cuda/kernels/sparse/tile_scout.cuh"

#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
constexpr int RING_THREADS = (TEAMS + 1) * TEAM_THREADS;
#else
constexpr int RING_THREADS = HOPPER_TEAMS * TEAM_THREADS;
#endif

/* Persistent: each block runs the steps that the plan dealt to it. */
template <typename Patch>
DEVICE void run_tiles(const SparseParameters &p) {
  const uint32_t *range = step_ranges(p);
  const uint32_t begin = range[0];
  uint32_t end = range[2];
  warm_tables(p, thread_index() * block_count() + block_index());
  if (p.needs_redo) {
    wait_for_earlier_kernels();
    if (!*p.needs_redo) end = range[1];
  }
  open_rings(stage_arrivals(p), p.crews * p.crew_warps);
  if (thread_index() >= TEAMS * TEAM_THREADS) {
    registers_shrink<56>();
    if (const int warp = thread_index() / 32 - TEAMS * TEAM_WARPS; warp < p.scouts)
      scout<false>(p, begin, end, warp);
    else if (warp - p.scouts < p.crews * p.crew_warps)
      copy_stages(p, end - begin, warp - p.scouts);
  } else {
    registers_grow<200>();
    TileMultiplier<Patch>{p, end - begin}.run();
  }
}

KERNEL(sparse_tiles, SparseParameters, RING_THREADS, 1) { run_tiles<TensorPatch>(p); }
#ifdef SINGLE
KERNEL(sparse_plain_tiles, SparseParameters, RING_THREADS, 1) { run_tiles<PlainPatch>(p); }
#endif

KERNEL(sparse_pack, SparseParameters, PACK_THREADS, 6) { pack_plainly(p); }

KERNEL(sparse_dots, SparseParameters, DOT_THREADS, 1) { run_dots(p); }

KERNEL(sparse_pieces, SparseParameters, ADDING_THREADS, 1) { add_pieces(p); }

KERNEL(sparse_small, SparseParameters, 32 * SMALL_MAX_WARPS, 2) {
  const SmallTile tile = reinterpret_cast<const SmallTile *>(p.tables + p.list)[block_index()];
  warm_tables(p, thread_index() * block_count() + block_index());
  Small{p, tile}.run();
}

KERNEL(sparse_thin, SparseParameters, THIN_THREADS, THIN_RESIDENTS(sizeof(Element))) {
  const ThinTask task = reinterpret_cast<const ThinTask *>(p.tables + p.list)[block_index()];
  warm_tables(p, block_index() * thread_count() + thread_index());
  Thin{p, task}.run();
}
