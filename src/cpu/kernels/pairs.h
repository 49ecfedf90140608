/* The kernels of pairs.c that those of squares.c share. */
#ifndef RICCI_CPU_KERNELS_PAIRS_H
#define RICCI_CPU_KERNELS_PAIRS_H

#include "cpu/kernels/kernels.h"

bool pack_pairs(const PairTask *shared, Lookahead *ahead);
void multiply_pairs(const ProductTask *task, Lookahead *ahead);

#endif
