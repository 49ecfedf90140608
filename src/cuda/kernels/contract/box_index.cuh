/* The tables of offsets within a box, and the walk from box to box. */
#pragma once

#include "cuda/kernels/contract/box.h"
#include "hardware.cuh"

constexpr uint32_t SHARED_OFFSET_MASK = (1U << BOX_FIRST_EDGE_BIT) - 1;

/* The offset of a row, column or depth that the box lacks. Reads there are clamped to the zeros. */
constexpr uint32_t FAR = 1U << 24;

/* The parameters' addresses count from here. */
DEVICE uint32_t shared_base() { return shared_address(shared_memory()); }

template <typename T>
DEVICE T &shared_at(uint32_t address) {
  return *reinterpret_cast<T *>(shared_pointer(address));
}

DEVICE uint2 *table_of(const BoxParameters &p, int name) {
  return &shared_at<uint2>(shared_base() + p.table[name].address);
}

DEVICE uint2 table_entry(const BoxParameters &p, const BoxTable &table, uint32_t index, bool marks_edges) {
  if (index >= table.size) return {FAR, FAR};
  uint2 entry = {0, 0};
  uint32_t edges = BOX_EDGE_EMPTY;
  index = box_dealt(index, table.deal, table.size) * table.granule;
#pragma unroll 1
  for (int i = 0; i < table.loop_count; i++) {
    const BoxLoop &loop = p.inner[table.loop[i]];
    uint32_t rest = divide(index, loop.extent), digit = index - rest * loop.extent.value;
    entry.x += digit * loop.stride[table.stride[0]];
    entry.y += digit * loop.stride[table.stride[1]];
    if (digit >= loop.last_extent) edges |= loop.edge;
    index = rest;
  }
  if (marks_edges) entry.y |= edges;
  return entry;
}

/* The threads that do a job together, in whole warps, and this thread's place among them. */
struct Team {
  int index, count;
};

DEVICE Team whole_block() { return {thread_index(), thread_count()}; }

/* The warps take turns across the tables from `first` to `last`, so that small ones are filled side by side.
 */
DEVICE void fill_tables(const BoxParameters &p, Team team, int first, int last) {
  int index = team.index;
#pragma unroll 1
  for (int name = first; name <= last; name++) {
    const BoxTable &table = p.table[name];
    for (; index < table.padded_size; index += team.count)
      table_of(p, name)[index] = table_entry(p, table, index, name <= BOX_MOVE_D);
    int whole_warps = (table.padded_size + 31) & ~31;
    index += (index < whole_warps ? team.count : 0) - whole_warps;
  }
}

DEVICE int items_of_block(const BoxParameters &p) {
  return (int)((p.item_count - block_index() - 1) / block_count() + 1);
}

/* Works out where this block's n-th step lies. */
DEVICE BoxStep locate_step(const BoxParameters &p, uint32_t n) {
  uint32_t round = divide(n, p.steps_per_item), within = n - round * p.steps_per_item.value;
  uint32_t item = block_index() + round * block_count(), split = divide(item, p.tiles);
  uint32_t index = item - split * p.tiles.value, depth = split * p.steps_per_item.value + within;
  BoxStep step = {{},
                  p.arguments.a && depth < p.depth_steps ? 0 : BOX_EDGE_EMPTY,
                  within == 0,
                  within + 1 == p.steps_per_item.value};
  step.offset[OPERAND_D] = split * p.split_stride;
#pragma unroll 1
  for (int i = 0; i < p.outer_loops; i++) {
    const BoxOuterLoop &loop = p.outer[i];
    if (i == p.tile_loops) index = depth;
    uint32_t rest = divide(index, loop.count), digit = index - rest * loop.count.value;
#pragma unroll
    for (int x = 0; x < OPERAND_COUNT; x++) step.offset[x] += digit * loop.stride[x];
    if (digit + 1 == loop.count.value) step.edges |= loop.edge;
    index = rest;
  }
  return step;
}
