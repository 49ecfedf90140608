/* The chain kernels' predicted times. The bare coefficients follow timings on an H100. */
#include "cuda/cost.h"

#include "base/arithmetic.h"
#include "cuda/chain/layout.h"

/* For 16 rows by 8 columns by one step. Without warpgroups, the narrow tensor cores reach only part of their
 * peak. */
static double cycles_per_fragment(const ChainShape *shape, const Device *device) {
  const GpuModel *gpu = &device->gpu;
  const double narrow_rate = dtype_is_half(shape->type) ? gpu->half_tensor_rate : gpu->tf32_tensor_rate;
  return 16 * 8 * shape_step_terms(shape) *
         cycles_per_product(device, shape->on_doubles ? gpu->f64_tensor_rate : 0.6 * narrow_rate);
}

/* The requests that the stores of 16 rows by 8 columns make. */
static double store_requests(const ChainShape *shape) {
  const int bytes = dtype_bytes(shape->type);
  const bool along_rows = shape->result.rows.stride[0].output == 1;
  const bool along_columns = shape->result.column_stride.output == 1;
  if (shape_stores_vectors(shape)) return shape_has_last(shape) ? 16.0 / shape_run(shape) : 16;
  if (shape_has_last(shape) ? along_columns : along_rows) return 16 * requests_per_run(8L * bytes, bytes);
  return along_rows || along_columns ? 40 : 128;
}

static double streamed_bytes(const ChainShape *shape) {
  const ChainMatrix *streamed = &shape->matrix[shape_streamed(shape)];
  return (double)streamed->lines * streamed->depth * shape->result.batches.size * dtype_bytes(shape->type);
}

/* What the reads cost, as bytes at full speed. Elements that lie apart waste the rest of their sectors. */
static double bytes_read(const ChainShape *shape) {
  const ChainMatrix *streamed = &shape->matrix[shape_streamed(shape)];
  const bool along_depth = shape_streams_along_depth(shape);
  const double stride = (double)abs_i64(along_depth ? streamed->depth_stride : streamed->line_stride);
  const int bytes = dtype_bytes(shape->type);
  const double run = (double)(along_depth ? streamed->depth : streamed->lines) * bytes;
  return streamed_bytes(shape) * fmin(stride, 2.0 * SECTOR_BYTES / bytes) * fmax(1, SECTOR_BYTES / run);
}

/* The same for the writes. Those that fill only part of a sector are slower. */
static double bytes_written(const ChainShape *shape) {
  const ChainResult *result = &shape->result;
  const int bytes = dtype_bytes(shape->type);
  const bool is_scattered = result->rows.stride[0].output != 1 && result->column_stride.output != 1;
  const double unaligned = shape_has_last(shape) || bytes == 2 ? 1 + 16.0 / bytes / bytes : 1.3;
  const double waste = is_scattered                  ? (double)SECTOR_BYTES / bytes
                       : shape_stores_vectors(shape) ? 1
                                                     : unaligned;
  return (double)result->rows.size * result->columns * result->batches.size * bytes * waste;
}

static double tiny_microseconds(const ChainShape *shape, const Device *device, const ChainLayout *layout) {
  const double steps = layout->kernel_width / 8.0;
  const double cycles = smooth_max(steps * (steps + 2) * cycles_per_fragment(shape, device),
                                   42 + 7 * steps * steps + store_requests(shape));
  return 3.5 + smooth_max(cycles * shape->result.batches.size / device->gpu.multiprocessors /
                              CYCLES_PER_MICROSECOND,
                          1.04 * (bytes_read(shape) + bytes_written(shape)) / device->bytes_per_microsecond);
}

static double packed_bytes_of_block(const ChainParameters *p) {
  return (double)p->steps * p->step_bytes + (double)p->share_slabs * p->slab_bytes;
}

/* What a block takes of a multiprocessor that is never idle. */
static double busy_cycles(const ChainShape *shape, const Device *device, const ChainLayout *layout) {
  const ChainParameters *p = &layout->parameters;
  const double groups = (double)ceil_div(shape->roles.streams_rows ? layout->kernel_width : p->width, 8);
  const double column_groups = p->slabs ? p->share_slabs * shape_run(shape) : groups;
  const double last_steps = p->slabs ? column_groups * 8 / shape_step_terms(shape) : 0;
  const double copied = (double)p->copy.runs * layout->run_length * p->steps / p->stage_steps;
  const int bytes = dtype_bytes(shape->type);
  const double requests_an_element = shape_loads_vectors(shape) ? (double)bytes / CACHE_LINE_BYTES
                                     : bytes == 2               ? 0.5
                                                                : 0.15;
  const double requests = layout->warps * column_groups * store_requests(shape) +
                          packed_bytes_of_block(p) / CACHE_LINE_BYTES + copied * requests_an_element;
  return smooth_max(layout->warps * groups * (p->steps + last_steps) * cycles_per_fragment(shape, device),
                    2 * requests);
}

/* A block waits at its start and at each stage, and the others on its multiprocessor fill most of that time.
 */
static double compute_microseconds(const ChainShape *shape, const Device *device, const ChainLayout *layout) {
  const ChainParameters *p = &layout->parameters;
  const int64_t blocks = ceil_div(layout->grid.blocks, device->gpu.multiprocessors);
  const int64_t resident = min_i64(layout->resident_blocks, blocks), warps = resident * layout->warps;
  const double busy = busy_cycles(shape, device, layout) * (double)round_up(warps, 4) / (double)warps;
  const int64_t stages =
      ceil_div(p->steps, p->stage_steps) + (p->slabs ? ceil_div(p->share_slabs, p->stage_slabs) : 0);
  const double alone = 0.95 * busy + 1100 * (double)stages + 4500;
  const double waiting_for_others = 1 + 0.018 * layout->warps;
  return (double)blocks * hypot(waiting_for_others * busy, alone / (double)resident) / CYCLES_PER_MICROSECOND;
}

static double memory_microseconds(const ChainShape *shape, const Device *device, const ChainLayout *layout) {
  const double cached_share = 0.08;
  const ChainParameters *p = &layout->parameters;
  const int multiprocessors = device->gpu.multiprocessors;
  const double blocks = layout->grid.blocks, waves = blocks / multiprocessors / layout->resident_blocks;
  const double in_flight = fmin(layout->resident_blocks, blocks / multiprocessors) * (p->stages - 1) *
                           p->copy.runs * layout->run_length * dtype_bytes(shape->type);
  const double readers = p->shares.value * (shape->roles.streams_rows ? 1.0 : p->tiles.value);
  const double again =
      (readers - 1) * (shape->roles.streams_rows && streamed_bytes(shape) > (double)device->gpu.l2_bytes / 2
                           ? 0.5
                           : cached_share);
  const double bytes = bytes_read(shape) * (hypot(1, 14000 / in_flight) + again) + bytes_written(shape) +
                       cached_share * blocks * packed_bytes_of_block(p);
  return (shape_has_last(shape) ? 1 : 1.05) * bytes * (waves > 1 ? 1 + 0.2 / waves : 1) /
         device->bytes_per_microsecond;
}

double layout_microseconds(const ChainShape *shape, const Device *device, const ChainLayout *layout) {
  if (layout->is_tiny) return tiny_microseconds(shape, device, layout);
  const double packing =
      4 + 4 * (double)(layout->packed_bytes[0] + layout->packed_bytes[1]) / device->bytes_per_microsecond;
  const double compute = compute_microseconds(shape, device, layout),
               memory = memory_microseconds(shape, device, layout);
  return packing + sqrt(smooth_max(compute * compute, memory * memory));
}
