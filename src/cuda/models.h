/* The cards whose speeds we know. */
#ifndef RICCI_CUDA_MODELS_H
#define RICCI_CUDA_MODELS_H

#include "plan/device.h"

/* Sets the peak rates of a real card, scaled from the known one most like it. Its sizes must be set. */
void model_estimate_rates(GpuModel *model, int clock_khz);

#endif
