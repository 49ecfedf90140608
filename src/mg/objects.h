/* The objects behind cuTENSORMg's opaque pointers. */
#ifndef RICCI_MG_OBJECTS_H
#define RICCI_MG_OBJECTS_H

#include <cutensorMg.h>

#include "api/objects.h"
#include "distributed/job.h"
#include "mg/lanes.h"

enum { MAX_DEVICES = 64 };

/* How each object starts. It serves any handle with the same devices. */
typedef struct {
  ObjectTag tag;
  int device_count;
  int32_t ordinal[MAX_DEVICES];
} Header;

struct cutensorMgHandle {
  Header header;
  bool on_gpus;
  Places places;
  cutensorHandle_t core[MAX_DEVICES + 1];
  Lanes lanes[MAX_DEVICES];
};

struct cutensorMgTensorDescriptor {
  Header header;
  Layout layout;
};

struct cutensorMgContractionFind {
  Header header;
};

/* The descriptor of a copy or a contraction. */
typedef struct {
  Header header;
  Job job;
} JobDescriptor;

/* The plan of either. */
typedef struct {
  Header header;
  Job job;
  Script script;
} JobPlan;

/* Zeroed after its header. NULL, with the error recorded, if there is no memory. */
void *mg_object_create(cutensorMgHandle_t handle, ObjectTag tag, size_t bytes);

/* Checks the handle too, and that the object was made for its devices. */
Status mg_check_object(cutensorMgHandle_t handle, const void *object, ObjectTag tag, const char *argument);

typedef struct {
  const void *alpha, *beta;
  const void *const *shards[OPERAND_COUNT];
  void **device_workspace, *host_workspace;
  cudaStream_t *streams;
} RunArguments;

Status mg_run(cutensorMgHandle_t handle, const JobPlan *plan, const RunArguments *arguments);

#endif
