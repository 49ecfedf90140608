/* Planning the butterfly kernel. Where extents are powers of two, as qubits' are, a layout is an order of
 * bits, and each round exchanges a bit of the lane's number for a bit of the vector's. */
#ifndef RICCI_CPU_BUTTERFLY_H
#define RICCI_CPU_BUTTERFLY_H

#include "cpu/move.h"

/* Returns false if the nest does not suit it. Otherwise raises each step, from 1, to what a piece covers. */
bool butterfly_plan(Butterfly *butterfly, const MoveNest *nest, int64_t width, int64_t *step);

#endif
