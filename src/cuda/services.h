/* Memory and time on a GPU. */
#ifndef RICCI_CUDA_SERVICES_H
#define RICCI_CUDA_SERVICES_H

#include "plan/device.h"

extern const DeviceServices gpu_services;

#endif
