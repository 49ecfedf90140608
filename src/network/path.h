/* NumPy's form of an order: pairs of places in a list, from which each step takes its factors and to whose
 * end it adds its result. */
#ifndef RICCI_NETWORK_PATH_H
#define RICCI_NETWORK_PATH_H

#include "network/network.h"

Status path_to_order(const int32_t *path, int input_count, Pair *order);
Status path_from_order(const Pair *order, int input_count, int32_t *path);

#endif
