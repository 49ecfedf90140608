/* Living in the caller's process: its threads, contexts, streams and graphs. */
#include <pthread.h>

#include "suite/driver.h"
#include "suite/suite.h"

/* A problem that is planned and on the device. */
typedef struct {
  Trial trial;
  Pointers pointers;
  cutensorPlan_t plan;
} Job;

static void job_begin(Job *job, const Case *problem) {
  assert_success(trial_begin(&job->trial, handle, problem));
  assert_success(trial_upload(&job->trial, &job->pointers));
  assert_success(call_plan(handle, problem, 0, &job->plan));
  job->pointers.workspace_bytes = plan_workspace(handle, job->plan);
  assert_success(ricciAllocate(handle, job->pointers.workspace_bytes, &job->pointers.workspace));
}

static cutensorStatus_t job_run(const Job *job) {
  return call_execute(handle, &job->trial.problem, job->plan, &job->pointers);
}

/* The plan goes while its work may be in flight. */
static void job_verify_and_end(Job *job) {
  assert_success(cutensorDestroyPlan(job->plan));
  assert_right(&job->trial, trial_verify(&job->trial));
  assert_success(ricciFree(handle, job->pointers.workspace));
  trial_end(&job->trial);
}

/* Long enough for a split, and so for several kernels and a workspace. */
static Case long_product(void) { return case_of(CONTRACTION, F64, "ik,kj->ij", "i=40 j=24 k=6000"); }

static void *run_in_thread(void *job) { return job_run(job) == CUTENSOR_STATUS_SUCCESS ? job : NULL; }

/* The plan cache makes the four plans one. */
static void threads_share_a_plan(void **state) {
  Case problem = long_product();
  static Job jobs[4];
  pthread_t threads[COUNT_OF(jobs)];
  for (int i = 0; i < COUNT_OF(jobs); i++, problem.seed++) job_begin(&jobs[i], &problem);
  for (int i = 0; i < COUNT_OF(jobs); i++)
    assert_int_equal(pthread_create(&threads[i], NULL, run_in_thread, &jobs[i]), 0);
  for (int i = 0; i < COUNT_OF(jobs); i++) {
    void *done = NULL;
    pthread_join(threads[i], &done);
    assert_non_null(done);
    job_verify_and_end(&jobs[i]);
  }
}

/* Each call reads what the one before wrote, with no wait between them. Both results are exact. */
static void calls_on_a_stream_keep_their_order(void **state) {
  const char *extents = on_emulator() ? "i=48 j=48 k=48" : "i=384 j=384 k=384";
  static const Type types[] = {F16, F32, F64, C32};
  for (int t = 0; t < COUNT_OF(types); t++) {
    Type type = types[t];
    Case plain = case_of(PERMUTATION, type, "ij->ji", extents),
         by_product = case_of(CONTRACTION, type, "ki,kj->ij", extents);
    Job there, back;
    job_begin(&there, &plain);
    job_begin(&back, &by_product);
    int64_t side = plain.tensor[A].extent[0];
    for (int64_t i = 0; i < side * side; i++) {
      value_store(type, trial_input(&there.trial, A, i), value_of(type, (double)(i % 101)));
      value_store(type, trial_input(&back.trial, B, i), value_of(type, (i / side + 1) % side == i % side));
    }
    assert_success(buffer_upload(&there.trial.buffer[A], there.trial.buffer[A].host));
    assert_success(buffer_upload(&back.trial.buffer[B], back.trial.buffer[B].host));
    /* A round transposes A, then transposes it back with its columns moved along by one. */
    Job round = back;
    round.pointers.tensor[A] = there.pointers.tensor[D];
    round.pointers.tensor[D] = there.pointers.tensor[A];
    for (int64_t i = 0; i < side; i++) {
      assert_success(job_run(&there));
      assert_success(job_run(&round));
    }
    assert_success(job_run(&there));
    assert_success(job_run(&back));
    job_verify_and_end(&there);
    job_verify_and_end(&back);
  }
}

/* ---- As a program with CUDA of its own ---- */

static void *current_context(void) {
  void *context = NULL;
  DRIVER(cuCtxGetCurrent, &context, 0, 0);
  return context;
}

static void no_context_is_left_current(void **state) {
  if (device.kind != RICCI_DEVICE_GPU) skip_because("it needs a GPU");
  Case problem = long_product();
  assert_case_right(&problem);
  assert_null(current_context());
}

static void a_plan_runs_only_with_its_own_gpu_current(void **state) {
  int count = 0;
  if (device.kind == RICCI_DEVICE_GPU) DRIVER(cuDeviceGetCount, &count, 0, 0);
  if (count < 2) skip_because("it needs two GPUs");
  int other_ordinal = (device.ordinal + 1) % count;
  Case problem = long_product();
  Job job;
  push_primary_context(other_ordinal);
  job_begin(&job, &problem);
  assert_refused(job_run(&job), ARCH_MISMATCH, "is current");

  cutensorHandle_t other = NULL;
  ricciDeviceInfo_t info;
  assert_success(ricciCreate(&other, "gpu"));
  assert_success(ricciGetDeviceInfo(other, &info));
  assert_int_equal(info.ordinal, other_ordinal);
  cutensorDestroy(other);
  pop_context();
  assert_success(job_run(&job));
  job_verify_and_end(&job);
}

static void a_callers_own_context_is_used(void **state) {
  if (device.kind != RICCI_DEVICE_GPU || on_emulator()) skip_because("it needs a real GPU");
  Case problem = long_product();
  void *context = NULL;
  DRIVER(cuCtxCreate_v2, &context, 0, device.ordinal);
  assert_case_right(&problem);
  assert_ptr_equal(current_context(), context);
  DRIVER(cuCtxDestroy_v2, context, 0, 0);
  assert_case_right(&problem);
}

static void execution_can_be_captured_in_a_graph(void **state) {
  enum { NON_BLOCKING = 1, CAPTURE_MODE_GLOBAL = 0 };
  if (device.kind != RICCI_DEVICE_GPU || on_emulator()) skip_because("it needs a real GPU");
  const Case problems[] = {long_product(), case_of(CONTRACTION, F16, "ik,kj->ij", "i=512 j=512 k=256"),
                           case_of(REDUCTION, F32, "ka->a", "k=500000 a=3"),
                           case_of(PERMUTATION, C64, "abc->cab", "a=30 b=40 c=50")};
  static Job jobs[COUNT_OF(problems)];
  void *stream = NULL, *graph = NULL, *executable = NULL;
  push_primary_context(device.ordinal);
  DRIVER(cuStreamCreate, &stream, NON_BLOCKING, 0);
  for (int i = 0; i < COUNT_OF(jobs); i++) job_begin(&jobs[i], &problems[i]);
  DRIVER(cuStreamBeginCapture_v2, stream, CAPTURE_MODE_GLOBAL, 0);
  for (int i = 0; i < COUNT_OF(jobs); i++) {
    jobs[i].pointers.stream = stream;
    assert_success(job_run(&jobs[i]));
  }
  DRIVER(cuStreamEndCapture, stream, &graph, 0);
  DRIVER(cuGraphInstantiateWithFlags, &executable, graph, 0);
  /* Had anything run outside the graph, this would undo it. */
  for (int i = 0; i < COUNT_OF(jobs); i++)
    assert_success(buffer_upload(&jobs[i].trial.buffer[D], jobs[i].trial.buffer[D].host));
  for (int i = 0; i < 2; i++) DRIVER(cuGraphLaunch, executable, stream, 0);
  for (int i = 0; i < COUNT_OF(jobs); i++) job_verify_and_end(&jobs[i]);
  DRIVER(cuGraphExecDestroy, executable, 0, 0);
  DRIVER(cuGraphDestroy, graph, 0, 0);
  DRIVER(cuStreamDestroy_v2, stream, 0, 0);
  pop_context();
}

int run_process(void) {
  const struct CMUnitTest process[] = {
      cmocka_unit_test(threads_share_a_plan),
      cmocka_unit_test(calls_on_a_stream_keep_their_order),

      cmocka_unit_test(no_context_is_left_current),
      cmocka_unit_test(a_plan_runs_only_with_its_own_gpu_current),
      cmocka_unit_test(a_callers_own_context_is_used),
      cmocka_unit_test(execution_can_be_captured_in_a_graph),
  };
  return cmocka_run_group_tests(process, NULL, NULL);
}
