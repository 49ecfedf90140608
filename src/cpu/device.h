/* The CPU, as its strategies see it. */
#ifndef RICCI_CPU_DEVICE_H
#define RICCI_CPU_DEVICE_H

#include "cpu/isa.h"
#include "plan/strategy.h"

typedef struct {
  Device device;
  const InstructionSet *isa;
  int threads;
  bool has_roomy_cache; /* its first level holds what is fetched ahead beside what is in use */
} CpuDevice;

static inline const CpuDevice *cpu_device(const Device *device) { return (const CpuDevice *)device; }

/* What one core is taken to read and write in a microsecond. */
enum { CORE_BYTES_PER_MICROSECOND = 25000 };

/* How many threads that much work can keep busy. */
int cpu_threads_for(const Device *device, double core_microseconds);

extern const Strategy cpu_map_strategy, cpu_fold_strategy, cpu_contract_strategy;
extern const SparseEngine cpu_sparse_engine;

#endif
