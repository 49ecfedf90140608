/* A block-cyclic tensor: which shard holds each element, and where in it. */
#ifndef RICCI_DISTRIBUTED_LAYOUT_H
#define RICCI_DISTRIBUTED_LAYOUT_H

#include "problem/tensor.h"

enum { MAX_SHARDS = 4096 };

/* One mode, whose blocks are dealt in turn to `ways` coordinates. A local index counts one coordinate's own
 * elements. */
typedef struct {
  int64_t extent, block, element_stride, block_stride;
  int ways;
  int full_blocks; /* unless 0, each coordinate has one block, and all but this many are one element short */
} Spread;

typedef struct {
  Dtype type;
  int rank;
  Spread mode[MAX_MODES];
  int grid;        /* the shards of one replica, numbered with the first mode's coordinate fastest */
  int shard_count; /* of all replicas */
  bool pageable;   /* only the place's own processor can reach it */
  /* Whose memory holds each shard: a device, the host or a rank. */
  uint16_t place[MAX_SHARDS];
} Layout;

/* The interface's arrays. All but the extents may be NULL. */
typedef struct {
  uint32_t rank, shard_count;
  const int64_t *extent, *element_stride, *block, *block_stride;
  const int32_t *ways;
} LayoutRequest;

/* Leaves every shard in place 0. */
Status layout_init(Layout *layout, Dtype type, const LayoutRequest *request);

Status layout_check_writable(const Layout *layout);

/* How far apart the numbers of two shards are whose coordinates in that mode are neighbours. */
int layout_shard_step(const Layout *layout, int mode);
int layout_coordinate(const Layout *layout, int shard, int mode);
bool layout_shard_is_empty(const Layout *layout, int shard);

/* The replica of a shard for that place to read: its own if it has one. */
int layout_nearest_replica(const Layout *layout, int shard, int place);

/* A mode that lies whole in one shard. */
Spread spread_whole(int64_t extent, int64_t stride);
/* How many elements a coordinate holds. */
int64_t spread_count(const Spread *spread, int coordinate);

static inline int64_t spread_offset(const Spread *spread, int64_t local) {
  return local / spread->block * spread->block_stride + local % spread->block * spread->element_stride;
}

/* Whether each block follows the last, so that the offset is the local index times the element stride. */
static inline bool spread_is_even(const Spread *spread) {
  return spread->block >= spread->extent ||
         spread->block_stride == (__int128)spread->block * spread->element_stride;
}

#endif
