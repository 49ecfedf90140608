/* Tensor descriptors: the layout that all ranks share, and this rank's shard of it. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/arithmetic.h"
#include "mp/objects.h"

static Status read_modes(const Tensor *whole, const int64_t block[], const int64_t ways[], Layout *layout) {
  layout->type = whole->type;
  layout->rank = whole->rank;
  layout->grid = 1;
  for (int i = 0; i < whole->rank; i++) {
    int64_t extent = whole->axis[i].extent, size = block ? block[i] : 0, count = ways ? ways[i] : 1;
    if (size < 0)
      return fail(CUTENSOR_STATUS_INVALID_VALUE, "blockSize[%d] is %" PRId64 "; it cannot be negative", i,
                  size);
    if (count < 1 || count > MAX_SHARDS / layout->grid)
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "nranksPerMode[%d] is %" PRId64 "; each must be positive, and their product at most %d", i,
                  count, MAX_SHARDS);
    if (extent > SIZE_LIMIT)
      return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "extent[%d] is %" PRId64 "; the limit is 2^62", i, extent);
    layout->grid *= (int)count;
    layout->mode[i] = (Spread){.extent = extent,
                               .block = max_i64(size ? min_i64(size, extent) : ceil_div(extent, count), 1),
                               .ways = (int)count,
                               .full_blocks = size ? 0 : (int)(extent % count)};
  }
  return CUTENSOR_STATUS_SUCCESS;
}

/* Gives this rank's shard too, or NO_SHARD. */
static Status place_shards(const Member *member, uint32_t count, const int32_t ranks[], Layout *layout,
                           int *own) {
  if (count < 1 || count > (uint32_t)member->size || count % (uint32_t)layout->grid)
    return fail(CUTENSOR_STATUS_INVALID_VALUE,
                "nranks is %" PRIu32
                "; it must be a positive multiple of the product of nranksPerMode, %d, and at most %d",
                count, layout->grid, member->size);
  bool listed[MAX_SHARDS] = {false};
  layout->shard_count = (int)count;
  *own = NO_SHARD;
  for (int shard = 0; shard < layout->shard_count; shard++) {
    int rank = ranks ? ranks[shard] : shard;
    if (rank < 0 || rank >= member->size || listed[rank])
      return fail(CUTENSOR_STATUS_INVALID_VALUE,
                  "ranks[%d] is %d; each must be from 0 to %d, and listed once", shard, rank,
                  member->size - 1);
    listed[rank] = true;
    layout->place[shard] = (uint16_t)rank;
    if (rank == member->rank) *own = shard;
  }
  return CUTENSOR_STATUS_SUCCESS;
}

/* The elements between a mode's lowest and highest offsets. They lie at the ends of its first and last
 * blocks. */
static double mode_span(int64_t count, int64_t block, double element_stride, double block_stride) {
  int64_t last = count - 1, last_block = last / block;
  double within = (double)(min_i64(count, block) - 1) * element_stride,
         start = (double)last_block * block_stride;
  double ends[] = {within, start, start + (double)(last % block) * element_stride,
                   last_block ? start - block_stride + within : 0};
  double lowest = 0, highest = 0;
  for (int i = 0; i < COUNT_OF(ends); i++) {
    lowest = __builtin_fmin(lowest, ends[i]);
    highest = __builtin_fmax(highest, ends[i]);
  }
  return highest - lowest;
}

static Status describe_shard(const Layout *layout, int own, const int64_t element_stride[],
                             const int64_t block_stride[], Shard *shard) {
  bool empty = own == NO_SHARD || layout_shard_is_empty(layout, own);
  double span = 1, reach = 0;
  int64_t dense = 1;
  for (int i = 0; i < layout->rank; i++) {
    const Spread *mode = &layout->mode[i];
    int64_t count = own == NO_SHARD ? 0 : spread_count(mode, layout_coordinate(layout, own, i));
    int64_t block = mode->full_blocks ? max_i64(count, 1) : mode->block,
            stride = element_stride ? element_stride[i] : dense;
    reach = __builtin_fmax(reach, __builtin_fabs((double)stride) * (double)mode->block);
    if (reach > (double)SIZE_LIMIT) break;
    shard->extent[i] = count;
    shard->block[i] = block;
    shard->strides.element[i] = stride;
    shard->strides.block[i] = block_stride ? block_stride[i] : block * stride;
    if (!element_stride) dense *= block_stride ? block : max_i64(count, 1);
    if (!empty) span += mode_span(count, block, (double)stride, (double)shard->strides.block[i]);
  }
  span *= dtype_bytes(layout->type);
  if (__builtin_fmax(span, reach) > (double)SIZE_LIMIT)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED, "with those strides, the shard spans over 2^62 bytes");
  shard->bytes = empty ? 0 : (int64_t)span;
  return CUTENSOR_STATUS_SUCCESS;
}

Status cutensorMpCreateTensorDescriptor(cutensorMpHandle_t handle, cutensorMpTensorDescriptor_t *desc,
                                        uint32_t numModes, const int64_t extent[],
                                        const int64_t elementStride[], const int64_t blockSize[],
                                        const int64_t blockStride[], const int64_t nranksPerMode[],
                                        uint32_t nranks, const int32_t ranks[], cudaDataType_t type) {
  TRY(check_object(handle, OBJECT_MP_HANDLE, "handle"));
  TRY(check_not_null(desc, "desc"));
  Dtype element;
  Tensor whole;
  TRY(dtype_from_public(type, &element));
  TRY(tensor_init(&whole, element, numModes, extent, nullptr));
  cutensorMpTensorDescriptor_t made = mp_object_create(&handle->member, OBJECT_MP_TENSOR, sizeof *made);
  if (!made) return CUTENSOR_STATUS_ALLOC_FAILED;
  int own = NO_SHARD;
  Status status = read_modes(&whole, blockSize, nranksPerMode, &made->layout);
  if (!status) status = place_shards(&handle->member, nranks, ranks, &made->layout, &own);
  /* A model gives every rank these strides, so they must suit the largest shard. */
  if (!status && handle->link == &model_link)
    status = describe_shard(&made->layout, 0, elementStride, blockStride, &made->shard);
  if (!status) status = describe_shard(&made->layout, own, elementStride, blockStride, &made->shard);
  if (status)
    free(made);
  else
    *desc = made;
  return status;
}

Status cutensorMpTensorDescriptorGetAttribute(cutensorMpHandle_t handle, cutensorMpTensorDescriptor_t desc,
                                              cutensorMpTensorDescriptorAttribute_t attribute, void *buf,
                                              size_t sizeInBytes) {
  TRY(mp_check_object(handle, desc, OBJECT_MP_TENSOR, "desc"));
  const Shard *shard = &desc->shard;
  const void *values[] = {&desc->layout.rank, shard->extent,        shard->strides.element,
                          shard->block,       shard->strides.block, &shard->bytes};
  if ((unsigned)attribute >= COUNT_OF(values))
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "attribute is %d, which no tensor descriptor has",
                (int)attribute);
  size_t bytes = (size_t)desc->layout.rank * sizeof(int64_t);
  if (attribute == CUTENSORMP_TENSOR_DESCRIPTOR_NUM_MODES) bytes = sizeof(uint32_t);
  if (attribute == CUTENSORMP_TENSOR_DESCRIPTOR_LOCAL_STORAGE_SIZE) bytes = sizeof(uint64_t);
  /* An array may have room for more modes. */
  return attribute_copy(buf, values[attribute], sizeInBytes > bytes ? bytes : sizeInBytes, bytes);
}

Status cutensorMpDestroyTensorDescriptor(cutensorMpTensorDescriptor_t desc) {
  return object_destroy(desc, OBJECT_MP_TENSOR, "desc", nullptr);
}
