/* Packs both factors of a single-precision product, a panel to a block. */
#include "cuda/kernels/contract/pack_units.cuh"

static_assert(GATHERERS == PACK_THREADS);

template <typename Element, bool SPLIT>
DEVICE void pack(const TileParameters &p) {
  using Layout = Panels<Element, SPLIT>;
  constexpr int SLABS = SPLIT ? 2 : 1, SLAB_DEPTH = Layout::DEPTH / SLABS;
  const uint32_t deep = Layout::deep(p);
  const uint32_t in_a = p.lines.group[ROLE_BATCH].size * Layout::across(p, OPERAND_A) * deep;
  const int factor = block_index() < in_a ? OPERAND_A : OPERAND_B, lines = Layout::lines(factor);
  const uint32_t index = block_index() - (factor == OPERAND_A ? 0 : in_a), across = Layout::across(p, factor);
  const uint32_t batch = index / (across * deep), within = index % (across * deep);
  /* Neighbouring blocks follow the factor's contiguous direction. */
  const bool along_depth = p.depth_lanes_log2[factor] >= 2;
  const uint32_t strip = along_depth ? within / deep : within % across;
  const uint32_t depth = along_depth ? within % deep : within / across;

  auto offset_in_factor = [&](const Place &place) {
    return factor == OPERAND_A ? place.offset[OPERAND_A] : place.offset[OPERAND_B];
  };
  auto *source = reinterpret_cast<const char **>(shared_memory());
  char *gathered = shared_memory() + PACK_TABLE_BYTES;
  const Place line = locate(p.lines, factor == OPERAND_A ? ROLE_M : ROLE_N, strip * lines + thread_index());
  const int64_t start =
      offset_in_factor(locate(p.lines, ROLE_BATCH, batch)) + (line.exists ? offset_in_factor(line) : 0);
  source[thread_index()] =
      (factor == OPERAND_A ? p.arguments.a : p.arguments.b) + start * (int64_t)sizeof(Element);
  sync_block();
  wait_for_earlier_kernels();
  int steps = 0;
#pragma unroll 1
  for (int slab = 0; slab < SLABS; slab++) {
    const int lane = thread_index() % 32;
    const Place step = locate(p.lines, ROLE_K, depth * Layout::DEPTH + slab * SLAB_DEPTH + lane);
    const uint32_t exist = warp_ballot(step.exists && lane < SLAB_DEPTH);
    steps += __popc(exist) * Layout::PARTS;
    gather_lines<Element>(source, lines, gathered + slab * PANEL_PART_BYTES, p.depth_lanes_log2[factor],
                          offset_in_factor(step), exist);
  }
  copy_async_commit();
  copy_async_wait<0>();
  sync_block();

  char *panel = Layout::at(p, factor, batch, strip, depth);
  const bool doubles = lines < PANEL_LINES;
  const int unit = thread_index() % 8;
  uint32_t verdict = 0;
#pragma unroll 2
  for (int row = thread_index() / 8; row < PANEL_LINES; row += PACK_THREADS / 8) {
    auto values = read_unit<Element, 4 * SLABS>(gathered, doubles ? row / 2 : row, unit);
    if (doubles) values = as_real_column(values, row % 2, p.arguments.conjugate_b);
    verdict |= write_unit(values, panel, row, unit, steps);
  }
  if constexpr (SPLIT) {
    auto *verdicts = reinterpret_cast<uint32_t *>(source);
    verdict = warp_or(verdict);
    if (thread_index() % 32 == 0) verdicts[thread_index() / 32] = verdict;
    sync_block();
    if (thread_index() == 0)
      p.verdicts[block_index()] = (uint8_t)(verdicts[0] | verdicts[1] | verdicts[2] | verdicts[3]);
  }
}

KERNEL(pack_split_f32, TileParameters, PACK_THREADS, 6) { pack<float, true>(p); }
KERNEL(pack_split_c32, TileParameters, PACK_THREADS, 6) { pack<Complex<float>, true>(p); }
KERNEL(pack_tf32_f32, TileParameters, PACK_THREADS, 8) { pack<float, false>(p); }
KERNEL(pack_tf32_c32, TileParameters, PACK_THREADS, 8) { pack<Complex<float>, false>(p); }
