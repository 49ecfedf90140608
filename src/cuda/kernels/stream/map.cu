/* Every map whose arithmetic is in the type ARITHMETIC. */
#include "cuda/kernels/stream/batch.cuh"
#include "cuda/kernels/stream/map_tile.cuh"

template <typename T, int WIDTH, int STEPS>
DEVICE Batch<T, WIDTH * STEPS> term_of(const MapInput &input, int i,
                                       const MapLanes<MAP_MAX_INPUTS, WIDTH> &lanes, uint32_t step) {
  Batch<T, WIDTH * STEPS> term;
  if (!input.stage.data) {
    term.assign([&](int) { return from_scalar<T>(input.factor.value); });
    return term;
  }
  with_storage_type<T>(input.stage.type, [&](auto stored) {
    Vector<decltype(stored), WIDTH> vectors[STEPS];
    lanes.read(input, i, step, vectors);
    term.assign([&](int j) { return convert<T>(vectors[j / WIDTH].at[j % WIDTH]); });
  });
  apply_to_batch(input.stage.unary, term);
  scale_batch(input.factor, term);
  return term;
}

template <typename T, int WIDTH, int STEPS>
DEVICE void map_tile(const MapArguments &p) {
  MapLanes<MAP_MAX_INPUTS, WIDTH> lanes;
  lanes.prepare(p);
#pragma unroll 1
  for (uint32_t step = 0; step < p.output.sweep.step_count; step += STEPS) {
    auto result = term_of<T, WIDTH, STEPS>(p.input[0], 0, lanes, step);
#pragma unroll
    for (int i = 1; i < MAP_MAX_INPUTS; i++) {
      if (i >= p.input_count) break;
      auto term = term_of<T, WIDTH, STEPS>(p.input[i], i, lanes, step);
      with_binary<T>(p.input[i].binary, p.arithmetic, [&](auto combine) {
        result.assign([&](int j) { return combine(result.at[j], term.at[j]); });
      });
    }
    with_storage_type<T>(p.output.type, [&](auto stored) {
      Vector<decltype(stored), WIDTH> vectors[STEPS];
#pragma unroll
      for (int j = 0; j < WIDTH * STEPS; j++)
        vectors[j / WIDTH].at[j % WIDTH] = convert<decltype(stored)>(result.at[j]);
      lanes.write(p.output, step, vectors);
    });
  }
}

KERNEL(map_narrow, MapArguments, MAP_MAX_THREADS, 2) { map_tile<ARITHMETIC, 1, 32 / sizeof(ARITHMETIC)>(p); }
#ifdef WIDE
KERNEL(map_wide, MapArguments, MAP_MAX_THREADS, 2) {
  map_tile<ARITHMETIC, WIDE, 64 / WIDE / sizeof(ARITHMETIC)>(p);
}
#endif
