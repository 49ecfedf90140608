#include "cuda/services.h"

#include "cuda/context.h"
#include "cuda/driver.h"

static Status allocate(const Device *device, size_t bytes, void **memory) {
  bool borrowed = false;
  TRY(context_enter(device, &borrowed));
  Status status = DRIVER_CALL(cuMemAlloc_v2, memory, bytes);
  context_leave(borrowed);
  return status;
}

/* There is no second chance, so it is tried even if the context cannot be entered. */
static Status release(const Device *device, void *memory) {
  bool borrowed = false;
  (void)context_enter(device, &borrowed);
  Status status = DRIVER_CALL(cuMemFree_v2, memory);
  context_leave(borrowed);
  return status;
}

static Status synchronize(void) { return driver_status(driver.cuCtxSynchronize(), "cuCtxSynchronize"); }

/* Alone, cuMemcpy would ignore non-blocking streams, and could return before the data has arrived. */
static Status copy_and_wait(void *to, const void *from, size_t bytes) {
  TRY(synchronize());
  TRY(DRIVER_CALL(cuMemcpy, to, from, bytes));
  return synchronize();
}

static Status copy(const Device *device, void *to, const void *from, size_t bytes) {
  bool borrowed = false;
  TRY(context_enter(device, &borrowed));
  Status status = copy_and_wait(to, from, bytes);
  context_leave(borrowed);
  return status;
}

typedef struct {
  CUevent start, end;
} Stopwatch;

static Status measure(Stopwatch *watch, void *stream, Status (*work)(void *), void *argument,
                      double *microseconds) {
  TRY(DRIVER_CALL(cuEventCreate, &watch->start, 0));
  TRY(DRIVER_CALL(cuEventCreate, &watch->end, 0));
  TRY(DRIVER_CALL(cuEventRecord, watch->start, stream));
  TRY(work(argument));
  TRY(DRIVER_CALL(cuEventRecord, watch->end, stream));
  TRY(DRIVER_CALL(cuEventSynchronize, watch->end));
  float milliseconds = 0;
  TRY(DRIVER_CALL(cuEventElapsedTime, &milliseconds, watch->start, watch->end));
  *microseconds = 1e3 * milliseconds;
  return CUTENSOR_STATUS_SUCCESS;
}

static Status time_work(const Device *device, void *stream, Status (*work)(void *), void *argument,
                        double *microseconds) {
  bool borrowed = false;
  TRY(context_enter(device, &borrowed));
  Stopwatch watch = {nullptr, nullptr};
  Status status = measure(&watch, stream, work, argument, microseconds);
  if (watch.start) driver.cuEventDestroy_v2(watch.start);
  if (watch.end) driver.cuEventDestroy_v2(watch.end);
  context_leave(borrowed);
  return status;
}

const DeviceServices gpu_services = {.allocate = allocate,
                                     .release = release,
                                     .copy = copy,
                                     .time = time_work,
                                     .unless_capturing = context_call_unless_capturing};
