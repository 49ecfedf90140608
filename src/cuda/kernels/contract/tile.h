/* The parameters of the kernels that work on tiles of a matrix product, through a pipeline. */
#ifndef RICCI_CUDA_KERNELS_CONTRACT_TILE_H
#define RICCI_CUDA_KERNELS_CONTRACT_TILE_H

#include "cuda/kernels/contract/arguments.h"
#include "cuda/kernels/contract/lines.h"

enum {
  TILE_THREADS = 384,

  TILE_LINE_BYTES = 128, /* of one line in one stage */
  TILE_MAX_STAGES = 6,
  TILE_PATCH_BYTES =
      8 * TILE_LINE_BYTES, /* after the stages, for each multiplying warp of a warpgroup kernel */
  TILE_MULTIPLYING_WARPS = 8,
  TILE_HEADER_BYTES = 19 * 1024 /* of tables and barriers, before the stages */
};

/* The order in which output tiles are handed out: across a band of columns first, so that the tiles in flight
 * share their operands in the cache; then down the band; then bands, splits of the sum, and the batch. */
typedef struct {
  uint32_t row_tiles, column_tiles, band, splits, count;
  /* Tiles past the whole ones are cut into narrow pieces, each counted, so that a short last wave ends
   * sooner. */
  uint32_t whole_tiles, pieces, piece_columns;
} TileOrder;

/* How a factor moves: by elements, or in 16-byte vectors along the depth or across the lines. */
enum { GATHERS_ELEMENTS, GATHERS_ALONG, GATHERS_ACROSS };

typedef struct {
  ProductArguments arguments;
  TileOrder order;
  int columns, stages, stage_bytes;
  uint32_t depth_per_split;
  int64_t split_stride;
  /* For A and B: how many neighbouring threads gather along the depth. */
  int depth_lanes_log2[2];
  int gathers[2];
  int64_t factor_end[2]; /* of 16-bit factors, in bytes */
  int store_bytes; /* of neighbouring columns, that a thread stores at once; 0 to store from the fragments */

  char *packed[2];   /* the factors as packed.h lays them out */
  uint8_t *verdicts; /* one for each packed panel */
  uint32_t verdict_count;
  uint32_t
      *needs_redo; /* set by a product of split factors that declines; if given, the tiled kernel obeys it */
  Lines lines;
} TileParameters;

/* A tile of the double-precision kernel is 64 rows a layer. This many columns fit in the registers. */
#define TILED_MAX_COLUMNS(layers, is_complex)                                                                \
  ((is_complex) ? 128 / (layers) : (layers) == 1 ? 160 : (layers) == 2 ? 128 : 80)

#endif
