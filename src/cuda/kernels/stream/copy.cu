/* Maps that only move bits, by the bytes of an element and the elements of a store. */
#include "cuda/kernels/stream/map_tile.cuh"

struct alignas(16) Bits128 {
  uint64_t low, high;
};

template <typename Bits, int WIDTH>
DEVICE void copy_tile(const CopyArguments &p) {
  constexpr int STEPS = 4;
  MapLanes<1, WIDTH> lanes;
  lanes.prepare(p);
  for_step_groups<STEPS>(p.output.sweep, [&](int step) {
    Vector<Bits, WIDTH> vectors[STEPS];
    lanes.read(p.input[0], 0, step, vectors);
    lanes.write(p.output, step, vectors);
  });
}

KERNEL(copy_1_narrow, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint8_t, 1>(p); }
KERNEL(copy_1_wide, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint8_t, 4>(p); }
KERNEL(copy_2_narrow, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint16_t, 1>(p); }
KERNEL(copy_2_wide, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint16_t, 4>(p); }
KERNEL(copy_4_narrow, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint32_t, 1>(p); }
KERNEL(copy_4_wide, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint32_t, 4>(p); }
KERNEL(copy_8_narrow, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint64_t, 1>(p); }
KERNEL(copy_8_wide, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<uint64_t, 2>(p); }
KERNEL(copy_16_narrow, CopyArguments, MAP_MAX_THREADS, 3) { copy_tile<Bits128, 1>(p); }
