/* A warp's patch of a tile: layers of 16 rows, 64 apart, by groups of 8 columns, 16 apart; and the ways to
 * add one slice of a stage to its sums. */
#pragma once

#include "cuda/kernels/sparse/fragments.cuh"
#include "cuda/kernels/sparse/tiles.h"

constexpr int LAYERS = SPARSE_ROWS / 64, GROUPS = TEAM_COLUMNS / 8 / Core::PARTS;

/* Where the patch's factors lie in a stage. */
struct PatchLines {
  StagedLines rows, columns;
  int first_column;
};

struct TensorPatch {
  static constexpr bool UNROLLS = true;
  Core::Sums sums[LAYERS][GROUPS];

  DEVICE Element result(int layer, int group, int i) const { return Core::result(sums[layer][group], i); }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add(const PatchLines &lines, int slice, bool conjugate_b) {
    Core::Left a[USED_LAYERS];
#pragma unroll
    for (int i = 0; i < USED_LAYERS; i++) a[i] = lines.rows.left(64 * i, slice);
#pragma unroll
    for (int j = 0; j < USED_GROUPS; j++) {
      const Core::Right b = lines.columns.right(lines.first_column, 8 * TEAMS * j, slice, conjugate_b);
#pragma unroll
      for (int i = 0; i < USED_LAYERS; i++) Core::multiply(sums[i][j], a[i], b);
    }
  }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add_two(const PatchLines &lines, bool conjugate_b) {
    if constexpr (StagedLines::TURNS) {
      add_by_parts<USED_LAYERS, USED_GROUPS>(lines, conjugate_b);
    } else {
      add<USED_LAYERS, USED_GROUPS>(lines, 0, conjugate_b);
      add<USED_LAYERS, USED_GROUPS>(lines, 1, conjugate_b);
    }
  }

  /* Two complex slices as four products of parts, which needs no word in two places: moving registers takes
   * the tensor cores' time. For a lane that has its parts turned, two changes of sign put the sums right. */
  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add_by_parts(const PatchLines &lines, bool conjugate_b) {
    const bool turned = lines.rows.is_turned();
    const bool negates_a[2] = {turned && !conjugate_b, turned && conjugate_b},
               negates_b[2] = {false, turned != conjugate_b};
    double a[USED_LAYERS][2][4];
#pragma unroll
    for (int n = 0; n < 8 * USED_LAYERS; n++) {
      const int layer = n / 8, part = n / 4 % 2;
      a[layer][part][n % 4] =
          DoubleUnit::negated(lines.rows.word(n % 2 * 8, 64 * layer, n / 2 % 2, part), negates_a[part]);
    }
#pragma unroll
    for (int j = 0; j < USED_GROUPS; j++) {
      double b[2][2];
#pragma unroll
      for (int n = 0; n < 4; n++)
        b[n / 2][n % 2] = DoubleUnit::negated(
            lines.columns.word(lines.first_column, 8 * TEAMS * j, n % 2, n / 2), negates_b[n / 2]);
#pragma unroll
      for (int n = 0; n < 4 * USED_LAYERS; n++) {
        const int layer = n % USED_LAYERS, sum = n / USED_LAYERS % 2, part = n / USED_LAYERS / 2;
        const double own[2] = {part > sum ? -b[1][0] : b[sum ^ part][0],
                               part > sum ? -b[1][1] : b[sum ^ part][1]};
        mma_f64(sums[layer][j].part[sum % Core::PARTS], a[layer][part], own);
      }
    }
  }
};

/* For single precision on cards whose double precision is slow. */
struct PlainPatch {
  static constexpr bool UNROLLS = false;
  Element sums[LAYERS][GROUPS][4];

  DEVICE Element result(int layer, int group, int i) const { return sums[layer][group][i]; }

  template <int USED_LAYERS, int USED_GROUPS>
  DEVICE void add(const PatchLines &lines, int slice, bool conjugate_b) {
    const int lane = lines.rows.lane;
#pragma unroll 1
    for (int step = slice * Core::DEPTH; step < (slice + 1) * Core::DEPTH; step++) {
      Element a[2 * USED_LAYERS];
#pragma unroll
      for (int i = 0; i < 2 * USED_LAYERS; i++)
        a[i] = lines.rows.at(lane / 4 + i % 2 * 8, i / 2 * 64, 0, step);
#pragma unroll
      for (int j = 0; j < 2 * USED_GROUPS; j++) {
        const Element b =
            conjugate_if(conjugate_b, lines.columns.at(lines.first_column + lane % 4 * 2 + j % 2,
                                                       j / 2 * 8 * TEAMS, 0, step));
#pragma unroll
        for (int i = 0; i < 2 * USED_LAYERS; i++) {
          Element &sum = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
          sum = multiply_add(a[i], b, sum);
        }
      }
    }
  }
};
