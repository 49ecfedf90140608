#include "network/cache.h"

#include <string.h>

static void retain(void *program) { program_retain(program); }
static void release(void *program) { program_release(program); }

const RecentKind recent_programs = {retain, release, 16, nullptr};

typedef struct {
  const Network *network;
  const PlanRequest *request;
} Need;

/* As in the plan cache, a program serves every limit from what it needs to the one that it was made under. */
static bool serves(const void *object, const void *need) {
  const Program *program = object;
  const Network *network = ((const Need *)need)->network;
  const PlanRequest *request = ((const Need *)need)->request;
  return program->request.device == request->device && program->network->bytes == network->bytes &&
         memcmp(&program->request.selection, &request->selection, sizeof(Selection)) == 0 &&
         memcmp((const void *)program->network, (const void *)network, network->bytes) == 0 &&
         request->workspace_limit <= program->request.workspace_limit &&
         request->workspace_limit >= program_workspace_estimate(program, false);
}

Status program_cache_obtain(Recent *cache, const Network *network, const PlanRequest *request,
                            Program **program) {
  *program = recent_find(cache, serves, &(Need){network, request});
  if (*program) return CUTENSOR_STATUS_SUCCESS;
  TRY(program_create(network, request, program));
  recent_add(cache, *program);
  return CUTENSOR_STATUS_SUCCESS;
}
