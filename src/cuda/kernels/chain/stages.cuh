/* A block's ring of stages: first those of F and G, then those of H. The copies run ahead of the products. */
#pragma once

#include "cuda/kernels/chain/result.cuh"

/* The part of the problem that a block has. */
struct Job {
  uint32_t tile;
  int first_slab, slabs;
  ChainOffsets batch;

  DEVICE explicit Job(const ChainParameters &p) {
    const uint32_t rest = divide(block_index(), p.shares), batch_index = divide(rest, p.tiles);
    tile = rest - batch_index * p.tiles.value;
    first_slab = (int)(block_index() - rest * p.shares.value) * p.share_slabs;
    slabs = min(p.share_slabs, p.slabs - first_slab);
    batch = advance({}, batch_index, p.result.batches);
  }
};

/* Copies go in fours with no branch between them, which would hold up the next. */
constexpr int COPIES_AT_ONCE = 4;

DEVICE void copy_packed(const ChainParameters &p, char *to, const char *from, int bytes) {
  const int stride = 16 * p.threads;
  to += 16 * thread_index(), from += 16 * thread_index();
#pragma unroll 1
  for (int left = bytes - 16 * thread_index(); left > 0;)
#pragma unroll
    for (int i = 0; i < COPIES_AT_ONCE; i++, left -= stride, to += stride, from += stride)
      copy_async_if<16>(to, from, left > 0);
}

/* A thread's share of the streamed factor: the same piece of several runs of each stage. Lines that do not
 * exist are left as they were, as no result depends on them. */
class Stream {
  const ChainCopy &copy;
  const char *source;
  int target, runs_left;

  DEVICE int first_run() const { return (int)divide(thread_index(), copy.pieces); }
  DEVICE int start() const { return (thread_index() - first_run() * (int)copy.pieces.value) * copy.piece; }

  template <int BYTES>
  DEVICE void copy_pieces(char *to, int left) const {
    const char *from = source;
#pragma unroll 1
    while (left > 0)
#pragma unroll
      for (int i = 0; i < COPIES_AT_ONCE; i++) {
        if constexpr (BYTES == 2)
          store_shared_if((uint16_t *)to, load_if((const uint16_t *)from, left > 0), left > 0);
        else
          copy_async_if<BYTES>(to, from, left > 0);
        left -= copy.runs_at_once, to += copy.target_step, from += copy.source_step;
      }
  }

  /* Clears the thread's pieces, and gives the runs that it has left of a stage that the depth does not fill.
   */
  DEVICE int clear(char *to, int depth) const {
#pragma unroll 1
    for (int left = runs_left; left > 0; left -= copy.runs_at_once, to += copy.target_step)
      if (copy.piece > 1)
        *reinterpret_cast<Piece *>(to) = {};
      else
        *reinterpret_cast<Element *>(to) = {};
    if (copy.along_depth) return start() < depth ? runs_left : 0;
    return min(runs_left, depth - first_run());
  }

public:
  DEVICE Stream(const ChainParameters &p, int64_t offset, int first_line) : copy(p.copy) {
    const int line = first_line + (copy.along_depth ? first_run() : start());
    const int depth = copy.along_depth ? start() : first_run();
    source = p.streamed.data + (offset + line * p.streamed.line_stride + depth * p.streamed.depth_stride) *
                                   (int64_t)sizeof(Element);
    target = p.stage_steps * p.step_bytes + first_run() * copy.pitch_bytes + start() * (int)sizeof(Element);
    runs_left = first_run() < copy.runs_at_once && line < p.streamed.lines ? copy.runs - first_run() : 0;
    if (copy.along_depth) runs_left = min(runs_left, p.streamed.lines - line);
  }

  /* `depth` is what remains of it. */
  DEVICE void fill(char *stage, int depth) {
    const int left = depth < copy.depth ? clear(stage + target, depth) : runs_left;
    if (copy.piece > 1)
      copy_pieces<16>(stage + target, left);
    else
      copy_pieces<sizeof(Element)>(stage + target, left);
    source += copy.stage_step;
  }
};

template <bool STREAMS_ROWS>
class Stages {
  const ChainParameters &p;
  const Job job;
  Stream stream;
  int slot = 0, step = 0, slab = 0;

  DEVICE void fill_with_first(char *stage) {
    stream.fill(stage, p.streamed.depth - step * STEP_TERMS);
    const uint32_t first_step = (STREAMS_ROWS ? 0 : job.tile * p.steps) + step;
    copy_packed(p, stage, p.packed + first_step * p.step_bytes,
                min(p.stage_steps, p.steps - step) * p.step_bytes);
  }

  /* Returns the oldest stage. */
  DEVICE const char *fill_next(bool may_be_first) {
    char *stage = shared_memory() + slot * p.stage_bytes;
    if (may_be_first && step < p.steps) {
      fill_with_first(stage);
      step += p.stage_steps;
    } else if (p.last && slab < job.slabs) {
      copy_packed(p, stage, p.last + (job.first_slab + slab) * p.slab_bytes,
                  min(p.stage_slabs, job.slabs - slab) * p.slab_bytes);
      slab += p.stage_slabs;
    }
    copy_async_commit();
    slot = slot + 1 == p.stages ? 0 : slot + 1;
    return shared_memory() + slot * p.stage_bytes;
  }

public:
  DEVICE Stages(const ChainParameters &p, const Job &job)
      : p(p), job(job), stream(p, job.batch.streamed, STREAMS_ROWS ? (int)job.tile * 16 * warp_count() : 0) {}

  DEVICE void start() {
    wait_for_earlier_kernels();
#pragma unroll 1
    for (int i = 1; i < p.stages; i++) fill_next(true);
  }

  /* Gives up the stage that the block had, and waits for the next. */
  DEVICE const char *next(bool is_first) {
    p.stages == 2 ? copy_async_wait<0>() : copy_async_wait<1>();
    sync_block();
    return fill_next(is_first);
  }
};
