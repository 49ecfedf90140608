#include "mg/lanes.h"

#include "cuda/context.h"
#include "cuda/driver.h"

Status lanes_enter(const Lanes *lanes, bool *borrowed) {
  return context_enter(&(Device){.ordinal = lanes->ordinal}, borrowed);
}

static Status create_queues(Lanes *lanes) {
  for (Lane lane = 0; lane < LANE_COUNT; lane++) {
    Queue *queue = &lanes->queue[lane];
    if (lane != LANE_COMPUTE) TRY(DRIVER_CALL(cuStreamCreate, &queue->stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < EVENTS_PER_LANE; i++)
      TRY(DRIVER_CALL(cuEventCreate, &queue->event[i], CU_EVENT_DISABLE_TIMING));
  }
  return CUTENSOR_STATUS_SUCCESS;
}

Status lanes_open(Lanes *lanes, int ordinal) {
  int gpu_count = 0;
  bool borrowed = false;
  lanes->ordinal = ordinal;
  TRY(driver_start(&gpu_count));
  TRY(lanes_enter(lanes, &borrowed));
  Status status = create_queues(lanes);
  context_leave(borrowed);
  return status;
}

void lanes_close(Lanes *lanes) {
  for (Lane lane = 0; lane < LANE_COUNT; lane++) {
    Queue *queue = &lanes->queue[lane];
    if (lane != LANE_COMPUTE && queue->stream) driver.cuStreamDestroy_v2(queue->stream);
    for (int i = 0; i < EVENTS_PER_LANE; i++)
      if (queue->event[i]) driver.cuEventDestroy_v2(queue->event[i]);
  }
}

Status queue_mark(Queue *queue, Mark *mark) {
  *mark = (Mark){queue, queue->event[queue->marks++ % EVENTS_PER_LANE]};
  return DRIVER_CALL(cuEventRecord, mark->event, queue->stream);
}

Status queue_wait(const Queue *queue, Mark mark) {
  if (!mark.queue || mark.queue == queue) return CUTENSOR_STATUS_SUCCESS;
  return queue ? DRIVER_CALL(cuStreamWaitEvent, queue->stream, mark.event, 0)
               : DRIVER_CALL(cuEventSynchronize, mark.event);
}

/* The lane waits for one mark, and then, if asked, sets another. */
static Status relay(Lanes *lanes, Lane lane, Mark after, Mark *mark) {
  bool borrowed = false;
  TRY(lanes_enter(lanes, &borrowed));
  Status status = queue_wait(&lanes->queue[lane], after);
  if (!status && mark) status = queue_mark(&lanes->queue[lane], mark);
  context_leave(borrowed);
  return status;
}

/* The first lane waits for all the others, and then they for it. */
Status lanes_meet(Lanes *gpus, int gpu_count, int lane_count, Mark *meeting) {
  const Mark reached = {nullptr, nullptr};
  for (int i = 1; i < gpu_count * lane_count; i++) {
    Mark arrival;
    TRY(relay(&gpus[i / lane_count], i % lane_count, reached, &arrival));
    TRY(relay(gpus, LANE_COMPUTE, arrival, nullptr));
  }
  TRY(relay(gpus, LANE_COMPUTE, reached, meeting));
  for (int i = 1; i < gpu_count * lane_count; i++)
    TRY(relay(&gpus[i / lane_count], i % lane_count, *meeting, nullptr));
  return CUTENSOR_STATUS_SUCCESS;
}
