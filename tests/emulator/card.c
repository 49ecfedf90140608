#include "card.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

/* With so few, small problems meet persistent loops and splits. */
enum { FEW_MULTIPROCESSORS = 3, KIB = 1 << 10, MIB = 1 << 20 };

static const Card cards[] = {
    {"sm_90", 90, 132, 2048, 228 * KIB, 50 * MIB, 1980000, 2619000, 5120, false},
    {"sm_75", 75, 40, 1024, 64 * KIB, 4 * MIB, 1590000, 5001000, 256, false},
    {"sm_80", 80, 108, 2048, 164 * KIB, 40 * MIB, 1410000, 1593000, 5120, false},
    {"sm_86", 86, 82, 1536, 100 * KIB, 6 * MIB, 1695000, 9751000, 384, false},
    {"sm_89", 89, 128, 1536, 100 * KIB, 72 * MIB, 2520000, 10501000, 384, false},
    {"sm_120", 120, 170, 1536, 100 * KIB, 96 * MIB, 2407000, 14001000, 512, false},
};

Card card;

static thread_local char message[1200];

CUresult refuse(CUresult result, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return result;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_SUCCESS ? "no error" : message;
  return CUDA_SUCCESS;
}

/* Cache and bandwidth shrink along, so that the planner weighs its choices as on the whole card. */
static void keep_few_multiprocessors(void) {
  card.l2_bytes = card.l2_bytes / card.multiprocessors * FEW_MULTIPROCESSORS;
  card.memory_khz = card.memory_khz / card.multiprocessors * FEW_MULTIPROCESSORS;
  card.multiprocessors = FEW_MULTIPROCESSORS;
}

CUresult cuInit(unsigned flags) {
  if (flags != 0) return refuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
  if (card.name) return CUDA_SUCCESS;
  const char *name = getenv("RICCI_EMULATOR_GPU"), *mode = getenv("RICCI_EMULATOR_MODE");
  if (!name) name = cards[0].name;
  if (!mode) mode = "small";
  if (strcmp(name, "none") == 0) return refuse(CUDA_ERROR_NO_DEVICE, "no device");
  bool small = strcmp(mode, "small") == 0, dry = strcmp(mode, "dry") == 0;
  if (!small && !dry && strcmp(mode, "whole") != 0)
    return refuse(CUDA_ERROR_INVALID_VALUE, "RICCI_EMULATOR_MODE is '%s', not small, whole or dry", mode);
  for (int i = 0; i < COUNT_OF(cards); i++)
    if (strcmp(name, cards[i].name) == 0) card = cards[i];
  if (!card.name)
    return refuse(CUDA_ERROR_INVALID_VALUE, "RICCI_EMULATOR_GPU names no known card: '%s'", name);
  if (small) keep_few_multiprocessors();
  card.dry_run = dry;
  return CUDA_SUCCESS;
}

/* The system keeps some of each block's. */
int card_shared_bytes_per_block(void) { return card.shared_bytes_per_multiprocessor - KIB; }

CUresult cuDriverGetVersion(int *version) {
  *version = 99000;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  *count = CARD_COUNT;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device) {
  if (device < 0 || device >= CARD_COUNT) return refuse(CUDA_ERROR_INVALID_VALUE, "no device %d", device);
  snprintf(name, (size_t)capacity, "Emulated %s", card.name);
  return CUDA_SUCCESS;
}

static int attribute_value(CUdevice_attribute attribute) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return card.clock_khz;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return card.multiprocessors;
  case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return card.memory_khz;
  case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return card.bus_bits;
  case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return card.l2_bytes;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return card.threads_per_multiprocessor;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return card.architecture / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return card.architecture % 10;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return card.shared_bytes_per_multiprocessor;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return card_shared_bytes_per_block();
  }
  return -1;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  *value = attribute_value(attribute);
  if (*value >= 0 && device >= 0 && device < CARD_COUNT) return CUDA_SUCCESS;
  return refuse(CUDA_ERROR_INVALID_VALUE, "no attribute %d on device %d", (int)attribute, device);
}
