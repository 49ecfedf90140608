/* The arithmetic kernels for one instruction set and one type of lane. */
#include "cpu/kernels/convert.h"
#include "cpu/kernels/elementwise.h"
#include "cpu/kernels/fold.h"
#include "cpu/kernels/product.h"
#include "cpu/kernels/unary.h"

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
    .fold_lanes = fold_lanes,
    .fold_lines = fold_lines,
    .multiply = multiply,
};
