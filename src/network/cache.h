/* A handle's most recently used programs, found by their network's content. */
#ifndef RICCI_NETWORK_CACHE_H
#define RICCI_NETWORK_CACHE_H

#include "base/recent.h"
#include "network/program.h"

extern const RecentKind recent_programs;

/* Finds the program, or makes and keeps it. The caller gets a reference. */
Status program_cache_obtain(Recent *cache, const Network *network, const PlanRequest *request,
                            Program **program);

#endif
