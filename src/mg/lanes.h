/* A GPU's streams, and the events that order work across them. */
#ifndef RICCI_MG_LANES_H
#define RICCI_MG_LANES_H

#include "cuda/driver_api.h"
#include "distributed/script.h"

/* Events are reused in turn. A reused one marks a later point of its stream, so waiting for it is still
 * right. */
enum { EVENTS_PER_LANE = 32 };

typedef struct {
  CUstream stream; /* the compute lane's is the caller's */
  CUevent event[EVENTS_PER_LANE];
  unsigned marks;
} Queue;

typedef struct {
  int ordinal;
  Queue queue[LANE_COUNT];
} Lanes;

/* A point that a lane's work will reach. With no queue, it has been reached. */
typedef struct {
  const Queue *queue;
  CUevent event;
} Mark;

/* The lanes start zeroed, and must be closed even after a failure. */
Status lanes_open(Lanes *lanes, int ordinal);
void lanes_close(Lanes *lanes);

/* As context_enter. The two calls below need it. */
Status lanes_enter(const Lanes *lanes, bool *borrowed);
Status queue_mark(Queue *queue, Mark *mark);
/* With no queue, this thread waits. */
Status queue_wait(const Queue *queue, Mark mark);

/* Makes the first `lane_count` lanes of every GPU wait for each other, and gives the point where they have
 * met. */
Status lanes_meet(Lanes *gpus, int gpu_count, int lane_count, Mark *meeting);

#endif
