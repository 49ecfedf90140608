#include "distributed/layout.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <string.h>

#include "base/arithmetic.h"

Spread spread_whole(int64_t extent, int64_t stride) {
  return (Spread){.extent = extent, .block = max_i64(extent, 1), .element_stride = stride, .ways = 1};
}

int64_t spread_count(const Spread *spread, int coordinate) {
  if (spread->full_blocks) return spread->block - (coordinate >= spread->full_blocks);
  int64_t whole_blocks = spread->extent / spread->block, last = whole_blocks % spread->ways;
  int64_t count = (whole_blocks / spread->ways + (coordinate < last)) * spread->block;
  return count + (coordinate == last ? spread->extent % spread->block : 0);
}

static Status read_mode(const LayoutRequest *request, int i, Spread *mode) {
  *mode = spread_whole(request->extent[i], 0);
  if (request->block) mode->block = request->block[i];
  if (request->ways) mode->ways = request->ways[i];
  if (mode->block < 1)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "blockSize[%d] is %" PRId64 "; it must be positive", i,
                mode->block);
  if (mode->ways < 1)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "deviceCount[%d] is %d; it must be positive", i, mode->ways);
  if (mode->extent > SIZE_LIMIT)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "extent[%d] is %" PRId64 "; the limit is 2^62", i,
                mode->extent);
  return CUTENSOR_STATUS_SUCCESS;
}

static int64_t most_local_blocks(const Spread *mode) {
  return mode->extent ? (mode->extent - 1) / mode->block / mode->ways + 1 : 0;
}

/* The room that a mode takes in a dense shard. All shards have the same strides, so a mode that is dealt out
 * has room for whole blocks. */
static int64_t dense_room(const Spread *mode, const LayoutRequest *request) {
  if (request->block_stride) return mode->block;
  return mode->ways == 1 ? mode->extent : most_local_blocks(mode) * mode->block;
}

static Status set_strides(Layout *layout, const LayoutRequest *request) {
  int64_t dense = 1;
  double span = 1;
  bool overflow = false;
  for (int i = 0; i < layout->rank; i++) {
    Spread *mode = &layout->mode[i];
    mode->element_stride = request->element_stride ? request->element_stride[i] : dense;
    if (!request->element_stride) overflow |= ckd_mul(&dense, dense, dense_room(mode, request));
    int64_t blocks = most_local_blocks(mode);
    if (blocks > 1 && request->block_stride)
      mode->block_stride = request->block_stride[i];
    else if (mode->block < mode->extent)
      overflow |= ckd_mul(&mode->block_stride, mode->block, mode->element_stride);
    mode->block = min_i64(mode->block, max_i64(mode->extent, 1));
    if (mode->block == 1) mode->element_stride = mode->block_stride;
    span += __builtin_fabs((double)mode->element_stride) * (double)(mode->block - 1) +
            __builtin_fabs((double)mode->block_stride) * (double)max_i64(blocks - 1, 0);
    if (overflow || span * dtype_bytes(layout->type) > (double)SIZE_LIMIT)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "with mode %d, a shard spans over 2^62 bytes", i);
    if (mode->ways == 1 && spread_is_even(mode)) *mode = spread_whole(mode->extent, mode->element_stride);
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status layout_init(Layout *layout, Dtype type, const LayoutRequest *request) {
  Tensor whole;
  TRY(tensor_init(&whole, type, request->rank, request->extent, nullptr));
  if (request->shard_count > MAX_SHARDS)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "numDevices is %" PRIu32 "; a tensor's limit is %d",
                request->shard_count, MAX_SHARDS);
  memset(layout, 0, sizeof *layout);
  layout->type = type;
  layout->rank = whole.rank;
  layout->shard_count = (int)request->shard_count;
  int64_t grid = 1;
  for (int i = 0; i < layout->rank; i++) {
    TRY(read_mode(request, i, &layout->mode[i]));
    grid = min_i64(grid * layout->mode[i].ways, INT32_MAX);
  }
  if (layout->shard_count == 0 || layout->shard_count % grid != 0)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "numDevices is %d; it must be a positive multiple of the product of deviceCount, %" PRId64,
                layout->shard_count, grid);
  layout->grid = (int)grid;
  return set_strides(layout, request);
}

static void append_axis(Tensor *tensor, int64_t extent, int64_t stride) {
  if (extent > 1) tensor->axis[tensor->rank++] = (Axis){extent, stride};
}

/* Shard 0 is the largest. Of its uneven modes this sees the whole blocks, or the start of the first two. */
Status layout_check_writable(const Layout *layout) {
  if (layout_shard_is_empty(layout, 0)) return CUTENSOR_STATUS_SUCCESS;
  Tensor shard = {.type = layout->type};
  for (int i = 0; i < layout->rank; i++) {
    const Spread *mode = &layout->mode[i];
    int64_t count = spread_count(mode, 0);
    if (spread_is_even(mode)) {
      append_axis(&shard, count, mode->element_stride);
      continue;
    }
    bool ragged_pair = count < 2 * mode->block;
    append_axis(&shard, ragged_pair ? count - mode->block : mode->block, mode->element_stride);
    append_axis(&shard, ragged_pair ? 2 : count / mode->block, mode->block_stride);
  }
  return tensor_check_writable(&shard);
}

int layout_shard_step(const Layout *layout, int mode) {
  int step = 1;
  for (int i = 0; i < mode; i++) step *= layout->mode[i].ways;
  return step;
}

int layout_coordinate(const Layout *layout, int shard, int mode) {
  return shard / layout_shard_step(layout, mode) % layout->mode[mode].ways;
}

bool layout_shard_is_empty(const Layout *layout, int shard) {
  for (int i = 0; i < layout->rank; i++)
    if (spread_count(&layout->mode[i], layout_coordinate(layout, shard, i)) == 0) return true;
  return false;
}

int layout_nearest_replica(const Layout *layout, int shard, int place) {
  for (int replica = shard; replica < layout->shard_count; replica += layout->grid)
    if (layout->place[replica] == place) return replica;
  /* Readers take turns, so that no one replica serves them all. */
  return shard + place % (layout->shard_count / layout->grid) * layout->grid;
}
