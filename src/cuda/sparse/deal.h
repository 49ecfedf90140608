/* Deals a product's tiles to the blocks of threads. */
#ifndef RICCI_CUDA_SPARSE_DEAL_H
#define RICCI_CUDA_SPARSE_DEAL_H

#include "cuda/sparse/jobs.h"

typedef struct {
  uint32_t output, first_row, first_column, batch;
  uint32_t list; /* twice its block of threads, and one more for the split kernel */
  uint8_t rows, columns;
  /* A piece sums some of the output's stages. A tile's pieces follow each other. */
  bool is_piece;
  int64_t first_stage, stages;
} Tile;

typedef struct {
  List tiles;
  uint32_t workers;
  double cycles, piece_bytes;
} Deal;

/* Fills in a zeroed deal, whose tiles are to be freed after a failure too. */
Status deal_tiles(const Route *route, Deal *deal);

#endif
