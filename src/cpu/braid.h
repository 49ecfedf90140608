/* Planning a Braid: the smallest block that is whole quads in both layouts. */
#ifndef RICCI_CPU_BRAID_H
#define RICCI_CPU_BRAID_H

#include "cpu/move.h"

/* Sets how much of each loop the block takes, in steps that start as 1. Returns how many quads it has, or 0
 * if no braid holds it. The width is an element's. */
int braid_choose_block(const MoveNest *nest, int64_t width, int64_t *step);

void braid_plan(Braid *braid, const MoveNest *nest, int64_t width, const int64_t *step);

#endif
