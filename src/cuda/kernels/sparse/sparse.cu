/* Block-sparse contraction on the tensor cores: all blocks in one launch. */
#include "cuda/kernels/sparse/pieces.cuh"
#include "cuda/kernels/sparse/thin.cuh"
#include "cuda/kernels/sparse/tile_copier.cuh"
#include "cuda/kernels/sparse/tile_multiplier.cuh"
#include "cuda/kernels/sparse/tile_scout.cuh"

/* Persistent: each block runs the steps that the plan dealt to it. */
KERNEL(sparse_tiles, SparseParameters, (TEAMS + 1) * TEAM_THREADS, 1) {
  const uint32_t *first_step = reinterpret_cast<const uint32_t *>(p.tables + p.first_steps) + block_index();
  const uint32_t begin = first_step[0], end = first_step[1];
  warm_tables(p, thread_index() * block_count() + block_index());
  open_rings(p);
  if (thread_index() >= TEAMS * TEAM_THREADS) {
    registers_shrink<88>();
    if (const int warp = thread_index() / 32 % TEAM_WARPS; warp < p.scouts)
      scout(p, begin, end, warp);
    else
      copy_stages(p, end - begin, warp - p.scouts);
  } else {
    registers_grow<208>();
    TileMultiplier{p, end - begin}.run();
  }
}

KERNEL(sparse_pieces, SparseParameters, ADDING_THREADS, 1) { add_pieces(p); }

KERNEL(sparse_thin, SparseParameters, THIN_THREADS, THIN_RESIDENTS(sizeof(Element))) {
  const ThinTask task = reinterpret_cast<const ThinTask *>(p.tables + p.list)[block_index()];
  warm_tables(p, block_index() * thread_count() + thread_index());
  Thin{p, task}.run();
}
