/* What the suite's groups share: the options, the device, and assertions. */
#ifndef RICCI_TESTS_SUITE_H
#define RICCI_TESTS_SUITE_H

#include <stddef.h>
#include <time.h>

#include "suite/generate.h"
#include "support/cmocka.h"
#include "support/job.h"

typedef struct {
  const char *program;
  long seed, first, count, ranks, runs, threads, max_failures;
  double seconds;
  Wishes wishes;
  bool jit, verbose;
} Options;

extern Options options;
/* On the device that RICCI_DEVICE names. */
extern cutensorHandle_t handle;
extern ricciDeviceInfo_t device;

#ifdef __SANITIZE_ADDRESS__
enum { SANITIZED = true };
#else
enum { SANITIZED = false };
#endif

/* How many times more elements a problem needs here before the kernels for big products are ranked. */
static inline double heavy_scale(void) {
  return device.multiprocessors > 4 ? device.multiprocessors / 4.0 : 1;
}

static inline double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline bool on_emulator(void) { return strstr(device.name, "Emulated") != nullptr; }
static inline bool on_real_gpu(void) { return device.kind == RICCI_DEVICE_GPU && !on_emulator(); }

void check_status(cutensorStatus_t got, cutensorStatus_t wanted, const char *cause, const char *file,
                  int line);
#define assert_success(call) check_status(call, CUTENSOR_STATUS_SUCCESS, "", __FILE__, __LINE__)
/* The message must name the cause. */
#define assert_refused(call, status, cause)                                                                  \
  check_status(call, CUTENSOR_STATUS_##status, cause, __FILE__, __LINE__)

/* Passes the trial's report on if it did not go right. */
void assert_right(Trial *trial, bool right);
/* The candidates of every strategy must match the reference. */
void assert_candidates_right(Trial *trial);
void assert_case_right(const Case *problem);
void assert_sparse_case_right(const SparseCase *problem);
/* Gives an input's element i the value start + i step, counting the first mode fastest. */
void fill_with_ramp(const Trial *trial, TensorIndex index, double start, double step);
void assert_output_is(const Trial *trial, int64_t element, double value);
/* Each has data and a workspace of its own. */
void begin_jobs_on_one_plan(Job *jobs, int count, const Recipe *recipe);
/* The plan goes first, while its work may be in flight. */
void verify_and_end_jobs(Job *jobs, int count);

#define skip_because(reason) (print_message("Skipped: %s\n", reason), skip(), unreachable())

/* A name for a new file, which the caller removes. */
typedef struct {
  char path[256];
} ScratchFile;
ScratchFile scratch_file(void);

/* Each runs one group of tests, and returns how many failed. */
int run_random(void);
int run_far(void);
int run_heavy(void);
int run_sparse_random(void);
int run_sparse_shapes(void);
int run_sparse(void);
int run_reported(void);
int run_networks(void);
int run_chain(void);
int run_einsum(void);
int run_values(void);
int run_accuracy(void);
int run_refusals(void);
int run_arguments(void);
int run_objects(void);
int run_cache(void);
int run_process(void);
int run_streams(void);
int run_first_call(void);
int run_threads(void);
int run_logger(void);
int run_blas(void);
int run_jit(void);
int run_large(void);
int run_endurance(void);
int run_fit(void);

#endif
