/* A case with its data, run and held against the reference. It asserts nothing, so any thread may use it. */
#ifndef RICCI_TESTS_TRIAL_H
#define RICCI_TESTS_TRIAL_H

#include "support/buffer.h"
#include "support/call.h"
#include "support/reference.h"

typedef struct {
  cutensorHandle_t handle;
  Case problem;
  int runs; /* of each candidate: 2, unless it is changed */
  Buffer buffer[TENSOR_COUNT];
  int64_t *offsets[TENSOR_COUNT];
  Expected *expected; /* worked out by the first run */
  char *result;       /* the image of the output after the last run */
  char *description;  /* of the last run's plan */
  FILE *complaints;
  char *complaint;
  size_t complaint_length;
} Trial;

/* Inputs are random, or poison where their scalar is 0. The trial must be ended even after a failure. */
cutensorStatus_t trial_begin(Trial *trial, cutensorHandle_t handle, const Case *problem);
void trial_end(Trial *trial);

/* An input's element, counting the first mode fastest. It may be changed until the first run. */
void *trial_input(const Trial *trial, TensorIndex index, int64_t element);
Value trial_output(const Trial *trial, int64_t element);

/* Puts the inputs and a poisoned output on the device, for a test that makes its own calls. */
cutensorStatus_t trial_upload(Trial *trial, Pointers *pointers);
/* Puts the output back as it was before any run. */
cutensorStatus_t trial_reset(const Trial *trial);
/* Whether the device then holds the right output, and nothing else has changed. */
bool trial_verify(Trial *trial);

/* Runs that candidate, and wants the same bits each time. */
bool trial_run(Trial *trial, int kernel_rank);

/* The problem, its plan, and what went wrong. */
void trial_report(Trial *trial, FILE *file);

#endif
