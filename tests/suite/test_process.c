/* Living in the caller's process: its threads and contexts, and the order in which it destroys things. */
#include <pthread.h>

#include "suite/driver.h"
#include "suite/suite.h"

static void *run_in_thread(void *job) {
  return job_run(job, nullptr) == CUTENSOR_STATUS_SUCCESS ? job : nullptr;
}

/* These threads have no current context. */
static void threads_share_a_plan(void **) {
  static Job jobs[4];
  pthread_t threads[COUNT_OF(jobs)];
  for (int number = 0; number < RECIPE_COUNT; number++) {
    begin_jobs_on_one_plan(jobs, COUNT_OF(jobs), &recipes[number]);
    for (int i = 0; i < COUNT_OF(jobs); i++)
      assert_int_equal(pthread_create(&threads[i], nullptr, run_in_thread, &jobs[i]), 0);
    for (int i = 0; i < COUNT_OF(jobs); i++) {
      void *done = nullptr;
      pthread_join(threads[i], &done);
      assert_non_null(done);
    }
    verify_and_end_jobs(jobs, COUNT_OF(jobs));
  }
}

/* The tensors' descriptors have gone before the plan is made. Each order has a handle of its own, and the
 * data are the suite's. */
static void objects_go_in_any_order_with_work_in_flight(void **) {
  static const char *const orders[] = {"hop", "hpo", "ohp", "oph", "pho", "poh"};
  static Job job;
  for (int number = 0; number < RECIPE_COUNT; number++) {
    assert_success(job_begin(&job, handle, &recipes[number], 0));
    for (int i = 0; i < COUNT_OF(orders); i++) {
      if (on_emulator() && i % 3 != number % 3) continue;
      cutensorOperationDescriptor_t operation = nullptr;
      assert_success(cutensorCreate(&job.handle));
      assert_success(job_describe(&job, &operation));
      assert_success(cutensorCreatePlan(job.handle, &job.plan, operation, nullptr, job.workspace_limit));
      assert_success(job_reset(&job));
      assert_success(job_run(&job, nullptr));
      for (const char *next = orders[i]; *next; next++)
        assert_success(*next == 'h'   ? cutensorDestroy(job.handle)
                       : *next == 'o' ? cutensorDestroyOperationDescriptor(operation)
                                      : cutensorDestroyPlan(job.plan));
      job.plan = nullptr;
      assert_true(job_verify(&job));
    }
    job_end(&job);
  }
}

/* ---- As a program with CUDA of its own ---- */

static void *current_context(void) {
  void *context = nullptr;
  DRIVER(cuCtxGetCurrent, &context, 0, 0);
  return context;
}

static void assert_every_operation_right(void) {
  static Job job;
  for (int number = 0; number < RECIPE_COUNT; number++) {
    begin_jobs_on_one_plan(&job, 1, &recipes[number]);
    assert_success(job_run(&job, nullptr));
    verify_and_end_jobs(&job, 1);
  }
}

static void no_context_is_left_current(void **) {
  if (device.kind != RICCI_DEVICE_GPU) skip_because("it needs a GPU");
  assert_every_operation_right();
  assert_null(current_context());
}

static void a_plan_runs_only_with_its_own_gpu_current(void **) {
  int count = 0;
  if (device.kind == RICCI_DEVICE_GPU) DRIVER(cuDeviceGetCount, &count, 0, 0);
  if (count < 2) skip_because("it needs two GPUs");
  int other_ordinal = (device.ordinal + 1) % count;
  static Job job;
  cutensorHandle_t other = nullptr;
  ricciDeviceInfo_t info;
  push_primary_context(other_ordinal);
  assert_success(ricciCreate(&other, "gpu"));
  assert_success(ricciGetDeviceInfo(other, &info));
  assert_int_equal(info.ordinal, other_ordinal);
  cutensorDestroy(other);
  pop_context();
  for (int number = 0; number < RECIPE_COUNT; number++) {
    push_primary_context(other_ordinal);
    begin_jobs_on_one_plan(&job, 1, &recipes[number]);
    assert_refused(job_run(&job, nullptr), ARCH_MISMATCH, "is current");
    pop_context();
    assert_success(job_run(&job, nullptr));
    verify_and_end_jobs(&job, 1);
  }
}

static void a_callers_own_context_is_used(void **) {
  if (!on_real_gpu()) skip_because("it needs a real GPU");
  void *context = nullptr;
  DRIVER(cuCtxCreate_v2, &context, 0, device.ordinal);
  assert_every_operation_right();
  assert_ptr_equal(current_context(), context);
  DRIVER(cuCtxDestroy_v2, context, 0, 0);
  assert_every_operation_right();
}

/* As cudaDeviceReset does. The big product is for cuBLASLt, where that is there. */
static void work_goes_on_after_the_context_is_reset(void **) {
  if (!on_real_gpu()) skip_because("it needs a real GPU");
  Case big = case_of(CONTRACTION, F64, "ik,kj->ij", "i=1536 j=1408 k=1024");
  big.few_rows = true;
  assert_case_right(&big);
  DRIVER(cuDevicePrimaryCtxReset_v2, device.ordinal, 0, 0);
  push_primary_context(device.ordinal);
  pop_context();
  assert_case_right(&big);
  assert_every_operation_right();
}

int run_process(void) {
  const struct CMUnitTest process[] = {
      cmocka_unit_test(threads_share_a_plan),
      cmocka_unit_test(objects_go_in_any_order_with_work_in_flight),

      cmocka_unit_test(no_context_is_left_current),
      cmocka_unit_test(a_plan_runs_only_with_its_own_gpu_current),
      cmocka_unit_test(a_callers_own_context_is_used),
      cmocka_unit_test(work_goes_on_after_the_context_is_reset),
  };
  return cmocka_run_group_tests(process, nullptr, nullptr);
}
