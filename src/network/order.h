/* Choosing the order in which a network's inputs are multiplied, two at a time. */
#ifndef RICCI_NETWORK_ORDER_H
#define RICCI_NETWORK_ORDER_H

#include "network/network.h"
#include "plan/device.h"

/* Rough speeds of a device on a network's type, for choices too many to ask the planner about. */
typedef struct {
  double flops_per_microsecond; /* a complex operation counts as one */
  double elements_per_microsecond;
  double microseconds_a_step;
} Roofline;

Roofline roofline_of(const Network *network, const Device *device);

/* Fills one pair for each input but the last. `flops`, unless NULL, gets the order's cost as NumPy counts it.
 * The same network and goal always give the same order. */
Status order_find(const Network *network, OrderGoal goal, const Device *device, Pair *order, double *flops);

#endif
