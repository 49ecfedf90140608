/* The ranks under test. Every rank runs the same tests, with the same random numbers. */
#ifndef RICCI_TESTS_MP_WORLD_H
#define RICCI_TESTS_MP_WORLD_H

#include <ricciMpi.h>

#include "suite/suite.h"

enum { MOST_RANKS = 8 };

typedef struct {
  int rank, size;
  cutensorMpHandle_t mp;
  cutensorHandle_t memory; /* on this rank's device */
  ncclComm_t nccl;         /* or NULL */
} World;

extern World world;

typedef struct {
  cutensorMpPlan_t plan;
  uint64_t bytes;
  void *workspace;
  char description[512];
} Planned;

/* Destroys the operation. */
Planned plan_within(cutensorMpHandle_t mp, cutensorMpOperationDescriptor_t operation, uint64_t limit);
void planned_destroy(Planned *planned);

/* Of the handle's stream, on a GPU. The graph is never launched. */
void capture_begin(void);
void capture_end(void);

void test_objects(void);
void test_random(long first, long count, double scale);

#endif
