/* Running and timing a job. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

enum { MOST_BATCHES = 15, LEAST_BATCHES = 3, MOST_CALLS = 200 };
constexpr double BATCH_MICROSECONDS = 2e3;
constexpr double TOTAL_MICROSECONDS = 5e5;

typedef struct {
  const Job *job;
  double one[2], zero[2]; /* room for any scalar */
  void *input[MOST_INPUTS], *output, *workspace;
  int calls;
} Batch;

static cutensorStatus_t run_once(const Batch *batch) {
  const Job *job = batch->job;
  void *a = batch->input[0], *b = batch->input[1], *d = batch->output;
  if (job->kind == JOB_NETWORK)
    return ricciContractNetwork(job->handle, job->plan, batch->one, (const void *const *)batch->input,
                                batch->zero, d, batch->workspace, job->workspace_bytes, nullptr);
  if (job->kind == JOB_PERMUTE) return cutensorPermute(job->handle, job->plan, batch->one, a, d, nullptr);
  if (job->kind == JOB_REDUCE)
    return cutensorReduce(job->handle, job->plan, batch->one, a, batch->zero, d, d, batch->workspace,
                          job->workspace_bytes, nullptr);
  return cutensorContract(job->handle, job->plan, batch->one, a, b, batch->zero, d, d, batch->workspace,
                          job->workspace_bytes, nullptr);
}

static cutensorStatus_t run_batch(void *argument) {
  const Batch *batch = argument;
  cutensorStatus_t status = CUTENSOR_STATUS_SUCCESS;
  for (int i = 0; i < batch->calls && status == CUTENSOR_STATUS_SUCCESS; i++) status = run_once(batch);
  return status;
}

static double microseconds_a_call(Batch *batch) {
  double microseconds = 0;
  require(ricciTime(batch->job->handle, nullptr, run_batch, batch, &microseconds));
  return microseconds / batch->calls;
}

static int compare_doubles(const void *x, const void *y) {
  double first = *(const double *)x, second = *(const double *)y;
  return (first > second) - (first < second);
}

static int clamp(double x, int lowest, int highest) { return (int)fmin(fmax(x, lowest), highest); }

/* Short calls are timed several at once. */
static double median_microseconds(Batch *batch) {
  batch->calls = 1;
  double first = microseconds_a_call(batch), times[MOST_BATCHES];
  int batches = clamp(TOTAL_MICROSECONDS / first, LEAST_BATCHES, MOST_BATCHES);
  batch->calls = clamp(BATCH_MICROSECONDS / first, 1, MOST_CALLS);
  for (int i = 0; i < batches; i++) times[i] = microseconds_a_call(batch);
  qsort(times, (size_t)batches, sizeof *times, compare_doubles);
  return times[batches / 2];
}

static size_t shape_bytes(const Einsum *einsum, const Shape *shape) {
  return (size_t)shape_elements(einsum, shape) * (size_t)shape->type->bytes;
}

static void *upload(cutensorHandle_t handle, const void *host, size_t bytes) {
  void *memory = nullptr;
  require(ricciAllocate(handle, bytes, &memory));
  require(ricciCopy(handle, memory, host, bytes));
  return memory;
}

static void report(const Job *job, double microseconds, double bytes, Verdict verdict) {
  printf("\ntime   %.2f us (the median of repeated calls on the same data)\nspeed  ", microseconds);
  if (job->kind >= JOB_CONTRACT) printf("%.1f GFLOP/s, ", job->flops / microseconds / 1e3);
  printf("%.1f GB/s\n", bytes / microseconds / 1e3);
  printf("error  %.1e (relative, over %d sampled output%s): %s\n", verdict.relative_error, verdict.samples,
         verdict.samples == 1 ? "" : "s", verdict.within_bound ? "right" : "WRONG");
}

bool bench(const Job *job, const Options *options) {
  const Einsum *einsum = &options->einsum;
  cutensorHandle_t handle = job->handle;
  if (job->flops == 0) quit(EXIT_USAGE, "an extent is 0, which leaves nothing to time");
  Batch batch = {.job = job};
  element_store(job->scalar_type, batch.one, 0, 1);
  require(ricciAllocate(handle, job->workspace_bytes, &batch.workspace));

  size_t output_bytes = shape_bytes(einsum, &einsum->output), all_bytes = output_bytes;
  void *input[MOST_INPUTS] = {nullptr}, *output = allocate_on_host(output_bytes);
  memset(output, 0xff, output_bytes); /* NaN, which shows an output that was left unwritten */
  batch.output = upload(handle, output, output_bytes);
  for (int i = 0; i < einsum->input_count; i++) {
    const Shape *shape = &einsum->input[i];
    size_t bytes = shape_bytes(einsum, shape);
    input[i] = allocate_on_host(bytes);
    element_fill_random(shape->type, input[i], shape_elements(einsum, shape), (uint64_t)i + 1);
    batch.input[i] = upload(handle, input[i], bytes);
    all_bytes += bytes;
  }

  require(run_once(&batch));
  double microseconds = median_microseconds(&batch);
  require(ricciCopy(handle, output, batch.output, output_bytes));
  Verdict verdict = check_output(options, input, output);
  report(job, microseconds, (double)all_bytes, verdict);

  for (int i = 0; i < MOST_INPUTS; i++) {
    free(input[i]);
    require(ricciFree(handle, batch.input[i]));
  }
  free(output);
  require(ricciFree(handle, batch.output));
  require(ricciFree(handle, batch.workspace));
  return verdict.within_bound;
}
