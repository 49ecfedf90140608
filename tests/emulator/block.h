/* Runs a grid, one block at a time, with the block's threads as fibers. */
#ifndef RICCI_TESTS_BLOCK_H
#define RICCI_TESTS_BLOCK_H

#include "emulator.h"

enum { MAX_THREADS = 1024, MAX_WARPS = MAX_THREADS / WARP_LANES, MAX_SHARED_BYTES = 227 << 10 };

/* As a floating-point number of any width, it is NaN. */
enum { POISON_BYTE = 0xFF };

typedef struct {
  const EmulatedKernel *kernel;
  const void *parameters;
  uint32_t blocks, threads, shared_bytes;
  bool overlaps_earlier;
  bool backwards; /* the order of blocks and threads, which no result may depend on */
  uint32_t cluster_blocks;
} Grid;

/* Returns NULL, or the fault that ended the launch. One thread at a time may call it. */
const char *grid_run(const Grid *grid);

/* Threads that sleep until some event. */
typedef struct {
  uint32_t lanes[MAX_WARPS];
} Sleepers;

void block_sleep(Sleepers *sleepers, const char *reason);
void block_wake(Sleepers *sleepers);

#endif
