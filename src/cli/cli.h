/* What the parts of the `ricci` command share. They use the library through its public headers alone. */
#ifndef RICCI_CLI_CLI_H
#define RICCI_CLI_CLI_H

#include <ricci.h>

#include "cli/element.h"

enum { EXIT_USAGE = 2 };

/* Modes are the letters a to z and A to Z. */
enum { MOST_MODES = 64, MOST_INPUTS = 64, LETTER_CODES = 128 };

typedef struct {
  int rank;
  int32_t mode[MOST_MODES]; /* the contiguous one first */
  const ElementType *type;
} Shape;

typedef struct {
  int input_count;
  Shape input[MOST_INPUTS], output;
  Shape summed;
  int64_t extent[LETTER_CODES];
} Einsum;

typedef struct {
  const char *name;
  const cutensorComputeDescriptor_t *descriptor;
  double roundoff;
} ComputeType;

typedef struct {
  const char *device, *model;
  Einsum einsum;
  bool row_major, patient, jit;
  const ComputeType *compute; /* NULL for the library's default */
  cutensorOperator_t reduction;
  int32_t rank;
  cutensorWorksizePreference_t workspace;
  int64_t workspace_limit; /* negative to go by the estimate */
} Options;

typedef enum { COMMAND_INFO, COMMAND_EXPLAIN, COMMAND_BENCH } Command;

/* These print the message and end the program. */
[[noreturn]] void quit(int exit_code, const char *format, ...) __attribute__((format(printf, 2, 3)));
void require(cutensorStatus_t status);

void *allocate_on_host(size_t bytes);

/* Becomes the program that the words name, up to a NULL. Returns only after printing its help. */
void launch(char **words);

/* The arguments follow the command's name, which is argv[0]. */
void options_parse(Command command, int argc, char **argv, Options *options);

/* The words are the expression, then its extents. The types are left unset. */
void einsum_parse(int word_count, char **words, bool row_major, Einsum *einsum);
int64_t shape_elements(const Einsum *einsum, const Shape *shape);
int shape_count(const Shape *shape, int letter);

static inline bool einsum_is_network(const Einsum *einsum) { return einsum->input_count > 2; }

/* The planned problem. */
typedef struct {
  cutensorHandle_t handle;
  cutensorPlan_t plan;
  enum { JOB_PERMUTE, JOB_REDUCE, JOB_CONTRACT, JOB_NETWORK } kind;
  const ElementType *scalar_type;
  uint64_t workspace_bytes;
  double flops;
} Job;

Job job_plan(cutensorHandle_t handle, const Options *options);
void job_print(const Job *job, const Options *options);

/* An index for each letter. */
typedef struct {
  int64_t at[LETTER_CODES];
} Point;

int64_t point_offset(const Einsum *einsum, const Shape *shape, const Point *point);
void point_move(const Einsum *einsum, const Shape *shape, int64_t offset, Point *point);

typedef struct {
  Number value;
  long double size; /* of all the terms that could cancel: their 1-norm, or in a network their 2-norm */
} Exact;

/* Adds the number of terms that it took to `work`. */
Exact network_output(const Einsum *einsum, void *const input[], Point point, double *work);

typedef struct {
  int samples;
  double relative_error; /* in the 2-norm */
  bool within_bound;
} Verdict;

/* Compares sampled outputs with sums in long double. Everything is on the host. */
Verdict check_output(const Options *options, void *const input[], const void *output);

/* Runs, checks and times the job. Returns whether it was right. */
bool bench(const Job *job, const Options *options);

#endif
