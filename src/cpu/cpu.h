/* The CPU back end, as the API sees it. */
#ifndef RICCI_CPU_CPU_H
#define RICCI_CPU_CPU_H

#include "plan/device.h"

Status cpu_open(const Device **device);

#endif
