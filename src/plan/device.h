/* A device, as the planner sees it. Back ends fill one in; it lives as long as the process. */
#ifndef RICCI_PLAN_DEVICE_H
#define RICCI_PLAN_DEVICE_H

#include <stddef.h>
#include <stdint.h>

#include "base/status.h"
#include "problem/problem.h"

typedef struct Device Device;
typedef struct Strategy Strategy;
typedef struct Step Step;
typedef struct SparseEngine SparseEngine;
typedef struct ChainEngine ChainEngine;

/* All that ranking needs, so that plans can be made for a card that is not there. */
typedef struct {
  int architecture; /* 80, 86, 90... */
  int multiprocessors;
  int threads_per_multiprocessor;
  int shared_bytes_per_block, shared_bytes_per_multiprocessor;
  int64_t l2_bytes;
  /* Peak rates of the whole card, in operations a microsecond. */
  double f32_rate, f64_rate, f64_tensor_rate, tf32_tensor_rate, half_tensor_rate;
} GpuModel;

/* Memory and time on the device, for programs that have no CUDA of their own. */
typedef struct {
  Status (*allocate)(const Device *device, size_t bytes, void **memory);
  Status (*release)(const Device *device, void *memory);
  /* Either side may be on the host. Returns once all earlier work and the copy are done. */
  Status (*copy)(const Device *device, void *to, const void *from, size_t bytes);
  /* Calls `work`, which enqueues on the stream, waits for it, and gives the time that it took there. */
  Status (*time)(const Device *device, void *stream, Status (*work)(void *), void *argument,
                 double *microseconds);
  /* Calls `work`, which may allocate and wait, unless the stream is being captured into a graph. A capture on
   * another stream is left unharmed. NULL for a device that has no graphs. */
  Status (*unless_capturing)(const Device *device, void *stream, Status (*work)(void *), void *argument,
                             bool *called);
} DeviceServices;

enum { DEVICE_ORDINAL_ABSENT = -1 };

struct Device {
  char name[96];
  bool is_gpu;
  int ordinal; /* a GPU's CUDA ordinal; plans for an absent one can be built and described, but not run */
  double bytes_per_microsecond;
  GpuModel gpu;
  const Strategy *const *strategies; /* ends with NULL */
  const DeviceServices *services;
  /* Compiles a step's kernels with its constants; NULL for a device that cannot. The step must outlast the
   * result, which is left as it was if there is nothing to compile or no compiler. */
  Status (*specialise)(const Problem *problem, const Step *step, Step *specialised);
  const SparseEngine *sparse;
  const ChainEngine *chains; /* NULL for a device that fuses nothing */
};

static inline bool device_is_absent(const Device *device) {
  return device->is_gpu && device->ordinal == DEVICE_ORDINAL_ABSENT;
}

#endif
