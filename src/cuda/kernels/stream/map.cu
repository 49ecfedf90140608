/* Maps and short folds of MAP_INPUTS inputs, whose arithmetic is in the type ARITHMETIC. */
#include "cuda/kernels/stream/batch.cuh"
#include "cuda/kernels/stream/map_tile.cuh"

using T = ARITHMETIC;

/* A thread's values in a few steps of the output's sweep. */
template <Stores STORES>
struct Outputs {
  static constexpr int LANES = MapLanes<STORES>::COUNT, STEPS = (LANES > 1 ? 64 : 32) / sizeof(T) / LANES;
  using Values = Batch<T, LANES * STEPS>;
  const MapArguments &p;
  const MapLanes<STORES> &lanes;
  uint32_t step;

  DEVICE Values read(int i, uint32_t offset) const {
    const Stage &stage = p.input[i].stage;
    Values values;
    with_image_type<T>(stage.type, [&](auto stored) {
      lanes.template read<decltype(stored), STEPS>(p, i, step, offset, [&](int k, int j, auto element) {
        values.at[k * LANES + j] = convert<T>(element);
      });
    });
    apply_to_batch(stage.unary, stage.type, i == 0, values);
    return values;
  }

  DEVICE void write(const Values &values) const {
    with_image_type<T>(p.output.type, [&](auto stored) {
      Vector<decltype(stored), LANES> vectors[STEPS];
#pragma unroll
      for (int j = 0; j < LANES * STEPS; j++)
        vectors[j / LANES].at[j % LANES] = convert<decltype(stored)>(values.at[j]);
      lanes.write(p, step, vectors);
    });
  }

  DEVICE Values term(int i) const {
    const MapInput &input = p.input[i];
    Values values;
    if (input.stage.data) {
      values = read(i, 0);
      scale_batch(input.factor, values);
    } else {
      values.assign([&](int) { return from_scalar<T>(input.factor.value); });
    }
    return values;
  }

  DEVICE Values map() const {
    Values result = term(0);
#pragma unroll
    for (int i = 1; i < MAP_INPUTS; i++)
      if (p.input[i].present) join_batch(p.input[i].binary, p.arithmetic, result, term(i));
    return result;
  }

  DEVICE Values fold_terms() const {
    Values result = {};
#pragma unroll 1
    for (int k = 0; k < p.terms; k++) {
      Values a = read(0, p.input[0].term_offset[k]);
      if (MAP_INPUTS == MAX_INPUTS && p.input[1].present) {
        Values b = read(1, p.input[1].term_offset[k]);
        result.assign([&](int j) { return multiply_add(a.at[j], b.at[j], result.at[j]); });
      } else if (k == 0) {
        result = a;
      } else {
        join_batch(p.fold_op, p.arithmetic, result, a);
      }
    }
    scale_batch(p.input[0].factor, result);
    return result;
  }

  DEVICE Values fold() const {
    constexpr int C = MAP_INPUTS - 1;
    Values result = p.input[0].stage.data ? fold_terms() : Values{};
    if (p.input[C].stage.data) join_batch(CUTENSOR_OP_ADD, p.arithmetic, result, term(C));
    return result;
  }
};

template <bool FOLDS, Stores STORES>
DEVICE void compute_tile(const MapArguments &p) {
  MapLanes<STORES> lanes;
  lanes.template prepare<least_element_bytes<T>>(p);
#pragma unroll 1
  for (uint32_t step = 0; step < p.output.sweep.step_count; step += Outputs<STORES>::STEPS) {
    Outputs<STORES> outputs = {p, lanes, step};
    if constexpr (FOLDS)
      outputs.write(outputs.fold());
    else
      outputs.write(outputs.map());
  }
}

KERNEL(map_single, MapArguments, MAP_MAX_THREADS, 2) { compute_tile<false, STORES_SINGLE>(p); }
#ifdef WITH_MANY_LANES
KERNEL(map_vector, MapArguments, MAP_MAX_THREADS, 2) { compute_tile<false, STORES_VECTOR>(p); }
KERNEL(map_spread, MapArguments, MAP_MAX_THREADS, 2) { compute_tile<false, STORES_SPREAD>(p); }
#endif
#if MAP_INPUTS > 1
KERNEL(fold_short, MapArguments, MAP_MAX_THREADS, 2) { compute_tile<true, STORES_SINGLE>(p); }
#endif
