#include "cuda/chain/layout.h"

#include "base/arithmetic.h"
#include "cuda/cost.h"

enum { WIDEST_TALL = 64, WIDEST_SANDWICH = 128, MOST_WARPS = 8 };
enum { MOST_WAVES = 16, TINY_BLOCKS_A_MULTIPROCESSOR = 8 };

/* The kernels count blocks and packed bytes in 32 bits. */
enum { MOST_BLOCKS = 1 << 30, MOST_PACKED_BYTES = 1 << 30 };

typedef struct {
  int stages, depth_bytes;
} Ring;

static int fragment_bytes(const ChainShape *shape) { return shape->on_doubles ? 1024 : 512; }

/* As kernels/chain/chain.cu has them. */
static int kernel_width(const ChainShape *shape) {
  const int width = shape_width(shape);
  if (shape->roles.streams_rows) return (int)round_up(width, 16);
  return width > 96 && width <= 120 ? 120 : (int)round_up(width, 32);
}

static ChainPacking packing(const ChainMatrix *matrix, int64_t units, int64_t steps) {
  const int64_t fragments = ceil_div(matrix->lines, 16 * units) * units * steps;
  return (ChainPacking){.from = *matrix,
                        .units = divisor_of((uint32_t)units),
                        .steps = divisor_of((uint32_t)steps),
                        .fragments = (uint32_t)min_i64(fragments, INT32_MAX)};
}

static void plan_packing(const ChainShape *shape, ChainLayout *layout) {
  ChainParameters *p = &layout->parameters;
  ChainPacking *first = &layout->pack.matrix[0], *last = &layout->pack.matrix[1];
  const int units = shape->roles.streams_rows ? layout->kernel_width / 16 : layout->warps;
  p->steps = (int)ceil_div(shape->matrix[CHAIN_F].depth, shape_step_terms(shape));
  p->step_bytes = units * fragment_bytes(shape);
  *first = packing(&shape->matrix[shape_packed(shape)], units, p->steps);
  first->is_right = shape->roles.streams_rows;
  if (shape_has_last(shape)) {
    const int steps =
        (int)ceil_div(shape->roles.streams_rows ? layout->kernel_width : p->width, shape_step_terms(shape));
    *last = packing(&shape->matrix[CHAIN_H], shape_run(shape) / 2, steps);
    last->pairs_depth = true;
    p->slabs = (int)ceil_div(shape->result.columns, 8L * shape_run(shape));
    p->slab_bytes = shape_run(shape) / 2 * steps * fragment_bytes(shape);
  }
  for (int i = 0; i < 2; i++)
    layout->packed_bytes[i] = (uint64_t)layout->pack.matrix[i].fragments * (uint64_t)fragment_bytes(shape);
}

/* The pitch keeps a fragment's words on distinct banks. */
static void plan_stages(const ChainShape *shape, Ring ring, ChainLayout *layout) {
  ChainParameters *p = &layout->parameters;
  const int bytes = dtype_bytes(shape->type);
  const int lines = shape->roles.streams_rows ? 16 * layout->warps : (int)round_up(p->width, 8);
  p->stages = ring.stages;
  p->stage_steps = (int)min_i64(ring.depth_bytes / bytes / shape_step_terms(shape), p->steps);
  const int depth = p->stage_steps * shape_step_terms(shape);
  const bool along_depth = shape_streams_along_depth(shape);
  const int length = along_depth ? depth : lines, skew = along_depth && bytes < 8 ? 16 : 32;
  p->copy = (ChainCopy){.along_depth = along_depth,
                        .runs = along_depth ? lines : depth,
                        .depth = depth,
                        .pitch_bytes = (int)round_up(length * bytes - skew, 2L * skew) + skew,
                        .stage_step = depth * p->streamed.depth_stride * bytes};
  layout->run_length = length;
  p->stage_bytes = p->stage_steps * p->step_bytes + p->copy.runs * p->copy.pitch_bytes;
  if (p->slabs > 0) {
    p->stage_slabs = (int)min_i64(ceil_div(p->stage_bytes, p->slab_bytes), p->slabs);
    p->stage_bytes = (int)max_i64(p->stage_bytes, (int64_t)p->stage_slabs * p->slab_bytes);
  }
  p->stage_bytes = (int)round_up(p->stage_bytes, CACHE_LINE_BYTES);
}

/* Where there are few tiles of rows, blocks share out the columns, and each repeats the first product. */
static void try_shares(const ChainShape *shape, const Device *device, ChainLayout *layout,
                       ChainLayout *best) {
  ChainParameters *p = &layout->parameters;
  const int64_t tiles = (int64_t)p->tiles.value * shape->result.batches.size;
  const int64_t most_blocks = (int64_t)MOST_WAVES * layout->resident_blocks * device->gpu.multiprocessors;
  if (tiles > MOST_BLOCKS) return;
  for (int64_t wanted = 1; wanted == 1 || (wanted <= p->slabs && wanted * tiles <= most_blocks);
       wanted *= 2) {
    p->share_slabs = (int)ceil_div(p->slabs, wanted);
    p->shares = divisor_of(p->slabs ? (uint32_t)ceil_div(p->slabs, p->share_slabs) : 1);
    layout->grid = (GpuGrid){(uint32_t)tiles * p->shares.value, (uint32_t)p->threads,
                             (uint32_t)(p->stages * p->stage_bytes), true};
    layout->microseconds = layout_microseconds(shape, device, layout);
    if (layout->microseconds < best->microseconds) *best = *layout;
  }
}

static void try_warps(const ChainShape *shape, const Device *device, int warps, ChainLayout *best) {
  static const Ring rings[] = {{3, 128}, {2, 128}, {2, 192}, {3, 256}, {2, 256}, {3, 512}};
  ChainLayout layout = {
      .kernel_width = kernel_width(shape),
      .warps = warps,
      .parameters = {.streamed = shape->matrix[shape_streamed(shape)],
                     .result = shape->result,
                     .tiles = divisor_of((uint32_t)ceil_div(shape->result.rows.size, 16L * warps)),
                     .threads = 32 * warps,
                     .width = shape_width(shape)}};
  const ChainParameters *p = &layout.parameters;
  plan_packing(shape, &layout);
  if (layout.packed_bytes[0] + layout.packed_bytes[1] > MOST_PACKED_BYTES) return;
  for (int i = 0; i < COUNT_OF(rings); i++) {
    plan_stages(shape, rings[i], &layout);
    layout.resident_blocks = (int)min_i64(CHAIN_WARPS(layout.kernel_width, shape->on_doubles) / warps,
                                          device->gpu.shared_bytes_per_multiprocessor /
                                              (p->stages * p->stage_bytes + RESERVED_SHARED_BYTES));
    if (layout.resident_blocks > 0 && layout.run_length <= p->threads)
      try_shares(shape, device, &layout, best);
  }
}

static bool lay_out_tiny(const ChainShape *shape, const Device *device, ChainLayout *layout) {
  const int64_t inner = max_i64(shape_width(shape), shape->matrix[CHAIN_F].depth);
  if (!shape->on_doubles || shape->roles.streams_rows ||
      max_i64(inner, max_i64(shape->result.rows.size, shape->result.columns)) > TINY_EXTENT)
    return false;
  const int64_t blocks = min_i64(ceil_div(shape->result.batches.size, TINY_THREADS / 32),
                                 (int64_t)TINY_BLOCKS_A_MULTIPROCESSOR * device->gpu.multiprocessors);
  *layout = (ChainLayout){.is_tiny = true,
                          .kernel_width = (int)round_up(inner, 8),
                          .grid = {(uint32_t)blocks, TINY_THREADS, 0, true}};
  layout->microseconds = layout_microseconds(shape, device, layout);
  return true;
}

ChainCopy layout_copy(const ChainShape *shape, const ChainLayout *layout, bool in_vectors) {
  const ChainParameters *p = &layout->parameters;
  const int bytes = dtype_bytes(shape->type);
  ChainCopy copy = p->copy;
  copy.piece = in_vectors ? 16 / bytes : 1;
  copy.pieces = divisor_of((uint32_t)(layout->run_length / copy.piece));
  copy.runs_at_once = p->threads / (int)copy.pieces.value;
  copy.target_step = copy.runs_at_once * copy.pitch_bytes;
  copy.source_step =
      (copy.along_depth ? p->streamed.line_stride : p->streamed.depth_stride) * copy.runs_at_once * bytes;
  return copy;
}

bool chain_layout(const ChainShape *shape, const Device *device, ChainLayout *best) {
  const bool streams_rows = shape->roles.streams_rows;
  best->microseconds = INFINITY;
  if (shape_width(shape) > (streams_rows ? WIDEST_TALL : WIDEST_SANDWICH)) return false;
  if (shape->on_doubles ? !has_fast_doubles(device) : shape->matrix[CHAIN_F].depth > DEEPEST_TRUNCATED_SUM)
    return false;
  if (dtype_is_half(shape->type) && !streams_rows) return false;
  if (lay_out_tiny(shape, device, best)) return true;
  /* A tall factor has rows enough to keep the four tensor cores equally busy. */
  for (int warps = MOST_WARPS; warps > 0; warps -= streams_rows ? 4 : 1)
    try_warps(shape, device, warps, best);
  return isfinite(best->microseconds);
}
