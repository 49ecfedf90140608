/* Maps that only move bits, by the bytes of an element. */
#include "cuda/kernels/stream/map_tile.cuh"

template <typename Bits, Stores STORES>
DEVICE void copy_tile(const MapArguments &p) {
  constexpr int STEPS = STORES == STORES_SINGLE && sizeof(Bits) < MAX_CHUNK_BYTES ? 4 : 2;
  MapLanes<STORES> lanes;
  lanes.template prepare<sizeof(Bits)>(p);
  for_step_groups<STEPS>(p.output.sweep, [&](int step) {
    Vector<Bits, MapLanes<STORES>::COUNT> values[STEPS];
    lanes.template read<Bits, STEPS>(p, 0, step, 0, [&](int k, int j, Bits bits) { values[k].at[j] = bits; });
    lanes.write(p, step, values);
  });
}

KERNEL(copy_1_vector, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint8_t, STORES_VECTOR>(p); }
KERNEL(copy_1_spread, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint8_t, STORES_SPREAD>(p); }
KERNEL(copy_2_vector, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint16_t, STORES_VECTOR>(p); }
KERNEL(copy_2_spread, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint16_t, STORES_SPREAD>(p); }
KERNEL(copy_4_vector, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint32_t, STORES_VECTOR>(p); }
KERNEL(copy_4_single, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint32_t, STORES_SINGLE>(p); }
KERNEL(copy_8_single, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint64_t, STORES_SINGLE>(p); }
KERNEL(copy_16_single, MapArguments, MAP_MAX_THREADS, 3) { copy_tile<uint4, STORES_SINGLE>(p); }
