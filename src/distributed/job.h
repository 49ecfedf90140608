/* A copy or a contraction of block-cyclic tensors, and the script for it. */
#ifndef RICCI_DISTRIBUTED_JOB_H
#define RICCI_DISTRIBUTED_JOB_H

#include "distributed/layout.h"
#include "distributed/script.h"

typedef struct {
  Layout layout;
  int32_t label[MAX_MODES];
  cutensorOperator_t unary; /* or 0 for none */
} JobOperand;

/* A copy goes from A to D. */
typedef struct {
  bool contracts;
  JobOperand operand[OPERAND_COUNT];
  cutensorComputeDescriptor_t compute;
  Dtype scalar_type;
} Job;

static inline bool job_has(const Job *job, OperandIndex operand) {
  return job->contracts || operand == OPERAND_A || operand == OPERAND_D;
}

/* The first mode from `start` on that has the label and is not broadcast, or -1. */
int operand_find_mode(const JobOperand *operand, int32_t label, int start);

/* Checks the modes and types, and sets the scalar type. */
Status job_check_modes(Job *job, cutensorHandle_t handle);
/* That, and checks the output's layout. */
Status job_complete(Job *job, const Places *places);

/* The workspace to advise for each place. */
Status job_estimate(const Job *job, const Places *places, cutensorWorksizePreference_t preference,
                    int64_t bytes[]);

/* The script with the largest pieces that fit each place's limit. The caller releases it, even on failure.
 */
Status job_plan(const Job *job, const Places *places, const int64_t limit[], Script *script);

/* Adds a contraction's actions. */
Status contraction_schedule(const Job *job, Script *script);

#endif
