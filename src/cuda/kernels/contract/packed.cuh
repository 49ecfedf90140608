/* Where packed panels lie. */
#pragma once

#include "cuda/kernels/contract/packed.h"
#include "cuda/kernels/element.cuh"

template <typename Element, bool SPLIT>
struct Panels {
  static constexpr int PARTS = is_complex<Element> ? 2 : 1;
  static constexpr int BYTES = SPLIT ? SPLIT_PANEL_BYTES : PANEL_PART_BYTES;
  /* In elements. */
  static constexpr int DEPTH = (SPLIT ? SPLIT_PANEL_DEPTH : TF32_PANEL_DEPTH) / PARTS;

  static DEVICE int lines(int factor) { return factor == OPERAND_A ? PANEL_LINES : PANEL_LINES / PARTS; }

  static DEVICE uint32_t across(const TileParameters &p, int factor) {
    return factor == OPERAND_A ? p.order.row_tiles : p.order.column_tiles * (p.columns / lines(OPERAND_B));
  }

  static DEVICE uint32_t deep(const TileParameters &p) {
    return (p.lines.group[ROLE_K].size + DEPTH - 1) / DEPTH;
  }

  static DEVICE char *at(const TileParameters &p, int factor, uint32_t batch, uint32_t strip,
                         uint32_t depth) {
    return p.packed[factor] + (((uint64_t)batch * across(p, factor) + strip) * deep(p) + depth) * BYTES;
  }
};

/* The offset of a 16-byte unit in rows that the tensor cores read. */
DEVICE int swizzled_offset(int row, int unit) { return row * TILE_LINE_BYTES + (unit ^ row % 8) * 16; }
