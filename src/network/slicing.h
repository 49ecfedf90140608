/* Cutting labels into chunks until the intermediate results fit. */
#ifndef RICCI_NETWORK_SLICING_H
#define RICCI_NETWORK_SLICING_H

#include "network/order.h"
#include "network/schedule.h"

double schedule_rough_microseconds(const Schedule *schedule, Roofline roofline);

/* Stops once the schedule's bytes are within the target, or no cut is left to make. The cuts come in the same
 * order whatever the target, so a limit that was once enough always is. */
Status slicing_fit(Schedule *schedule, Roofline roofline, uint64_t target_bytes);

#endif
