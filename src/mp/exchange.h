/* Moving every rank's window from or to an operand's shards. */
#ifndef RICCI_MP_EXCHANGE_H
#define RICCI_MP_EXCHANGE_H

#include "distributed/tiling.h"
#include "mp/planner.h"

typedef enum { REPLICA_NEAREST, REPLICA_FIRST, REPLICA_ALL } Replicas;

typedef struct Exchange {
  Planner *planner;
  OperandIndex operand, serves;
  Replicas replicas;
  const int *
      far_mode; /* the operand's mode for each of a window's, or -1 to broadcast; NULL if they are the same */
  /* Sets the near side of a rank's window, if it has one. */
  bool (*window_of)(const struct Exchange *exchange, int rank, Window *window);
  const void *context;
  int64_t round;
  /* This rank's window. */
  Address address;
  Dtype type;
  /* How elements arrive, if not as they are. */
  bool scatters, adds, scales;
} Exchange;

/* Adds this rank's actions. A message is no larger than a window, and takes the inbox or the outbox. */
Status exchange_schedule(const Exchange *exchange);

/* Completes a window with the far side, as that rank stores it. */
void exchange_aim(const Exchange *exchange, int holder, Window *window);

/* How many elements of the rank's window it does not hold itself. */
Status exchange_count_remote(const Exchange *exchange, int rank, double *elements);

#endif
