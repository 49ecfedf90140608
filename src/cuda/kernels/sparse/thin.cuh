/* The thin kernel, for products that memory bounds: tall blocks of A against small ones of B. Each block of A
 * is read once for all the outputs of its bundle. Tiles pass through shared memory both ways, so that A is
 * read and D written in their own orders, and the next tile is on its way while one is stored. */
#pragma once

#include "cuda/kernels/sparse/operands.cuh"
#include "cuda/kernels/sparse/thin.h"

struct ThinTile {
  Address part[THIN_MAX_PARTS], addend[THIN_MAX_PARTS];
  int limit[THIN_MAX_CUTS + 1];
};

struct ThinHeader {
  ThinTile tile[2];
  Address block[THIN_MAX_PARTS + THIN_MAX_PAIRS], addend[THIN_MAX_PARTS];
};
static_assert(sizeof(ThinHeader) <= THIN_HEADER_BYTES);

struct Thin {
  static constexpr int BATCH = 3, WARPS = THIN_THREADS / 32;
  const SparseParameters &p;
  const ThinTask task;
  const int lane = thread_index() % 32, warp = thread_index() / 32;

  DEVICE static ThinHeader &header() { return *reinterpret_cast<ThinHeader *>(shared_memory()); }
  template <typename T>
  DEVICE static T *in_record(uint32_t bytes) {
    return reinterpret_cast<T *>(shared_memory() + THIN_HEADER_BYTES + bytes);
  }
  DEVICE static const Bundle &bundle() { return *in_record<Bundle>(0); }
  DEVICE static const ThinPart &part(int i) { return in_record<ThinPart>(sizeof(Bundle))[i]; }
  DEVICE static int parts() { return bundle().inputs + bundle().outputs; }
  DEVICE Element *small_matrix() const { return in_record<Element>(task.record_quads * sizeof(Quad)); }
  /* The tile's steps, then its columns. */
  DEVICE Element *lines() const { return small_matrix() + bundle().factor_count; }

  DEVICE void locate_tile(uint32_t index, ThinTile &tile) const {
    const int i = THIN_THREADS - 1 - thread_index(); /* the last warps have the least to multiply */
    if (i >= parts()) return;
    const Address block = header().block[i], addend = header().addend[i];
    Address offset = 0;
#pragma unroll 1
    for (int c = 0; c < bundle().cut_count; c++) {
      const ThinCut &cut = in_record<ThinCut>(bundle().cuts)[c];
      const uint32_t rest = divide(index, cut.tiles), digit = index - rest * cut.tiles.value;
      offset += digit * in_record<int64_t>(part(i).tile_strides)[c];
      if (i == 0) tile.limit[c] = cut.extent - (int)digit * cut.box;
      index = rest;
    }
    if (i == 0) tile.limit[THIN_WHOLE] = INT32_MAX;
    tile.part[i] = block + offset;
    tile.addend[i] = addend ? addend + offset : 0;
  }

  /* Calls move(count, part's number, offset in its block, further offsets, elements in shared memory, how far
   * apart) for this thread's elements, with a count known when compiling. Warps take 32 elements at a time,
   * in turn. */
  template <typename Move>
  DEVICE void for_elements(const ThinTile &tile, int begin, int end, Move move) const {
    int turn = warp;
#pragma unroll 1
    for (int i = begin; i < end; i++) {
      const ThinPart share = part(i);
#pragma unroll 1
      for (; 32 * turn < share.elements; turn += WARPS) {
        uint32_t index = 32 * turn + lane;
        int outside = 0, place = share.place;
        Address offset = 0;
#pragma unroll 1
        for (int j = 0; j < share.loop_count; j++) {
          const ThinLoop loop = in_record<ThinLoop>(share.loops)[j];
          const uint32_t rest = divide(index, loop.extent), digit = index - rest * loop.extent.value;
          outside |= tile.limit[(int)loop.cut] - 1 - (int)digit;
          offset += digit * loop.stride;
          place += (int)digit * loop.place;
          index = rest;
        }
        if (outside < 0 || index != 0) continue;
        const Address *further = in_record<Address>(share.offsets);
        Element *element = lines() + place;
        int left = share.offset_count;
#pragma unroll 1
        for (; left >= BATCH; left -= BATCH, further += BATCH, element += BATCH * share.offset_place)
          move(std::integral_constant<int, BATCH>{}, i, offset, further, element, share.offset_place);
#pragma unroll 1
        for (; left > 0; left--, further++, element += share.offset_place)
          move(std::integral_constant<int, 1>{}, i, offset, further, element, 0);
      }
      turn -= (share.elements + 31) >> 5;
    }
  }

  DEVICE void load_small_matrix() const {
    with_operand_type(p, OPERAND_B, [&](auto stored) {
#pragma unroll 1
      for (int i = thread_index(); i < bundle().factor_count; i += THIN_THREADS) {
        const ThinFactor factor = in_record<ThinFactor>(bundle().factors)[i];
        start_copies<decltype(stored), 1>([&](int) {
          return Copy{true, factor.pair < THIN_MAX_PAIRS,
                      header().block[parts() + factor.pair % THIN_MAX_PAIRS] + factor.offset,
                      reinterpret_cast<char *>(small_matrix() + i)};
        });
      }
    });
  }

  DEVICE void load(const ThinTile &tile) const {
    with_operand_type(p, OPERAND_A, [&](auto stored) {
      for_elements(tile, 0, bundle().inputs,
                   [&](auto count, int i, Address offset, const Address *further, Element *to, int apart) {
                     constexpr int COUNT = decltype(count)::value;
                     Address from[COUNT];
#pragma unroll
                     for (int j = 0; j < COUNT; j++) from[j] = tile.part[i] + offset + further[j];
                     start_copies<decltype(stored), COUNT>([&](int j) {
                       return Copy{true, true, from[j], reinterpret_cast<char *>(to + j * apart)};
                     });
                   });
    });
  }

  DEVICE void store(const ThinTile &tile, bool has_sums) const {
    for_elements(
        tile, bundle().inputs, parts(),
        [&](auto count, int i, Address offset, const Address *further, const Element *from, int apart) {
          constexpr int COUNT = decltype(count)::value;
          Element sums[COUNT];
          Address d[COUNT];
#pragma unroll
          for (int j = 0; j < COUNT; j++)
            sums[j] = from[j * apart], d[j] = tile.part[i] + offset + further[j];
          write_results<true>(
              p, sums, has_sums, p.adds && tile.addend[i] != 0, [&](int j) { return d[j]; },
              [&](int j) { return tile.addend[i] + offset + further[j]; });
        });
  }

  /* The small matrix has its columns dealt, so that a thread's two results lie 4 columns apart. */
  DEVICE void multiply(int depth) const {
    const int pitch = bundle().pitch, columns = bundle().columns, row_groups = (bundle().rows + 15) / 16;
    const int slices = (bundle().depth + Core::DEPTH - 1) / Core::DEPTH, t = lane % 4;
    Element *const own = lines() + t * pitch + lane / 4, *const results = own + bundle().depth * pitch;
    int turn = warp;
#pragma unroll 1
    for (int column = 0; column < columns; column += 8, turn -= row_groups) {
#pragma unroll 1
      for (; turn < row_groups; turn += WARPS) {
        const Element *a = own + 16 * turn;
        const Core::Line *b =
            reinterpret_cast<const Core::Line *>(small_matrix()) + column / 8 * slices * 32 + lane;
        Core::Sums sums = {};
        const auto add_slice = [&](int steps) {
          Core::Line upper = {}, lower = {};
#pragma unroll
          for (int i = 0; i < Core::STEPS; i++)
            if (t + 4 * i < steps) upper.step[i] = a[4 * i * pitch], lower.step[i] = a[4 * i * pitch + 8];
          Core::multiply(sums, Core::left(upper, lower), Core::right(*b, p.conjugate_b));
          a += Core::DEPTH * pitch, b += 32;
        };
        int left = depth;
#pragma unroll 1
        for (; left > Core::DEPTH; left -= 2 * Core::DEPTH)
          add_slice(INT32_MAX), add_slice(left - Core::DEPTH);
        if (left > 0) add_slice(left);
#pragma unroll
        for (int i = 0; i < 4; i++)
          if (const int to = column + i % 2 * 4; to + t < columns)
            results[to * pitch + 16 * turn + i / 2 * 8] = Core::result(sums, i);
      }
    }
  }

  DEVICE void run() const {
    const int own = THIN_THREADS - 1 - thread_index();
    uint32_t block = 0;
    if (own < THIN_MAX_PARTS + THIN_MAX_PAIRS)
      block = reinterpret_cast<const uint32_t *>(p.tables + task.blocks)[own];
#pragma unroll 1
    for (uint32_t i = thread_index(); i < task.record_quads; i += THIN_THREADS)
      in_record<Quad>(0)[i] = p.tables[task.record + i];
    sync_block();
    wait_for_earlier_kernels();
    if (const int i = own; i < parts() + bundle().inputs * bundle().outputs) {
      const bool is_input = i < bundle().inputs, is_part = i < parts();
      header().block[i] = block_address(p, is_input ? OPERAND_A : is_part ? OPERAND_D : OPERAND_B, block);
      if (is_part) header().addend[i] = is_input ? 0 : block_address(p, OPERAND_C, block);
    }
    const int depth = p.multiplies ? bundle().depth : 0;
#pragma unroll 1
    for (uint32_t i = 0; i <= task.tiles; i++) {
      if (i < task.tiles) locate_tile(task.first_tile + i, header().tile[i % 2]);
      if (i > 0) multiply(depth);
      sync_block();
      if (i < task.tiles && depth > 0) load(header().tile[i % 2]);
      if (i > 0) {
        store(header().tile[(i - 1) % 2], depth > 0);
      } else if (depth > 0)
        load_small_matrix();
      if (i == task.tiles) break;
      copy_async_commit();
      copy_async_wait<0>();
      sync_block();
    }
  }
};
