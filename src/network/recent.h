/* A handle's most recently used programs, found by their network's content. */
#ifndef RICCI_NETWORK_RECENT_H
#define RICCI_NETWORK_RECENT_H

#include "network/program.h"

enum { MOST_RECENT_PROGRAMS = 16 };

typedef struct {
  pthread_mutex_t lock;
  Program *program[MOST_RECENT_PROGRAMS]; /* the latest first; NULL where there is none */
} RecentPrograms;

void recent_init(RecentPrograms *recent);
void recent_clear(RecentPrograms *recent);
void recent_destroy(RecentPrograms *recent);

/* Finds the program, or makes and keeps it. The caller gets a reference. */
Status recent_obtain(RecentPrograms *recent, const Network *network, const PlanRequest *request,
                     Program **program);

#endif
