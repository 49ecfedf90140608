/* The arithmetic kernels for one instruction set and one type of lane. */
#include "cpu/kernels/convert.h"
#include "cpu/kernels/elementwise.h"
#include "cpu/kernels/fold.h"
#include "cpu/kernels/product.h"
#include "cpu/kernels/unary.h"
#if LANE_IS_FLOAT && LANE_BYTES == 4
#include "cpu/kernels/half_map.h"
#endif

const ArithmeticKernels KERNEL_TABLE = {
    .vector_bytes = VECTOR_BYTES,
    .widen = widen,
    .narrow = narrow,
    .complexify = complexify,
    .unary = unary,
    .fill = fill,
    .scale = scale,
    .combine = combine,
    .combine_line = combine_line,
#if LANE_IS_FLOAT && LANE_BYTES == 4
    .combine_halves = combine_halves,
#endif
    .fold_lanes = fold_lanes,
    .fold_lines = fold_lines,
    .multiply = multiply,
};
