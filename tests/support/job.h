/* Any operation of libcutensor, with its data, behind one set of calls. It asserts nothing. */
#ifndef RICCI_TESTS_JOB_H
#define RICCI_TESTS_JOB_H

#include "support/network.h"
#include "support/sparse.h"
#include "support/trial.h"

typedef enum { DENSE, THREE_FACTORS, NETWORK, BLOCK_SPARSE } Family;

typedef struct {
  const char *name;
  Family family;
  Kind kind; /* of a dense one */
  Type type;
  const char *modes, *extents; /* as case_of, network_of or sparse_case_of takes them */
  bool padded;
  uint64_t workspace_limit; /* 0 for the usual */
} Recipe;

/* One for each execute function, and for each way in which one takes several launches. */
enum { RECIPE_COUNT = 12 };
extern const Recipe recipes[RECIPE_COUNT];
/* The name must be there. */
const Recipe *recipe_named(const char *name);

typedef struct {
  Family family;
  cutensorHandle_t handle; /* of its calls. It may be changed; the data stay with the first */
  cutensorPlan_t plan;
  uint64_t workspace_limit;
  Buffer workspace;
  union {
    struct {
      Trial trial;
      Pointers pointers;
    };
    struct {
      NetworkCase network;
      NetworkData data;
    };
    SparseTrial sparse;
  };
} Job;

/* Puts the data and a workspace on the device, and plans nothing. */
cutensorStatus_t job_begin(Job *job, cutensorHandle_t handle, const Recipe *recipe, uint64_t seed);
/* Destroys the plan too. */
void job_end(Job *job);

cutensorStatus_t job_describe(const Job *job, cutensorOperationDescriptor_t *operation);
/* Replaces any plan that it has. */
cutensorStatus_t job_plan(Job *job);
cutensorStatus_t job_run(const Job *job, cudaStream_t stream);

/* Puts the output back as it was before any run, and poisons the workspace. */
cutensorStatus_t job_reset(const Job *job);
const Buffer *job_output(const Job *job);
/* Prints what is wrong. */
bool job_verify(Job *job);

#endif
