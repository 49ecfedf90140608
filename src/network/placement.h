/* Giving intermediate results their places in the workspace. */
#ifndef RICCI_NETWORK_PLACEMENT_H
#define RICCI_NETWORK_PLACEMENT_H

#include "network/schedule.h"

/* Sets every intermediate's strides and offset, and the schedule's bytes. Memory is used again once its
 * result has been consumed. */
Status placement_assign(Schedule *schedule);

#endif
