#include "cuda/models.h"

#include <strings.h>

#include "base/arithmetic.h"
#include "cuda/gpu.h"
#include "cuda/strategies.h"

typedef struct {
  const char *model, *architecture;
  int clock_khz;
  Device device;
} KnownCard;

enum { H100, A100, RTX3090, RTX4090, KIB = 1 << 10, MIB = 1 << 20 };

#define ABSENT_GPU                                                                                           \
  .is_gpu = true, .ordinal = DEVICE_ORDINAL_ABSENT, .strategies = gpu_strategies,                            \
  .sparse = &gpu_sparse_engine, .chains = &gpu_chain_engine

/* Each `gpu` lists: architecture, multiprocessors, their threads, shared memory for a block and for a
 * multiprocessor, L2; then the rates of f32, f64, and the tensor cores' f64, tf32 and half. */
static const KnownCard cards[] = {
    [H100] = {"h100",
              "sm_90",
              1980000,
              {.name = "NVIDIA H100 SXM",
               .bytes_per_microsecond = 3.0e6,
               .gpu = {90, 132, 2048, 227 * KIB, 228 * KIB, 50L * MIB, 67e6, 33e6, 67e6, 400e6, 800e6},
               ABSENT_GPU}},
    [A100] = {"a100",
              "sm_80",
              1410000,
              {.name = "NVIDIA A100 SXM",
               .bytes_per_microsecond = 1.8e6,
               .gpu = {80, 108, 2048, 163 * KIB, 164 * KIB, 40L * MIB, 19.5e6, 9.7e6, 19.5e6, 156e6, 312e6},
               ABSENT_GPU}},
    [RTX3090] = {"rtx3090",
                 "sm_86",
                 1695000,
                 {.name = "NVIDIA GeForce RTX 3090",
                  .bytes_per_microsecond = 0.84e6,
                  .gpu = {86, 82, 1536, 99 * KIB, 100 * KIB, 6L * MIB, 35.6e6, 0.56e6, 0.56e6, 35.6e6, 71e6},
                  ABSENT_GPU}},
    [RTX4090] = {"rtx4090",
                 "sm_89",
                 2520000,
                 {.name = "NVIDIA GeForce RTX 4090",
                  .bytes_per_microsecond = 0.9e6,
                  .gpu = {89, 128, 1536, 99 * KIB, 100 * KIB, 72L * MIB, 82.6e6, 1.3e6, 1.3e6, 82.6e6, 165e6},
                  ABSENT_GPU}},
};

static const KnownCard *card_most_like(int architecture) {
  for (int i = 0; i < COUNT_OF(cards); i++)
    if (cards[i].device.gpu.architecture == architecture) return &cards[i];
  /* Of the other cards, only the B200 has fast FP64. */
  return &cards[architecture == 100 ? H100 : RTX4090];
}

void model_estimate_rates(GpuModel *model, int clock_khz) {
  const KnownCard *card = card_most_like(model->architecture);
  const GpuModel *known = &card->device.gpu;
  double scale = (double)model->multiprocessors / known->multiprocessors * clock_khz / card->clock_khz;
  model->f32_rate = scale * known->f32_rate;
  model->f64_rate = scale * known->f64_rate;
  model->f64_tensor_rate = scale * known->f64_tensor_rate;
  model->tf32_tensor_rate = scale * known->tf32_tensor_rate;
  model->half_tensor_rate = scale * known->half_tensor_rate;
}

Status gpu_imagine(const char *name, const Device **device) {
  for (int i = 0; i < COUNT_OF(cards); i++)
    if (strcasecmp(name, cards[i].model) == 0 || strcasecmp(name, cards[i].architecture) == 0) {
      *device = &cards[i].device;
      return CUTENSOR_STATUS_SUCCESS;
    }
  return fail(CUTENSOR_STATUS_INVALID_VALUE,
              "unknown GPU '%s': choose h100 (sm_90), a100 (sm_80), rtx3090 (sm_86) or rtx4090 (sm_89)",
              name);
}
