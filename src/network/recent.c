#include "network/recent.h"

#include <string.h>

void recent_init(RecentPrograms *recent) { *recent = (RecentPrograms){.lock = PTHREAD_MUTEX_INITIALIZER}; }

void recent_clear(RecentPrograms *recent) {
  pthread_mutex_lock(&recent->lock);
  for (int i = 0; i < MOST_RECENT_PROGRAMS; i++) {
    program_release(recent->program[i]);
    recent->program[i] = NULL;
  }
  pthread_mutex_unlock(&recent->lock);
}

void recent_destroy(RecentPrograms *recent) {
  recent_clear(recent);
  pthread_mutex_destroy(&recent->lock);
}

/* As in the plan cache, a program serves every limit from what it needs to the one that it was made under. */
static bool serves(const Program *program, const Network *network, const PlanRequest *request) {
  return program && program->request.device == request->device && program->network->bytes == network->bytes &&
         memcmp(&program->request.selection, &request->selection, sizeof(Selection)) == 0 &&
         memcmp((const void *)program->network, (const void *)network, network->bytes) == 0 &&
         request->workspace_limit <= program->request.workspace_limit &&
         request->workspace_limit >= program_workspace_estimate(program, false);
}

/* Overwrites that place. */
static void put_first(RecentPrograms *recent, int place, Program *program) {
  for (; place > 0; place--) recent->program[place] = recent->program[place - 1];
  recent->program[0] = program;
}

/* A search may be long, so it is done without the lock. */
Status recent_obtain(RecentPrograms *recent, const Network *network, const PlanRequest *request,
                     Program **program) {
  *program = NULL;
  pthread_mutex_lock(&recent->lock);
  for (int i = 0; i < MOST_RECENT_PROGRAMS && !*program; i++) {
    if (!serves(recent->program[i], network, request)) continue;
    *program = program_retain(recent->program[i]);
    put_first(recent, i, *program);
  }
  pthread_mutex_unlock(&recent->lock);
  if (*program) return CUTENSOR_STATUS_SUCCESS;

  TRY(program_create(network, request, program));
  pthread_mutex_lock(&recent->lock);
  program_release(recent->program[MOST_RECENT_PROGRAMS - 1]);
  put_first(recent, MOST_RECENT_PROGRAMS - 1, program_retain(*program));
  pthread_mutex_unlock(&recent->lock);
  return CUTENSOR_STATUS_SUCCESS;
}
