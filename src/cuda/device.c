/* Opening the GPUs that are there. */
#include <pthread.h>

#include "base/arithmetic.h"
#include "cuda/context.h"
#include "cuda/driver.h"
#include "cuda/gpu.h"
#include "cuda/images.h"
#include "cuda/jit/jit.h"
#include "cuda/models.h"
#include "cuda/services.h"
#include "cuda/strategies.h"

enum { OLDEST_ARCHITECTURE = 80 };

/* The share of the memory bus's peak that a copy reaches on an H100. */
constexpr double BUS_EFFICIENCY = 0.895;

static Status read_model(Device *device) {
  GpuModel *model = &device->gpu;
  int major = 0, minor = 0, l2_bytes = 0, clock_khz = 0, memory_khz = 0, bus_bits = 0;
  const struct {
    CUdevice_attribute attribute;
    int *value;
  } queries[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &model->multiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &model->threads_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &model->shared_bytes_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, &model->shared_bytes_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &l2_bytes},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &clock_khz},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &memory_khz},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &bus_bits},
  };
  for (int i = 0; i < COUNT_OF(queries); i++)
    TRY(DRIVER_CALL(cuDeviceGetAttribute, queries[i].value, queries[i].attribute, device->ordinal));
  model->architecture = 10 * major + minor;
  model->l2_bytes = l2_bytes;
  model_estimate_rates(model, clock_khz);
  /* The bus makes two transfers a clock. */
  device->bytes_per_microsecond = BUS_EFFICIENCY * 2 * (memory_khz / 1e3) * (bus_bits / 8.0);
  return CUTENSOR_STATUS_SUCCESS;
}

static Status check_usable(const Device *device) {
  if (!gpu_images[0].name)
    return fail(CUTENSOR_STATUS_NOT_SUPPORTED,
                "GPU %d (%s) is there, but this build has no GPU kernels: install nvcc and rebuild with "
                "-DRICCI_CUDA=ON, or set RICCI_DEVICE=cpu",
                device->ordinal, device->name);
  if (device->gpu.architecture < OLDEST_ARCHITECTURE)
    return fail(
        CUTENSOR_STATUS_ARCH_MISMATCH,
        "GPU %d (%s) is sm_%d, and the kernels need sm_%d or later: set RICCI_DEVICE=cpu to use the CPU",
        device->ordinal, device->name, device->gpu.architecture, OLDEST_ARCHITECTURE);
  int version = 0;
  TRY(DRIVER_CALL(cuDriverGetVersion, &version));
  if (version / 1000 < gpu_images_toolkit_version / 1000)
    return fail(
        CUTENSOR_STATUS_INSUFFICIENT_DRIVER,
        "the driver is for CUDA %d, and the kernels were compiled with CUDA %d: update it, rebuild with "
        "an older nvcc, or set RICCI_DEVICE=cpu",
        version / 1000, gpu_images_toolkit_version / 1000);
  return CUTENSOR_STATUS_SUCCESS;
}

/* Leaves the slot as it was on failure. */
static Status examine(int ordinal, Device *slot) {
  Device device = {.is_gpu = true,
                   .ordinal = ordinal,
                   .strategies = gpu_strategies,
                   .services = &gpu_services,
                   .specialise = jit_specialise,
                   .sparse = &gpu_sparse_engine,
                   .chains = &gpu_chain_engine};
  TRY(DRIVER_CALL(cuDeviceGetName, device.name, (int)sizeof device.name - 1, ordinal));
  TRY(read_model(&device));
  TRY(check_usable(&device));
  *slot = device;
  return CUTENSOR_STATUS_SUCCESS;
}

Status gpu_open(int ordinal, const Device **device) {
  static Device opened[MAX_GPUS];
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  *device = nullptr;
  int count = 0;
  TRY(driver_start(&count));
  if (count == 0) return CUTENSOR_STATUS_SUCCESS;
  if (ordinal == GPU_ORDINAL_CURRENT) {
    TRY(context_current_gpu(&ordinal));
    if (ordinal == CONTEXT_NONE) ordinal = 0;
  }
  if (ordinal < 0 || ordinal >= count)
    return fail(CUTENSOR_STATUS_INVALID_VALUE, "there is no GPU %d: the last one is %d", ordinal, count - 1);

  pthread_mutex_lock(&lock);
  Status status = opened[ordinal].is_gpu ? CUTENSOR_STATUS_SUCCESS : examine(ordinal, &opened[ordinal]);
  pthread_mutex_unlock(&lock);
  if (status == CUTENSOR_STATUS_SUCCESS) *device = &opened[ordinal];
  return status;
}

int gpu_toolkit_version(void) { return gpu_images_toolkit_version; }
