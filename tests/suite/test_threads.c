/* Many threads that share a handle, its cache and its plans. It is also run under ThreadSanitizer. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "suite/suite.h"

enum { THREADS = 16, ROUNDS = 7, CACHE_ENTRIES = 5, ALL_LEVELS = 5 };

static const struct {
  Kind kind;
  Type type;
  const char *modes, *extents;
  Tuning tuning;
  bool jit;
} problems[] = {
    {PERMUTATION, F32, "ab->ba", "a=70 b=50", PATIENT, false},
    {TRINARY, C32, "ab,ba->ba", "a=30 b=20", UNTUNED, false},
    {REDUCTION, F64, "ka->a", "k=3000 a=3", INCREMENTAL, false},
    {REDUCTION, F32, "ak->a", "k=2000 a=150", UNTUNED, false},
    {CONTRACTION, F64, "ik,kj->ij", "i=20 j=12 k=300", INCREMENTAL, false},
    {CONTRACTION, F32, "ik,kj->ij", "i=128 j=128 k=64", UNTUNED, false},
    {CONTRACTION, F64, "bka,kc->abc", "a=20 b=6 c=6 k=8", UNTUNED, true},
};

/* ThreadSanitizer sees NVRTC's locks but not its atomics. NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((visibility("default"))) const char *__tsan_default_suppressions(void) {
  return "race:libnvrtc.so";
}

static cutensorHandle_t shared;
static ScratchFile plan_file, kernel_file;
static pthread_barrier_t start;

/* The newest plan of each problem that a thread has left for another to destroy. */
static _Atomic(cutensorPlan_t) handed_on[COUNT_OF(problems)];

static cutensorStatus_t use_the_rest(const Case *problem, int number) {
  cutensorOperationDescriptor_t operation = nullptr;
  cutensorHandle_t other = nullptr;
  cutensorStatus_t status = CUTENSOR_STATUS_SUCCESS;
  uint64_t bytes = 0;
  switch (number % 8) {
  case 0: return cutensorHandleWritePlanCacheToFile(shared, plan_file.path);
  case 1: return cutensorHandleReadPlanCacheFromFile(shared, plan_file.path, nullptr);
  case 2: return cutensorWriteKernelCacheToFile(shared, kernel_file.path);
  case 3: return cutensorReadKernelCacheFromFile(shared, kernel_file.path);
  case 4: return cutensorLoggerSetLevel(number % 3 ? 0 : ALL_LEVELS);
  case 5: status = ricciCreateForModel(&other, "a100"); return status ? status : cutensorDestroy(other);
  case 6: return cutensorHandleResizePlanCache(shared, CACHE_ENTRIES);
  default:
    status = call_describe(shared, problem, &operation);
    if (!status)
      status = cutensorEstimateWorkspaceSize(shared, operation, nullptr, CUTENSOR_WORKSPACE_MAX, &bytes);
    cutensorDestroyOperationDescriptor(operation);
    return status;
  }
}

/* Each thread plans these again, but half run the plan that is here. */
static const char *const composite_names[] = {"three factors", "network", "block-sparse"};
static Job composite[COUNT_OF(composite_names)];

static bool composite_is_right(int i, int thread) {
  Job job;
  bool right =
      !job_begin(&job, shared, recipe_named(composite_names[i]), (uint64_t)thread) && !job_plan(&job);
  cutensorPlan_t own = job.plan;
  if (thread % 2) job.plan = composite[i].plan;
  right = right && !job_run(&job, nullptr) && job_verify(&job);
  job.plan = own;
  job_end(&job);
  return right;
}

/* Threads start in pairs on each problem, so that they meet in its first planning. */
static bool run_round(int thread, int round) {
  const int i = (thread / 2 + round) % COUNT_OF(problems);
  Case problem = case_of(problems[i].kind, problems[i].type, problems[i].modes, problems[i].extents);
  problem.tuning = problems[i].tuning;
  problem.jit = problems[i].jit;
  problem.few_rows = problem.kind == CONTRACTION;
  problem.seed = (uint64_t)thread;
  Trial trial;
  cutensorPlan_t plan = nullptr;
  const bool right = !trial_begin(&trial, shared, &problem) && trial_run(&trial, 0) &&
                     !call_plan(shared, &problem, 0, &plan) &&
                     !cutensorDestroyPlan(atomic_exchange(&handed_on[i], plan)) &&
                     !use_the_rest(&problem, thread + round) &&
                     composite_is_right((thread / 4 + round) % COUNT_OF(composite), thread);
  if (!right) {
    trial_report(&trial, stdout);
    puts(ricciGetLastError());
  }
  trial_end(&trial);
  return right;
}

/* All the threads fail before any of them looks. */
static bool keeps_its_own_error(int thread) {
  char name[32];
  cutensorHandle_t none = nullptr;
  snprintf(name, sizeof name, "device %d of none", thread);
  const bool refused = ricciCreate(&none, name);
  pthread_barrier_wait(&start);
  return refused && strstr(ricciGetLastError(), name);
}

static void *work(void *thread) {
  if (!keeps_its_own_error((int)(intptr_t)thread)) return nullptr;
  for (int round = 0; round < ROUNDS; round++)
    if (!run_round((int)(intptr_t)thread, round)) return nullptr;
  return shared;
}

static void threads_share_a_handle(void **) {
  plan_file = scratch_file();
  kernel_file = scratch_file();
  assert_success(cutensorCreate(&shared));
  assert_success(cutensorHandleResizePlanCache(shared, CACHE_ENTRIES));
  assert_success(cutensorHandleWritePlanCacheToFile(shared, plan_file.path));
  assert_success(cutensorLoggerSetFile(nullptr));
  for (int i = 0; i < COUNT_OF(composite); i++) {
    assert_success(job_begin(&composite[i], shared, recipe_named(composite_names[i]), 0));
    assert_success(job_plan(&composite[i]));
  }
  pthread_barrier_init(&start, nullptr, THREADS);
  pthread_t threads[THREADS];
  for (intptr_t i = 0; i < THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], nullptr, work, (void *)i), 0);
  int finished = 0;
  for (int i = 0; i < THREADS; i++) {
    void *done = nullptr;
    pthread_join(threads[i], &done);
    finished += done != nullptr;
  }
  pthread_barrier_destroy(&start);
  assert_success(cutensorLoggerSetLevel(0));
  assert_success(cutensorLoggerSetFile(stdout));
  for (int i = 0; i < COUNT_OF(composite); i++) job_end(&composite[i]);
  assert_success(cutensorDestroy(shared));
  for (int i = 0; i < COUNT_OF(problems); i++) assert_success(cutensorDestroyPlan(handed_on[i]));
  assert_int_equal(remove(plan_file.path) | remove(kernel_file.path), 0);
  assert_int_equal(finished, THREADS);
}

int run_threads(void) {
  const struct CMUnitTest threads[] = {cmocka_unit_test(threads_share_a_handle)};
  return cmocka_run_group_tests(threads, nullptr, nullptr);
}
